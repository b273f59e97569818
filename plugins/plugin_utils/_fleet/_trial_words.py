# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""A trial's findings in words, for its progress and its summary alike."""

from __future__ import annotations

import statistics

from ...module_utils._base._text import some
from .._base._table import quantity
from . import _noise, _verdicts
from ._trial_records import MEASURED, Finding, Result, Trial


def change_percent(finding: Finding | None) -> float | None:
    return finding and _noise.percent(finding.value - finding.against, finding.against)


def value(trial: Trial, number: float | None, name: str | None = None) -> str:
    return quantity(number, trial.goals[name or trial.rules.metric].unit)


def comparison(finding: Finding, trial: Trial) -> str:
    """Such as ``tok_s 106406 against 135564 (-21.5%)``."""
    change, name = change_percent(finding), finding.metric
    both = f"{name} {value(trial, finding.value, name)} against {value(trial, finding.against, name)}"
    return both if change is None else f"{both} ({change:+.1f}%)"


def finding(result: Result, trial: Trial) -> str:
    if result.value is None:
        return f"{result.verdict}: {result.problem}"
    if result.own is None:
        measured = f"{trial.rules.metric} {value(trial, result.value)}"
        return f"{result.verdict}{'' if result.verdict == MEASURED else ', with'} {measured}, and no baseline"
    if result.broken:
        return f"{result.verdict}, with {comparison(result.broken, trial)}, beside {comparison(result.own, trial)}"
    return f"{result.verdict}, with {comparison(result.own, trial)}"


def margin(trial: Trial, label: str | None) -> float | None:
    """How far from the baseline that side had to lie."""
    old = [each.values[trial.rules.metric] for each in _verdicts.baseline_runs(trial)]
    centre, runs = statistics.fmean(old), len(trial.sides[label].samples) if label is not None else 1
    of_the_noise = _verdicts.noise_of(trial, trial.rules.metric).margin(centre, runs or 1, len(old))
    if trial.rules.tolerance is None:
        return of_the_noise
    return max(of_the_noise or 0, abs(centre) * trial.rules.tolerance / 100)


def about_baseline(trial: Trial) -> str:
    rules, samples = trial.rules, _verdicts.baseline_runs(trial)
    values = [each.values[rules.metric] for each in samples]
    source = f"from run {samples[0].run}"
    if len(values) > 1:
        source = f"the mean of {len(values)} runs from {value(trial, min(values))} to {value(trial, max(values))}"
    window = samples[0].window
    last = max(window["reached"], rules.warmup + rules.samples)
    taken = f"over {'values' if window['step'] is None else 'steps'} {rules.warmup + 1} to {last:.0f}"
    taken = f"by its {rules.by} value" if rules.by != "window" else "up to its end" if window["short"] else taken
    holds = f" Held: {some(list(trial.goals)[1:])}." if len(trial.goals) > 1 else ""
    where = f" on {some(list(trial.hosts))}" if trial.hosts else ""
    return f"Baseline: {rules.metric} {value(trial, statistics.fmean(values))}, {source}, {taken}{where}.{holds}"


def about_noise(trial: Trial, label: str | None) -> str:
    noise, distance = _verdicts.noise_of(trial, trial.rules.metric), margin(trial, label)
    known = "How much runs differ is unknown, so noise can pass for a change."
    if noise.freedom:
        size = f"{max(noise.deviation * 100, 0.001):.2g}%" if noise.is_relative else value(trial, noise.deviation)
        known = f"Runs differ by about {size}, going by {noise.freedom} repeat{'s' * (noise.freedom > 1)}."
    return (
        known
        if distance is None
        else f"{known} A difference under {value(trial, float(f'{distance:.2g}'))} is the same."
    )
