# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Waiting until a run is ready, in as many calls as the caller likes."""

from __future__ import annotations

import math
import os
import time
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, Mapping

from .._base import _shapes
from .._base._errors import OpsError
from .._base._results import LIVE, LOST_MEANS, RunInfo, cause_of_crash
from .._files import _places
from .._process._processes import Process, Table
from .._process._programs import HELD_BACK
from .._state import _journal, _runs
from .._state._runs import Run
from .._state._store import Store
from . import _arming, _hints, _readiness, _spares

if TYPE_CHECKING:
    from ._signs_of_work import Signs

_RECHECK_SECONDS = 10
_EXIT_SECONDS = 15
"""How long a job that has printed a traceback gets to exit, before that passes for a harmless one."""
_LEAST_SECONDS_UP = 0.02
"""After its ready line. A job often prints that just before the work on which it fails."""
_MOMENTS = dict.fromkeys(("met_at?", "failing_since?", "traceback_at?"), _shapes.NUMBER)
_RESUME = {"offset?": (int, _shapes.NOTHING), "signs?": dict, **_MOMENTS}


def wait_for_job(params: Mapping[str, Any], check: bool) -> dict[str, Any]:
    """The module job_wait."""
    _shapes.require("resume", params["resume"] or {}, _RESUME)
    store = Store.of(params)
    _journal.require_owner(play_store(store, params), params["pivot"])
    run = _runs.find(store, params["run"]) if params["run"] else _runs.current(store)
    if run is None:
        if check:
            return {"changed": False, "done": True, "run": None}
        raise OpsError(f"{store.job} has no run on this host: start it first")
    return {**wait(run, params, check), "changed": False}


def play_store(store: Store, params: Mapping[str, Any]) -> Store:
    """Where the play keeps its journal. One that brings another job back keeps it under its own."""
    return store.sibling(params["pivot_job"] or store.job)


def wait(run: Run, params: Mapping[str, Any], check: bool = False) -> dict[str, Any]:
    """Watch a run until it is ready, fails, or the call's time is up. One that was ready is checked again."""
    try:
        return _watch(run, params, check)
    except OpsError as error:
        from . import _cold_start  # It loads all that a start needs.

        if check or run.record["ready_at"] or not _cold_start.is_due(run, error.details.get("run")):
            raise
        if params["peer_saved"]:
            raise error.amended(lacks_a_checkpoint=True) from None
    with run.store.locked():
        _journal.require_owner(play_store(run.store, params), params["pivot"])
        run = _cold_start.start(run)
    return _watch(run, {**params, "resume": None}, check)


def _watch(run: Run, params: Mapping[str, Any], check: bool) -> dict[str, Any]:
    watch = ReadyWatch(run, params.get("resume") or {}, params["peer_logged"])
    began = time.monotonic()
    leave = began + (math.inf if params["wait"] is None else params["wait"])
    was_good = run.good
    try:
        while (waiting_for := watch.look()) and time.monotonic() < leave:
            time.sleep(min(0.02 + (time.time() - run.record["started_at"]) / 50, 0.25))
    except OpsError as error:
        raise _failure(watch, error, params, check) from None
    result: dict[str, Any] = {"done": not waiting_for, "hints": run.store.warnings, "notes": _hints.about_resuming(run)}
    if (logged := watch.has_logged_for_peers()) is not None:
        result["logged"] = logged
    if waiting_for:
        result.update(waiting_for=waiting_for, last_line=run.log.last_line(), resume=watch.state())
        return {**result, "run": run.observe(watch.processes)}
    result["notes"] += _spares.about_the_start(run)
    _hints.about_held_output(run, watch.processes)
    if watch.signs and watch.signs.doubt:
        run.store.warn(watch.signs.doubt)
    if params["confirm"]:  # Once, at the last look, since asking nvidia-smi takes longer than the rest.
        _hints.about_namesakes(run, watch.processes)
        _hints.about_gpus(run, watch.processes, params["nvidia_smi"])
    if not check:
        _note_ready(run, watch.processes, params)
    try:
        return {**result, "run": watch.last_look()}
    except OpsError as error:
        raise _failure(watch, error, params, check, good=was_good) from None


def _failure(watch: ReadyWatch, error: OpsError, params: Mapping[str, Any], check: bool, **fields: Any) -> OpsError:
    run = watch.run
    if not check:
        with run.store.best_effort(), run.store.locked():
            run.update(failure=str(error), **fields)
    _journal.require_owner(play_store(run.store, params), params["pivot"])
    seen = run.observe(watch.processes)
    _hints.about_left_out(run, seen["cause"])
    return error.amended(traceback=run.log.traceback(), tail=run.log.tail(), hints=run.store.warnings, run=seen)


def _note_ready(run: Run, processes: list[Process], params: Mapping[str, Any]) -> None:
    journal = play_store(run.store, params)
    with run.store.locked():
        _journal.require_owner(journal, params["pivot"])
        if not run.record["ready_at"] or (params["confirm"] and not run.good):
            run.note_ready(confirm=params["confirm"])
        if params["confirm"]:
            _places.note_named(run, processes)
            _arming.arm(run)
            _spares.make(run)
    if params["confirm"] and journal.exists():
        with journal.locked():
            _journal.require_owner(journal, params["pivot"])
            _journal.update(journal, owed=[], switching=False, pending=False)


