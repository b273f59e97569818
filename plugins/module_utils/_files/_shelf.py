# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The kept states of a folder that starts can see. All hosts and jobs of a user that share the folder share its shelf.

``<number>-before-<start>/`` is one state, beside its listing. ``versions/`` has the copies that states link to.
``index.json`` tells which state each start found, which runs use the folder, and in which state each of the others left
it. The supervisors of a run, on all its hosts, hold ``in-use-<run>``.
"""

from __future__ import annotations

import fcntl
import math
import os
import re
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, Collection, Iterable, Iterator

from .._base._errors import OpsError
from .._base._file_names import holds
from .._base._locks import take_lock
from .._state import _tree
from .._state._store import KEPT, DamagedRecord, Store, read_record, write_record
from . import _copying, _places
from ._copying import Copies
from ._listing import OURS, File, Listing

_INDEX_SHAPE = {"count": int, "latest": str, "starts": dict, "users": dict, "left": dict, "put_back": str}
_LISTING_SHAPE = {"files": dict, "folders": dict, "whole": bool}
# A peer may be copying. A supervisor that has just gone may hold its lock for a moment.
_TURN_SECONDS, _EXIT_SECONDS = 3600, 0.5


def _location(store: Store, place: str) -> str:
    """Links need the same file system, so storage elsewhere is kept beside itself, or else inside."""
    parent, name = os.path.split(place)
    if not holds(os.path.realpath(store.folder), place):
        beside, inside = f"{parent}/.{name[:200]}{OURS}-{os.geteuid()}", f"{place}/{OURS}-{os.geteuid()}"
        for folder in (inside,) if os.path.ismount(place) else (beside, inside):
            if _is_ours(folder) or not (os.path.lexists(folder) or not os.access(os.path.dirname(folder), os.W_OK)):
                return folder
    return store.path(KEPT, f"{name[:200]}-{_tree.digest(place, 6)}")


def _is_ours(folder: str) -> bool:
    """Another user could have put a link there. Some file systems show no owner, but then have no links either."""
    with suppress(OSError):
        owners = (os.geteuid(), os.stat(os.path.dirname(folder)).st_uid)
        return os.lstat(folder).st_uid in owners and not os.path.islink(folder)
    return False


class Shelf:
    def __init__(self, store: Store, place: str, keep_gib: float, since: float = math.inf) -> None:
        """``since`` is when the last run began, for a folder of which nothing has been kept yet."""
        self.place = place
        self.folder = _location(store, place)
        self._store, self._keep_gib, self._since = store, keep_gib, since
        self._listings: dict[str, Listing] = {}
        self.index = self._read_index()

    def copies(self, listing: Listing | None = None) -> Copies:
        latest = self.listing(self.index["latest"])
        since = max((file.written_at + 1e-6 for file in latest.files.values()), default=0) if latest else self._since
        return Copies(listing or _places.listing(self.place), self.path("versions"), self._keep_gib, since)

    def path(self, name: str) -> str:
        return os.path.join(self.folder, name)

    @contextmanager
    def opened(self) -> Iterator[None]:
        """Hosts take turns. What is noted meanwhile is saved by ``save``."""
        os.makedirs(self.folder, 0o700, exist_ok=True)
        with open(self.path("lock"), "a") as lock:
            with suppress(OSError):  # Some cluster file systems have no locks.
                if not take_lock(lock.fileno(), _TURN_SECONDS):
                    raise OpsError(f"another start has held {lock.name} for an hour")
            self.index = self._read_index()
            yield

    def save(self) -> None:
        write_record(self.path("index.json"), self.index)

    def keep(self, start: str, listing: Listing | None = None) -> str:
        """The state that this start finds. The first of its hosts to come keeps it for all."""
        index = self.index
        if start not in index["starts"]:
            copies = self.copies(listing)
            latest = self.listing(index["latest"])
            if not latest or _versions(latest) != _versions(copies.listing):
                index["latest"] = self._add(start, copies)
            index["starts"][start] = index["latest"]
        return str(index["starts"][start])

    def _add(self, start: str, copies: Copies) -> str:
        self.index["count"] += 1
        name, found = f"{self.index['count']:04d}-before-{start}", copies.listing
        for unfinished in ("draft", name):
            _copying.remove_folder(self.path(unfinished))
        copies.keep_in(self.path("draft"))
        write_record(self.path(f"{name}.json"), {"files": found.files, "folders": found.folders, "whole": found.whole})
        os.rename(self.path("draft"), self.path(name))
        copies.drop_unused()
        return name

    def drop_unused(self) -> None:
        """The listings and copies of states that are gone."""
        for name in os.listdir(self.folder):
            if re.fullmatch(r"\d+-before-.*\.json", name) and not os.path.isdir(self.path(name[: -len(".json")])):
                os.unlink(self.path(name))
        Copies(Listing(self.place, {}, {}, True), self.path("versions"), 0).drop_unused()

    def listing(self, state: str) -> Listing | None:
        """Of a kept state, unless it was pruned."""
        is_new = state and state not in self._listings and os.path.isdir(self.path(state))
        if record := self._read(f"{state}.json", _LISTING_SHAPE) if is_new else None:
            files = {path: File(*fields) for path, fields in record["files"].items()}
            self._listings[state] = Listing(self.path(state), files, record["folders"], record["whole"])
        return self._listings.get(state)

    def add_user(self, run_id: str, label: str, files_from: str | None, started_at: float) -> None:
        """``files_from`` is the run that it goes on from."""
        left = self.index["left"]
        is_new = not files_from and run_id not in left
        saved_in = left.pop(run_id, left.get(files_from, {})).get("saved_in", [])
        fields = {"names": [], "saved_in": saved_in, "started_at": started_at, "is_new": is_new}
        user = self.index["users"].setdefault(run_id, fields)
        user["names"] = sorted({*user["names"], run_id, label, self._store.host})

    def hold(self, run_id: str, stack: ExitStack) -> int:
        """The descriptor for the run's supervisor."""
        lock = stack.enter_context(open(self.path(f"in-use-{run_id}"), "a+"))  # noqa: SIM115 - the stack closes it
        with suppress(OSError):
            fcntl.flock(lock, fcntl.LOCK_SH)
        return lock.fileno()

    def note_who_left(self, state: str, stopped: str | None) -> None:
        """The users that have ended on all their hosts left this state. ``stopped`` has just ended on ours."""
        for run_id, user in list(self.index["users"].items()):
            if self._has_ended(run_id, run_id == stopped):
                written = self._written_by(run_id, user["started_at"], state)
                saved_in = sorted(_save_folders(written, user["names"]).union(user["saved_in"]))
                is_known = written and user["is_new"] and run_id in self.index["starts"]
                rivals = _rivals(written, self.listing(state)) if is_known else []
                self.index["left"][run_id] = {"state": state, "saved_in": saved_in, "rivals": rivals}
                del self.index["users"][run_id]
                os.unlink(self.path(f"in-use-{run_id}"))

    def _has_ended(self, run_id: str, was_ours: bool) -> bool:
        with open(self.path(f"in-use-{run_id}"), "a") as lock:
            try:
                return take_lock(lock.fileno(), _EXIT_SECONDS * was_ours)
            except OSError:
                return was_ours

    def _written_by(self, run_id: str, started_at: float, state: str) -> list[str]:
        first = self.index["starts"].get(run_id, "")
        if first == state or not (now := self.listing(state)):
            return []
        if began := self.listing(first):
            old = _versions(began)
            return [path for path, file in now.files.items() if old.get(path) != file.version]
        return [path for path, file in now.files.items() if file.written_at >= started_at]

    def _read_index(self) -> dict[str, Any]:
        return self._read("index.json", _INDEX_SHAPE) or {key: kind() for key, kind in _INDEX_SHAPE.items()}

    def _read(self, name: str, shape: dict[str, Any]) -> dict[str, Any] | None:
        try:
            return read_record(self.path(name), shape)
        except DamagedRecord as error:
            self._store.warn(f"{error}; it is ignored")
            return None


