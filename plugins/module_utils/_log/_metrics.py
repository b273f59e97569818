# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Each metric over a whole log, for history: in one pass, and in memory that does not grow with the log."""

from __future__ import annotations

import random
from typing import Any, Iterator

from . import _kinds
from ._reader import MOST_NAMES, Point, Reader

EXACT_UP_TO = 100_000
EXACT_IF_FOUND = 10_000
"""For the metrics that no regex names, of which there may be many."""
MOST_POINTS = 256
_EACH_UP_TO = 64
_GROWTH = 1.09


def measure(
    reader: Reader, growing: bool = False, warmup: int | None = None, finds: bool = True
) -> dict[str, dict[str, Any]]:
    """Each metric that occurs in the log. One whose regex is too slow has an ``error`` and no values."""
    patterns = reader.patterns
    tallies: dict[str, _Tally] = {}
    for points in reader.read(growing):
        for point in points:
            if point.name not in tallies:
                if point.name not in reader.metrics or not (finds or point.name in patterns.regexes):
                    continue
                most = EXACT_UP_TO if point.name in patterns.regexes else EXACT_IF_FOUND
                tallies[point.name] = _Tally(reader.metrics[point.name].kind, warmup, most)
            tallies[point.name].add(point)
        if len(tallies) > MOST_NAMES:
            tallies = {name: tally for name, tally in tallies.items() if name in reader.metrics}
        if not finds and len(patterns.given_up) == len(patterns.regexes):
            break
    nothing, latest = _Tally(_kinds.OTHER, warmup, 0).result(), reader.latest()
    found = {
        name: {**tally.result(), "last": latest[name], "unit": reader.metrics[name].unit}
        for name, tally in tallies.items()
        if name in latest
    }
    for name, count in reader.blanks.items():
        found.setdefault(name, dict(nothing))["skipped"] += count
    return {**found, **{name: {**nothing, "error": why} for name, why in patterns.given_up.items()}}


def window_ends(warmup: int) -> Iterator[int]:
    """Where the windows end by which history compares runs. They are alike for all runs, and at most 9% apart."""
    length = 1
    while True:
        yield warmup + length
        length = length + 1 if length < _EACH_UP_TO else int(length * _GROWTH)


class _Sample:
    """Values for a median. Of too many it keeps a random share, since a stride could fall in with a cycle."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._count = 0
        self._kept: list[float] = []
        self._random = random.Random(0).random

    def add(self, value: float, _weight: float = 1) -> None:
        self._count += 1
        if self._count <= self._most:
            self._kept.append(value)
        elif (slot := int(self._random() * self._count)) < self._most:
            self._kept[slot] = value

    @property
    def value(self) -> float | None:
        self._kept.sort()  # In place, so that the next time is quick.
        return _kinds.median(self._kept)


class _Windows:
    """The typical value from the end of the warm-up to each of ``window_ends``."""

    def __init__(self, kind: str, warmup: int, most: int) -> None:
        self.values: list[list[float]] = []
        self.so_far = _kinds.Totals(kind) if kind in _kinds.TIMINGS else _Sample(most)
        self._warmup = warmup
        self._ends = window_ends(warmup)
        self._end = next(self._ends)

    def add(self, position: float, point: Point) -> None:
        while position > self._end:
            self._close()
        if position - point.weight >= self._warmup:
            self.so_far.add(point.value, point.weight)
        if position == self._end:
            self._close()

    def _close(self) -> None:
        if (value := self.so_far.value) is not None:
            self.values.append([self._end, value])
        self._end = next(self._ends)


class _Tally:
    """The series keeps every n-th value that has a position."""

    def __init__(self, kind: str, warmup: int | None, most: int) -> None:
        self._kind = kind
        self._count = self._skipped = 0
        self._end = (0.0, 0.0)
        self._sample = _Sample(most)
        self._windows = None if warmup is None else _Windows(kind, warmup, most)
        self._series: list[tuple[float, float]] = []
        self._placed, self._stride = 0, 1

    def add(self, point: Point) -> None:
        if not _kinds.is_finite(point.value):
            self._skipped += 1
            return
        self._count += 1
        self._sample.add(point.value)
        if point.position is None:
            return
        self._end = (point.position if point.step is None else point.step, point.value)
        if self._placed % self._stride == 0:
            self._series.append(self._end)
            if len(self._series) == MOST_POINTS:
                self._series, self._stride = self._series[::2], self._stride * 2
        self._placed += 1
        if self._windows:
            self._windows.add(point.position, point)

    def result(self) -> dict[str, Any]:
        end = [self._end] if self._series and self._series[-1] != self._end else []
        return {
            "kind": self._kind,
            "last": None,
            "median": self._sample.value,
            "count": self._count,
            "skipped": self._skipped,
            "series": [list(point) for point in (*self._series, *end)],
            **({"windows": self._windows.values, "typical": self._windows.so_far.value} if self._windows else {}),
        }
