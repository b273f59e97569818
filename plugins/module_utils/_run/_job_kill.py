# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Killing a job, with the notes in its state folder from which a later call finishes a stop that was cut off.

No record, lock or full disk may block a stop, so all bookkeeping is best effort.
"""

from __future__ import annotations

import os
import time
from contextlib import ExitStack
from typing import Any, Mapping, Sequence

from .._base._errors import OpsError
from .._base._names import of_heal
from .._base._results import BY_HEAL, BY_USER, Namesake
from .._base._settings import DEFAULTS
from .._gpu import _gpu_strays
from .._process import _build_locks, _killing, _matching, _signals
from .._process._processes import Process, Table
from .._process._scope import Scope
from .._shm import _shared_memory
from .._state import _guard_notes, _journal, _links, _runs, _same_name_runs
from .._state._runs import Run
from .._state._store import Store
from . import _open_saves, _spares

_MOST_FILES = 5000


def kill(params: Mapping[str, Any], check: bool) -> dict[str, Any]:
    """The module process_kill. Only with ``name`` does it keep notes."""
    if not params["name"]:
        return _without_notes(params, check)
    return _Kill(params, check).run()


def _without_notes(params: Mapping[str, Any], check: bool) -> dict[str, Any]:
    """An empty ``left_by`` asks for the shared memory of what is stopped, which only the living can tell."""
    selection, policy = _killing.from_params(params)
    selection = _gpu_strays.sparing(selection, params.get("gpus"), params.get("nvidia_smi"))
    left_by = params["left_by"]
    if left_by == {}:
        targets = _matching.select(Scope().peek(), selection).targets
        left_by = {"files": leavings(targets, params["shm_path"])}
        left_by["still_alive"] = [process.pid for process in targets if check]
    token = _open_saves.token_of_the_stop(params["resume"])
    if params["jobs"] and not check and not token:
        store = _store_of(params, params["jobs"][0])
        token = _take_over_from_guard(_newest_runs(store, params["jobs"]))
        if saving := None if token else _open_saves.await_end(store, params):
            return {**saving, "left_by": left_by}
    if left_by and params["prepare_only"]:
        return {**_killing.nothing_stopped(), "done": False, "left_by": left_by, **({"resume": token} if token else {})}
    result = _killing.stop(selection, policy, check, params["wait"], token)
    return {"last_line": "", **result, "left_by": left_by} if left_by else result


def leavings(processes: Sequence[Process], shm_path: str) -> list[dict[str, Any]]:
    """What these processes would leave behind, which only the living can tell."""
    return [*_build_locks.held_by(processes), *_shared_memory.mapped_by(processes, shm_path)]


def _store_of(params: Mapping[str, Any], job: str) -> Store:
    return Store(job, params["host"] or "localhost", params["state_dir"] or DEFAULTS["job_state_dir"])


def _newest_runs(store: Store, jobs: Sequence[str]) -> list[Run]:
    return [run for run in (_runs.current(store.sibling(job)) for job in jobs) if run]


def _take_over_from_guard(runs: Sequence[Run]) -> Any:
    """The token of a stop that a guard has begun. To start afresh would send a second TERM into the job's save."""
    for run in runs:
        token = _guard_notes.unfinished_stop(run.folder, run.attempt["number"])
        if token and run.processes(Table()):
            guard = _guard_notes.process(run.record, run.id)
            if guard and guard.pid != os.getpid():
                _signals.send(guard, "USR1")
            return token
    return None


