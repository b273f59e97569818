# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""No start may destroy what an earlier start saved, so all that it will see is kept first."""

from __future__ import annotations

import itertools
import math
import os
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, Mapping, Sequence

from .._base._errors import OpsError
from .._base._names import command
from .._base._text import printable, some
from .._state import _releases, _runs
from .._state._releases import Release
from .._state._runs import Run
from .._state._store import Store
from . import _places, _run_files, _saves, _work
from ._listing import Listing

if TYPE_CHECKING:
    from ._shelving import Shelving


def source_of(store: Store, params: Mapping[str, Any]) -> Run | None:
    """The run whose files a start goes on from."""
    if params.get("from_run"):
        run = _runs.find(store, params["from_run"])
        source = None if params.get("afresh") else run if params["files_of"] == run.id else _newest_in_line(run)
        if source and _run_files.was_pruned(source):
            store.warn(f"the files of run {source.id} were pruned, so it starts without them")
        return source
    wanted = params["files_of"]
    if not wanted:
        return None
    named = (run for run in _runs.with_entries(store) if run.is_called(wanted))
    runs = list(_runs.newest_first(store) if wanted == "current" else named)
    if not runs and wanted != "current":
        raise OpsError(f"launch_from: no run here has the label or id {wanted!r}: {command('history')} lists the runs")
    source = next((run for run in runs if run.good), runs[0] if runs else None)
    if source and _run_files.was_pruned(source):
        raise OpsError(f"launch_from: the files of run {source.id} were pruned, so nothing can go on from them")
    return source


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
        self._own = self.last if store.of_the_job is store else _runs.current(store.of_the_job)
        """The job's own last run, whose saves an entry of the queue must not destroy either."""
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
        if places := self._places():
            self._shelving(places).prepare(copy)

    def clear_the_way(self, run_id: str, label: str, resumes: bool, pivot: str | None, stack: ExitStack) -> None:
        """Put the last run's files away, switch the code, and keep the shared paths. A rerun finishes any part."""
        source = self._source
        self.switch_code()
        if places := self._places():
            shelving = self._shelving(places)
            kept = shelving.for_a_run(run_id, label, source, resumes, pivot, stack)
            self.locks, self.notes = shelving.locks, shelving.notes
            if source:
                self._saw(kept, source)

    def switch_code(self) -> None:
        work, freed = _work.Work(self._store), []
        _run_files.put_away(self._store, work)
        if self._release and work.staying:
            from ._making_way import make_way  # Most jobs have no such files.

            returning = _run_files.listing_of(self._source, math.inf) if self._source else None
            freed = make_way(self._store, work, self._release, returning)
        work.forget_what_is_gone(freed)
        if self._release:
            work.switch_to(self._release)
            _releases.make_storage(self._store, self._release.tree)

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
        self._saw([copies.listing], self._source)

    def keep_for_attempt(self, run: Run, number: int, stack: ExitStack) -> None:
        """The same run starts again, and its files stay where they are."""
        shelving = self._shelving(self._places())
        self._saw(shelving.for_an_attempt(run, number, _run_files.listing_of(run), stack), run)
        self.locks = shelving.locks

    def _saw(self, kept: Sequence[Listing], run: Run) -> None:
        for listing in kept:
            if own := [path for path, file in listing.files.items() if file.written_at >= run.record["line_began_at"]]:
                self.seen["kept_in"].append(listing.root)
                self.seen["sees_a_checkpoint"] |= any(map(_saves.is_checkpoint, own))

    def _places(self) -> list[str]:
        """The shared paths, and the folders elsewhere of the last run and of the one that comes back."""
        found = list(self.storage)
        for run in {run.id: run for run in (self.last, self._own, self._source) if run}.values():
            found += _places.written_elsewhere(run, found)
        return found

    def _shelving(self, places: Sequence[str]) -> Shelving:
        from ._shelving import Shelving  # Many jobs have no such place, and each import keeps the GPUs idle.

        return Shelving(self._store, self.last or self._own, places, self.storage, self._keep_gib)
