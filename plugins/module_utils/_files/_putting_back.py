# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Putting a shared path as a run left it, so that it goes on from its own save. The present state has been kept."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import Collection, Sequence

from .._base._file_names import from_disk, holds
from .._base._text import printable, some
from .._process._processes import Table
from .._state._runs import Run
from . import _copying, _places, _saves
from ._listing import File, Listing
from ._shelf import Shelf
from ._staying import IN_STORAGE, Staying, mark_of


def put_back(shelf: Shelf, run: Run, start: str, resumes: bool, spared: Sequence[str]) -> list[str]:
    """Only in the folders where the run saved, and never what is at or below ``spared``. Returns notes for the user."""
    mark, state = shelf.index["left"].get(run.id), shelf.index["starts"][start]
    if not mark or (mark["state"] == state and not mark["rivals"]) or shelf.index["put_back"] == f"{start} {run.id}":
        return []
    left, now = shelf.listing(mark["state"]), _places.listing(shelf.place)
    if left is None:
        run.store.warn(f"{shelf.place} is not as run {run.id} left it, since {shelf.path(mark['state'])} is gone")
        return []

    left = _without(left, set(mark["rivals"]))

    def concerns_the_run(path: str) -> bool:
        if ".set-aside-" in path or any(holds(each, f"{now.root}/{path}") for each in spared):
            return False
        if mark["saved_in"]:
            return any(not folder or holds(folder, path) for folder in mark["saved_in"])
        return resumes and _saves.is_checkpoint(path)  # It has none of its own, and must not take another's.

    differing = list(filter(concerns_the_run, _differing(left, now)))
    if differing and (pushed := Staying(run.store, IN_STORAGE)):
        differing = [path for path in differing if not _is_listed(pushed, f"{now.root}/{path}")]
    if not differing:
        return []
    if shelf.index["users"]:
        run.store.warn(
            f"{shelf.place} is in use by another run, so it was not put back. The old files are in {left.root}"
        )
        return []
    notes = _exchange(shelf, run, differing, left, now, shelf.path(state))
    shelf.index["put_back"] = f"{start} {run.id}"
    return notes


def _is_listed(pushed: Staying, path: str) -> bool:
    return os.path.lexists(path) and pushed.has(from_disk(path), mark_of(os.lstat(path)))


def _without(left: Listing, paths: set[str]) -> Listing:
    files = {path: file for path, file in left.files.items() if path not in paths}
    emptied = _parents(paths) - _parents(files)
    return left._replace(
        files=files, folders={path: mode for path, mode in left.folders.items() if path not in emptied}
    )


def _parents(paths: Collection[str]) -> set[str]:
    return {path[:at] for path in paths for at, letter in enumerate(path) if letter == "/"}


def _differing(left: Listing, now: Listing) -> list[str]:
    """Where a listing was cut short, a file that it lacks is new only if it is newer than all that it has."""
    newest = 0 if left.whole else max(file.mtime_ns for file in left.files.values())
    added = [path for path, file in now.files.items() if path not in left.files and file.mtime_ns > newest]
    changed = [path for path, file in left.files.items() if not _copying.is_unchanged(f"{now.root}/{path}", file)]
    # A large file that was only linked has changed on the shelf too, as a growing log does.
    return sorted(
        [*added, *(path for path in changed if _copying.is_unchanged(f"{left.root}/{path}", left.files[path]))]
    )


def _exchange(shelf: Shelf, run: Run, paths: list[str], left: Listing, now: Listing, aside: str) -> list[str]:
    present = [path for path in paths if os.path.lexists(f"{now.root}/{path}")]
    open_files = {target for process in Table() for _fd, target in process.open_files()} if present else set()
    staying = {path for path in present if not _may_move(path, now, aside, open_files)}
    moved = [path for path in present if path not in staying]
    for path in moved:
        os.unlink(f"{now.root}/{path}")
    _remove_emptied(moved, now.root, left.folders)
    copies = shelf.copies(left)
    for path in (path for path in paths if path in left.files and path not in staying):
        source, target, file = f"{left.root}/{path}", f"{now.root}/{path}", left.files[path]
        os.makedirs(os.path.dirname(target), exist_ok=True)
        if (copies.has(path) or not _copying.link(source, target)) and file.is_regular:
            _copy_back(source, target, file, shelf.path("returning"))
    if staying:
        run.store.warn(
            f"{_named(staying)} in {now.root} stays as a later run left it: it is open, another user's, or could not "
            f"be kept. The old files are in {left.root}"
        )
    later = f". What other runs wrote ({_named(moved)}) is now in {aside}" if moved else ""
    return [f"{shelf.place} is back as run {run.id} left it{later}"] if len(staying) < len(paths) else []


def _copy_back(source: str, target: str, file: File, draft: str) -> None:
    """By way of the shelf, if that is on the same file system, so that a cut leaves nothing among the user's files."""
    if os.stat(os.path.dirname(draft)).st_dev != os.stat(os.path.dirname(target)).st_dev:
        _copying.copy(source, target, file)
        return
    with suppress(FileNotFoundError):
        os.unlink(draft)
    _copying.write_copy(source, draft, file)
    os.rename(draft, target)


def _may_move(path: str, now: Listing, aside: str, open_files: Collection[str]) -> bool:
    file = now.files.get(path)
    if file is None or file.uid != os.geteuid() or f"{now.root}/{path}" in open_files:
        return False
    return _copying.is_unchanged(f"{aside}/{path}", file)


def _remove_emptied(paths: list[str], root: str, staying: Collection[str]) -> None:
    """A trainer would take an empty checkpoint-900 for its newest."""
    for folder in sorted(_parents(paths).difference(staying), reverse=True):
        with suppress(OSError):
            os.rmdir(f"{root}/{folder}")


def _named(paths: Collection[str]) -> str:
    return printable(some(sorted({path.partition("/")[0] for path in paths}), 3))