class _Kill:
    def __init__(self, params: Mapping[str, Any], check: bool) -> None:
        self.params = params
        self.check = check
        self.store = _store_of(params, params["name"])
        self.selection, self.policy = _killing.from_params(params)
        self.selection = _gpu_strays.sparing(self.selection, params.get("gpus"), params.get("nvidia_smi"))
        self.scope = Scope()
        self.runs = _newest_runs(self.store, self.selection.jobs)
        self.left_by: dict[str, Any] = params["left_by"] or {}
        self.namesakes: list[Namesake] = []

    def run(self) -> dict[str, Any]:
        with ExitStack() as stack:
            if self.store.exists() and not self.check:
                self._claim_other_jobs()
                with self.store.best_effort():
                    stack.enter_context(self.store.locked())
                self._claim()
            token = _open_saves.token_of_the_stop(self.params["resume"]) or _journal.read(self.store)["stop"].get(
                "token"
            )
            if self.left_by:
                self._note_new_locks()
            else:
                self._prepare()
            if not token and not self.check:
                token = _take_over_from_guard(self.runs)
            if self.params["pivot"]:  # On a full disk, the claim is still an earlier play's.
                self.left_by["owner"] = _journal.read(self.store)["pivot"]
            if saving := None if self.check or token else _open_saves.await_end(self.store, self.params):
                return {**saving, "left_by": self.left_by, "hints": self.store.warnings, "namesakes": self.namesakes}
            result = self._hand_over(token) if self.params["prepare_only"] else self._signal(token)
            if result["done"] and self.params["reject"] and not self.check:
                self._restore_links()
        if not result["done"]:
            result["last_line"] = self.runs[0].log.last_line() if self.runs else ""
        if self.namesakes:
            result["namesakes"] = self.namesakes
        return {**result, "left_by": self.left_by, "hints": self.store.warnings}

    def _claim(self) -> None:
        pivot, age = self.params["pivot"], self.params["pivot_age"]
        if not pivot or age is None:
            _journal.require_owner(self.store, pivot)
            return
        with self.store.best_effort():
            _journal.claim(self.store, pivot, age)

    def _claim_other_jobs(self) -> None:
        """One lock at a time, and before our own, so that two pivots that stop each other's job cannot deadlock."""
        pivot, age = self.params["pivot"], self.params["pivot_age"]
        for other in (self.store.sibling(job) for job in self.selection.jobs if job != self.store.job):
            if pivot and age is not None and other.exists():
                with other.best_effort(), other.locked():
                    _journal.claim(other, pivot, age)

    def _prepare(self) -> None:
        """Note what only the living job can tell, and what a later pivot needs if this one is cut off."""
        found = _matching.select(self.scope.peek(), self.selection)
        if self.store.job in self.selection.jobs:
            self.namesakes = _same_name_runs.find(found.table, self.store.job, [*found.targets, *found.supervisors])
        mapped = leavings(found.targets, self.params["shm_path"])
        earlier = _journal.read(self.store)["stop"].get("left_by", [])
        self.left_by = {"files": [*mapped, *earlier][:_MOST_FILES]}
        if self.check:
            self.left_by["still_alive"] = [process.pid for process in found.targets]
            return
        if not self.params["prepare_only"] and not all(map(_signals.permitted, found.targets)):
            return  # The stop is about to be refused.
        _spares.dismiss([self.store.sibling(job) for job in self.selection.jobs], self.params["keeps_spares"])
        for run in self.runs:
            with self.store.best_effort():
                run.note_stop(BY_HEAL if of_heal(self.params["pivot"] or "") else BY_USER)
        if not of_heal(self.params["pivot"] or ""):
            self._pause_queues()
        with self.store.best_effort():
            if self.store.exists():
                _journal.update(self.store, owed=self.params["runs_to_restore"], switching=True)
            for run in self.runs:
                if run.id == self.params["reject"]:
                    run.update(good=False)
                processes = run.processes(Table([*found.supervisors, *found.targets]))
                # A supervisor notes this itself, and only when a signal really comes.
                if processes and not any(process.is_supervisor for process in processes):
                    run.update(stop_requested_at=time.time())

    def _pause_queues(self) -> None:
        """Their runners and entries bear the jobs' markers, so this stop ends them."""
        for store in (each for each in map(self.store.sibling, self.selection.jobs) if each.has_a_queue):
            from .._state._queue import Queue

            with self.store.best_effort():
                Queue(store).give_way(self.params["pivot"])
            _spares.dismiss(store.lanes(), keep_ready=False)

    def _note_new_locks(self) -> None:
        """A job that takes its time to exit may begin a build meanwhile."""
        table, known = self.scope.peek(), self.left_by.setdefault("files", [])
        held = _build_locks.held_by(process for run in self.runs for process in run.processes(table))
        known += [lock for lock in held if lock not in known]

    def _hand_over(self, token: Any) -> dict[str, Any]:
        """The signals will come from a container's node."""
        if not self.check:
            self._remember(token)
        return {**_killing.nothing_stopped(), "done": False, "resume": token}

    def _signal(self, token: Any) -> dict[str, Any]:
        try:
            return _killing.stop(
                self.selection, self.policy, self.check, self.params["wait"], token, self._remember, self.scope
            )
        except OpsError as error:
            if not error.details.get("waiting_for") and not self.check:
                _journal.forget_stop(self.store)
            raise error.amended(hints=self.store.warnings) from None

    def _remember(self, token: Any) -> None:
        with self.store.best_effort():
            self.store.create()
            _journal.update(self.store, stop={"token": token, "left_by": self.left_by["files"]})

    def _restore_links(self) -> None:
        with self.store.best_effort():
            good = next((run for run in _runs.newest_first(self.store) if run.good), None)
            _links.switch(self.store, good.spec.links if good else {}, good.release_folder if good else None)
