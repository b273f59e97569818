# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Text that is safe to put in a result or on a terminal."""

from __future__ import annotations

import re
from typing import Sequence

ESCAPE_SEQUENCE = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\))"
# C0 and C1 controls, line separators, overrides of the writing direction, and bytes that were not UTF-8.
_UNPRINTABLE = "[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"


def without_escapes(text: str) -> str:
    return re.sub(ESCAPE_SEQUENCE, "", text) if "\x1b" in text else text


def printable(text: str, limit: int = 300) -> str:
    """One line of at most ``limit`` characters, without escape sequences or control characters."""
    line = without_escapes(text).replace("\t", " ").replace("\n", " ")
    line = line if line.isprintable() else re.sub(_UNPRINTABLE, "?", line)
    return line if len(line) <= limit else line[: limit - 3] + "..."


def size(count: float) -> str:
    """A number of bytes, such as ``1.5 GiB``."""
    for unit in ("B", "KiB", "MiB", "GiB"):
        if count < 1024:
            return f"{count:.0f} B" if unit == "B" else f"{count:.1f} {unit}"
        count /= 1024
    return f"{count:.1f} TiB"


def some(items: Sequence[str], limit: int = 5, separator: str = ", ") -> str:
    """The first few items, and how many more there are."""
    more = f" and {len(items) - limit} more" if len(items) > limit else ""
    return separator.join(items[:limit]) + more
