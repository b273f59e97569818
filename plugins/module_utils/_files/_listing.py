# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What lies in a folder, as far as it is worth the time to look."""

from __future__ import annotations

import heapq
import itertools
import math
import os
import stat
from contextlib import suppress
from typing import Iterable, Iterator, NamedTuple

OURS = ".dflash-kept"
"""Is in the name of whatever we make among a user's files."""
MOST_ENTRIES = 50_000
"""In a folder that may hold a data set."""


class File(NamedTuple):
    """Anything but a folder."""

    size: int
    mtime_ns: int
    mode: int
    uid: int

    @classmethod
    def of(cls, found: os.stat_result) -> File:
        return cls(found.st_size, found.st_mtime_ns, found.st_mode, found.st_uid)

    @property
    def version(self) -> tuple[int, int]:
        return self.size, self.mtime_ns

    @property
    def is_regular(self) -> bool:
        return stat.S_ISREG(self.mode)

    @property
    def written_at(self) -> float:
        return self.mtime_ns / 1e9


class Listing(NamedTuple):
    root: str
    files: dict[str, File]
    folders: dict[str, int]
    """With their modes. A folder comes after the one that holds it."""
    whole: bool

    @property
    def bytes(self) -> int:
        return sum(file.size for file in self.files.values())


def read(root: str, paths: Iterable[str] | None = None, limit: float = MOST_ENTRIES) -> Listing:
    """All below ``root``, or only at and below these paths in it. Links are not followed.

    The folders that changed last come first, so that a listing which is cut at the limit still has the newest save.
    """
    files: dict[str, File] = {}
    folders: dict[str, int] = {}
    pending: list[tuple[int, str]] = []

    def take(names: Iterable[str]) -> None:
        room = None if limit == math.inf else max(int(limit) + 1 - len(files) - len(folders), 0)
        for path in itertools.islice(names, room):
            try:
                found = os.lstat(f"{root}/{path}")
            except OSError:
                continue
            if stat.S_ISDIR(found.st_mode):
                folders[path] = found.st_mode
                heapq.heappush(pending, (-found.st_mtime_ns, path))
            else:
                files[path] = File.of(found)

    take(_paths_in(root, "") if paths is None else paths)
    while pending and len(files) + len(folders) <= limit:
        take(_paths_in(root, heapq.heappop(pending)[1] + "/"))
    return Listing(root, files, folders, whole=len(files) + len(folders) <= limit)


def _paths_in(root: str, prefix: str) -> Iterator[str]:
    with suppress(OSError), os.scandir(f"{root}/{prefix}") as entries:
        yield from (prefix + entry.name for entry in entries if OURS not in entry.name)
