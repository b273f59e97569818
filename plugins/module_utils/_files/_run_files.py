# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The files that a run wrote in the working folder: where they are now, and how much they are.

They are in ``runs/<run>/files/`` from the next start on, and no job sees them there. A run that goes on from them gets
copies of the newest save and of the small files, and links to the rest.
"""

from __future__ import annotations

import math
import os
from contextlib import suppress
from typing import Iterable

from .._base._file_names import on_disk
from .._base._results import RunFiles
from .._base._text import printable, some
from .._state import _runs
from .._state._releases import Release, output_folder
from .._state._runs import Run
from .._state._store import KEPT, Store, write_record
from . import _copying, _listing, _work
from ._copying import Copies
from ._listing import Listing

FILES, PRUNED = "files", "pruned"
_SIZE = "files.json"
_MOST_COUNTED = 20_000


def folder_of(run: Run) -> str:
    """Where they are at this moment."""
    if run.record["in_release"] and run.spec.release:
        saved = output_folder(run.store, run.spec.release)
        return saved if os.path.isdir(saved) else run.store.path("releases", run.spec.release)
    own = os.path.join(run.folder, FILES)
    return run.work_folder if run.work_folder and not os.path.isdir(own) and run.is_newest else own


def listing_of(run: Run, limit: float = _listing.MOST_ENTRIES) -> Listing:
    folder = folder_of(run)
    paths: Iterable[str] | None = None
    if folder == run.release_folder:
        release = Release.open(run.store, os.path.basename(folder))
        written = map(on_disk, release.written() if release else ())
        paths = (path for path in written if not _work.stays(f"{folder}/{path}"))
    elif folder == run.work_folder:
        paths = map(on_disk, _work.Work(run.store).output)
    return _listing.read(folder, paths, limit)


def describe(run: Run) -> RunFiles | None:
    folder = folder_of(run)
    if not os.path.isdir(folder):
        return None
    counted = run.store.read(f"runs/{run.name}/{_SIZE}", {"bytes": int, "whole": bool})
    if counted and folder != run.work_folder:
        return RunFiles(path=folder, bytes=counted["bytes"], whole=counted["whole"])
    found = listing_of(run, _MOST_COUNTED)
    return RunFiles(path=folder, bytes=found.bytes, whole=found.whole) if found.files else None


def was_pruned(run: Run) -> bool:
    return os.path.lexists(os.path.join(run.folder, PRUNED))


def put_away(store: Store, work: _work.Work) -> None:
    """Move the newest run's files out of the working folder."""
    newest = _runs.names(store)[:1]
    target = store.path("runs", *newest, FILES) if newest else store.path(KEPT, FILES)
    work.put_away(target, work.output)
    if work.edited:
        edited = printable(some(work.edited))
        store.warn(f"{edited} changed in the working folder. That version is with the last run's files, in {target}")


def copies_of(run: Run, keep_gib: float, without: Iterable[str] = ()) -> Copies:
    """For a run that is to go on from this one's files."""
    found = listing_of(run, math.inf)
    if left_out := tuple(f"{on_disk(path)}/" for path in without):
        files = {path: file for path, file in found.files.items() if not f"{path}/".startswith(left_out)}
        folders = {path: mode for path, mode in found.folders.items() if not f"{path}/".startswith(left_out)}
        found = found._replace(files=files, folders=folders)
    return Copies(found, run.store.path(KEPT, "next"), keep_gib)


def replaced_by_code(run: Run, release: Release) -> list[str]:
    """Those of a run's files in whose place this release has something that the run's own did not have."""
    from .._state._archive import Library  # For --from alone.

    old = Library(run.store).code(run.spec.release) if run.spec.release else None
    changed = [path for path, entry in sorted(release.tree.items()) if not old or old.tree.get(path) != entry]
    found = {path: f"{folder_of(run)}/{on_disk(path)}" for path in changed}
    return [
        path
        for path, place in found.items()
        if os.path.lexists(place)
        and not (os.path.isdir(place) and release.tree[path].startswith("d:"))
        and not (run.record["in_release"] and old and path in old.tree)
    ]


def bring_in(run: Run) -> None:
    """Move what a new run was given into the working folder."""
    if run.work_folder and os.path.isdir(given := os.path.join(run.folder, FILES)):
        _work.move(given, run.work_folder, replace=True)


def settle(run: Run, keep_gib: float) -> Listing:
    """Once its files have been put away, and the GPUs are at work again: count them, and keep each version once."""
    _copying.remove_folder(run.store.path(KEPT, "next"))
    found = listing_of(run, _MOST_COUNTED)
    if found.files and not run.record["in_release"]:
        write_record(os.path.join(run.folder, _SIZE), {"bytes": found.bytes, "whole": found.whole})
        if run.record["files_from"] and found.whole:
            _share_unchanged(
                Copies(found, run.folder, keep_gib), folder_of(_runs.find(run.store, run.record["files_from"]))
            )
    return found


def _share_unchanged(copies: Copies, source: str) -> None:
    """Only files that a later run would get copies of, since it could overwrite the others through their links."""
    draft = f"{copies.folder}/draft"
    for name in copies.wanted:
        if _copying.is_unchanged(f"{source}/{name}", copies.listing.files[name]):
            if _copying.link(f"{source}/{name}", draft):
                os.replace(draft, f"{copies.listing.root}/{name}")
            with suppress(FileNotFoundError):
                os.unlink(draft)
