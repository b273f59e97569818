# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""From the hosts' windows to the fleet's samples, and all for which a trial refuses to begin."""

from __future__ import annotations

import statistics
from typing import Any, Mapping, Sequence

from ...module_utils._base._errors import OpsError
from ...module_utils._base._names import command
from ...module_utils._base._results import ROLLBACK_DEPTH, Window
from ...module_utils._base._text import some
from ...module_utils._log import _kinds
from .._base._table import latest
from ._trial_records import Goal, HostTrial, Rules, Sample, Side, Trial

Hosts = Mapping[str, HostTrial]

_MOST_LISTED = 30


def held(entries: Sequence[str]) -> dict[str, str | None]:
    """``trial_hold``: each name, with its goal if it was given one."""
    parts = [(entry, *entry.rpartition("=")) for entry in entries]
    return dict((name, goal) if goal in ("higher", "lower") else (whole, None) for whole, name, _mark, goal in parts)


def begin(hosts: Hosts, would_stop_a_job: bool) -> Trial:
    """A trial with its first runs in the queue. Only one that merely borrows the GPUs may lack a usable baseline."""
    rules = _agreed_rules(hosts)
    logged = {name: metric for each in list(hosts.values())[::-1] for name, metric in each.logged.items()}
    if not rules.metric:
        raise OpsError(f"choose a metric with --metric or trial_metric. {_listing(logged)}")
    goals = {rules.metric: goal_of(rules.metric, rules.goal, logged, "set trial_goal, or give --goal")}
    labels = rules.variants or ("",)
    trial = Trial(rules, goals, sides={label: Side() for label in labels}, queue=list(labels))
    if not any(each.baseline for each in hosts.values()):
        if rules.baseline:
            raise OpsError(
                f"no run has the id or label {rules.baseline!r} (trial_baseline) among the newest {ROLLBACK_DEPTH}, "
                f"which are all that is searched: see {command('history')}"
            )
        if would_stop_a_job and not rules.variants and rules.keep != "never":
            advice = f"start one with {command('pivot')}"
            raise OpsError(f"there is no baseline, as the job has no good run to compare with: {advice}")
        return trial
    if why := _why_no_baseline(hosts, rules, logged):
        if rules.keep != "never" or rules.baseline:
            raise OpsError(f"there is no baseline, as {why}")
        trial.baseline = None if rules.variants else Side(problem=why)
        return trial
    _take_baseline(trial, hosts, logged)
    return trial


def sample(windows: Mapping[str, Window], trial: Trial) -> Sample | str:
    """One run's, or why it has none. Any host can spoil it, but its values come from those that log the baseline's."""
    metric = trial.rules.metric
    needs = trial.hosts or {
        host: [metric] for host in [each for each in windows if windows[each]["reached"]] or windows
    }
    flaws = {host: flaw for host, window in windows.items() if (flaw := _spoilt_by(window))} or {
        host: _lack(windows[host], missing[0], trial.rules)
        for host, names in needs.items()
        if (missing := [name for name in names if name not in windows[host]["values"]])
    }
    if flaws:
        return f"on {some(list(flaws), 3)}, {next(iter(flaws.values()))}"
    # As in history: a sum would be wrong for a loss, and for a rate that is global already.
    values = {
        name: statistics.median(found)
        for name in trial.goals
        if (found := [windows[host]["values"][name] for host, names in needs.items() if name in names])
    }
    skipped = {name: count for window in windows.values() for name, count in window["skipped"].items()}
    return Sample(values, windows[next(iter(needs))], all(each["finished"] for each in windows.values()), skipped)


def _agreed_rules(hosts: Hosts) -> Rules:
    rules, *others = (each.rules for each in hosts.values())
    for name, value in rules._asdict().items():
        if any(getattr(other, name) != value for other in others):
            variable = "the labels in sweep_variants" if name == "variants" else f"trial_{name}"
            raise OpsError(f"the selected hosts differ in {variable}: set it once, for all of them")
    return rules


def _listing(logged: Mapping[str, Mapping[str, Any]]) -> str:
    if not logged:
        return f"No good run has logged one yet, so name it as the job prints it, or use {_kinds.SPEED}"
    return f"The baseline has logged: {some(latest(logged), _MOST_LISTED)}"


def goal_of(name: str, given: str | None, logged: Mapping[str, Mapping[str, Any]], advice: str) -> Goal:
    kind, unit = (logged[name]["kind"], logged[name]["unit"]) if name in logged else (_kinds.kind(name), "")
    if not (direction := given or _kinds.GOALS.get(kind)):
        unknown = "" if name in logged else f". {_listing(logged)}"
        raise OpsError(f"the name {name} does not say whether higher or lower is better: {advice}{unknown}")
    return Goal(direction, kind in _kinds.TIMINGS, unit)


