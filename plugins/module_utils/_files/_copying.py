# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Copies of files, made as cheaply as the file system allows, and each version only once."""

from __future__ import annotations

import fcntl
import os
import stat
import time
import zlib
from contextlib import suppress
from functools import cached_property
from typing import Collection

from .._base import _disk
from .._base._errors import OpsError
from .._base._text import printable, size
from . import _saves
from ._listing import OURS, File, Listing

_FICLONE = 0x40049409
_SPARE_BYTES = 16 << 20
_QUIET_SECONDS = 2


def write_copy(source: str, target: str, like: File | None = None, durable: bool = False) -> None:
    """The new file gets the time and owner of ``like``, if that is given."""
    with open(source, "rb") as old, open(target, "xb") as new:
        original = os.fstat(old.fileno())
        with suppress(PermissionError):
            os.fchmod(new.fileno(), stat.S_IMODE(original.st_mode))
        try:
            cloned = _clone(old.fileno(), new.fileno())
            while not cloned and os.sendfile(new.fileno(), old.fileno(), None, 1 << 30):
                pass
            if durable:
                os.fsync(new.fileno())
        except OSError as error:
            raise OSError(error.errno, error.strerror, target) from None
        if like:
            os.utime(new.fileno(), ns=(like.mtime_ns, like.mtime_ns))
            with suppress(OSError):
                os.fchown(new.fileno(), like.uid, original.st_gid)


def copy(source: str, target: str, like: File, durable: bool = False) -> None:
    """The target appears whole or not at all."""
    draft = os.path.join(os.path.dirname(target), f"{OURS}-draft-{os.urandom(4).hex()}")
    try:
        write_copy(source, draft, like, durable)
        os.replace(draft, target)
    except OSError:
        with suppress(OSError):
            os.unlink(draft)
        raise


def link(source: str, target: str) -> bool:
    """False where the file system has no hard links, or allows none to this file."""
    try:
        os.link(source, target, follow_symlinks=False)
    except OSError:
        return False
    return True


def is_unchanged(path: str, file: File) -> bool:
    with suppress(OSError):
        return File.of(os.lstat(path)).version == file.version
    return False


def remove_folder(folder: str) -> None:
    if os.path.isdir(folder):
        import shutil  # It loads three compressors, which would keep the GPUs idle at every start.

        shutil.rmtree(folder, ignore_errors=True)


def _clone(source: int, target: int) -> bool:
    try:
        fcntl.ioctl(target, _FICLONE, source)
    except OSError:
        return False
    return True


class Copies:
    """Of the files in a listing that a link would not guard. They gather in ``folder``, named by their versions."""

    def __init__(self, listing: Listing, folder: str, keep_gib: float, since: float = 0) -> None:
        self.listing, self.folder = listing, folder
        self._keep_gib, self._since = keep_gib, since

    def path(self, name: str) -> str:
        file, checksum = self.listing.files[name], zlib.crc32(os.fsencode(name))
        return f"{self.folder}/{file.mtime_ns}-{file.size}-{checksum:08x}"

    def has(self, name: str) -> bool:
        return is_unchanged(self.path(name), self.listing.files[name])

    def require_room(self) -> None:
        needed = 0 if self._can_clone else sum(self.listing.files[name].size for name in self._missing())
        space = _disk.space(self._nearest_folder)
        copying = printable(f"keeping the newest save in {self.listing.root} takes a copy of {size(needed)}", 1000)
        if needed > self._keep_gib * (1 << 30):
            raise OpsError(f"{copying}, which is more than job_keep_gib ({self._keep_gib:g}). Raise it, or set it to 0")
        if needed > _saves.SMALL_BYTES and space.total and needed + _SPARE_BYTES > space.free:
            raise OpsError(f"{copying}, and {size(space.free)} is free. Free some space, or set job_keep_gib to 0")

    def make(self, beside_the_job: bool = False, durable: bool = False) -> None:
        """A file that is being written gets no copy, and neither does one that this user may not read."""
        self.require_room()
        for name in self._missing():
            source, file = f"{self.listing.root}/{name}", self.listing.files[name]
            if not (beside_the_job and time.time() - file.written_at < _QUIET_SECONDS):
                os.makedirs(self.folder, 0o700, exist_ok=True)
                with suppress(FileNotFoundError, PermissionError):
                    copy(source, self.path(name), file, durable and file.size > _saves.SMALL_BYTES)
                    if not is_unchanged(source, file):
                        os.unlink(self.path(name))

    def keep_in(self, target: str) -> None:
        """Fill a folder that no job will see."""
        self.make(durable=True)
        self._make_folders(target)
        has_copies = os.path.isdir(self.folder)
        for name in self.listing.files:
            if not (has_copies and self.has(name)):
                link(f"{self.listing.root}/{name}", f"{target}/{name}")
            elif not link(self.path(name), f"{target}/{name}"):
                os.rename(self.path(name), f"{target}/{name}")

    def hand_to(self, target: str) -> None:
        """Fill a folder that a job will write to. It must have every file."""
        self.make()
        self._make_folders(target)
        for name, file in self.listing.files.items():
            source = f"{self.listing.root}/{name}"
            if name in self.wanted and self.has(name):
                os.rename(self.path(name), f"{target}/{name}")
            elif not link(source, f"{target}/{name}") and file.is_regular:
                copy(source, f"{target}/{name}", file)

    def drop_unused(self) -> None:
        """Those that were made beforehand, and that the job has since replaced."""
        with suppress(OSError):
            for entry in os.scandir(self.folder):
                if entry.stat().st_nlink == 1:
                    os.unlink(entry.path)

    @cached_property
    def wanted(self) -> Collection[str]:
        if self._can_clone:
            return {name for name, file in self.listing.files.items() if file.is_regular}
        return _saves.worth_copying(self.listing.files, self._since) if self._keep_gib else ()

    def _missing(self) -> list[str]:
        return [name for name in self.wanted if not self.has(name)]

    def _make_folders(self, target: str) -> None:
        os.makedirs(target, exist_ok=True)
        for parent in {os.path.dirname(name) for name in self.listing.files} | self.listing.folders.keys():
            os.makedirs(f"{target}/{parent}", exist_ok=True)
        for name, mode in self.listing.folders.items():
            with suppress(PermissionError):
                os.chmod(f"{target}/{name}", stat.S_IMODE(mode) | 0o700)

    @cached_property
    def _nearest_folder(self) -> str:
        folder = self.folder
        while not os.path.isdir(folder):
            folder = os.path.dirname(folder)
        return folder

    @cached_property
    def _can_clone(self) -> bool:
        sizes = {name: file.size for name, file in self.listing.files.items() if file.is_regular and file.size}
        with suppress(OSError, ValueError):
            smallest = f"{self.listing.root}/{min(sizes, key=sizes.__getitem__)}"
            nameless = os.O_TMPFILE | os.O_WRONLY
            with open(smallest, "rb") as old, open(os.open(self._nearest_folder, nameless, 0o600), "wb") as new:
                return _clone(old.fileno(), new.fileno())
        return False
