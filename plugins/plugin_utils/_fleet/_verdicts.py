# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What a trial's runs show, which run it needs next, and what it keeps."""

from __future__ import annotations

import statistics
from typing import Mapping, Sequence

from ...module_utils._log._kinds import HOLD_PERCENT
from . import _noise
from ._noise import BETTER, UNCLEAR, WORSE, Noise
from ._trial_records import INCONCLUSIVE, MEASURED, PASSING, Finding, Result, Sample, Trial

_KEPT = {"unless_worse": PASSING, "if_better": (BETTER,), "always": (*PASSING, WORSE, INCONCLUSIVE), "never": ()}
_RECENT_RUNS = 4
"""Older runs of the baseline only tell of the noise, since a machine drifts."""
_HOLD_CAUTION = {WORSE: 4}
"""A hold is one more chance for noise to pass for a change."""
_UNLIKE_LENGTHS = 1.5


def is_kept(verdict: str, keep: str) -> bool:
    return verdict in _KEPT[keep]


def judge(trial: Trial, label: str, is_last: bool = True) -> Result:
    """Unless it ``is_last``, the verdict may be ``unclear``."""
    side, metric = trial.sides[label], trial.rules.metric
    run = side.runs[-1] if side.runs else None
    if side.problem or not side.samples:
        lacking = trial.baseline and not trial.baseline.samples and trial.baseline.problem
        unmeasured = f"the baseline could not be measured: {lacking}" if lacking else "it was not measured"
        return Result(INCONCLUSIVE, run, problem=side.problem or unmeasured)
    value = statistics.fmean(each.values[metric] for each in side.samples)
    skipped = {name: count for each in side.samples for name, count in each.skipped.items()}
    notes = [
        f"{name} was nan or inf {'once' if count == 1 else f'{count} times'}, and the run went on"
        for name, count in skipped.items()
    ]
    if trial.baseline is None:
        return Result(MEASURED, run, value, notes=notes)
    if not trial.baseline.samples:
        return Result(INCONCLUSIVE, run, value, f"there is no baseline, as {trial.baseline.problem}")
    findings = {name: _finding(trial, side.samples, name, is_last) for name in trial.goals}
    own = findings.pop(metric)
    if isinstance(own, str):
        return Result(INCONCLUSIVE, run, problem=own)
    notes += [f"{name} is not held, as {why}" for name, why in findings.items() if isinstance(why, str)]
    holds = [each for each in findings.values() if isinstance(each, Finding)]
    broken = next((each for each in holds if each.verdict == WORSE), None)
    if broken or own.verdict == WORSE:
        return Result(WORSE, run, value, own=own, broken=broken, notes=notes)
    if unclear := next((each.metric for each in (own, *holds) if each.verdict == UNCLEAR), None):
        problem = f"the noise of {unclear} is unknown: raise trial_repeats, or set trial_tolerance"
        return Result(INCONCLUSIVE if is_last else UNCLEAR, run, value, problem, own, notes=notes)
    return Result(own.verdict, run, value, own=own, notes=notes)


def next_runs(trial: Trial) -> list[str | None]:
    """One more run while the best is not clearly judged: its label, or None for the baseline.

    The two take turns, so that what has changed on the machine meanwhile counts for neither.
    """
    left = trial.rules.repeats - trial.repeats
    results = {label: judge(trial, label, is_last=False) for label in trial.sides}
    leader = next((label for label in ranked(results, trial) if not results[label].broken), None)
    leader = ranked(results, trial)[0] if leader is None else leader
    verdict, is_sweep = results[leader].verdict, bool(trial.rules.variants)
    if left <= 0 or not results[leader].own:
        return []
    if verdict != UNCLEAR:  # A trial that keeps its run ends on it.
        return [leader] if trial.on_baseline and not is_sweep and is_kept(verdict, trial.rules.keep) else []
    is_trained = is_sweep and trial.sides[leader].samples[0].finished
    is_its_turn = not trial.on_baseline and left > 1
    return [None] if trial.can_repeat_baseline and (is_trained or is_its_turn) else [leader]


def ranked(results: Mapping[str, Result], trial: Trial) -> list[str]:
    """The labels, best first. Those that fail a hold follow the others, and those without a value come last."""
    sign = -1 if trial.goals[trial.rules.metric].direction == "higher" else 1

    def place(label: str) -> tuple[bool, bool, float]:
        result = results[label]
        return result.value is None, result.broken is not None, sign * (result.value or 0)

    return sorted(results, key=place)


def baseline_runs(trial: Trial) -> list[Sample]:
    """Those whose mean counts."""
    return trial.baseline.samples[: max(_RECENT_RUNS, len(trial.baseline.runs))] if trial.baseline else []


def noise_of(trial: Trial, name: str) -> Noise:
    def values(groups: Sequence[Sequence[Sample]]) -> list[list[float]]:
        return [[each.values[name] for each in group if not _unlike(trial, name, each, group[0])] for group in groups]

    sides = [side.samples for side in (trial.baseline, *trial.sides.values()) if side]
    return _noise.pooled(values(sides), values(trial.earlier))


def _finding(trial: Trial, samples: Sequence[Sample], name: str, is_last: bool) -> Finding | str:
    """Or why the runs cannot be compared."""
    rules, newest = trial.rules, samples[0]
    recent = baseline_runs(trial)
    old = [each.values[name] for each in recent if not _unlike(trial, name, newest, each)]
    if not old:
        return str(_unlike(trial, name, newest, recent[0]))
    new, noise, goal = [each.values[name] for each in samples], noise_of(trial, name), trial.goals[name].direction
    finding = Finding(name, _noise.SAME, statistics.fmean(new), statistics.fmean(old))
    if name == rules.metric:
        among = {BETTER: len(trial.sides)}  # The best of many is likelier to be lucky.
        return finding._replace(verdict=_noise.compare(new, old, noise, goal, rules.tolerance, is_last, among))
    loss = finding.against - finding.value if goal == "higher" else finding.value - finding.against
    if loss <= abs(finding.against) * HOLD_PERCENT / 100:
        return finding
    return finding._replace(verdict=_noise.compare(new, old, noise, goal, rules.tolerance, is_last, _HOLD_CAUTION))


def _unlike(trial: Trial, name: str, one: Sample, other: Sample) -> str | None:
    """Why the windows of two runs do not measure the same thing."""
    new, old = one.window, other.window
    if trial.rules.by != "window":
        return None
    began_elsewhere = abs(new["origin"] - old["origin"]) > trial.rules.samples or new["resumed"] != old["resumed"]
    if began_elsewhere and not trial.goals[name].is_a_timing:
        return f"the runs did not begin at the same point of their training, on which {name} depends"
    nearer, further = sorted((new["reached"], old["reached"]))
    if (new["short"] or old["short"]) and new["count"] != old["count"] and further > _UNLIKE_LENGTHS * nearer:
        return (
            f"a run ended early, so that {new['count']} values of {trial.rules.metric} stand against {old['count']}. "
            "To compare where they ended, use --by final"
        )
    return None
