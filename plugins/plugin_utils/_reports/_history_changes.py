# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""How a metric has changed from one run to the next: over equal windows, and set against the noise."""

from __future__ import annotations

import statistics
from typing import Any, Mapping, NamedTuple, Sequence

from ...module_utils._base._results import TRIALS, Comparison
from .._fleet import _noise
from .._fleet._timeline import Start

UNCOMPARED = dict.fromkeys(("change", "change_percent", "compared_with", "window", "within_noise", "caveat"))


class Terms(NamedTuple):
    warmup: int = 0
    tolerance: float | None = None
    by_step: bool = False


class Measured(NamedTuple):
    """One metric of one of the fleet's runs."""

    id: str
    setups: Mapping[str, int]
    resumed: bool
    is_a_repeat: bool
    median: float
    """Of the whole run."""
    begins: float
    medians: Mapping[float, float]
    """Its typical value, by the end of each window that all its logging hosts have reached."""

    def repeats(self, other: Measured) -> bool:
        return self.setups == other.setups


def is_a_repeat(run: Mapping[str, Any]) -> bool:
    """Whether a trial ran it again from its start, as its baseline."""
    return bool(run["restored_from"] and run["origin"].get("by") in TRIALS)


def judged(comparison: Comparison | None) -> dict[str, Mapping[str, Any]]:
    """What a verdict rests on, by metric: its own, and a held one that got worse."""
    if not comparison:
        return {}
    held = comparison["failed_hold"]
    return {
        each["metric"]: each
        for each in (comparison, *([{**comparison, **held, "within_noise": False}] if held else ()))
    }


def as_judged(comparison: Mapping[str, Any]) -> dict[str, Any]:
    """A trial has compared several runs with several. Its change is the one to show beside its verdict."""
    difference = comparison["value"] - comparison["against"]
    change = {"change": difference, "change_percent": _noise.percent(difference, comparison["against"])}
    return {**UNCOMPARED, **change, "compared_with": comparison["baseline"], "within_noise": comparison["within_noise"]}


def measured(start: Start, name: str) -> Measured | None:
    found = [each for run in start.values() if (each := run.get("metrics", {}).get(name)) and each["count"]]
    if not found:
        return None
    windows, first = [dict(each["windows"]) for each in found if each["windows"]], next(iter(start.values()))
    ends = set.intersection(*map(set, windows)) if windows else set()
    return Measured(
        first["id"],
        setups={host: run["setup"] for host, run in start.items()},
        resumed=first["resumed"],
        is_a_repeat=is_a_repeat(first),
        median=statistics.median(each["median"] for each in found),
        begins=max((each["series"][0][0] for each in found if each["windows"]), default=0),
        medians={end: statistics.median(each[end] for each in windows) for end in ends},
    )


def change(run: Measured, earlier: Sequence[Measured], everyone: Sequence[Measured], terms: Terms) -> dict[str, Any]:
    """Against the first of ``earlier``, or what it repeats. With no window in common, whole runs are compared."""
    if not earlier:
        return UNCOMPARED
    own = (each for each in earlier if run.is_a_repeat and each.repeats(run))
    other = _cold_start_of(next(own, earlier[0]), earlier)
    end = max(run.medians.keys() & other.medians.keys(), default=None)
    new, old = (run.median, other.median) if end is None else (run.medians[end], other.medians[end])
    caveat = _caveat(run, other, end, terms.warmup)
    return {
        "change": new - old,
        "change_percent": _noise.percent(new - old, old),
        "compared_with": other.id,
        "window": end and [terms.warmup + 1, end],
        "within_noise": end is not None and not caveat and _is_noise(run, other, end, everyone, terms.tolerance),
        "caveat": caveat,
    }


def _cold_start_of(run: Measured, earlier: Sequence[Measured]) -> Measured:
    """As in a trial, an earlier run of the same code and settings stands in for a resumed one."""
    return next((each for each in earlier if run.resumed and each.repeats(run) and not each.resumed), run)


def _caveat(run: Measured, other: Measured, end: float | None, warmup: int) -> str | None:
    """A job that resumes by itself shows it by the step at which it begins."""
    began_late = end is not None and max(run.begins, other.begins) > warmup + max((end - warmup) / 2, 1)
    if run.resumed or other.resumed or began_late:
        return "resumed"
    return "no window" if end is None else None


def _is_noise(
    run: Measured, other: Measured, end: float, everyone: Sequence[Measured], tolerance: float | None
) -> bool:
    """Whatever differs between two runs of the same code and settings is noise. Without repeats, none is known."""
    groups: dict[str, list[float]] = {}
    for each in everyone:
        if not each.resumed and end in each.medians:
            groups.setdefault(repr(each.setups), []).append(each.medians[end])
    noise = _noise.pooled(list(groups.values()))
    verdict = _noise.compare([run.medians[end]], [other.medians[end]], noise, "higher", tolerance)
    return run.repeats(other) or verdict == _noise.SAME
