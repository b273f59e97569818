# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The files that belong to no run: what ``push`` sent, and what ``exec`` wrote while nothing ran.

Each is listed with its size, time and mode, so one that a run changes becomes that run's. A folder stays, but what a
run adds to it does not. The list only grows by appending, since a push adds to it before each file gets its name.
"""

from __future__ import annotations

import os
import stat
from contextlib import suppress
from typing import Mapping

from .._state._store import Store

IN_WORK, IN_STORAGE = "staying", "staying-shared"
"""The first has paths in the working folder, and the second whole paths. A start reads only the first."""
FOLDER = "folder"


def mark_of(found: os.stat_result) -> str:
    return FOLDER if stat.S_ISDIR(found.st_mode) else f"{found.st_size} {found.st_mtime_ns} {found.st_mode}"


class Staying:
    """Whoever changes it holds the store's lock."""

    def __init__(self, store: Store, name: str = IN_WORK) -> None:
        self._path = store.path(name)
        self._entries: set[str] = set()
        with suppress(FileNotFoundError), open(self._path, "rb") as file:
            self._entries = set(file.read().decode(errors="surrogateescape").split("\0")[1:])

    def __len__(self) -> int:
        return len(self._entries)

    def has(self, path: str, mark: str) -> bool:
        return f"{mark}|{path}" in self._entries

    def paths(self) -> set[str]:
        return {entry.partition("|")[2] for entry in self._entries}

    def add(self, marks: Mapping[str, str]) -> None:
        """With the folders that hold them."""
        entries = {f"{mark}|{path}" for path, mark in marks.items()}
        entries.update(f"{FOLDER}|{path[:at]}" for path in marks for at, letter in enumerate(path) if letter == "/")
        if new := entries - self._entries:
            _write(self._path, "ab", new)
            self._entries |= new

    def keep_only(self, marks: Mapping[str, str]) -> None:
        if len(marks) != len(self):
            self._entries = {f"{mark}|{path}" for path, mark in marks.items()}
            _write(f"{self._path}.tmp", "wb", self._entries)
            os.replace(f"{self._path}.tmp", self._path)


def _write(path: str, mode: str, entries: set[str]) -> None:
    """Each entry begins with the separator, so one that was cut off spoils no other."""
    with open(path, mode) as file:
        file.write("".join(f"\0{entry}" for entry in entries).encode(errors="surrogateescape"))
