# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Judging a run by the lines of its log, in memory that does not grow with them."""

from __future__ import annotations

import math
import re
from collections import deque
from typing import Any, Callable, Mapping, Sequence

from .._base._guard_settings import GuardSettings
from .._base._regexes import bounded
from .._base._text import printable
from .._log import _kinds
from .._log._divergence import Divergence
from .._log._logs import first_match
from .._log._patterns import Patterns
from .._log._reader import Point, Reader

# A metric has recovered once this many values in a row are this far inside its limits, or after this many seconds.
_CLEAR_VALUES, _CLEAR_MARGIN, _CLEAR_SECONDS = 20, 0.05, 600


class Health:
    def __init__(self, settings: GuardSettings, redact: Callable[[str], str]) -> None:
        regexes = {name: limit["regex"] for name, limit in settings.limits.items() if limit.get("regex")}
        self._reader = Reader("", patterns=Patterns(regexes, settings.step), wanted=settings.limits, redact=redact)
        self._divergence = Divergence(settings.limits, settings.window)
        self._settings = settings
        self._redact = redact
        self._values: dict[str, deque[float]] = {name: deque(maxlen=settings.window) for name in settings.limits}
        self._clear_values: dict[str, int] = {}
        """For each metric that has raised an alarm and not yet recovered, how many values in a row were clear."""
        self._last_complaint: str | None = None
        self._logged_at = self._complained_at = 0.0
        self.last_step: tuple[str | None, ...] | None = None
        """The groups of the last match of ``progress``. None until there has been one."""
        self.failures: dict[str, str] = {}
        """For each pattern of ``fail_log``, the first line that matched it."""

    def read(self, lines: Sequence[str]) -> bool:
        """Take in more of the log. Returns whether it shows progress."""
        for pattern in self._settings.fail_log:
            if pattern not in self.failures and (line := first_match(pattern, lines, self._redact)) is not None:
                self.failures[pattern] = f"its log matches /{printable(pattern)}/: {line}"
        if self._settings.limits:
            self._take(self._reader.take(lines))
            self._reader.patterns.require_all()
        has_advanced = False
        for match in _matches(self._settings.progress, lines) if self._settings.progress else ():
            has_advanced |= not match.groups() or match.groups() != self.last_step
            self.last_step = match.groups()
        return has_advanced

    def note_time(self, at: float) -> None:
        """When the lines so far had been written, which gives ``speed``."""
        self._logged_at = at
        self._take(self._reader.pace(at))

    def _take(self, points: Sequence[Point]) -> None:
        for point in points:
            self._divergence.take(point.name, point.value)
            if point.name in self._values:
                self._values[point.name].append(point.value)
            if point.name in self._clear_values:
                is_clear = _is_clear(point.value, self._settings.limits.get(point.name, {}))
                self._clear_values[point.name] = self._clear_values[point.name] + 1 if is_clear else 0

    def complaint(self) -> str | None:
        """Why the run is unhealthy. A metric is judged only once its window is full."""
        return next(iter(self.failures.values()), None) or self._about_metrics()

    def _about_metrics(self) -> str | None:
        """A complaint stands until its metric has clearly recovered, so one that hovers at its limit gives only one."""
        full = {name: values for name, values in self._values.items() if len(values) == self._settings.window}
        found = {name: _breach(name, values, self._settings.limits[name]) for name, values in full.items()}
        if diverged := self._divergence.complaint():
            found = {**found, diverged.partition(" is nan")[0]: diverged}
        if names := [name for name in found if found[name]]:
            self._clear_values.update(dict.fromkeys(names, 0))
            self._last_complaint, self._complained_at = diverged or found[names[0]], self._logged_at
            return self._last_complaint
        is_clear = all(count >= _CLEAR_VALUES for count in self._clear_values.values())
        if is_clear or self._logged_at - self._complained_at >= _CLEAR_SECONDS:
            self._clear_values, self._last_complaint = {}, None
        return self._last_complaint


def _matches(pattern: str, lines: Sequence[str]) -> list[re.Match[str]]:
    regex = re.compile(pattern)
    with bounded(pattern):
        return [match for line in filter(regex.search, lines) for match in regex.finditer(line)]


def _is_clear(value: float, limit: Mapping[str, Any]) -> bool:
    low = limit["min"] + _CLEAR_MARGIN * abs(limit["min"]) if "min" in limit else -math.inf
    high = limit["max"] - _CLEAR_MARGIN * abs(limit["max"]) if "max" in limit else math.inf
    return _kinds.is_finite(value) and bool(low <= value <= high)


def _breach(name: str, values: Sequence[float], limit: Mapping[str, Any]) -> str | None:
    middle = _kinds.median(filter(_kinds.is_finite, values))
    if middle is None:
        return None
    found = f"the median of the last {len(values)} values of {name} is {middle:g}"
    if middle < limit.get("min", -math.inf):
        return f"{found}, under its min of {limit['min']:g}"
    if middle > limit.get("max", math.inf):
        return f"{found}, over its max of {limit['max']:g}"
    return None
