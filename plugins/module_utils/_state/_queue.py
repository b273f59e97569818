# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""A host's queue on disk. Callers that change it hold the store's lock.

An entry is one record, which is in ``waiting/`` until it has a result or is cancelled, and then in ``ended/``. That it
runs is written nowhere: its latest run has processes. So no cut can lose an entry, or hide one that runs.
"""

from __future__ import annotations

import os
from contextlib import suppress
from typing import Any, Iterator, Mapping

from .._base._errors import OpsError
from .._base._names import command
from .._base._results import GAVE_WAY, QueueInfo
from .._process._processes import Process, Table, read_link
from . import _runs
from ._runs import Run
from ._spec import Spec
from ._store import QUEUE, Store, point, update_record, write_record

LONGEST = 2000
"""How many entries may wait on a host."""
RUNNER = "queue"
"""In the runner's marker, in place of a run's id."""
WAITING, ENDED = "waiting", "ended"

Entry = Mapping[str, Any]
_SHAPE = {"id": str, "spec": dict, "guard": dict, "terms": dict, "pool": list, "origin": dict, "starts": int}
_NOTES: dict[str, Any] = {"turn_after": None, "borrowed": None, "failures": 0, "why": None, "began_with": ""}
_BORROWS = ".borrow.json"
_BY_A_PLAY = "play "
ABOUT_THE_DISK = "the disk is"
_SPARE_PAUSES = {"spare": f"{ABOUT_THE_DISK} full", "spare-play": f"{_BY_A_PLAY}on a full disk"}


def spec_of(entry: Entry) -> Spec:
    return Spec(**{name: value for name, value in entry["spec"].items() if name in Spec._fields})


def run_id(entry: Entry) -> str:
    """Of its latest start. One that has gone back in line starts as a new run."""
    return str(entry["id"] if entry["starts"] < 2 else f"{entry['id']}.{entry['starts']}")


def specs(store: Store) -> list[Spec]:
    """Of the entries that wait or run, whose code and environments must stay."""
    return [spec_of(entry) for _name, entry in Queue(store).entries(WAITING)]


class Queue:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.folder = store.path(QUEUE)

    def names(self, where: str) -> list[str]:
        """In the order of submitting."""
        return sorted(name for name in self.store.names_in(f"{QUEUE}/{where}") if name.endswith(".json"))

    def is_waiting(self, name: str) -> bool:
        return os.path.exists(self._path(WAITING, name)) and not os.path.exists(self._path(ENDED, name))

    def entry(self, name: str) -> Entry | None:
        """None if its record is damaged, which the store's warnings then say."""
        return self.store.read(f"{QUEUE}/{WAITING if self.is_waiting(name) else ENDED}/{name}", _SHAPE)

    def entries(self, where: str, since: str = "") -> Iterator[tuple[str, Entry]]:
        for name in self.names(where)[-LONGEST:]:
            if name >= since and (where == ENDED or self.is_waiting(name)) and (entry := self.entry(name)):
                yield name, entry

    def newest(self) -> Entry | None:
        """Its settings are those of the queue as a whole."""
        return next(filter(None, map(self.entry, sorted(self.names(WAITING) + self.names(ENDED), reverse=True))), None)

    def add(self, entries: list[Entry], borrows: bool) -> list[str]:
        """All of them, or none."""
        for where in (WAITING, ENDED):
            os.makedirs(self._path(where), 0o700, exist_ok=True)
        last = max(map(_runs.number_of, self.names(WAITING) + self.names(ENDED)), default=0)
        ending = _BORROWS if borrows else ".json"
        names = [f"{last + place:08d}_{entry['id']}{ending}" for place, entry in enumerate(entries, 1)]
        try:
            for name, entry in zip(names, entries):
                write_record(self._path(WAITING, name), entry)
        except OpsError:
            self.withdraw(names)
            raise
        return names

    def withdraw(self, names: list[str]) -> None:
        for name in names:
            with suppress(FileNotFoundError):
                os.unlink(self._path(WAITING, name))

    def count_start(self, name: str, entry: Entry) -> Entry:
        entry = {**entry, "starts": entry["starts"] + 1}
        write_record(self._path(WAITING, name), entry)
        return entry

    def end(self, name: str, entry: Entry, result: Mapping[str, Any]) -> None:
        write_record(self._path(ENDED, name), {**entry, "result": result})
        self.withdraw([name])

    def cancel(self, name: str) -> None:
        """It ends without a result, which works on a full disk too. One that has a result keeps it."""
        if self.is_waiting(name):
            os.rename(self._path(WAITING, name), self._path(ENDED, name))
        self.withdraw([name])

    @property
    def may_borrow(self) -> bool:
        return any(name.endswith(_BORROWS) for name in self.names(WAITING))

    @property
    def notes(self) -> dict[str, Any]:
        """``turn_after`` and ``borrowed`` name a run of the job's own, and so lapse once the job has a newer one."""
        return {**_NOTES, **(self.store.read(f"{QUEUE}/notes.json", {}) or {})}

    def note(self, **changes: Any) -> None:
        if not changes.items() <= self.notes.items():
            update_record(self._path("notes.json"), **changes)

    @property
    def own_newest(self) -> str:
        return next(iter(_runs.names(self.store)), "")

    @property
    def borrowed(self) -> Run | None:
        name = self.notes["borrowed"]
        return _runs.current(self.store) if name and name == self.own_newest else None

    @property
    def has_work(self) -> bool:
        return bool(self.names(WAITING) or self.borrowed)

    @property
    def pause(self) -> str | None:
        """The target of a link, since that can be made on a full disk."""
        return read_link(self._path("paused")) or None

    @property
    def has_given_way(self) -> bool:
        return (self.pause or "").startswith(_BY_A_PLAY)

    def give_way(self, pivot: str | None) -> None:
        """To a user's stop."""
        if self.has_work:
            self.set_pause(pause_of(pivot))
            self.store.warn(f"{GAVE_WAY}, and its entries are back in line: {command('resume')} goes on with it")

    @property
    def lacks_space(self) -> bool:
        """Whether it has paused for that."""
        return (self.pause or "").startswith(ABOUT_THE_DISK)

    def set_pause(self, why: str | None) -> None:
        """Where not even a link can be made, one that was made beforehand is renamed."""
        try:
            self._point("paused", why)
        except OSError:
            os.replace(
                self._path("spare-play" if (why or "").startswith(_BY_A_PLAY) else "spare"), self._path("paused")
            )
        for name, target in () if why else _SPARE_PAUSES.items():
            with suppress(OSError):
                os.symlink(target, self._path(name))

    @property
    def runner_pid(self) -> int:
        return int(read_link(self._path("runner")) or 0)

    def note_runner(self, pid: int | None) -> None:
        self._point("runner", str(pid) if pid else None)

    def has_a_runner(self) -> bool:
        found = Process.find(self.runner_pid) if self.runner_pid else None
        marker = found.marker if found and found.is_guard else None
        return bool(marker and (marker.job, marker.host, marker.run) == (self.store.job, self.store.host, RUNNER))

    def standing(self, table: Table) -> QueueInfo:
        has_a_runner = self.has_a_runner()  # First, since one that has left has noted all that it did.
        live = _runs.processes_by_run(self.store, table)
        running = [run for run in _runs.in_lanes(self.store) if run.id in live]
        waiting = set(self.names(WAITING)) - {run.record["origin"]["entry"] for run in running}
        notes, pause, borrowed = self.notes, self.pause, self.borrowed
        why = "a user has stopped or restarted the job" if self.has_given_way else pause or notes["why"]
        if not (waiting or running or borrowed or has_a_runner):
            state = "empty"
        elif self.has_given_way or (pause and not (has_a_runner or running or borrowed)):
            state = "paused"
        else:
            state = "down" if not has_a_runner else "waiting" if why and not running else "running"
        return QueueInfo(
            state=state,
            why=None if state in ("empty", "down") else why,
            pause=pause,
            has_given_way=self.has_given_way,
            waiting=len(waiting),
            running=[run.id for run in running],
            borrowed=borrowed.id if borrowed else None,
            has_its_turn=state != "empty" and notes["turn_after"] == self.own_newest,
        )

    def _path(self, *names: str) -> str:
        return os.path.join(self.folder, *names)

    def _point(self, name: str, target: str | None) -> None:
        if target:
            point(self._path(name), target)
        else:
            with suppress(FileNotFoundError):
                os.unlink(self._path(name))


def pause_of(pivot: str | None) -> str:
    return f"{_BY_A_PLAY}{pivot or 'of a role'}"
