# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The runs of a job: their records, and the state that records and live processes add up to."""

from __future__ import annotations

import heapq
import os
import signal
import time
from contextlib import suppress
from typing import Any, Iterator

from .._base import _guard_settings
from .._base._errors import OpsError
from .._base._names import command
from .._base._redaction import Redactor
from .._base._results import BY_USER, FOR_RESTART, LIVE, RunInfo
from .._base._text import printable
from .._log._logs import Log
from .._process._processes import Process, Table
from . import _guard_notes
from ._spec import Spec
from ._store import WORK, DamagedRecord, Store, point, read_record, write_record

_SHAPE = {"started_at": float, "spec": dict, "log": str, "origin": dict, "replaced": list}
_STATUS_SHAPE = {"pid": int, "start": int}


class Run:
    """``runs/<number>_<id>/``. The number orders a host's runs whatever the clocks say; the id is the fleet's.

    ``run.json`` is ours, ``status.json`` is the supervisor's, and ``guard.json`` the guard's.
    """

    def __init__(self, store: Store, name: str) -> None:
        self.store = store
        self.name = name
        self.number, self.id = number_of(name), id_of(name)
        self.folder = store.path("runs", name)
        path = os.path.join(self.folder, "run.json")
        record = read_record(path, _SHAPE)
        try:
            self.record = record or {}
            self.spec = Spec(**{name: value for name, value in self.record["spec"].items() if name in Spec._fields})
        except (KeyError, TypeError):
            raise DamagedRecord(f"the record {path} is damaged (fields are missing)") from None
        self.redact = Redactor(self.spec.env)
        self.log = Log(store.path("logs", self.record["log"]), self.redact, self.attempt["log_offset"])

    @property
    def attempt(self) -> dict[str, Any]:
        """The latest start of its command. A guard makes more than one, and so does a cold start."""
        return dict(self.record["attempt"])

    @property
    def first_ready_at(self) -> float | None:
        ready_at: float | None = self.record["first_ready_at"] or self.record["ready_at"]
        return ready_at

    def has_run_for(self, seconds: float | None) -> bool:
        """Since it was first ready, without the time for which the queue had borrowed its GPUs."""
        ready_at = self.first_ready_at
        return bool(seconds and ready_at and time.time() >= ready_at + self.record["lent_seconds"] + seconds)

    @property
    def guard_settings(self) -> _guard_settings.GuardSettings | None:
        return _guard_settings.from_record(self.record["guard"])

    @property
    def stopped_by(self) -> str | None:
        """The target of a link, since that can be made on a full disk."""
        with suppress(OSError):
            return os.readlink(os.path.join(self.folder, "stopped_by"))
        return None

    def note_stop(self, by: str) -> None:
        """Nothing starts a run again by itself once a user has stopped it, even if it had crashed before."""
        if self.stopped_by not in (by, BY_USER):
            point(os.path.join(self.folder, "stopped_by"), by)

    def note_ready(self, confirm: bool) -> None:
        """``confirm`` makes it good. A later attempt finds it good already, perhaps with an earlier one's failure."""
        confirmed = {"good": True} if confirm else {}
        self.update(ready_at=self.record["ready_at"] or time.time(), failure=None, **confirmed)

    def forget_stop(self) -> None:
        with suppress(FileNotFoundError):
            os.unlink(os.path.join(self.folder, "stopped_by"))

    @property
    def good(self) -> bool:
        """Whether it was declared ready on the whole fleet."""
        return bool(self.record["good"])

    @property
    def resume_args(self) -> list[str]:
        return list(self.record["resume_args"])

    @property
    def as_started(self) -> Spec:
        """``spec``, and what a run gets besides when it is an earlier one started again."""
        return self.spec.resumed(self.resume_args) if self.is_resumed else self.spec

    @property
    def is_resumed(self) -> bool:
        return bool(self.record["resumed"] or self.attempt["number"] > 1) and not self.attempt["cold"]

    @property
    def is_newest(self) -> bool:
        return names(self.store)[:1] == [self.name]

    @property
    def work_folder(self) -> str | None:
        """Where its code is while it runs."""
        return self.release_folder if self.record["in_release"] or not self.spec.release else self.store.path(WORK)

    @property
    def release_folder(self) -> str | None:
        return self.store.path("releases", self.spec.release) if self.spec.release else None

    def is_called(self, name: str) -> bool:
        """By its id, or by its label as it was typed or as it is shown."""
        return name in (self.id, self.spec.label, printable(self.spec.label))

    def update(self, **changes: Any) -> None:
        """Change the record. The caller holds the store's lock."""
        path = os.path.join(self.folder, "run.json")
        self.record = {**(read_record(path, _SHAPE) or self.record), **changes}
        write_record(path, self.record)

    def processes(self, table: Table) -> list[Process]:
        return processes_by_run(self.store, table).get(self.id, [])

    def observe(self, processes: list[Process]) -> RunInfo:
        """How the run stands, given its processes. They must be read first, so that a status is final without them."""
        status = self.store.read(os.path.join("runs", self.name, "status.json"), _STATUS_SHAPE) or {}
        asked_at = self.record["stop_requested_at"] or status.get("stop_requested_at")
        code = self.log.exit_code = status.get("exit")
        state = self._state(processes, status, asked_at)
        cause = self.log.cause() if state == "crashed" else None
        if state == "finished" and not self.record["out_of_time"]:
            from . import _early_exits  # It loads the reader of logs, which a live run does not need.

            cause = _early_exits.cause(self.spec, self.log, status)
            state = "crashed" if cause else state
        ended_at = status.get("exited_at" if code else "ended_at") or asked_at
        seconds = (time.time() if state in LIVE else ended_at or self._last_written()) - self.record["started_at"]
        seen: RunInfo = {
            "job": self.store.job,
            "id": self.id,
            "state": state,
            "stopping": state in LIVE and bool(asked_at),
            "good": self.good,
            "failure": self.record["failure"],
            "cause": cause,
            "label": printable(self.spec.label),
            "release": self.spec.release,
            "venv": self.spec.venv,
            "command": printable(self.redact(self.as_started.text)),
            "pid": next((each.pid for each in processes if each.stands_for == status.get("pid", 0)), status.get("pid")),
            "process_count": sum(not process.is_supervisor for process in processes),
            "exit": None if code is None or state in LIVE else describe_exit(code),
            "started_at": self.record["started_at"],
            "seconds": round(max(seconds, 0), 2),
            "log": self.log.path,
            "origin": self.record["origin"],
            "restored_from": self.record["restored_from"],
            "stopped_by": self.stopped_by or (BY_USER if asked_at else None),
            "guard": None,
        }
        seen["guard"] = _guard_notes.describe(self.folder, self.record, seen)
        return seen

    def _state(self, processes: list[Process], status: dict[str, Any], asked_at: float | None) -> str:
        code = status.get("exit")
        if self.record["out_of_time"] and not processes:
            return "finished"
        if code and not (asked_at and asked_at <= status["exited_at"]):
            return "crashed"
        main = (status.get("pid"), status.get("start"))
        carried = any(process.is_supervisor or (process.pid, process.stat.start) == main for process in processes)
        if carried or (processes and code == 0):
            return "running" if self.record["ready_at"] else "starting"
        if asked_at:
            return "crashed" if self.stopped_by == FOR_RESTART else "stopped"
        if processes:
            return "crashed"
        return "finished" if "ended_at" in status else "lost"

    def _last_written(self) -> float:
        try:
            return os.stat(self.log.path).st_mtime
        except OSError:
            return float(self.record["started_at"])


