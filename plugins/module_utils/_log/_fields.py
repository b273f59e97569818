# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The named numbers on a line of a log, and what it says of the step.

Most lines of a log differ from an earlier one only in their digits. So each *shape*, which has a 0 for every digit,
is taken apart once, and after that a line is only sliced.
"""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Iterator, NamedTuple, Sequence

from . import _kinds

_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
_LONGEST_KEPT_SHAPE = 1000
_LONGEST_GAP = 120
_LONGEST_NAME = 60
_POWERS = {"k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9, "T": 1e12}

_TIME = r"[nuµm]?s|secs?|seconds|min"
_UNIT = rf"(?:(?:{_TIME})/[a-z]+|[A-Za-z]+/s(?:ec)?|{_TIME}|[KMGT]i?B)(?![\w/])"
_VALUE = re.compile(
    r"(?<![\w.@])(?<!\w[-/])"
    r"(?P<number>[-+]?(?:(?:0{1,3}(?:,000)+(?!0)|0+)(?:\.0+)?|\.0+)(?:[eE][-+]?0+)?|[-+]?(?i:nan|inf(?:inity)?)\b)"
    r"(?:(?: ?/ *| of )(?P<total>0+(?:,000)*|\?|Unknown))?"
    r"(?P<power>[kKMGT](?![A-Za-z/])|[kMG](?=[a-z]{2,}/s))?"
    # After a space, what looks like a unit may be the name of the next number.
    rf"(?:(?P<unit>{_UNIT})| (?P<spaced>{_UNIT})(?!['\"]?\s*[=:]| +[-+.]?0)|(?P<letters>[A-Za-z%]*))"
    r"(?P<rest>(?:[-:./]?0\w*)*)"  # Then it is a date, a time of day, a version or an id.
)
_WORD = r"[^\W\d][\w/.@-]*"
_NAME = re.compile(
    rf"(?<![\w/.@=<])(?P<name>{_WORD}(?: {_WORD}){{0,4}})(?: ?\((?P<unit>[^()]{{1,16}})\))?"
    r"""(?:['"]? *(?P<mark>[=:])\s*['"]?(?:[\w.]+\()?|\s+)(?P<bracket>\[ *)?$"""
)
_LEVEL = re.compile(r".*\b(?:DEBUG|INFO|WARNING|WARN|ERROR) ")
_QUALIFIED = re.compile(rf"(?:\b(?:train|training|{_kinds.EVALUATION}|best|grad|at|from) )?\S+$", re.IGNORECASE)
_PROSE = "of|in|on|at|to|from|for|by|with|after|until|every|than|is|are|was|has|and|or|the|a"
_ENDS_IN_PROSE = re.compile(rf"(?:^| )(?:{_PROSE})$", re.IGNORECASE)
_GOES_ON_IN_PROSE = re.compile(rf" (?:{_PROSE}) |:")
_TWO_SENTENCES = re.compile(r"[a-z]\. [A-Z]\S* ")
_NO_METRIC = re.compile(
    r"(?:^|[ _])(?:eta|remaining|pid|rank|port|cuda|line|version|seed|timestamp)$|\.(?:py|cc|cpp|cu|h)$", re.IGNORECASE
)
_STEP = re.compile(
    r"(?:^| )(?:(?:global|train|training|trainer|current)[_/. ])*(?:step|iter|iteration)$", re.IGNORECASE
)
_OTHER_STEP = re.compile(rf"\b(?:{_PROSE}|{_kinds.EVALUATION}|best|last|max|total|warmup)\b", re.IGNORECASE)
_EPOCH = re.compile(r"(?:^|[ /])epoch$", re.IGNORECASE)
_EVALUATES = re.compile(rf"\b(?:{_kinds.EVALUATION})\b", re.IGNORECASE)
_TRAINS = re.compile(
    r"^\W*(?:\[\w+\]\W*)?(?:0|$)|\b(?:train(?:ing)?|epochs?|steps?|iter\w*)\b(?! split)", re.IGNORECASE
)
_PACES = ("it/s", "step/s", "steps/s", "batch/s", "iter/s")
_PACE_TO_COME = re.compile(r"\?(?:it|step|batch)/s")


class Count(NamedTuple):
    """As in ``step 5``, ``epoch 2/10`` or a bar's ``5/100``."""

    number: float
    total: float | None


class Bar(NamedTuple):
    """What a counter with no name says about itself."""

    may_train: bool
    has_loss: bool


class Line(NamedTuple):
    values: list[tuple[str, float, str]]
    """Each metric's name, value and unit."""
    step: Count | None
    epoch: Count | None
    counter: Count | None
    bar: Bar | None
    has_loss: bool


class _Field(NamedTuple):
    name: str | slice
    number: slice
    unit: str
    factor: float
    inverts: bool


class _Layout(NamedTuple):
    fields: list[_Field]
    counts: dict[str, tuple[slice, slice | None]]
    bar: Bar | None
    has_loss: bool


def parse(lines: Sequence[str]) -> Iterator[Line | None]:
    """For each line what it holds, or None."""
    shapes = "\n".join(lines).encode(errors="replace").translate(_ZEROS).decode().split("\n")
    for line, shape in zip(lines, shapes):
        layout = _known_layout(shape) if len(shape) <= _LONGEST_KEPT_SHAPE else _layout(shape)
        yield layout and _filled(layout, line)


def _filled(layout: _Layout, line: str) -> Line:
    values = []
    for name, number, unit, factor, inverts in layout.fields:
        value = float(line[number].replace(",", ""))
        value = _kinds.converted(value, factor, inverts) if inverts or factor != 1 else value
        values.append((name if isinstance(name, str) else line[name], value, unit))
    counts = {
        what: Count(float(line[number].replace(",", "")), total and float(line[total].replace(",", "")))
        for what, (number, total) in layout.counts.items()
    }
    return Line(values, counts.get("step"), counts.get("epoch"), counts.get("counter"), layout.bar, layout.has_loss)


def _layout(shape: str) -> _Layout | None:
    fields: list[_Field] = []
    counts: dict[str, tuple[slice, slice | None]] = {}
    after = 0
    for value in _VALUE.finditer(shape):
        named = _NAME.search(shape, max(after, value.start() - _LONGEST_GAP), value.start())
        after = value.end()
        if value["rest"] or shape.startswith(("%|", "% |"), value.end("number")):
            continue
        name = _name(named) if named else ""
        if what := _what_it_counts(name, named, value):
            total = slice(*value.span("total")) if (value["total"] or "").startswith("0") else None
            counts[what] = slice(*value.span("number")), total
        elif not value["total"] and (field := _field(name, named, value)):
            fields.append(field)
    names = [each.name if isinstance(each.name, str) else shape[each.name] for each in fields]
    has_loss = any(map(_kinds.is_training_loss, names))
    bar = _bar(shape, counts["counter"][0].start, fields, has_loss) if "counter" in counts else None
    if not bar:
        counts.pop("counter", None)
    return _Layout(fields, counts, bar, has_loss) if fields or counts else None


_known_layout = lru_cache(maxsize=1024)(_layout)


def _name(named: re.Match[str]) -> str:
    """All the words before the number. Before ``=``, only the last one, and a word such as ``val`` before that."""
    name = _LEVEL.sub("", named["name"])
    short = _QUALIFIED.search(name) if named["mark"] == "=" else None
    return short[0] if short else name


def _what_it_counts(name: str, named: re.Match[str] | None, value: re.Match[str]) -> str | None:
    shape, is_whole = value.string, not value["number"].strip("0,.e+") and not value["power"]
    if not is_whole or value["unit"]:
        return None
    if _STEP.search(name):
        is_other = _OTHER_STEP.search(name) or " per " in name or _EVALUATES.search(shape, 0, value.start())
        return None if is_other else "step"
    if _EPOCH.search(name):
        return None if "." in value["number"] else "epoch"
    is_unnamed = not named or named["bracket"] or name.lower().endswith("batch")
    is_a_date = shape.startswith(" 00:00", value.end())
    return "counter" if (value["total"] and is_unnamed and not is_a_date) or value["letters"] == "it" else None


def _field(name: str, named: re.Match[str] | None, value: re.Match[str]) -> _Field | None:
    written = value["unit"] or value["spaced"] or (named and named["unit"]) or ""
    unit, factor, inverts = _kinds.conversion(written)
    unit = unit if unit == "s" or unit.endswith("/s") else ""
    number, factor = slice(*value.span("number")), factor * _POWERS.get(value["power"], 1)
    if not named or _ENDS_IN_PROSE.search(name):
        return _Field(unit, number, unit, factor, inverts) if unit.endswith("/s") else None
    is_prose = not named["mark"] and (_GOES_ON_IN_PROSE.match(value.string, value.end()) or _TWO_SENTENCES.search(name))
    is_a_place = _EPOCH.search(name) or (_STEP.search(name) and " per " not in name)
    if is_prose or is_a_place or named["bracket"] or len(name) > _LONGEST_NAME or _NO_METRIC.search(name):
        return None
    if inverts:  # As in "time: 12 ms/step", the name says which way round it is meant.
        unit, inverts = (unit, True) if _kinds.kind(name) == _kinds.RATE else ("s", False)
    end = named.end("name")
    return _Field(slice(end - len(name), end) if "0" in name else name, number, unit, factor, inverts)


def _bar(shape: str, start: int, fields: Sequence[_Field], has_loss: bool) -> Bar | None:
    """A counter is a bar if a rate or a loss goes with it. Its label is all that comes before."""
    has_pace = any(each.unit in _PACES for each in fields) or bool(_PACE_TO_COME.search(shape))
    if not (has_pace or has_loss or any(each.name == each.unit for each in fields)):
        return None
    label = shape[:start]
    return Bar(not _EVALUATES.search(label) and (has_loss or (has_pace and bool(_TRAINS.search(label)))), has_loss)
