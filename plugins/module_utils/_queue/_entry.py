# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""One run of an entry: watching it until it has a result, noting that, and stopping what is left of it."""

from __future__ import annotations

import time
from contextlib import suppress
from typing import Any, Generator, Iterator, Mapping

from .._base._errors import OpsError
from .._base._results import LIVE, RunInfo, cause_of_crash
from .._base._text import printable, some
from .._files import _run_files, _work
from .._guard._symptoms import Symptoms
from .._log import _kinds
from .._log._patterns import Patterns
from .._log._window import Measurement, Terms
from .._process._processes import Process, Table
from .._run import _log_reading, _spares
from .._run._waiting import ReadyWatch
from .._shm import _shared_memory
from .._state._queue import WAITING, Entry, Queue
from .._state._runs import Run
from . import _steps
from ._steps import TICK

_FAILURES_IN_A_ROW = 3
_MOST_METRICS = 20
_LONGEST_TICK = 10
_MAP_EVERY = 60


def record(queue: Queue, name: str, entry: Entry, result: Mapping[str, Any], was_ready: bool) -> None:
    """An entry that fails on a full disk is not to blame, and keeps its place."""
    if result["problem"] and (queue.lacks_space or _steps.pause_if_short_of_space(queue, entry)):
        return
    try:
        with _steps.ours(queue):
            if not queue.is_waiting(name):
                return
            failures = 0 if was_ready or not result["problem"] else queue.notes["failures"] + 1
            queue.end(name, entry, {**result, "ended_at": time.time()})
            queue.note(failures=failures)
    except OpsError as error:
        return _steps.pause(queue, f"a result could not be noted: {_steps.reason(error)}")
    if failures >= _FAILURES_IN_A_ROW and queue.names(WAITING):
        _steps.pause(queue, f"{failures} entries in a row failed before they were ready. The last: {result['problem']}")


