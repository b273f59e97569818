# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The last lines of a log, or the last that match, each with where it ends. They are safe to show."""

from __future__ import annotations

import os
import re
from collections import deque
from typing import Iterator

from .._base._redaction import Redactor
from .._base._regexes import bounded
from .._base._text import printable, without_escapes
from ._batches import batches

MOST_LINES = 10_000
_MOST_TAIL_BYTES = 4 << 20
_CONTEXT = 2048
_LONGEST_LINE = 1024
_LINE = re.compile(rb"[^\r\n]+")


def ends_of_the_last(path: str, count: int) -> list[int]:
    """The offset of the end of each line that ``Log.tail`` gives."""
    with open(path, "rb") as file:
        start = file.seek(max(os.fstat(file.fileno()).st_size - _MOST_TAIL_BYTES, 0))
        data = file.read(_MOST_TAIL_BYTES).rstrip(b"\r\n")
    ends, end = [], len(data)
    for _line in range(count):
        ends.append(start + max(end, 0))
        end = data.rfind(b"\n", 0, max(end, 0))
    return ends[::-1]


def last_matches(path: str, regex: re.Pattern[str], count: int, redact: Redactor) -> tuple[list[tuple[str, int]], int]:
    """The last lines that match, and how many match in all. Each state of a progress bar is a line."""
    count, start, total = min(count, MOST_LINES), 0, 0
    spans: deque[tuple[int, int]] = deque(maxlen=count)
    for lines, end in batches(path):
        with bounded(regex.pattern):
            found = sum(1 for _line in filter(regex.search, lines))
        if found:
            spans.append((start, end))
        start, total = end, total + found
    places: list[tuple[int, int]] = []
    with open(path, "rb") as file:
        while spans and len(places) < count:
            places[:0] = _matches(file.fileno(), *spans.pop(), regex)
        return [(_redacted(file.fileno(), *place, redact), place[1]) for place in places[-count:]], total


def _matches(file: int, start: int, end: int, regex: re.Pattern[str]) -> Iterator[tuple[int, int]]:
    with bounded(regex.pattern):
        for line in _LINE.finditer(os.pread(file, end - start, start)):
            if regex.search(without_escapes(line[0].decode(errors="replace"))):
                yield start + line.start(), start + line.end()


def _redacted(file: int, start: int, end: int, redact: Redactor) -> str:
    """With its neighbours, since a value may be wrapped across them."""
    context = max(_CONTEXT, 2 * redact.longest)
    first = max(start - context, 0)
    data = os.pread(file, end + context - first, first).replace(b"\r", b"\n")
    lines = redact(data.decode(errors="replace")).split("\n")
    return printable(lines[data.count(b"\n", 0, start - first)], _LONGEST_LINE)
