# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Which earlier run each host starts again, in rollback.yml and resume.yml. Histories are newest first."""

from __future__ import annotations

from typing import Hashable, Mapping, Sequence

from ...module_utils._base._errors import OpsError
from ...module_utils._base._names import command
from ...module_utils._base._results import ROLLBACK_DEPTH, is_unkept_trial
from . import _timeline
from ._timeline import Run, Start

Histories = Mapping[str, Sequence[Run]]

CUT_OFF = "cut off on "
"""Begins the id that stands in a history for a pivot which stopped the job there, and started nothing."""


def for_resume(histories: Histories) -> Start:
    """Each host's newest run, unless an unfinished play has left only some hosts with a new one.

    A trial that was not kept is passed over, since only a verdict or a pivot may make its run good.
    """
    _require_runs(histories, f"resume: use {command('pivot')}")
    unkept = {run["id"] for runs in histories.values() for run in runs if is_unkept_trial(run)}
    newest = {}
    for host, runs in histories.items():
        kept = [run for run in runs if run["id"] not in unkept]
        if not kept:
            raise OpsError(
                f"the job has run here only in trials that were not kept{depth_searched(len(runs))}: "
                f"use {command('pivot')}",
                host=host,
            )
        newest[host] = kept[0]
    for host, run in newest.items():
        if not run["good"] and not run["restored_from"] and any(other["id"] != run["id"] for other in newest.values()):
            raise OpsError(
                f"run {run['id']} never became good, and only some hosts have it: "
                f"use {command('pivot')} or {command('rollback')}",
                host=host,
            )
    return newest


def for_rollback(histories: Histories, wanted: str | None) -> Start:
    starts = _timeline.newest_first(histories)
    good = [start for start in starts if _is_good(start)]
    if wanted:
        return {host: _named(host, runs, wanted, good) for host, runs in histories.items()}
    _require_runs(histories, "go back to")
    changes = _changes(good)
    if _failed_last(starts, changes):
        return _whole(_state(good), histories)
    if changes:
        left = _introduced(changes[0], _state(changes[1:]))
        for position in range(1, len(changes)):
            state = _state(changes[position:])
            if len(state) == len(histories) and all(left.isdisjoint(_marks(*each)) for each in state.items()):
                return {host: _last_like(host, run, good) for host, run in state.items()}
    last = next(iter((changes or starts)[0].values()))["id"]
    raise OpsError(
        f"no good run before {last} differs from it on all these hosts"
        f"{depth_searched(max(map(len, histories.values())))}: see {command('history')}, and "
        "name one in rollback_to, or go back on fewer hosts with --limit"
    )


def for_an_entry(histories: Histories, entries: Start, wanted: str) -> Start:
    """An entry of the queue ran on one host. Once it has become the job's run, the label means that run."""
    own = [(host, run) for host, runs in histories.items() for run in runs if run["good"] and run["label"] == wanted]
    found = [*entries.items(), *own]
    newest = max((run for _host, run in found), key=lambda run: (run["id"] == wanted, run["moment"]))
    return {host: run for host, run in found if run["id"] == newest["id"]}


def depth_searched(runs: int) -> str:
    """For a refusal that may not hold of older runs."""
    return f" (only the newest {ROLLBACK_DEPTH} runs are searched)" if runs >= ROLLBACK_DEPTH else ""


def _require_runs(histories: Histories, purpose: str) -> None:
    for host, runs in histories.items():
        if not runs:
            raise OpsError(f"the job has never run here, so there is nothing to {purpose}", host=host)


def _is_good(start: Start) -> bool:
    return all(run["good"] for run in start.values())


def _named(host: str, runs: Sequence[Run], wanted: str, good: Sequence[Start]) -> Run:
    """A run by its id, or the last good one with that label or release."""
    by_id = (run for run in runs if run["id"] == wanted)
    by_name = (start[host] for start in good if host in start and wanted in _names(start[host]))
    if found := next(by_id, None) or next(by_name, None):
        return found
    raise OpsError(
        f"rollback_to: no run has the id {wanted!r}, and no good run has that label or release"
        f"{depth_searched(len(runs))}: see {command('history')}",
        host=host,
    )


def _last_like(host: str, run: Run, good: Sequence[Start]) -> Run:
    """Of the runs with the same code and settings, the last has the newest files."""
    return next(start[host] for start in good if host in start and start[host]["variant"] == run["variant"])


def _names(run: Run) -> tuple[str, str | None]:
    return run["label"], run["release"]


def _state(starts: Sequence[Start]) -> Start:
    """What each host had after these starts."""
    return {host: run for start in reversed(starts) for host, run in start.items()}


def _whole(state: Start, histories: Histories) -> Start:
    for host in histories:
        if host not in state:
            searched = depth_searched(len(histories[host]))
            raise OpsError(f"no run was ever good here{searched}, so there is nothing to go back to", host=host)
    return {host: state[host] for host in histories}


def _changes(good: Sequence[Start]) -> list[Start]:
    """Those starts after which some host ran something else than before. A resume, for one, is none."""
    changes: list[Start] = []
    variants: dict[str, int] = {}
    for start in reversed(good):
        if any(variants.get(host) != run["variant"] for host, run in start.items()):
            changes.insert(0, start)
            variants.update({host: run["variant"] for host, run in start.items()})
    return changes


def _failed_last(starts: Sequence[Start], changes: Sequence[Start]) -> bool:
    """Whether the last change is a pivot that never became good, and that some host has not recovered from.

    A rollback or resume that was cut off counts for nothing, so that running it again reaches the same target.
    """
    recovered: set[str] = set()
    for start in starts:
        if changes and start is changes[0]:
            break
        if _is_good(start):
            recovered.update(start)
        elif not any(run["restored_from"] for run in start.values()) and not recovered.issuperset(start):
            return True
    return False


def _marks(host: str, run: Run) -> list[Hashable]:
    """What a run is, from coarse to fine: its code, that with its settings, and that with this host's GPUs and rank."""
    code = (run["release"] or "").partition(".")[0]
    return [(run["job"], code, run["label"]), run["likeness"], (host, run["variant"])]


def _introduced(change: Start, before: Start) -> set[Hashable]:
    """What a change brought in, at the coarsest level at which it was new to each host. A rollback leaves that."""
    left = set()
    for host in change.keys() & before.keys():
        pairs = zip(_marks(host, change[host]), _marks(host, before[host]))
        left.update([new for new, old in pairs if new != old][:1])
    return left
