# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The forms in which a program may print a value, and where they are in a text."""

from __future__ import annotations

import base64
import bisect
import itertools
import json
import re
from typing import Iterable, Iterator, NamedTuple, Tuple

from ._text import ESCAPE_SEQUENCE

Span = Tuple[int, int, str]
"""The start and end of something to hide, and its variable's name."""

_PIECE = 8
_PIECE_OF_WORDS = 12
_PIECE_OF_ENCODED = 16
# What colouring, wrapping, quoting and escaping put into a value. Values and texts are compared without it.
_FILLER = re.compile(rf"""((?:{ESCAPE_SEQUENCE}|\n\[\w+\]:|[\s\\'"│])+)""")
_COLOUR = re.compile(f"((?:{ESCAPE_SEQUENCE})+)")
_WORDS = re.compile(r"[A-Z]?[\W_a-z]+|[\W_A-Z]+|0+")


class Value(NamedTuple):
    name: str
    text: str
    secret: bool
    """Whether pieces of it are hidden too. Those of a path or a model's name are all over an ordinary log."""


class Finder:
    def __init__(self, values: Iterable[Value]) -> None:
        self._exact: dict[str, str] = {}
        self._whole: dict[str, str] = {}
        self._pieces: dict[str, tuple[str, int]] = {}
        for value in values:
            self._exact[value.text] = value.name
            for form in _escaped(value.text):
                self._add(value, form, _PIECE)
            for form in _encoded(value.text):
                self._add(value, form, _PIECE_OF_ENCODED)
        self.longest = max(map(len, (*self._exact, *self._whole)), default=0)

    def _add(self, value: Value, form: str, shortest: int) -> None:
        bare = _FILLER.sub("", form)
        if len(bare) < _PIECE:
            # So short a word would turn up by chance across two others.
            if len(form) >= len(value.text):
                self._exact.setdefault(form, value.name)
            return
        self._whole.setdefault(bare, value.name)
        for start in range(len(bare) - _PIECE + 1) if value.secret else ():
            self._pieces.setdefault(bare[start : start + _PIECE], (value.name, shortest))

    def spans(self, text: str) -> list[Span]:
        """They may overlap."""
        plain, bare = _View(text, _COLOUR), _View(text, _FILLER)
        return [
            *_occurrences(text, self._exact),
            *(plain.in_text(_occurrences(plain.text, self._exact)) if plain.text != text else ()),
            *bare.in_text(_occurrences(bare.text, self._whole)),
            *bare.in_text(self._cut_short(bare.text)),
            *bare.in_text(self._runs_of_pieces(bare.text)),
        ]

    def unfinished(self, text: str, shortest: int) -> int:
        """Where the text ends in the start of a value, of at least ``shortest`` characters. Otherwise its length."""
        starts = [len(text)]
        for view, forms in ((_View(text, _COLOUR), self._exact), (_View(text, _FILLER), self._whole)):
            starts += [start for start, _end, _name in view.in_text(_beginnings(view.text, forms, shortest))]
        return min(starts)

    def _cut_short(self, text: str) -> Iterator[Span]:
        """The start of any value, if dots follow it."""
        for form, name in self._whole.items() if "..." in text or "…" in text else ():
            for start, _end, _name in _occurrences(text, {form[:_PIECE_OF_WORDS]: name}):
                same = itertools.takewhile(lambda pair: pair[0] == pair[1], zip(form, text[start : start + len(form)]))
                end = start + len(list(same))
                if text.startswith(("...", "…"), end):
                    yield start, end, name

    def _runs_of_pieces(self, text: str) -> Iterator[Span]:
        pieces = self._pieces
        starts = (at for at in range(len(text) if pieces else 0) if text[at : at + _PIECE] in pieces)
        for _offset, run in itertools.groupby(enumerate(starts), lambda each: each[1] - each[0]):
            positions = [at for _count, at in run]
            start, end = positions[0], positions[-1] + _PIECE
            name, shortest = pieces[text[end - _PIECE : end]]
            if end - start >= max(shortest, _PIECE_OF_WORDS if _WORDS.fullmatch(text, start, end) else 0):
                yield start, end, name


class _View:
    """A text without what a pattern matches."""

    def __init__(self, text: str, left_out: re.Pattern[str]) -> None:
        self._parts = left_out.split(text)
        self.text = "".join(self._parts[::2])

    def in_text(self, spans: Iterable[Span]) -> Iterator[Span]:
        ends: list[int] = []
        shifts: list[int] = []
        for start, end, name in spans:
            if not ends:
                ends = list(itertools.accumulate(map(len, self._parts[::2])))
                shifts = [0, *itertools.accumulate(map(len, self._parts[1::2]))]
            yield start + shifts[bisect.bisect(ends, start)], end + shifts[bisect.bisect(ends, end - 1)], name


def _occurrences(text: str, forms: dict[str, str]) -> Iterator[Span]:
    for form, name in forms.items():
        start = text.find(form)
        while start >= 0:
            yield start, start + len(form), name
            start = text.find(form, start + len(form))


def _beginnings(text: str, forms: dict[str, str], shortest: int) -> Iterator[Span]:
    """The longest end of the text that is the start of each form."""
    for form, name in forms.items():
        start = text.find(form[:shortest], max(len(text) - len(form) + 1, 0))
        while start >= 0 and not form.startswith(text[start:]):
            start = text.find(form[:shortest], start + 1)
        if start >= 0:
            yield start, len(text), name


def _bytes(text: str) -> bytes:
    return text.encode(errors="replace")


def _escaped(text: str) -> set[str]:
    """As Python, JSON, HTML and URLs have it. A shell's quotes are only filler."""
    if text.isascii() and re.fullmatch(r"[\w.-]+", text):
        return {text}
    forms = {text, repr(text)[1:-1], ascii(text)[1:-1], repr(_bytes(text))[2:-1], json.dumps(text)[1:-1]}
    markup = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    forms |= {markup, markup.replace('"', "&quot;").replace("'", "&#x27;")}
    for kept, digits in itertools.product((b"", b"/", b"!*'()", b"!*'();/?:@&=+$,#"), ("%{:02X}", "%{:02x}")):
        safe = b"_.-~" + kept
        quoted = "".join(
            chr(byte) if byte in safe or bytes([byte]).isalnum() else digits.format(byte) for byte in _bytes(text)
        )
        forms |= {quoted, quoted.replace("%20", "+")}
    return forms


def _encoded(text: str) -> set[str]:
    """Hex and base64. Inside a longer text, base64 has three forms, whose outer letters depend on that text."""
    data = _bytes(text)
    forms = {base64.b64encode(data).decode()}
    for before in range(3):
        letters = base64.b64encode(bytes(before) + data).decode()
        forms.add(letters[(before * 8 + 5) // 6 : (before + len(data)) * 8 // 6])
    forms |= {form.replace("+", "-").replace("/", "_") for form in forms}
    return {form for form in (*forms, data.hex(), data.hex().upper()) if len(form) >= _PIECE}