class Watch:
    """A run that ``is_taken_up`` was started by an earlier runner."""

    def __init__(self, queue: Queue, name: str, entry: Entry, run: Run, is_taken_up: bool = False) -> None:
        self.name, self.run, self._is_taken_up = name, run, is_taken_up
        self._queue, self.entry, self._settings = queue, entry, _steps.settings_of(entry)
        self._terms = Terms(**entry["terms"])
        patterns = Patterns(entry["metrics"], entry["step"])
        self._reader = _log_reading.reader(run, patterns, [self._terms.metric])
        self._measurement = Measurement(self._reader, self._terms)
        self._supervisors: list[Process] = []
        self._mapped: list[dict[str, Any]] = []
        self._now = self._advanced_at = self._mapped_at = 0.0
        self._advance: object = None
        self._ready = None if run.record["ready_at"] else ReadyWatch(run, {}, False)
        judges = self._settings.stall or self._settings.fail_log or self._settings.limits
        self._symptoms = Symptoms(run, self._settings, 0, must_progress=True) if judges else None
        self.steps = self._follow()

    def _follow(self) -> Iterator[float]:
        seen = self._observe()
        # What ended a run while no runner watched it may have been a reboot or a full disk. So that entry runs again.
        is_in_doubt = self._is_taken_up and seen["state"] in ("lost", "crashed")
        if not (seen["stopped_by"] or is_in_doubt) and (ending := (yield from self._watch())):
            self._record(*ending)
        yield from _steps.stop(self.run, self._settings, self._mapped)
        with self.run.store.best_effort(), _steps.ours(self._queue):
            _run_files.put_away(self.run.store, _work.Work(self.run.store))

    def _watch(self) -> Generator[float, None, tuple[RunInfo, str | None] | None]:
        """Returns how it stands, and what is wrong with it. None if it is cancelled, or goes back in line."""
        while self._queue.is_waiting(self.name):
            seen = self._observe()
            if seen["stopping"] or seen["state"] == "stopped" or self._has_met_a_shutdown(seen):
                return None
            try:
                self._measurement.follow(growing=seen["state"] in LIVE)
                problem = self._problem(seen)
            except (OpsError, OSError) as error:
                if self._observe()["state"] != seen["state"]:
                    continue
                problem = _steps.reason(error)
            is_over = self._measurement.is_over or self.run.has_run_for(self._settings.time_limit)
            if problem or is_over or seen["state"] not in LIVE:
                return seen, problem
            began = time.monotonic()
            yield TICK
            self._now += min(time.monotonic() - began, _LONGEST_TICK)  # A paused machine stops the job too.
        return None

    def _processes(self) -> list[Process]:
        return self.run.processes(Table())

    def _observe(self) -> RunInfo:
        if not (self._supervisors and all(process.alive() for process in self._supervisors)):
            processes = self._processes()
            self._supervisors = [process for process in processes if process.is_supervisor] or processes
        return self.run.observe(self._supervisors)

    def _has_met_a_shutdown(self, seen: RunInfo) -> bool:
        status = self.run.store.read(f"runs/{self.run.name}/status.json", {}) if seen["state"] == "crashed" else None
        return bool(status and "terminated_at" in status)

    def _problem(self, seen: RunInfo) -> str | None:
        if seen["state"] not in (*LIVE, "finished"):
            return ": ".join(filter(None, (f"crashed ({cause_of_crash(seen)})", seen["cause"] or self.run.log.cause())))
        if self._ready:
            if self._ready.look():
                return None
            self._note_ready()
        if self._symptoms and (found := self._symptoms.look(self._now, self._processes)):
            return ": ".join(found)
        if self._now - self._mapped_at >= _MAP_EVERY:
            self._map(self._processes())
        return self._silence() if seen["state"] in LIVE else None

    def _note_ready(self) -> None:
        """The one place where an entry becomes ready."""
        self._map(self._ready.processes if self._ready else [])
        self._ready, self._advanced_at = None, self._now
        with self.run.store.best_effort(), _steps.ours(self._queue):
            self.run.note_ready(confirm=False)
            _spares.make(self.run)

    def _map(self, processes: list[Process]) -> None:
        """A process that has crashed can no longer tell which shared memory was its own."""
        self._mapped, self._mapped_at = _shared_memory.mapped_by(processes, self._settings.shm_path), self._now

    def _silence(self) -> str | None:
        """As in a trial, a window must get its values. Any other entry must go on logging, unless a guard judges it."""
        metric, timeout = self._terms.metric, self.entry["timeout"]
        is_windowed = bool(metric) and self._terms.by == "window"
        found = self._reader.metrics.get(metric)
        advance = (found and found.count) if is_windowed else self.run.log.size_and_age()["log_bytes"]
        if advance != self._advance:
            self._advance, self._advanced_at = advance, self._now
        if self._now - self._advanced_at <= timeout or (self._settings.stall and not is_windowed):
            return None
        lacking = f"no value of {metric}" if is_windowed else "nothing"
        return f"stalled: it logged {lacking} for {timeout:g} s (trial_timeout)"

    def _record(self, seen: RunInfo, problem: str | None) -> None:
        metric, metrics, latest = self._terms.metric, self._reader.metrics, self._reader.latest()
        window = self._measurement.window(self.run.id, finished=True)
        problem = problem or window["diverged"]
        if not problem and metric and metric not in window["values"]:
            problem = f"it logged no value of {metric}, but {some(list(metrics), 10) or 'no metric at all'}"
        problem = problem and printable(self.run.redact(problem), 400)
        names = sorted(metrics, key=lambda name: (name != metric, metrics[name].kind == _kinds.OTHER))[:_MOST_METRICS]
        result = {
            "problem": problem,
            "value": None if problem else window["values"].get(metric),
            "metrics": {name: latest[name] for name in names},
            "kinds": {name: metrics[name].kind for name in names},
            "loss": _kinds.the_loss({name: metrics[name].count for name in names}),
            "step": window["step"],
            "seconds": seen["seconds"],
        }
        record(self._queue, self.name, self.entry, result, bool(not self._ready or window["step"] or window["count"]))
        if not self._queue.is_waiting(self.name):
            failure = None if seen["state"] == "crashed" else problem
            ending = {"failure": failure} if problem else {"verdict": "measured", "out_of_time": seen["state"] in LIVE}
            with suppress(OpsError), _steps.ours(self._queue):
                self.run.update(**ending)
