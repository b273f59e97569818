# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The runner: it starts the entries in their order, each in a lane and on GPUs that it has proved free, and then ends.

It keeps nothing that the disk and the processes do not tell, so a new one goes on wherever the last was killed.
"""

from __future__ import annotations

import itertools
import time
from contextlib import suppress
from typing import Any, Iterator

from .._base._errors import OpsError
from .._base._redaction import OF_THIS_CALL
from .._base._text import printable, some
from .._gpu import _gpus
from .._guard._restart import Overruled, newcomers
from .._process import _progress
from .._process._processes import Process, Table
from .._run import _launching, _readiness, _spares
from .._state import _lineage, _queue, _runs
from .._state._queue import ENDED, RUNNER, WAITING, Entry, Queue
from .._state._store import Lane, Store
from . import _borrowing, _common_places, _entry, _ranking, _steps
from ._entry import Watch
from ._steps import TICK

# All in seconds.
_FIRST_RETRY, _LONGEST_RETRY = 0.05, 15
_TO_TAKE_MEMORY = 600
"""For which another job that has just started has a claim on its GPUs."""


class Runner:
    def __init__(self, store: Store, pid: int) -> None:
        self._store, self._queue, self._pid = store, Queue(store), pid
        self._watches: list[Watch] = []
        self._loan: Iterator[float] | None = None
        """The stop or the return of the job's own run, while that is under way."""
        self._has_taken_up = False
        self._awaited: list[Process] = []
        self._hindered_since: float | None = None
        self._retry_at = 0.0

    def tick(self) -> float | None:
        """Do what is due. Returns the seconds until the next tick, or None once the runner is done."""
        try:
            if not self._has_taken_up:
                self._take_up()
            if self._queue.has_given_way or self._queue.runner_pid != self._pid:
                return None
            pauses = [self._advance(watch) for watch in list(self._watches)]
            own = self._go_on()
            return None if own is None else min([own, *pauses])
        except Overruled:
            return None
        except (OpsError, OSError) as error:
            self._has_taken_up, self._loan = False, None
            self._note_why(_steps.reason(error))
            return _LONGEST_RETRY

    def _take_up(self) -> None:
        """The runs that an earlier runner has left."""
        self._watches = []
        with self._store.locked():  # Whoever starts a runner holds it until the pid is noted.
            live = _runs.processes_by_run(self._store, Table())
        for run in _runs.in_lanes(self._store):
            entry = self._queue.entry(name := run.record["origin"]["entry"])
            if entry and (run.id in live or (self._queue.is_waiting(name) and run.id == _queue.run_id(entry))):
                self._watches.append(Watch(self._queue, name, entry, run, is_taken_up=True))
        self._has_taken_up = True

    def _advance(self, watch: Watch) -> float:
        seconds = next(watch.steps, None)
        if seconds is None:
            self._watches.remove(watch)
            self._hindered_since, self._retry_at = None, 0
        return TICK if seconds is None else seconds

    def _go_on(self) -> float | None:
        if self._loan:
            if (seconds := next(self._loan, None)) is not None:
                return seconds
            self._loan = None
        if name := self._next_in_line():
            return self._try(name)
        if self._watches:
            return TICK
        if borrowed := self._queue.borrowed:
            self._loan = _borrowing.give_back(self._queue, borrowed)
            return 0
        return self._leave()

    def _next_in_line(self) -> str | None:
        running = {watch.name for watch in self._watches}
        return None if self._queue.pause else next((n for n in self._queue.names(WAITING) if n not in running), None)

    def _try(self, name: str) -> float:
        queue, entry = self._queue, self._queue.entry(name)
        if not entry or not queue.is_waiting(name):
            with _steps.ours(queue):
                queue.cancel(name)
            return 0
        if not self._has_room_for(entry) or self._still_awaits():
            return TICK
        if (seconds := self._retry_at - time.monotonic()) > 0:
            return min(seconds, TICK)
        OF_THIS_CALL.update(entry["spec"]["env"])  # The holders of GPUs are quoted.
        why = self._start(name, entry)
        self._note_why(why)
        if not why:
            self._hindered_since = None
            return 0
        # Memory mostly comes back at once, so ask often at first.
        now = time.monotonic()
        self._hindered_since = self._hindered_since or now
        self._retry_at = now + min(_FIRST_RETRY + (now - self._hindered_since) / 2, _LONGEST_RETRY)
        return _FIRST_RETRY

    def _unused(self, entry: Entry) -> list[str]:
        used = {gpu for watch in self._watches for gpu in watch.run.record["origin"]["gpus"]}
        return [gpu["id"] for gpu in entry["pool"] if gpu["uuid"] not in used]

    def _has_room_for(self, entry: Entry) -> bool:
        """One that has no GPU, or serves on a port, runs alone."""
        ready = entry["spec"]["ready"]
        if self._watches and (not entry["gpus"] or ready["port"] or ready["url"]):
            return False
        return len(self._unused(entry)) >= int(entry["gpus"])

    def _still_awaits(self) -> bool:
        """Without a scan, since the job's own run may last for days."""
        if self._awaited and (self._queue.may_borrow or not all(process.alive() for process in self._awaited)):
            self._awaited, self._hindered_since, self._retry_at = [], None, 0
        return bool(self._awaited)

    def _start(self, name: str, entry: Entry) -> str | None:
        """Returns what hinders that."""
        queue, own_newest = self._queue, self._queue.own_newest
        table = Table()
        if _lineage.is_in_a_play(self._store):
            return "a play is restarting the job"
        others = self._others(table)
        with _steps.ours(queue), self._store.best_effort():
            queue.note(turn_after=None if others else own_newest)
        if others:
            return self._await_or_borrow(entry, others, table)
        if _steps.pause_if_short_of_space(queue, entry):
            return None
        if place := self._common_place(entry):
            return f"entries run one at a time, since they save in {printable(place)}. {_common_places.REMEDY}"
        gpus, busy = self._free_gpus(entry, table)
        if len(gpus) < entry["gpus"]:
            return f"it needs {entry['gpus']} free GPU{'s' * (entry['gpus'] > 1)}, and {some(busy, 4, '; ')}"
        with _steps.ours(queue):
            if not queue.is_waiting(name) or queue.own_newest != own_newest or _lineage.is_in_a_play(self._store):
                return None
            try:
                entry = queue.count_start(name, entry)
                self._launch(name, entry, gpus[: entry["gpus"]], table)
                return None
            except (OpsError, OSError) as error:
                if _queue.run_id(entry) in _runs.processes_by_run(self._store, Table()):
                    raise
                problem = f"it could not start: {_steps.reason(error)}"
        _entry.record(queue, name, entry, {"problem": problem}, was_ready=False)
        return None

    def _common_place(self, entry: Entry) -> str | None:
        store = self._store
        in_use = {place for watch in self._watches for place in _common_places.of_the_entry(store, watch.entry)}
        return _common_places.saved_in(store, in_use & _common_places.of_the_entry(store, entry))

    def _others(self, table: Table) -> list[Process]:
        """The job's processes that are not the queue's. A guard counts, since it may be about to restart its run."""
        ours = {RUNNER, *(watch.run.id for watch in self._watches)}
        return [process for process in table if (run := self._run_of(process)) and run not in ours]

    def _run_of(self, process: Process) -> str | None:
        """None unless it is a process of this job."""
        marker, store = process.marker, self._store
        return (
            marker.run
            if marker and marker.job == store.job and marker.belongs_to(store.host, store.state_dir)
            else None
        )

    def _await_or_borrow(self, entry: Entry, others: list[Process], table: Table) -> str | None:
        """Only a good run is borrowed, so that the queue never fights a pivot or a trial."""
        own = _runs.current(self._store)
        is_running = own and own.good and own.observe(own.processes(table))["state"] == "running"
        if own and ((is_running and self._queue.may_borrow) or (self._queue.borrowed and own.processes(table))):
            if not _steps.pause_if_short_of_space(self._queue, entry):
                self._loan = _borrowing.borrow(self._queue, own)
            return None
        if not self._queue.may_borrow:
            self._awaited = [process for process in others if process.is_supervisor] or others
        return "the job's own run has not ended"

    def _free_gpus(self, entry: Entry, table: Table) -> tuple[list[dict[str, Any]], list[str]]:
        """Those that are proved free, and what is known of the others."""
        settings = _steps.settings_of(entry)

        def prove(names: list[str], probe: bool) -> list[dict[str, Any]]:
            limits = settings.gpu_max_used_mib, 1, probe, settings.gpu_processes_only, settings.nvidia_smi
            return [{**gpu, "id": name} for name, gpu in zip(names, _gpus.wait_free(names, *limits, wait=0)["gpus"])]

        gpus = prove(self._unused(entry), probe=False)
        busy = {
            str(gpu["index"]): f"is {gpu['state']}"
            + "".join(f": {_gpus.holder_text(each)}" for each in gpu["holders"][:1])
            for gpu in gpus
            if gpu["state"] != "free"
        }
        strangers = (process for process in table if not self._run_of(process))
        for job, given in newcomers(gpus, strangers, _progress.now() - _TO_TAKE_MEMORY):
            busy = {**dict.fromkeys(given, f"has just been given to {job}"), **busy}
        free = [gpu for gpu in gpus if str(gpu["index"]) not in busy]
        if settings.cuda_probe and len(free) >= entry["gpus"]:
            free = prove([gpu["id"] for gpu in free[: entry["gpus"]]], probe=True)
        return [gpu for gpu in free if gpu["state"] == "free"], [f"GPU {index} {text}" for index, text in busy.items()]

    def _launch(self, name: str, entry: Entry, gpus: list[dict[str, Any]], table: Table) -> None:
        used = {watch.run.store.path("runs") for watch in self._watches}
        lanes = (Lane(self._store, number) for number in itertools.count())
        lane = next(lane for lane in lanes if lane.path("runs") not in used)
        lane.create()
        spec = _queue.spec_of(entry)
        if shares_the_host := len(gpus) < len(entry["pool"]):
            spec = spec._replace(gpus=[gpu["id"] for gpu in gpus])
        _readiness.check_ports_free(spec.ready, table)
        place = {"entry": name, "gpus": [gpu["uuid"] for gpu in gpus], "shares_the_host": shares_the_host}
        params = {
            **dict.fromkeys(("from_run", "files_of", "pivot", "pivot_job", "guard")),
            **{key: entry[key] for key in ("project", "staged", "resume_args", "keep_gib", "warm")},
            "run": _queue.run_id(entry),
            "origin": {**entry["origin"], **place},
        }
        run, _notes = _launching.launch(lane, spec, params)
        self._watches.append(Watch(self._queue, name, entry, run))

    def _note_why(self, why: str | None) -> None:
        with suppress(OpsError, OSError, Overruled):
            if self._queue.notes["why"] != why:
                with _steps.ours(self._queue):
                    self._queue.note(why=why)

    def _leave(self) -> float | None:
        """Under the lock, so that an entry which comes now finds either a runner that will see it, or none."""
        queue = self._queue
        with _steps.ours(queue):
            if self._next_in_line():
                return 0
            if not queue.has_work:
                queue.set_pause(None)
                ended = [_ranking.brief(entry) for _name, entry in queue.entries(ENDED, queue.notes["began_with"])]
                cause, best = _ranking.outcome(ended)
                _steps.tell(queue, "queue_finished", cause, best=best)
            _spares.dismiss(self._store.lanes(), keep_ready=False)
            queue.note_runner(None)
        return None
