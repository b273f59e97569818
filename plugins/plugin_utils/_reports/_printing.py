# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Printing a report so that all of it can be read, on a terminal and in AWX."""

from __future__ import annotations

import os
from typing import Iterator

from ansible.utils.display import Display

_EVENT_BYTES = 1024
"""Each call of ``display`` is one event, and AWX shows this much of an event."""
_LINE_END_BYTES = len("\r\n")
_SET_BY_ANSIBLE_RUNNER = "AWX_ISOLATED_DATA_DIR"


def print_lines(text: str) -> None:
    """A terminal gets the text in one piece, so that nothing can come between its lines."""
    for piece in events(text) if _SET_BY_ANSIBLE_RUNNER in os.environ else [text]:
        Display().display(piece)


def events(text: str) -> Iterator[str]:
    """The text in pieces of whole lines, of which AWX cuts none short."""
    piece, used = "", 0
    for line in _fitting_lines(text):
        needed = len(line.encode()) + _LINE_END_BYTES
        if used + needed > _EVENT_BYTES:
            yield piece
            piece, used = "", 0
        piece += f"{line}\n"
        used += needed
    yield piece


def _fitting_lines(text: str) -> Iterator[str]:
    """A line that is too long for an event is broken, between two characters."""
    for line in text.removesuffix("\n").split("\n"):
        rest = line.encode(errors="replace")
        while True:
            part = rest[: _EVENT_BYTES - _LINE_END_BYTES].decode(errors="ignore")
            yield part
            rest = rest[len(part.encode()) :]
            if not rest:
                break