def _why_no_baseline(hosts: Hosts, rules: Rules, logged: Mapping[str, Mapping[str, Any]]) -> str | None:
    """A metric that the baseline has never logged is taken for a typo, unless it may yet come at the run's end."""
    run = next(each.baseline for each in hosts.values() if each.baseline)
    windows = [window for each in hosts.values() for window in each.repeats]
    is_finished = all(each.baseline_finished for each in hosts.values())
    is_known = rules.metric in logged or _kinds.conversion(rules.metric)[0] in logged
    if not (is_known or any(window["reached"] for window in windows) or (rules.by != "window" and not is_finished)):
        advice = "" if is_finished else ". Wait for it, or use --by final if it comes at the end"
        return f"run {run} has logged no {rules.metric}{advice}. {_listing(logged)}"
    if any(_is_sound(window, [rules.metric, *each.hold]) for each in hosts.values() for window in each.repeats):
        return None
    if diverged := next((window for window in windows if window["diverged"]), None):
        return f"in run {diverged['id']}, {diverged['diverged']}: name another run in trial_baseline"
    if not all(each.can_repeat for each in hosts.values()):
        why = "cannot run again, since it had other GPUs or its code is gone"
        return f"run {run} has too few values, and {why}: name another run in trial_baseline"
    return None


def _take_baseline(trial: Trial, hosts: Hosts, logged: Mapping[str, Mapping[str, Any]]) -> None:
    rules, given = trial.rules, held(trial.rules.hold or ())
    needs = {host: [rules.metric, *each.hold] for host, each in hosts.items()}
    logging = [host for host, each in hosts.items() if any(_is_sound(one, needs[host]) for one in each.repeats)]
    logging = logging or [host for host, each in hosts.items() if rules.metric in each.logged]
    trial.hosts = {host: needs[host] for host in logging}
    for name in dict.fromkeys(name for host in logging for name in hosts[host].hold):
        trial.goals[name] = goal_of(name, given.get(name), logged, f"write {name}=higher or {name}=lower in trial_hold")
    if missing := [name for name in given if name not in trial.goals]:
        raise OpsError(f"trial_hold: the baseline has no {some(missing)} beside {rules.metric}. {_listing(logged)}")
    samples = _samples({host: hosts[host].repeats for host in logging}, trial)
    # After a pivot under --limit the hosts may have no run in common. Then each one's newest makes up the baseline.
    newest = {host: [each for each in hosts[host].repeats if _is_sound(each, needs[host])][:1] for host in logging}
    if not samples and logging and all(newest.values()):
        mixed = sample({host: windows[0] for host, windows in newest.items()}, trial)
        samples = [mixed] if isinstance(mixed, Sample) else []
    trial.baseline, trial.can_repeat_baseline = Side(samples), all(each.can_repeat for each in hosts.values())
    if not samples:
        trial.queue.insert(0, None)
    trial.earlier = _repeats({host: hosts[host].others for host in logging}, trial)


def _repeats(groups: Mapping[str, Sequence[Sequence[Window]]], trial: Trial) -> list[list[Sample]]:
    """Runs repeat each other only if they do on every host. After a --limit, some may have had other code."""
    places = [{window["id"]: place for place, group in enumerate(own) for window in group} for own in groups.values()]
    windows = {host: [window for group in own for window in group] for host, own in groups.items()}
    alike: dict[tuple[int, ...], list[Sample]] = {}
    for each in _samples(windows, trial):
        alike.setdefault(tuple(place[each.run] for place in places), []).append(each)
    return list(alike.values())


def _samples(windows: Mapping[str, Sequence[Window]], trial: Trial) -> list[Sample]:
    """Of the runs that are sound on all these hosts."""
    by_id = {host: {window["id"]: window for window in each} for host, each in windows.items()}
    common = [run for run in next(iter(by_id.values()), ()) if all(run in each for each in by_id.values())]
    found = (sample({host: each[run] for host, each in by_id.items()}, trial) for run in common)
    return [each for each in found if isinstance(each, Sample)]


def _is_sound(window: Window, names: Sequence[str]) -> bool:
    return not window["diverged"] and all(name in window["values"] for name in names)


def _spoilt_by(window: Window) -> str | None:
    return window["diverged"] or ("the guard raised an alarm or restarted the run" if window["alarm"] else None)


def _lack(window: Window, name: str, rules: Rules) -> str:
    if name != rules.metric:
        return f"{name}, which is held, was not logged after the warm-up: see trial_hold"
    if not window["reached"] and (window["finished"] or rules.by == "window"):
        return f"{name} was never logged"
    if rules.by != "window":
        return "the run did not end within trial_timeout"
    reached = f"came {window['reached']:.0f} times" if window["step"] is None else f"got to step {window['step']}"
    return f"{name} {reached}, which gives too few values ({window['count']}) after the warm-up"
