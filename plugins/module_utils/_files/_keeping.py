# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""No start may destroy what an earlier start saved, so all that it will see is kept first."""

from __future__ import annotations

import itertools
import math
import os
import time
from contextlib import ExitStack
from typing import Any, Iterator, Mapping

from .._base._errors import OpsError
from .._base._names import command
from .._base._text import printable, some
from .._state import _releases, _runs
from .._state._releases import Release
from .._state._runs import Run
from .._state._store import Store
from . import _places, _putting_back, _run_files, _saves, _set_aside, _work
from ._listing import Listing
from ._shelf import Shelf


def source_of(store: Store, params: Mapping[str, Any]) -> Run | None:
    """The run whose files a start goes on from."""
    if params.get("from_run"):
        run = _runs.find(store, params["from_run"])
        return None if params.get("afresh") else run if params["files_of"] == run.id else _newest_in_line(run)
    wanted = params["files_of"]
    if not wanted:
        return None
    runs = [run for run in _runs.newest_first(store) if wanted == "current" or run.is_called(wanted)]
    if not runs and wanted != "current":
        raise OpsError(f"launch_from: no run here has the label or id {wanted!r}: {command('history')} lists the runs")
    return next((run for run in runs if run.good), runs[0] if runs else None)


def _newest_in_line(run: Run) -> Run:
    """A run that was started again has gone on under another id, and so have its files."""
    later = itertools.takewhile(lambda each: each.number > run.number, _runs.newest_first(run.store))
    line = {run.id: run}
    for each in reversed(list(later)):
        if each.record["resumed"] and each.record["restored_from"] and each.record["files_from"] in line:
            line[each.id] = each
    return list(line.values())[-1]


class Start:
    """The files of a start to come. ``locks`` are for its supervisor, and ``notes`` for the user."""

    def __init__(self, store: Store, release: Release | None, source: Run | None, keep_gib: float) -> None:
        self._store, self._release, self._source, self._keep_gib = store, release, source, keep_gib
        self.last = _runs.current(store)
        self.storage = _places.storage(store, release)
        self.locks: list[int] = []
        self.notes: list[str] = []
        self.seen: dict[str, Any] = {"kept_in": [], "sees_a_checkpoint": False}
        """For the attempt's record."""

    def prepare(self, last_is_live: bool, copy: bool) -> None:
        """While the old job runs: refuse what could not be kept, on the way back too, and copy what has settled."""
        if self.last and last_is_live and not (self._source and self._source.id == self.last.id):
            _run_files.copies_of(self.last, self._keep_gib).require_room()
        if self._source:
            copies = _run_files.copies_of(self._source, self._keep_gib)
            copies.require_room()
            if copy:
                copies.make(beside_the_job=True)
        for shelf in self._shelves():
            copies = shelf.copies()
            copies.require_room()
            if copy and copies.wanted:
                with shelf.opened():
                    copies.make(beside_the_job=True, durable=True)

    def clear_the_way(self, run_id: str, label: str, resumes: bool, pivot: str | None, stack: ExitStack) -> None:
        """Put the last run's files away, switch the code, and keep the shared paths. A rerun finishes any part."""
        work, source = _work.Work(self._store), self._source
        _run_files.put_away(self._store, work)
        if self._release:
            work.switch_to(self._release)
            _releases.make_storage(self._store, self._release.tree)
        for shelf in self._shelves():
            with shelf.opened():
                state = self._keep(shelf, run_id)
                if shelf.place in self.storage:
                    if source:
                        spared = _set_aside.returned(self._store, pivot)
                        self.notes += _putting_back.put_back(shelf, source, run_id, resumes, spared)
                    shelf.add_user(run_id, label, source.id if source else None, time.time())
                    self.locks.append(shelf.hold(run_id, stack))
                    shelf.save()
            if source:
                self._saw(shelf.listing(shelf.index["left"].get(source.id, {"state": state})["state"]), source)

    def _keep(self, shelf: Shelf, start: str, listing: Listing | None = None) -> str:
        """The caller has opened the shelf. A run of version 1.1.0 has not put itself among the users."""
        last, state = self.last, shelf.keep(start, listing)
        is_unknown = last and last.record["in_release"] and last.id not in shelf.index["left"]
        if last and is_unknown and shelf.place in _places.storage_of(last):
            shelf.add_user(last.id, last.spec.label, None, last.record["started_at"])
        shelf.note_who_left(state, last.id if last else None)
        shelf.save()
        return state

    def hand_over(self, run_folder: str, is_new_code: bool) -> None:
        """Give the new run its source's files. That is done before it is recorded, so no run has only some of them."""
        if not (self._source and self._release):
            return
        replaced = _run_files.replaced_by_code(self._source, self._release) if is_new_code else []
        if replaced:
            self._store.warn(f"the new code takes the place of that run's {printable(some(replaced))}")
        copies = _run_files.copies_of(self._source, self._keep_gib, replaced)
        if copies.listing.files or copies.listing.folders:
            copies.hand_to(os.path.join(run_folder, _run_files.FILES))
        self._saw(copies.listing, self._source)

    def keep_for_attempt(self, run: Run, number: int, stack: ExitStack) -> None:
        """The same run starts again, and its files stay where they are."""
        start, own = f"{run.id}-attempt-{number}-{os.urandom(2).hex()}", _run_files.listing_of(run)
        if own.files:
            shelf = Shelf(run.store, own.root, self._keep_gib, 0)
            with shelf.opened():
                self._saw(shelf.listing(self._keep(shelf, start, own)), run)
        for shelf in self._shelves():
            with shelf.opened():
                self._saw(shelf.listing(self._keep(shelf, start)), run)
                if shelf.place in self.storage:
                    _putting_back.put_back(shelf, run, start, bool(run.resume_args), ())
                    shelf.add_user(run.id, run.spec.label, None, run.record["started_at"])
                    self.locks.append(shelf.hold(run.id, stack))
                    shelf.save()

    def _saw(self, kept: Listing | None, run: Run) -> None:
        own = (
            [path for path, file in kept.files.items() if file.written_at >= run.record["line_began_at"]]
            if kept
            else []
        )
        if kept and own:
            self.seen["kept_in"].append(kept.root)
            self.seen["sees_a_checkpoint"] |= any(map(_saves.is_checkpoint, own))

    def _shelves(self) -> Iterator[Shelf]:
        """The folders elsewhere are those of the last run, and of the one that comes back."""
        since = self.last.record["started_at"] if self.last else math.inf
        elsewhere = _places.written_elsewhere(self.last, self.storage) if self.last else []
        if self._source and not (self.last and self._source.id == self.last.id):
            elsewhere += _places.written_elsewhere(self._source, [*self.storage, *elsewhere])
        for place in (*self.storage, *elsewhere):
            if os.path.exists(place) and not os.statvfs(place).f_flag & os.ST_RDONLY:
                yield Shelf(self._store, place, self._keep_gib, since)
