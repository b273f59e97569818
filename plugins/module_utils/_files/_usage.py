# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What files take on a disk, and what deleting them would free, where some are links or clones of others."""

from __future__ import annotations

import fcntl
import os
import stat
import struct
from contextlib import suppress
from typing import Iterable, Iterator, NamedTuple

from . import _saves

_FIEMAP = 0xC020660B
_REQUEST, _EXTENT = struct.Struct("QQIIII"), struct.Struct("QQQ16xI12x")
_LAST, _SHARED = 0x1, 0x2000
_EXTENTS_AT_ONCE = 256


class _Inode(NamedTuple):
    bytes: int
    cloned: int
    links: int


class Usage:
    """Of some files and folders. Links are not followed, and neither is another file system entered."""

    def __init__(self, paths: Iterable[str] = (), spare: Iterable[str] = ()) -> None:
        """A name in one of the ``spare`` folders goes with the file's last other name."""
        dropped = {(found.st_dev, found.st_ino) for top in spare for _path, found in _walk(top)}
        self._inodes: dict[tuple[int, int], _Inode] = {}
        self._seen: dict[tuple[int, int], int] = {}
        for path, found in (each for top in paths for each in _walk(top)):
            key, taken = (found.st_dev, found.st_ino), found.st_blocks * 512
            if key not in self._inodes:
                is_large = stat.S_ISREG(found.st_mode) and taken > _saves.SMALL_BYTES
                cloned = min(_cloned(path), taken) if is_large else 0
                self._inodes[key] = _Inode(taken, cloned, found.st_nlink - (key in dropped))
            self._seen[key] = self._seen.get(key, 0) + 1

    @classmethod
    def of_all(cls, parts: Iterable[Usage]) -> Usage:
        """The parts have no path in common."""
        whole = cls()
        for part in parts:
            whole._inodes.update(part._inodes)
            for key, count in part._seen.items():
                whole._seen[key] = whole._seen.get(key, 0) + count
        return whole

    def figures(self) -> dict[str, int]:
        """``frees`` is certain. Blocks that are ``cloned`` are freed too if their other users go."""
        alone = [inode for key, inode in self._inodes.items() if self._seen[key] >= inode.links]
        cloned = sum(inode.cloned for inode in alone)
        taken = sum(inode.bytes for inode in self._inodes.values())
        return {"bytes": taken, "frees": sum(inode.bytes for inode in alone) - cloned, "cloned": cloned}


def remove(top: str) -> None:
    """Also what is read-only, but nothing on a file system that is mounted inside."""
    if os.path.isdir(top) and not os.path.islink(top):
        os.chmod(top, 0o700)
        for name in os.listdir(top):
            if not os.path.ismount(f"{top}/{name}"):
                remove(f"{top}/{name}")
        os.rmdir(top)
    elif os.path.lexists(top):
        os.unlink(top)


def _walk(path: str) -> Iterator[tuple[str, os.stat_result]]:
    with suppress(OSError):
        found = os.lstat(path)
        if not stat.S_ISDIR(found.st_mode):
            yield path, found
        elif not os.path.ismount(path):
            for name in os.listdir(path):
                yield from _walk(f"{path}/{name}")


def _cloned(path: str) -> int:
    """The bytes that it shares with other files."""
    total = start = 0
    with suppress(OSError), open(path, "rb") as file:
        while True:
            request = _REQUEST.pack(start, 1 << 62, 0, 0, _EXTENTS_AT_ONCE, 0)
            answer = bytearray(request) + bytes(_EXTENT.size * _EXTENTS_AT_ONCE)
            fcntl.ioctl(file, _FIEMAP, answer)
            extents = list(_EXTENT.iter_unpack(answer[_REQUEST.size :]))[: _REQUEST.unpack_from(answer)[3]]
            total += sum(length for _at, _physical, length, flags in extents if flags & _SHARED)
            if not extents or extents[-1][3] & _LAST:
                break
            start = extents[-1][0] + extents[-1][2]
    return total
