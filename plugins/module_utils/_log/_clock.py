# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""A log's clock: the file in which the supervisor notes, about once a second, its length and when it was written.

Older releases kept none. Their logs read the same, but have no times.
"""

from __future__ import annotations

import os
import struct
from contextlib import contextmanager, suppress
from typing import IO, Iterator

NAME = "clock"
"""In the run's folder. The supervisor, which imports nothing, has this name and ``_MARK`` too."""
_MARK = struct.Struct("<Qd")
_MARKS_A_READ = 4096


def marks(path: str | None, offset: int = 0) -> Iterator[tuple[int, float]]:
    """Each length of the log from ``offset`` on, with the time at which it had reached it."""
    with _opened(path) as file:
        if file is None:
            return
        file.seek(_index(file, offset) * _MARK.size)
        while data := file.read(_MARKS_A_READ * _MARK.size):
            yield from _MARK.iter_unpack(data[: len(data) - len(data) % _MARK.size])


def time_of(path: str | None, offset: int) -> float | None:
    """When the log had reached this length, at most a second late."""
    return next((round(at, 3) for _length, at in marks(path, offset)), None)


@contextmanager
def _opened(path: str | None) -> Iterator[IO[bytes] | None]:
    file = None
    with suppress(OSError):
        file = open(path, "rb") if path else None  # noqa: SIM115 - closed below
    try:
        yield file
    finally:
        if file:
            file.close()


def _index(file: IO[bytes], offset: int) -> int:
    low, high = 0, os.fstat(file.fileno()).st_size // _MARK.size
    while low < high:
        middle = (low + high) // 2
        length = int.from_bytes(os.pread(file.fileno(), 8, middle * _MARK.size), "little")
        low, high = (middle + 1, high) if length < offset else (low, middle)
    return low
