# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What a trial or a sweep knows, besides what a pivot does."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Sequence

from ...module_utils._base._results import Window
from ._noise import BETTER, SAME

INCONCLUSIVE = "inconclusive"
MEASURED = "measured"
"""In place of a verdict, where there is no run to compare with."""
PASSING = (BETTER, SAME, MEASURED)


class Rules(NamedTuple):
    """The settings on which all hosts must agree. Each but the last is a variable that begins ``trial_``."""

    metric: str
    goal: str
    by: str
    hold: list[str] | None
    warmup: int
    samples: int
    repeats: int
    timeout: float
    tolerance: float | None
    baseline: str | None
    keep: str
    variants: tuple[str, ...]


@dataclass
class HostTrial:
    rules: Rules
    baseline: str | None = None
    baseline_finished: bool = False
    can_repeat: bool = False
    logged: dict[str, dict[str, Any]] = field(default_factory=dict)
    """The baseline's metrics."""
    hold: list[str] = field(default_factory=list)
    """Those of them that are held."""
    repeats: list[Window] = field(default_factory=list)
    """Of the runs with the baseline's code and settings, newest first."""
    others: list[list[Window]] = field(default_factory=list)
    """Of each other group of repeats."""
    digests: dict[str, str] = field(default_factory=dict)
    """By label, of all that a variant's measurement depends on."""
    measured: dict[str, Window] = field(default_factory=dict)
    """By label, what an interrupted sweep has left."""
    window: Window | None = None
    """Of the run that is being measured."""
    resume: Any = None
    deadline: float = 0


class Sample(NamedTuple):
    """One run on the whole fleet."""

    values: dict[str, float]
    window: Window
    """That of the first host that logs the metric."""
    finished: bool = False
    skipped: dict[str, int] = {}  # noqa: RUF012 - never changed in place

    @property
    def run(self) -> str:
        return self.window["id"]


@dataclass
class Side:
    """The baseline, or what is compared with it."""

    samples: list[Sample] = field(default_factory=list)
    """Newest first."""
    runs: list[str] = field(default_factory=list)
    """All that this play has started for it, also those that gave no sample."""
    problem: str | None = None


class Goal(NamedTuple):
    direction: str
    is_a_timing: bool
    """Then runs can be compared wherever in their training they are."""
    unit: str = ""


class Finding(NamedTuple):
    """Of one metric."""

    metric: str
    verdict: str
    value: float
    against: float

    @property
    def figures(self) -> dict[str, Any]:
        return {"metric": self.metric, "value": self.value, "against": self.against}


class Result(NamedTuple):
    verdict: str
    run: str | None = None
    value: float | None = None
    problem: str | None = None
    """Why it is inconclusive."""
    own: Finding | None = None
    broken: Finding | None = None
    """A held metric that has got worse."""
    notes: Sequence[str] = ()


@dataclass
class Trial:
    """A sweep is a trial of each variant. A plain trial has one, whose label is empty."""

    rules: Rules
    goals: dict[str, Goal]
    """Of the metric, and then of those that are held."""
    hosts: dict[str, list[str]] = field(default_factory=dict)
    """Those that log the metric, each with all that it has to log. Empty without a baseline."""
    baseline: Side | None = None
    can_repeat_baseline: bool = False
    earlier: list[list[Sample]] = field(default_factory=list)
    """Other groups of repeats, which only tell of the noise."""
    sides: dict[str, Side] = field(default_factory=dict)
    queue: list[str | None] = field(default_factory=list)
    """The labels that are due to run. None stands for the baseline."""
    repeats: int = 0
    results: dict[str, Result] = field(default_factory=dict)
    reused: list[str] = field(default_factory=list)
    """The variants that an interrupted sweep has measured."""
    variant: str = ""
    """The one that was started last."""
    on_baseline: bool = False
    """Whether that was a repeat of the baseline instead."""
    run: str = ""
    restarts: int = 0
    is_measuring: bool = False
    winner: str | None = None
    keeps: bool = False

    @property
    def passed(self) -> bool:
        return self.winner is not None and self.results[self.winner].verdict in PASSING

    @property
    def current(self) -> Side:
        return self.baseline if self.on_baseline and self.baseline else self.sides[self.variant]
