# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Places outside a working folder in which two runs would save over each other."""

from __future__ import annotations

import os
import re
from typing import Collection, Iterable

from .._base._file_names import holds
from .._files import _places, _saves
from .._state import _queue, _runs
from .._state._queue import Entry
from .._state._spec import Spec
from .._state._store import Store

REMEDY = "Save to a relative path, or put $DFLASH_LABEL in the path in launch_command"
_NAMES_THE_RUN = re.compile(r"\bDFLASH_(LABEL|RUN)\b")
_MOST_LOOKED_AT = 10_000


def of_the_entry(store: Store, entry: Entry) -> set[str]:
    return _of(store, _queue.spec_of(entry), entry["storage"])


def _of(store: Store, spec: Spec, storage: Iterable[str]) -> set[str]:
    return set() if _NAMES_THE_RUN.search(spec.text) else {*storage, *_places.named_in_full(store, spec)}


def saved_in(store: Store, places: Collection[str]) -> str | None:
    """One that has a checkpoint from the job's latest runs, or that has no file yet, and so is there to be written."""
    latest = filter(None, map(_runs.current, (store, *store.lanes()))) if places else ()
    since = min((run.record["line_began_at"] for run in latest), default=float("inf"))
    for place in sorted(places):
        files = _places.listing(place, _MOST_LOOKED_AT).files if os.path.exists(place) else {}
        if not files or any(_saves.is_checkpoint(path) and file.written_at >= since for path, file in files.items()):
            return place
    return None


def of_a_borrowed_run(store: Store, own: Spec, entry: Spec, storage: Collection[str]) -> str | None:
    """A shared path is put back when that run returns, but no other folder is."""
    common = _of(store, own, ()) & _of(store, entry, ())
    return saved_in(store, [path for path in common if not any(holds(shared, path) for shared in storage)])