def _versions(listing: Listing) -> dict[str, tuple[int, int]]:
    return {path: file.version for path, file in listing.files.items()}


def _rivals(written: Collection[str], left: Listing | None) -> list[str]:
    """An earlier run's numbered checkpoints beside this run's. A resume would take the highest for its own."""

    def kind(path: str) -> str:
        return re.sub(r"(?i)((?:ckpt|checkpoint)\D{0,8})\d+[^/]*(/.*)?$", r"\1#", path)

    kinds, own = {kind(path) for path in written if kind(path) != path}, set(written)
    own_folders = {os.path.dirname(path) for path in written if kind(os.path.dirname(path)) != os.path.dirname(path)}
    found = (path for path in (left.files if left else ()) if path not in own and kind(path) in kinds)
    return [path for path in found if os.path.dirname(path) not in own_folders]


def _save_folders(paths: Iterable[str], own_names: Collection[str]) -> set[str]:
    """A numbered folder, such as checkpoint-500, is one save. Its successors appear beside it."""
    found = set()
    for folder in set(map(os.path.dirname, paths)):
        parts = folder.split("/")
        numbered = [at for at, part in enumerate(parts) if re.search(r"\d$", part) and part not in own_names]
        found.add("/".join(parts[: numbered[-1]]) if numbered else folder)
    return found
