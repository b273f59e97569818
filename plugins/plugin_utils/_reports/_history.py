# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The hosts' runs as the fleet's: a row a run, with one outcome and one set of metrics."""

from __future__ import annotations

from typing import Any, Dict, Mapping, Sequence

from ...module_utils._base._results import is_entry
from ...module_utils._log._kinds import median
from ...module_utils._log._peer_errors import chief
from .._fleet import _timeline
from . import _history_changes
from ._history_changes import Terms

Run = Mapping[str, Any]
Row = Dict[str, Any]

_WORST_FIRST = ("crashed", "lost", "starting", "running", "stopped", "finished")
_OF_A_HOST = (
    *("state", "exit", "cause", "guard", "failure", "release", "venv", "command"),
    *("started_at", "seconds", "log", "step", "files"),
)


def combine(histories: Mapping[str, Sequence[Run]], terms: Terms | None = None) -> list[Row]:
    """The rows, oldest first, from each host's runs as job_info gives them, and dated."""
    followers: dict[tuple[str, str], set[str]] = {}
    for runs in histories.values():
        own = [run for run in runs if not is_entry(run)]
        for later, run in zip(own, own[1:]):
            # Otherwise it was brought back, as after a stop or a switch, or it ran only to be measured.
            if later["restored_from"] != run["id"] and not _history_changes.is_a_repeat(run):
                followers.setdefault(_timeline.key(run), set()).add(later["origin"].get("by"))
    starts = _timeline.newest_first(histories)[::-1]
    rows = [_row(start, followers.get(_timeline.key(next(iter(start.values()))), set())) for start in starts]
    _compare(rows, starts, terms or Terms())
    return rows


def _row(hosts: Mapping[str, Run], followers: set[str]) -> Row:
    """``followers`` says how the next run on each host was started."""
    runs = list(hosts.values())
    good = all(run["good"] for run in runs)
    failed = any(run["failure"] for run in runs)
    state = min((run["state"] for run in runs), key=_WORST_FIRST.index)
    verdict = _first([run.get("verdict") for run in runs])
    # An automatic rollback also restarts a good run whose successor never began.
    rolled_back = "rollback" in followers or ("automatic rollback" in followers and not good)
    was_discarded = verdict and not failed
    readiness = [run.get("ready_seconds") for run in runs]
    names = dict.fromkeys(name for run in runs for name in run.get("metrics", ()))
    return {
        "job": runs[0]["job"],
        "id": runs[0]["id"],
        "label": _first([run["label"] for run in runs]) or "",
        **{key: _first([run["origin"].get(key) for run in runs]) for key in ("commit", "user", "awx_job", "by")},
        "dirty": any(run["origin"].get("dirty") for run in runs),
        "started_at": min(run["started_at"] for run in runs),
        "seconds": max(run["seconds"] for run in runs),
        "outcome": "failed"
        if failed or (rolled_back and "automatic rollback" in followers and not was_discarded)
        else state,
        "ready_seconds": None if None in readiness else max(filter(None, readiness), default=0),
        "verdict": "inconclusive" if failed and verdict else verdict,
        "cause": chief(run.get("cause") for run in sorted(runs, key=lambda run: run["started_at"] + run["seconds"])),
        "good": good,
        "rolled_back": rolled_back,
        "restored_from": _first([run["restored_from"] for run in runs]),
        "repeat": _history_changes.is_a_repeat(runs[0]),
        "queued": is_entry(runs[0]),
        "comparison": None if failed else _first([run.get("comparison") for run in runs]),
        "step": max((run["step"] for run in runs if run.get("step") is not None), default=None),
        "files": _files([run["files"] for run in runs if run.get("files")]),
        "names_cut": any(run.get("names_cut") for run in runs),
        "hosts": {host: {key: run.get(key) for key in _OF_A_HOST} for host, run in hosts.items()},
        "metrics": {
            name: _metric({host: run["metrics"][name] for host, run in hosts.items() if name in run.get("metrics", ())})
            for name in names
        },
    }


def _files(hosts: Sequence[Run]) -> dict[str, Any] | None:
    """Of all hosts together, with the first one's path."""
    total = {"bytes": sum(each["bytes"] for each in hosts), "whole": all(each["whole"] for each in hosts)}
    return {**hosts[0], **total} if hosts else None


def _first(values: Sequence[Any]) -> Any:
    return next(filter(None, values), None)


def _metric(hosts: Mapping[str, Run]) -> dict[str, Any]:
    """Medians over the hosts that log it: a sum would be wrong for a loss, and for a rate that is global already."""
    lasts = [found["last"] for found in hosts.values() if found["last"] is not None]
    ranked = sorted((found["median"], host) for host, found in hosts.items() if found["count"])
    middle = ranked[(len(ranked) - 1) // 2][1] if ranked else None
    return {
        "last": _first([last for last in lasts if isinstance(last, str)]) or median(lasts),
        "median": median(value for value, _host in ranked),
        "typical": median(each["typical"] for each in hosts.values() if each.get("typical") is not None),
        **{key: _first([each.get(key) for each in hosts.values()]) for key in ("kind", "unit")},
        **_history_changes.UNCOMPARED,
        "hosts": {
            host: {key: found[key] for key in found if key not in ("series", "windows")}
            for host, found in hosts.items()
        },
        "series_host": middle,
        "series": hosts[middle]["series"] if middle else [],
    }


def _compare(rows: Sequence[Row], starts: Sequence[_timeline.Start], terms: Terms) -> None:
    """Give each metric its change from the job's earlier runs."""
    for job, name in {(row["job"], name) for row in rows for name in row["metrics"]}:
        own = [(row, _history_changes.measured(start, name)) for row, start in zip(rows, starts) if row["job"] == job]
        newest_first = [(row, run) for row, run in reversed(own) if run]
        runs = [run for _row, run in newest_first]
        for position, (row, run) in enumerate(newest_first):
            row["metrics"][name].update(_history_changes.change(run, runs[position + 1 :], runs, terms))
    for row in rows:
        for name, comparison in _history_changes.judged(row["comparison"]).items():
            row["metrics"].get(name, {}).update(_history_changes.as_judged(comparison))
