# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""A start's part in keeping the folders that stay where they are: shared paths, folders elsewhere, and its own."""

from __future__ import annotations

import math
import os
import time
from contextlib import ExitStack
from typing import Sequence

from .._state._runs import Run
from .._state._store import Store
from . import _places, _putting_back, _set_aside
from ._listing import Listing
from ._shelf import Shelf


class Shelving:
    """``storage`` is those of the places that are shared paths. ``locks`` are for the supervisor."""

    def __init__(
        self, store: Store, last: Run | None, places: Sequence[str], storage: Sequence[str], keep_gib: float
    ) -> None:
        self._store, self._last, self._storage, self._keep_gib = store, last, storage, keep_gib
        since = last.record["started_at"] if last else math.inf
        writable = (place for place in places if os.path.exists(place) and not os.statvfs(place).f_flag & os.ST_RDONLY)
        self._shelves = [Shelf(store, place, keep_gib, since) for place in writable]
        self.locks: list[int] = []
        self.notes: list[str] = []

    def prepare(self, copy: bool) -> None:
        for shelf in self._shelves:
            copies = shelf.copies()
            copies.require_room()
            if copy and copies.wanted:
                with shelf.opened():
                    copies.make(beside_the_job=True, durable=True)

    def for_a_run(
        self, run_id: str, label: str, source: Run | None, resumes: bool, pivot: str | None, stack: ExitStack
    ) -> list[Listing]:
        """Returns the kept states in which ``source`` left them."""
        found = []
        for shelf in self._shelves:
            with shelf.opened():
                state = self._keep(shelf, run_id)
                if shelf.place in self._storage:
                    if source:
                        spared = _set_aside.returned(self._store, pivot)
                        self.notes += _putting_back.put_back(shelf, source, run_id, resumes, spared)
                    shelf.add_user(run_id, label, source.id if source else None, time.time())
                    self._hold(shelf, run_id, stack)
            found += [shelf.listing(shelf.index["left"].get(source.id, {"state": state})["state"])] if source else []
        return list(filter(None, found))

    def for_an_attempt(self, run: Run, number: int, own: Listing, stack: ExitStack) -> list[Listing]:
        """Returns the kept states. Each host counts its attempts, so the start's name is made unique."""
        start, found = f"{run.id}-attempt-{number}-{os.urandom(2).hex()}", []
        if own.files:
            shelf = Shelf(run.store, own.root, self._keep_gib, 0)
            with shelf.opened():
                found.append(shelf.listing(self._keep(shelf, start, own)))
        for shelf in self._shelves:
            with shelf.opened():
                found.append(shelf.listing(self._keep(shelf, start)))
                if shelf.place in self._storage:
                    _putting_back.put_back(shelf, run, start, bool(run.resume_args), ())
                    shelf.add_user(run.id, run.spec.label, None, run.record["started_at"])
                    self._hold(shelf, run.id, stack)
        return list(filter(None, found))

    def _hold(self, shelf: Shelf, run_id: str, stack: ExitStack) -> None:
        self.locks.append(shelf.hold(run_id, stack))
        shelf.save()

    def _keep(self, shelf: Shelf, start: str, listing: Listing | None = None) -> str:
        """The caller has opened the shelf. A run from format 1 has not put itself among the users."""
        last, state = self._last, shelf.keep(start, listing)
        is_unknown = last and last.record["in_release"] and last.id not in shelf.index["left"]
        if last and is_unknown and shelf.place in _places.storage_of(last):
            shelf.add_user(last.id, last.spec.label, None, last.record["started_at"])
        shelf.note_who_left(state, last.id if last else None)
        shelf.save()
        return state
