# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What becomes of a staying file when the code, or a run that returns, needs its name."""

from __future__ import annotations

import filecmp
import os
from contextlib import suppress
from typing import Iterable

from .._base._file_names import from_disk, holds, locate
from .._base._text import printable, some
from .._state import _releases
from .._state._links import unused_name
from .._state._releases import Release
from .._state._store import KEPT, Store
from ._listing import Listing
from ._run_files import FILES
from ._staying import FOLDER
from ._work import Work


def make_way(store: Store, work: Work, release: Release, returning: Listing | None) -> list[str]:
    """After the last run's files have been put away. Returns the paths that are now free."""
    wanted = {path: entry.startswith("d:") for path, entry in release.tree.items()}
    if returning:
        wanted.update({from_disk(path): path in returning.folders for path in (*returning.files, *returning.folders)})
    clashing = [path for path in wanted.keys() & work.staying if not (wanted[path] and work.staying[path] == FOLDER)]
    storage = _releases.storage(store, release.tree)
    displaced = []
    for path in _outermost(clashing):
        own, code = locate(work.folder, path), locate(release.folder, path)
        if path in storage and _move_to_storage(own, storage[path]):
            continue
        if release.tree.get(path, "").startswith("f:") and os.path.isfile(own) and filecmp.cmp(own, code, False):
            os.unlink(own)
        else:
            displaced.append(path)
    if displaced:
        aside = unused_name(store.path(KEPT, FILES))
        work.put_away(aside, displaced)
        names = printable(some(displaced))
        store.warn(f"the code or the run's own files take the place of {names}. What push or exec left is in {aside}")
    return clashing


def _outermost(paths: Iterable[str]) -> list[str]:
    found: list[str] = []
    for path in sorted(paths, key=lambda path: path.split("/")):
        found += [] if found and holds(found[-1], path) else [path]
    return found


def _move_to_storage(folder: str, storage: str) -> bool:
    """A pushed folder has been made a shared path. This fails unless its storage is empty, and on the same disk."""
    with suppress(OSError):
        if not os.path.isfile(storage):
            os.makedirs(os.path.dirname(storage), exist_ok=True)
            os.rename(folder, os.path.realpath(storage))
            return True
    return False
