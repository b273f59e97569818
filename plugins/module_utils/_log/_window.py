# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What a trial takes from one run's log: a number for its metric, and one for each metric that it holds."""

from __future__ import annotations

from typing import Any, Mapping, NamedTuple, Sequence

from .._base import _shapes
from .._base._results import Window
from . import _kinds
from ._divergence import Divergence
from ._reader import Point, Reader

_FEWEST_VALUES = 3
"""Where values are logged seldom, the window grows until it holds this many."""
_MOST_VALUES = 100_000
_MOST_BYTES_FOR_A_WINDOW = 64 << 20
_STATE = {"reader": dict, "spans": {str: dict}, "recent": {str: str}, "skipped": {str: int}, "numbering": int}


class Terms(NamedTuple):
    metric: str
    hold: Sequence[str] = ()
    by: str = "window"
    goal: str | None = None
    warmup: int = 10
    samples: int = 50
    nan_window: int = 20


class _Span:
    """One metric's values after the warm-up. Its attributes are plain data."""

    def __init__(self) -> None:
        self.values: list[list[float]] = []
        """Each with its weight."""
        self.count = 0
        self.reached: float = 0
        self.is_closed = False
        self.last: float | None = None
        self.bounds: list[float] = []


class Measurement:
    """``state`` is all that a later call needs to go on."""

    def __init__(self, reader: Reader, terms: Terms, state: Mapping[str, Any] | None = None) -> None:
        self._reader, self._terms = reader, terms
        self._spans = {name: _Span() for name in (terms.metric, *terms.hold)}
        self._divergence = Divergence(self._spans, terms.nan_window)
        self._skipped: dict[str, int] = {}
        self._numbering = 0
        if state:
            _shapes.require("resume", state, _STATE)
            reader.resume(state["reader"])
            for name, span in self._spans.items():
                vars(span).update(state["spans"].get(name, {}))
            self._divergence.recent, self._skipped = state["recent"], state["skipped"]
            self._numbering = state["numbering"]

    @property
    def state(self) -> dict[str, Any]:
        own = {"recent": self._divergence.recent, "skipped": self._skipped, "numbering": self._numbering}
        return {
            **own,
            "reader": self._reader.state(),
            "spans": {name: vars(each) for name, each in self._spans.items()},
        }

    @property
    def offset(self) -> int:
        return self._reader.offset

    @property
    def is_over(self) -> bool:
        """Whether more of the log would change nothing."""
        has_all = all(span.is_closed for span in self._spans.values()) and not self._divergence.is_in_doubt
        return has_all or self._divergence.complaint() is not None

    def follow(self, growing: bool) -> None:
        """Read all that is new, since a run that diverges after the window must not be kept."""
        for points in self._reader.read(growing):
            for point in points:
                self._take(point)
        self._reader.patterns.require_all()

    def look_back(self, growing: bool) -> None:
        """Read an earlier run as far as its window, or its first restart. Many hosts never log the metric at all."""
        is_windowed = self._reader.stops_at_restart = self._terms.by == "window"
        for points in self._reader.read(growing):
            self._reader.patterns.require_all()
            for point in points:
                self._take(point)
                if point.name in self._spans and self.is_over:
                    return
            if is_windowed and self._reader.offset > _MOST_BYTES_FOR_A_WINDOW:
                self._reader.has_stopped = True
                return

    def window(self, run_id: str, finished: bool) -> Window:
        """A run that has ``finished`` by itself has all the values that it will ever have."""
        reader, own = self._reader, self._spans[self._terms.metric]
        finished = finished and not reader.has_stopped
        values = {name: self._value(name, span) for name, span in self._spans.items() if span.is_closed or finished}
        metric = reader.metrics.get(self._terms.metric)
        return Window(
            id=run_id,
            values={name: value for name, value in values.items() if value is not None},
            so_far=self._value(self._terms.metric, own),
            unit=metric.unit if metric else "",
            count=own.count,
            reached=own.reached,
            step=reader.steps.step,
            total=reader.steps.total,
            origin=reader.steps.origin or 0,
            short=self._terms.by == "window" and not own.is_closed,
            finished=finished,
            diverged=self._divergence.complaint(is_final=True),
            skipped=self._skipped,
            alarm=False,
            resumed=False,
            seconds=0,
        )

    def _take(self, point: Point) -> None:
        terms, name = self._terms, point.name
        if point.numbering != self._numbering:
            self._numbering = point.numbering
            self._spans.update({each: _Span() for each in self._spans})
        if self._divergence.take(name, point.value):
            self._skipped[name] = self._skipped.get(name, 0) + 1
        span = self._spans.get(name)
        if span is None or span.is_closed or point.position is None:
            return
        end, fewest = terms.warmup + terms.samples, min(terms.samples, _FEWEST_VALUES) if name == terms.metric else 1
        is_late = terms.by == "window" and point.position > end and span.count >= fewest
        if _kinds.is_finite(point.value) and (not is_late or point.weight > 1):
            span.last = point.value
            if point.position - point.weight >= terms.warmup:
                self._add(name, span, point)
        span.reached = point.position
        span.is_closed = terms.by == "window" and point.position >= end and span.count >= fewest

    def _add(self, name: str, span: _Span, point: Point) -> None:
        span.count += 1
        span.bounds = [min([*span.bounds, point.value]), max([*span.bounds, point.value])]
        if self._terms.by == "window":
            span.values += [[point.value, point.weight]] if span.count <= _MOST_VALUES else []
        elif self._is_of_the_clock(name):
            steps = point.weight + sum(weight for _value, weight in span.values)
            span.values = [[_kinds.typical(_kinds.RATE, [*span.values, [point.value, point.weight]]) or 0, steps]]

    def _is_of_the_clock(self, name: str) -> bool:
        """One second of it says little, so it is always taken over all the steps."""
        return name == _kinds.SPEED and self._reader.metrics[name].unit == "step/s"

    def _value(self, name: str, span: _Span) -> float | None:
        """With nothing after the warm-up, as for one result at the end, it is the last value."""
        terms = self._terms
        if span.last is None:
            return None
        kind = self._reader.metrics[name].kind
        if span.values:
            return _kinds.typical(kind, span.values)
        if terms.by == "best" and name == terms.metric and span.bounds:
            return span.bounds[(terms.goal or _kinds.GOALS.get(kind)) == "higher"]
        return span.last
