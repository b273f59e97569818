# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The one reader of a log's numbers, for history, status, trials, waits and the guard.

It finds metrics under the names that the log gives them, follows the step, and adds ``speed`` from the log's clock.
Its memory does not grow with the log, and ``state()`` is all that a later call needs to go on.
"""

from __future__ import annotations

import os
from typing import Any, Callable, Collection, Iterator, Mapping, NamedTuple, Sequence

from .._base import _shapes
from .._base._results import ATTEMPT_LINE
from . import _clock, _fields, _kinds
from ._batches import batches, unless_truncated
from ._patterns import Patterns
from ._steps import Steps

MOST_NAMES = 100
_ATTEMPT = ATTEMPT_LINE.partition("{")[0]
_MARKS_FOR_THE_RATE = 60
_HEAD, _TAIL = 256 << 10, 1 << 20
_PROBES, _PROBE = 16, 16 << 10


class Point(NamedTuple):
    name: str
    value: float
    """It may be nan or infinite."""
    step: int | None
    position: float | None
    """How far into the run: steps since its start, or where the log has none the metric's own count."""
    weight: float
    """The steps that a value of ``speed`` covers. Otherwise 1."""
    numbering: int


class Metric:
    """What is known of one name."""

    def __init__(self, kind: str, unit: str, count: int = 0, last: str = "", has_step: bool = False) -> None:
        self.kind, self.unit, self.count, self.has_step = kind, unit, count, has_step
        self.last = float(last or "nan")