class ReadyWatch:
    """``resume`` carries over between calls: how far the log is searched, and since when the checks hold or fail."""

    def __init__(self, run: Run, resume: Mapping[str, Any], peer_logged: bool) -> None:
        self.run = run
        self.ready = run.spec.ready
        self.was_ready = bool(run.record["ready_at"])
        self.resume = {"offset": None if self.was_ready or not self.ready["log"] else run.log.start, **resume}
        self.any_log_will_do = bool(self.ready["log"]) and self.ready["log_on"] == "any"
        if self.any_log_will_do and peer_logged:
            self.resume["offset"] = None
        self.processes: list[Process] = []
        self._next_scan = 0.0
        self._peer_logged = peer_logged
        self.signs: Signs | None = None
        if _readiness.goes_by_signs(self.ready) and not self.was_ready:
            from . import _signs_of_work  # It loads the reader of metrics.

            self.signs = _signs_of_work.Signs(run, resume.get("signs", {}))

    def state(self) -> dict[str, Any]:
        return {**self.resume, **({"signs": self.signs.state()} if self.signs else {})}

    def has_logged_for_peers(self) -> bool | None:
        """None if the hosts of its wave do not go by each other's logs."""
        if self.signs:
            from ._signs_of_work import is_part_of_a_larger_job

            return True if self.signs.has_logged else False if is_part_of_a_larger_job(self.processes) else None
        return self.resume["offset"] is None if self.any_log_will_do else None

    def look(self) -> str | None:
        """What the run has yet to do, or None if it is ready."""
        seen = self._observe(self._scan())
        if self.resume["offset"] is not None:
            self.resume["offset"] = _readiness.search_log(
                self.run.log.path, self.ready["log"], self.resume["offset"], whole=seen["state"] == "finished"
            )
        in_log = None if self.resume["offset"] is None else f"/{self.ready['log']}/ in the log"
        if in_log and self.any_log_will_do:
            return self._overdue(f"{in_log} of any host")
        if seen["state"] == "finished":
            served = self.was_ready or "met_at" in self.resume or not (self.ready["port"] or self.ready["url"])
            if in_log or not served:
                raise OpsError(
                    f"the job ended with status 0 before it was ready, awaiting {in_log or 'its port or URL'}"
                )
            return None
        if self.signs and (lacking := self.signs.unmet(self.processes, self._peer_logged)):
            return lacking
        unmet = in_log or _readiness.unmet_service(self.run, self.processes)
        return self._overdue(unmet) if unmet else self._settling() or self._exiting()

    def last_look(self) -> RunInfo:
        """What is reported of a run that is ready. It may have crashed since the look that found it so."""
        if self.ready["log"] and not self.was_ready:
            with suppress(OSError):
                since = min(os.stat(self.run.log.path).st_mtime, self.resume.get("met_at", 0))
                time.sleep(min(max(since + _LEAST_SECONDS_UP - time.time(), 0), _LEAST_SECONDS_UP))
            while self._exiting() and self._observe(self._scan())["state"] in LIVE:
                time.sleep(0.05)
        return self._observe(self.processes)

    def _observe(self, processes: list[Process]) -> RunInfo:
        seen = self.run.observe(processes)
        if seen["state"] not in (*LIVE, "finished") or seen["stopping"]:
            raise OpsError(f"the job {_ending(seen)}")
        return seen

    def _exiting(self) -> str | None:
        """A job that has failed may take seconds to exit."""
        if self.was_ready or not (self.signs or self.ready["log"]):
            return None
        shows_work = self.signs.shows_work if self.signs else partial(_readiness.matches, self.ready["log"])
        if not _readiness.ends_in_a_traceback(self.run, shows_work):
            return None
        is_over = time.time() > self.resume.setdefault("traceback_at", time.time()) + _EXIT_SECONDS
        return None if is_over else "the job to exit or go on after its traceback"

    def _scan(self) -> list[Process]:
        """Scanning a busy machine is slow, so it takes at most a fifth of the time."""
        if time.monotonic() >= self._next_scan or not all(process.alive() for process in self.processes):
            began = time.monotonic()
            self.processes = self.run.processes(Table())
            self._next_scan = began + 5 * (time.monotonic() - began)
        return self.processes

    def _overdue(self, unmet: str) -> str:
        self.resume.pop("met_at", None)
        if self.was_ready:
            if time.time() > self.resume.setdefault("failing_since", time.time()) + _RECHECK_SECONDS:
                raise OpsError(f"the job was ready, but now there is no answer on {unmet}")
        elif time.time() > self.run.attempt["started_at"] + self.ready["timeout"]:
            if self.run.record["resumed"] and self.run.resume_args and self.resume["offset"] is not None:
                unmet += ". If a resumed run never logs that, pivot with a launch_ready_log that matches any step"
            if self.resume["offset"] is not None and _hints.is_output_held(self.processes):
                unmet += f". {HELD_BACK}"
            raise OpsError(f"the job was not ready within {self.ready['timeout']:g} s: still waiting for {unmet}")
        return unmet

    def _settling(self) -> str | None:
        settle = 0 if self.was_ready else _readiness.settle_seconds(self.ready)
        since = time.time() if self.signs or _readiness.has_checks(self.ready) else self.run.attempt["started_at"]
        if self.resume.setdefault("met_at", since) + settle > time.time():
            return f"the job to stay up for {settle:g} s"
        return None


def _ending(seen: Mapping[str, Any]) -> str:
    if seen["state"] == "crashed":
        crash = f"crashed after {seen['seconds']:.1f} s ({cause_of_crash(seen)})"
        return f"{crash}: {seen['cause']}" if seen["cause"] else crash
    return f"is {LOST_MEANS}" if seen["state"] == "lost" else "was stopped by someone else"
