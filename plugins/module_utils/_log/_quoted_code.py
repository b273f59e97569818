# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Reading a log without its tracebacks, whose lines of source code can look like the job's own output."""

from __future__ import annotations

import re
from typing import BinaryIO

TRACEBACK = "Traceback (most recent call last)"

_CONTEXT_BYTES = 32 << 10
_RANK = r"(?:[\[(][^\])\n]{1,60}[\])]:? ?){0,3}"
_FRAMES = rf"{re.escape(TRACEBACK)}(.*(?:\n+{_RANK}(?:  |│|╰).*)*\n*.*)"
_WARNINGS_LINE = rf"Warning: .*\n({_RANK}  \S.*)"


def read(file: BinaryIO, offset: int, size: int) -> tuple[bytes, str]:
    """A piece of a log with each carriage return as a line's end, and its text without colours or quoted code."""
    start = file.seek(max(0, offset - _CONTEXT_BYTES))
    before, data = (file.read(count).replace(b"\r", b"\n") for count in (offset - start, size))
    context, text = (re.sub(r"\x1b\[[0-9;]*m", "", each.decode(errors="replace")) for each in (before, data))
    whole = context + text
    for sign, pattern in ((TRACEBACK, _FRAMES), ("Warning: ", _WARNINGS_LINE)):
        if sign in whole:
            whole = re.sub(pattern, _blanked, whole)
    return data, whole[len(context) :]


def _blanked(match: re.Match[str]) -> str:
    return match.string[match.start() : match.start(1)] + "\n" * len(match[1])