class Reader:
    """``wanted`` names the metrics that the limit on names must not cut. ``redact`` keeps secrets out of the names."""

    def __init__(
        self,
        path: str,
        clock: str | None = None,
        patterns: Patterns | None = None,
        wanted: Collection[str] = (),
        redact: Callable[[str], str] = str,
    ) -> None:
        self.patterns = patterns or Patterns()
        self.steps = Steps()
        self.metrics: dict[str, Metric] = {}
        self.offset = 0
        self.is_cut = False
        """Whether the log has more than ``MOST_NAMES`` names."""
        self.blanks: dict[str, int] = {}
        """For each regex, how many of its matches held no number."""
        self.stops_at_restart = self.has_stopped = False
        self._path, self._clock, self._redact = path, clock, redact
        self._wanted = {*wanted, *self.patterns.regexes, _kinds.SPEED}
        self._inverses = {_kinds.conversion(name)[0]: name for name in wanted if _kinds.conversion(name)[2]}
        self._is_full = False
        self._logs_speed = _kinds.SPEED in self.patterns.regexes
        self._marks: list[list[float]] = []
        """The latest steps, each with its time."""

    def read(self, growing: bool = False, end: int | None = None) -> Iterator[list[Point]]:
        """All that is new, a batch at a time. The caller may leave off after any."""
        end = os.stat(self._path).st_size if end is None else end
        self.offset = unless_truncated(self.offset, end)
        for length, at in _clock.marks(self._clock, self.offset):
            if length > end or (length == end and growing) or self.has_stopped:
                break
            # A bar's state has no end until the next begins, so the byte after the mark belongs to it.
            yield from self._up_to(min(length + 1, end), growing=growing or length < end)
            yield self.pace(at)
        yield from self._up_to(end, growing)

    def skim(self, growing: bool = False) -> None:
        """Learn how the run stands from a bounded part of its log: the start, the end, and samples in between."""
        size = os.stat(self._path).st_size
        spans = [(0, size)]
        if size > _HEAD + _TAIL + _PROBES * _PROBE:
            stride = (size - _HEAD - _TAIL) // _PROBES
            probes = [(start, start + _PROBE) for start in range(_HEAD, _HEAD + stride * _PROBES, stride)]
            spans = [(0, _HEAD), *probes, (size - _TAIL, size)]
        for start, end in spans:
            self.offset, self._marks = self._line_after(start), []
            for _points in self.read(growing or end < size, max(end, self.offset)):
                pass

    def take(self, lines: Sequence[str]) -> list[Point]:
        """For a caller that reads the lines itself."""
        points: list[Point] = []
        steps, own_steps, own_values = self.steps, self.patterns.steps(lines), self.patterns.values(lines)
        for index, line in enumerate(_fields.parse(lines)):
            if line is None and index not in own_values and index not in own_steps:
                continue
            if lines[index].startswith(_ATTEMPT):
                self._restart()
                if self.has_stopped:
                    break
                continue
            if index in own_steps:
                steps.set(own_steps[index])
            found = () if line is None else line.values if self.patterns.step else steps.take(line)
            for name, value, unit in found:
                if name not in self.patterns.regexes:
                    self._add_found(points, name, value, unit)
            for name, own, unit in own_values.get(index, ()):
                if own is None:
                    self.blanks[name] = self.blanks.get(name, 0) + 1
                else:
                    self._add(points, name, own, unit)
        return points

    @property
    def rate(self) -> float | None:
        """Steps a second, over the last minute or so in which they rose."""
        (first, began), (last, ended) = (self._marks[0], self._marks[-1]) if self._marks else ((0, 0), (0, 0))
        return (last - first) / (ended - began) if last > first and ended > began else None

    def latest(self) -> dict[str, float | str]:
        """Each metric's last value, with what JSON cannot hold as text."""
        return {
            name: each.last if _kinds.is_finite(each.last) else str(each.last) for name, each in self.metrics.items()
        }

    def state(self) -> dict[str, Any]:
        metrics = {name: {**vars(each), "last": repr(each.last)} for name, each in self.metrics.items()}
        own = {"offset": self.offset, "marks": self._marks[-1:], "logs_speed": self._logs_speed}
        return {**own, "steps": vars(self.steps), "metrics": metrics}

    def resume(self, state: Mapping[str, Any]) -> None:
        shape = {"offset": int, "marks": [[_shapes.NUMBER]], "logs_speed": bool, "steps": dict, "metrics": {str: dict}}
        _shapes.require("resume", state, shape)
        self.offset, self._marks, self._logs_speed = state["offset"], state["marks"], state["logs_speed"]
        vars(self.steps).update(state["steps"])
        self.metrics = {name: Metric(**each) for name, each in state["metrics"].items()}

    def _up_to(self, end: int, growing: bool) -> Iterator[list[Point]]:
        for lines, offset in batches(self._path, self.offset, growing, end) if end > self.offset else ():
            if self.has_stopped:
                return
            self.offset = offset
            yield self.take(lines)

    def _line_after(self, offset: int) -> int:
        if not offset:
            return 0
        with open(self._path, "rb") as file:
            file.seek(offset)
            return offset + file.read(_PROBE).replace(b"\r", b"\n").find(b"\n") + 1

    def _restart(self) -> None:
        self.steps.restart()
        self._marks, self.has_stopped = [], self.stops_at_restart

    def pace(self, at: float) -> list[Point]:
        """Note when the lines so far had been written. ``read`` does so by the log's clock."""
        points: list[Point] = []
        step = self.steps.step
        last_step, last_at = self._marks[-1] if self._marks else (None, 0)
        if step is None or step == last_step or self.has_stopped:
            return points
        if last_step is None or step < last_step or at <= last_at:
            self._marks = []
        elif not self._logs_speed:
            self._add(points, _kinds.SPEED, (step - last_step) / (at - last_at), "step/s", step - last_step)
        self._marks = [*self._marks[-_MARKS_FOR_THE_RATE:], [step, at]]
        return points

    def _add_found(self, points: list[Point], name: str, value: float, unit: str) -> None:
        if name == _kinds.SPEED and not self._logs_speed:
            self._logs_speed = True
            self.metrics.pop(name, None)
        if name in self.metrics or self._admits(name, value):
            self._add(points, name, value, unit)
        if inverse := self._inverses.get(name):  # It was asked for as s/it.
            self._add(points, inverse, _kinds.converted(value, _kinds.conversion(inverse)[1], True), inverse)

    def _admits(self, name: str, value: float) -> bool:
        """Room is made by forgetting what was logged once, or only before the first step, as settings are."""
        if len(self.metrics) >= MOST_NAMES and name not in self._wanted:
            self.is_cut = True
            if not self._is_full:
                self.metrics = {each: metric for each, metric in self.metrics.items() if self._stays(each, metric)}
                self._is_full = len(self.metrics) >= MOST_NAMES
            if self._is_full and (len(self.metrics) >= 2 * MOST_NAMES or not _is_vital(name)):
                return False
        text = f"{name} {value:.15g}"
        return self._redact(text) == text

    def _stays(self, name: str, metric: Metric) -> bool:
        return name in self._wanted or (metric.count > 1 and (metric.has_step or _is_vital(name)))

    def _add(self, points: list[Point], name: str, value: float, unit: str, weight: float = 1) -> None:
        steps, metric = self.steps, self.metrics.get(name)
        if metric is None:
            metric = self.metrics[name] = Metric(self.patterns.kind(name, unit), unit)
        metric.count, metric.last, metric.has_step = metric.count + 1, value, steps.step is not None
        position: float | None = metric.count
        if steps.step is not None and steps.origin is not None:
            position = steps.step - steps.origin
        elif self.patterns.step and steps.step is None:
            position = None
        points.append(Point(name, value, steps.step, position, weight, steps.numbering))


def _is_vital(name: str) -> bool:
    return _kinds.kind(name) in (_kinds.LOSS, _kinds.GRADIENT)