def describe_exit(code: int) -> str:
    names = {number.value: number.name for number in signal.Signals}
    if code < 0:
        return f"signal {names.get(-code, -code)}"
    return f"status {code} ({names[code - 128]})" if code - 128 in names else f"status {code}"


def processes_by_run(store: Store, table: Table) -> dict[str, list[Process]]:
    """The live processes of this job on this inventory host, with their supervisors but not their guards."""
    runs: dict[str, list[Process]] = {}
    for process in table:
        marker = table.run_of(process)
        if marker and marker.job == store.job and marker.belongs_to(store.host, store.state_dir):
            runs.setdefault(marker.run, []).append(process)
    own = {run: [each for each in group if not table.serves_a_guard(each)] for run, group in runs.items()}
    return {run: group for run, group in own.items() if group}


def number_of(name: str) -> int:
    return int(name.partition("_")[0])


def id_of(name: str) -> str:
    return name.partition("_")[2]


def names(store: Store) -> list[str]:
    """The run folders, newest first."""
    return sorted((name for name in store.names_in("runs") if name.partition("_")[0].isdigit()), reverse=True)


def newest_first(store: Store) -> Iterator[Run]:
    """The runs whose records can be read. The others are reported in the store's warnings."""
    for name in names(store):
        try:
            yield Run(store, name)
        except DamagedRecord as error:
            store.warn(f"{error}; that run can be stopped, but not described or brought back")


def with_entries(store: Store) -> Iterator[Run]:
    """The same with the runs of the queue, which no other listing has."""
    lines = map(newest_first, (store, *store.lanes()))
    return heapq.merge(*lines, key=lambda run: run.record["started_at"], reverse=True)


def in_lanes(store: Store) -> list[Run]:
    """The newest run of each lane. No other run of the queue can be live."""
    return list(filter(None, map(current, store.lanes())))


def current(store: Store) -> Run | None:
    """The newest run, unless its record is damaged."""
    run = next(newest_first(store), None)
    return run if run and run.name == names(store)[0] else None


def find(store: Store, run_id: str) -> Run:
    """A run of the job, or of its queue."""
    for each in (store, *store.lanes()):
        for name in names(each):
            if id_of(name) == run_id:
                return Run(each, name)
    raise OpsError(f"{store.job} has no run {run_id} on this host: {command('history')} lists the runs")
