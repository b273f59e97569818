# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The number in a match of a metric's regex."""

from __future__ import annotations

import re

_GROUPED_DIGITS = r"\d{1,3}(?:,\d{3})+(?!\d)"
_NUMBER = rf"(?i:[-+]?(?:(?:(?:{_GROUPED_DIGITS}|\d+)(?:\.\d+)?|\.\d+)(?:e[-+]?\d+)?|\b(?:nan|inf)\b))"
_ANY_NUMBER = re.compile(_NUMBER)
# As in '2.31', or 0.25] or tensor(0.5, but not 12:30 or 1.2.3 or 5/100.
_FIELD = re.compile(rf"""(?:[\w.]+\()?[\s'"\[({{]*({_NUMBER})\.?(?:[^\W\d]|[%/])*(?:$|[\s'"\])}}|;>]|[,.](?!\d))""")
# A multiplier stands alone, or before a rate of things, as in a progress bar's 1.20kit/s. In 3.2GB it is the unit's.
_SUFFIX = re.compile(r"([kKMGT](?![^\W\d])|[kMG](?=[a-z]{2,}/s))?((?:[^\W\d]|%)*(?:/[a-z]+)?)")
_SPACED_UNIT = re.compile(r" ([nuµm]?s(?:/(?:it|step|batch))?|(?:it|step|batch)/s)(?![\w/]|\s*[=:]| +\d)")
_POWERS = {"k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9, "T": 1e12}


def number(match: re.Match[str]) -> tuple[float | None, str]:
    """The value, or None if the match holds no number, and the unit that follows it, such as ``ms``.

    It is in the first group that took part, or with no group it is the last number in the match.
    """
    found = _in_group(match) if match.re.groups else _last_in(match)
    if not found:
        return None, ""
    value, end = found
    suffix = _SUFFIX.match(match.string, end) if match.string[end : end + 1].strip() else None
    if not suffix:
        spaced = _SPACED_UNIT.match(match.string, end)
        return value, spaced[1] if spaced else ""
    # A regex that spells the multiplier out after its group, as (\d+)k does, asks for thousands.
    if suffix[1] and not (end < match.end() and f"){suffix[1]}" in match.re.pattern):
        value = float(f"{value * _POWERS[suffix[1]]:.15g}")
    return value, suffix[2]


def _in_group(match: re.Match[str]) -> tuple[float, int] | None:
    """The number, and where in the line it ends."""
    for group, text in enumerate(match.groups(), 1):
        if text:
            try:
                return float(text), match.start(group) + len(text.rstrip())
            except ValueError:
                field = _FIELD.match(text)
                return (float(field[1].replace(",", "")), match.start(group) + field.end(1)) if field else None
    return None


def _last_in(match: re.Match[str]) -> tuple[float, int] | None:
    numbers = list(_ANY_NUMBER.finditer(match[0]))
    return (float(numbers[-1][0].replace(",", "")), match.start() + numbers[-1].end()) if numbers else None
