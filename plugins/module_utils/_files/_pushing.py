# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The host's end of ``push``."""

from __future__ import annotations

import fcntl
import os
import stat
from contextlib import ExitStack, suppress
from typing import Any, Mapping

from .._base import _umask, _wire
from .._base._errors import OpsError
from .._base._file_names import from_disk, holds, locate
from .._base._names import command
from .._base._text import printable, some
from .._state import _releases, _runs
from .._state._store import WORK, Store
from . import _listing, _work
from ._shelf import Shelf
from ._staying import FOLDER, IN_STORAGE, IN_WORK, Staying, mark_of
from ._transfer import Destination, Entry, Receiver

DRAFTS = "incoming"


def receive(params: Mapping[str, Any], check: bool) -> dict[str, Any]:
    """The call job_push."""
    store = Store.of(params)
    if not check:
        store.create()
    with ExitStack() as stack:
        routes = _Routes(store, params["shared_paths"] or {}, params["paths"], stack, check)
        with _wire.to_the_controller() as wire, _umask.of_the_login():
            tally = Receiver(wire, routes.of, check).receive()
    if routes.code:
        store.warn(f"not pushed, being code that {command('pivot')} ships: {printable(some(routes.code, 3))}")
    if len(routes.work.staying) > _listing.MOST_ENTRIES:
        store.warn("each start looks at every pushed file. For so many, list their folder in deploy_shared_paths")
    return {"changed": tally["files"] > 0, **tally, "to": sorted(routes.used), "hints": store.warnings}


class _Place(Destination):
    """The working folder, or the folder that holds a shared path's storage. A run's own file is never replaced."""

    def __init__(self, store: Store, root: str, drafts: str, staying: Staying, runs_since: float = 0) -> None:
        """What was there before ``runs_since`` has been kept by a start."""
        super().__init__(root, drafts)
        self._store, self.staying, self._runs_since = store, staying, runs_since
        self._prefix = "" if root == store.path(WORK) else f"{from_disk(root).rstrip('/')}/"

    def has(self, entry: Entry, check: bool) -> bool:
        is_there = super().has(entry, check)
        if not stat.S_ISDIR(entry.mode):
            if not (is_there and self._prefix):
                self._require_not_a_runs(entry)
        elif not check:
            with self._store.locked():
                self.staying.add({self._prefix + entry.path: FOLDER})
        return is_there

    def install(self, entry: Entry) -> None:
        """A start may have moved its folder away meanwhile, and the job may have written its name."""
        with self._store.locked():
            self._require_not_a_runs(entry)
            self.staying.add({self._prefix + entry.path: mark_of(os.lstat(self.draft(entry)))})
            os.makedirs(os.path.dirname(locate(self.root, entry.path)), exist_ok=True)
            super().install(entry)

    def _require_not_a_runs(self, entry: Entry) -> None:
        with suppress(FileNotFoundError):
            found = os.lstat(locate(self.root, entry.path))
            if found.st_mtime >= self._runs_since and not self.staying.has(self._prefix + entry.path, mark_of(found)):
                raise OpsError(f"the newest run wrote a file of that name. Move it with {command('exec')} first")


class _Routes:
    def __init__(
        self, store: Store, shared: Mapping[str, str], paths: list[str], stack: ExitStack, check: bool
    ) -> None:
        staged = _releases.staged(store)["release"]
        release = _releases.Release.open(store, staged) if staged else None
        shipped = {**_work.code_in(store), **(release.tree if release else {})}
        self._shipped = {path for path, entry in shipped.items() if not entry.startswith(("d:", "s:"))}
        self.code: list[str] = []
        self.used: set[str] = set()

        tree = {os.path.normpath(inner): f"s:{target}" for inner, target in shared.items()}
        tree = {inner: to for inner, to in tree.items() if any(holds(inner, one) or holds(one, inner) for one in paths)}
        if not check:
            _releases.make_storage(store, tree)
        storage = {inner: os.path.realpath(place) for inner, place in _releases.storage(store, tree).items()}
        drafts = {place: Shelf(store, place, 0).path(DRAFTS) for place in storage.values()}
        for folder in () if check else (store.path(DRAFTS), *sorted(drafts.values())):
            _take_turn(folder, stack)

        run = _runs.current(store)
        since = run.record["started_at"] if run else float("inf")
        pushed = Staying(store, IN_STORAGE)
        self.work = _Place(store, store.path(WORK), store.path(DRAFTS), Staying(store, IN_WORK))
        self._shared = {
            inner: (place, _Place(store, os.path.dirname(place), drafts[place], pushed, since))
            for inner, place in storage.items()
        }

    def of(self, entry: Entry) -> tuple[Destination, Entry] | None:
        for inner, (storage, place) in self._shared.items():
            if holds(inner, entry.path):
                self.used.add(storage)
                return place, entry._replace(path=from_disk(os.path.basename(storage)) + entry.path[len(inner) :])
        if entry.path in self._shipped:
            self.code.append(entry.path)
            return None
        self.used.add(self.work.root)
        return self.work, entry


def _take_turn(drafts: str, stack: ExitStack) -> None:
    """Of hosts that share storage, the second then finds all there."""
    os.makedirs(os.path.dirname(drafts), 0o700, exist_ok=True)
    lock = stack.enter_context(open(f"{drafts}.lock", "a"))  # noqa: SIM115 - the stack closes it
    with suppress(OSError):  # Some cluster file systems have no locks.
        fcntl.flock(lock, fcntl.LOCK_EX)
