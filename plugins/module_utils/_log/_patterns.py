# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The user's own regexes: ``job_metrics`` and ``job_step``."""

from __future__ import annotations

import itertools
import re
import time
from typing import Any, Iterator, Mapping, Sequence

from .._base._regexes import SlowRegex, bounded, compiled
from .._base._text import printable
from . import _kinds
from ._numbers import number

MOST_SECONDS = 40 * 60
"""For all metrics of a call, in equal shares. The controller waits a little longer."""
# Only these are kept, since other text of the log could be a secret.
_UNIT = re.compile(r"[nuµm]?s|m|min|h|[kKMGT]?i?B(?:/s)?|(?:it|step|batch)/s|m?s/(?:it|step|batch)")


class Patterns:
    """Those of one call, which may read many logs. A metric's that proves too slow is not tried again."""

    def __init__(self, metrics: Mapping[str, Any] | None = None, step: str | None = None) -> None:
        self.regexes = {name: compiled(text, f"the metric {name}") for name, text in (metrics or {}).items()}
        self.step = compiled(step, "step") if step else None
        self.given_up: dict[str, str] = {}
        self._seconds = dict.fromkeys(self.regexes, 0.0)

    def require_all(self) -> None:
        for why in self.given_up.values():
            raise SlowRegex(why)

    def kind(self, name: str, unit: str) -> str:
        """A name such as ``tokens`` says less than the ``tok/s=`` in its regex."""
        found = _kinds.kind(name, unit)
        if found == _kinds.OTHER and name in self.regexes:
            return _kinds.kind(re.sub(r"\\.|\[.*?\]", " ", self.regexes[name].pattern))
        return found

    def steps(self, lines: Sequence[str]) -> dict[int, float]:
        """By the line's index."""
        if not self.step:
            return {}
        with bounded(self.step.pattern):
            found = {index: number(match)[0] for index, match in enumerate(map(self.step.search, lines)) if match}
        return {index: step for index, step in found.items() if step is not None}

    def values(self, lines: Sequence[str]) -> dict[int, list[tuple[str, float | None, str]]]:
        """By the line's index, each match's metric, value and unit. The value is None if it holds no number."""
        found: dict[int, list[tuple[str, float | None, str]]] = {}
        for name in [name for name in self.regexes if name not in self.given_up]:
            regex, began = self.regexes[name], time.monotonic()
            try:
                with bounded(regex.pattern):
                    for index in _matching(regex, lines):
                        found.setdefault(index, []).extend(
                            (name, *_value(each)) for each in regex.finditer(lines[index])
                        )
            except SlowRegex as error:
                self.given_up[name] = str(error)
            self._charge(name, time.monotonic() - began)
        return found

    def _charge(self, name: str, seconds: float) -> None:
        self._seconds[name] += seconds
        share = MOST_SECONDS / len(self.regexes)
        if self._seconds[name] > share:
            self.given_up[name] = (
                f"the regex /{printable(self.regexes[name].pattern)}/ takes too long: over {share:.0f} s on these "
                "logs. Simplify it, or lower history_runs"
            )


def _matching(regex: re.Pattern[str], lines: Sequence[str]) -> Iterator[int]:
    return itertools.compress(itertools.count(), map(regex.search, lines))


def _value(match: re.Match[str]) -> tuple[float | None, str]:
    """A regex that spells the unit out after its group asks for the number as it stands."""
    value, unit = number(match)
    if value is None or not _UNIT.fullmatch(unit):
        return value, ""
    if f"){unit}" in match.re.pattern.replace(") ", ")"):
        return value, unit
    unit, factor, inverts = _kinds.conversion(unit)
    return _kinds.converted(value, factor, inverts), unit
