# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""All the output that a job keeps on a host, and whose it is."""

from __future__ import annotations

import os
import re
from typing import Iterator, NamedTuple, Sequence

from .._state._runs import Run
from .._state._store import KEPT, WORK, Store
from . import _places, _run_files
from ._pushing import DRAFTS
from ._shelf import Shelf


class Holding(NamedTuple):
    path: str
    runs: frozenset[str]
    """It may go only when the files of all of these do. With none, it goes by its own age."""
    is_in_use: bool = False
    shelf: Shelf | None = None


def shelves_of(store: Store, runs: Sequence[Run]) -> list[Shelf]:
    places = {
        path for run in runs for path in (run.store.path(WORK), *_places.storage_of(run), *_places.named(run, ()))
    }
    shelves = (Shelf(store, place, 0) for place in sorted(places))
    return list({shelf.folder: shelf for shelf in shelves if os.path.isdir(shelf.folder)}.values())


def of(store: Store, runs: Sequence[Run], shelves: Sequence[Shelf]) -> Iterator[Holding]:
    """``runs`` are all of them, newest first."""
    owners: dict[str, set[str]] = {}
    for run in runs:
        folder = _run_files.folder_of(run)
        if folder != run.work_folder and os.path.isdir(folder):
            owners.setdefault(folder, set()).add(run.id)
    yield from (Holding(folder, frozenset(ids)) for folder, ids in owners.items())
    aside = [store.path(KEPT, name) for name in store.names_in(KEPT) if re.fullmatch(r"files(\.\d+)?", name)]
    drafts = [store.path(DRAFTS), *(shelf.path(DRAFTS) for shelf in shelves)]
    yield from (Holding(path, frozenset()) for path in (*aside, *drafts) if os.path.isdir(path) and os.listdir(path))
    before = {run.id: earlier.id for run, earlier in zip(runs, [*runs[1:], *runs[-1:]])}
    for shelf in shelves:
        yield from _states(shelf, before, is_work=any(shelf.place == run.work_folder for run in runs))


def _states(shelf: Shelf, before: dict[str, str], is_work: bool) -> Iterator[Holding]:
    """A state is that of the runs that left it, and of the run before each start that found it.

    The latest guards what is in the folder now. A run of another job or host has an id that is never chosen here.
    """
    index = shelf.index
    owners: dict[str, set[str]] = {}
    for run_id, mark in index["left"].items():
        owners.setdefault(mark["state"], set()).add(run_id)
    for start, state in index["starts"].items():
        run_id, is_an_attempt, _rest = start.partition("-attempt-")
        owners.setdefault(state, set()).add(run_id if is_an_attempt else before.get(run_id, run_id))
    for state, ids in owners.items():
        if os.path.isdir(shelf.path(state)):
            yield Holding(shelf.path(state), frozenset(ids), state == index["latest"] and not is_work, shelf)
