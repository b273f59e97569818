# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""A guard's round: watch the run, end what is left of it, back off, start it again, and watch again.

Each step does a short piece of work and returns the next step, or None when the guard is done.
"""

from __future__ import annotations

import functools
import time
from contextlib import suppress
from typing import Any, Callable, Optional

from .._base._errors import OpsError, describe
from .._base._guard_settings import GuardSettings
from .._base._results import BY_GUARD, FOR_RESTART, LIVE, Alarm, EndedAttempt, cause_of_crash
from .._process import _progress
from .._process._processes import Process, Table
from .._run import _cold_start, _hints, _readiness, _spares
from .._run._waiting import ReadyWatch
from .._state import _guard_notes
from .._state._guard_notes import GAVE_UP, RESTARTING, WATCHING
from .._state._runs import Run
from . import _events, _evidence, _restart
from ._periodic_checks import PeriodicChecks
from ._symptoms import STALLED, Symptoms

Step = Optional[Callable[[], Any]]

# All in seconds.
TICK = 1
_LONGEST_TICK = 10
_FIRST_BACK_OFF, _LONGEST_BACK_OFF = 5, 300
WELL_FOR = 600

_KEPT_ATTEMPTS = 50


def back_off(restarts: int) -> float:
    """The pause after this many restarts in a row."""
    return float(min(_FIRST_BACK_OFF * 2 ** min(restarts, 10), _LONGEST_BACK_OFF))


class Guard:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.settings = run.guard_settings or GuardSettings()
        self.notes: dict[str, Any] = {**_guard_notes.read(run.folder), "phase": WATCHING, "why": None, "alarm": None}
        self._saved_notes: dict[str, Any] = {}
        self._step: Step = self._watch
        self._now, self._last_tick = 0.0, time.monotonic()
        self._well_since = self._ended_at = 0.0
        self._ready_line_is_a_peers = _is_silent(run)
        self._must_progress = _leads_the_last_wave(run) and not self._ready_line_is_a_peers
        self._symptoms = Symptoms(run, self.settings, self._now, must_progress=self._must_progress)
        self._periodic_checks = PeriodicChecks()
        self._is_cold = False
        self._supervisors: list[Process] = []

    def tick(self) -> bool:
        """Take one step. False once there is none left."""
        # A frozen container or a paused machine stops the job too, so that time counts for nothing.
        now = time.monotonic()
        self._now, self._last_tick = self._now + min(now - self._last_tick, _LONGEST_TICK), now
        try:
            self.run = Run(self.run.store, self.run.name)
            _restart.require_ours(self.run)
            self._take_up_settings()
            self._step = self._step and self._step()
        except _restart.Overruled:
            return False
        self._save()
        return self._step is not None

    def _take_up_settings(self) -> None:
        settings = self.run.guard_settings
        if settings and settings != self.settings:
            self.settings = settings
            self._symptoms.take_up(settings, self._now)

    def _watch(self) -> Step:
        if not self.run.guard_settings:
            return None
        if not (self._supervisors and all(process.alive() for process in self._supervisors)):
            processes = self._processes()
            self._supervisors = [process for process in processes if process.is_supervisor] or processes
        seen = self.run.observe(self._supervisors)
        if seen["stopping"] or seen["state"] == "stopped":
            return None
        if seen["state"] == "finished":
            return self._finish(None)
        if seen["state"] not in LIVE:
            cause = ": ".join(filter(None, (cause_of_crash(seen), seen["cause"] or self.run.log.cause())))
            self._tell("crashed", cause)
            return self._fail(f"crashed ({cause})") if self.settings.restarts else None
        if self.run.has_run_for(self.settings.time_limit):
            return self._end_by_limit()
        return self._judge()

    def _judge(self) -> Step:
        found, alarm = self._symptoms.look(self._now, self._processes), self.notes["alarm"]
        self.notes.update(why=self._symptoms.blind, has_progressed=self._symptoms.has_progressed)
        self._periodic_checks.do(
            self.run, self.settings, self._now, self._processes, not found and not self._symptoms.blind
        )
        if found:
            self._well_since = self._now
            if not alarm or alarm["kind"] != found[0]:
                self._raise_alarm(*found)
            return self._act(*found)
        if alarm and not self._symptoms.blind:
            self.notes["alarm"] = None
            self._tell("recovered", f"it was {alarm['kind']}")
        if self._symptoms.seen_working_until(self._now) - self._well_since >= WELL_FOR:
            self.notes["restarts"] = 0
        return self._watch

    def _raise_alarm(self, kind: str, reason: str) -> None:
        """The alarm goes out first, so that no trouble with the evidence can swallow it."""
        self.notes["alarm"] = Alarm(kind=kind, reason=reason, evidence=_evidence.path(self.run), excerpt=[])
        self._tell(kind, reason)
        _evidence.gather(self.run, self.settings, reason, self._processes())

    def _act(self, kind: str, reason: str) -> Step:
        if kind == STALLED and self._symptoms.lacks_only_a_first_step and _rank(self.run, "HOST_COUNT") > 1:
            return self._watch  # The steps may be in another host's log, which only heal can see.
        if self.settings.action == "restart":
            return self._fail(f"{kind} ({reason})", wants_stacks=kind == STALLED)
        if self.settings.action == "stop":
            self._note_end(f"{kind} ({reason}), so its guard stopped it")
            return self._end(BY_GUARD, None, wants_stacks=kind == STALLED)
        return self._watch

    def _fail(self, cause: str, wants_stacks: bool = False) -> Step:
        """The attempt is over, and another is due."""
        self._note_end(cause)
        self.notes["phase"], self._ended_at = RESTARTING, _progress.now() - 2 * TICK
        return self._end(FOR_RESTART, functools.partial(self._plan_restart, cause), wants_stacks)

    def _note_end(self, cause: str) -> None:
        number, started_at = self.run.attempt["number"], self.run.attempt["started_at"]
        attempt = EndedAttempt(
            number=number, started_at=started_at, seconds=round(time.time() - started_at, 2), cause=cause
        )
        self.notes["attempts"] = [*self.notes["attempts"], attempt][-_KEPT_ATTEMPTS:]

    def _end(self, by: str, then: Step, wants_stacks: bool = False) -> Step:
        ending = _restart.Ending(self.run, self.settings, by, self._periodic_checks.mapped, wants_stacks)

        def proceed() -> Step:
            try:
                return then if ending.proceed() else proceed
            except (OpsError, OSError) as error:
                return self._give_up(f"it could not be stopped: {_reason(error)}")

        return proceed

    def _plan_restart(self, cause: str) -> Step:
        if _cold_start.is_due_alone(self.run) and not self._is_cold:
            self._is_cold = True
            return self._start
        restarts = self.notes["restarts"]
        if restarts >= self.settings.restarts:
            return self._give_up(f"after {restarts} restart{'s' * (restarts != 1)} in a row, {cause}")
        self.notes["restarts"] += 1
        due = self._now + back_off(restarts)

        def wait() -> Step:
            if not self.run.guard_settings:
                return None
            if self.run.has_run_for(self.settings.time_limit):
                return self._end_by_limit()
            return self._start if self._now >= due else wait

        return wait

    def _start(self) -> Step:
        try:
            self.run = _restart.start(self.run, self.settings, self._ended_at, self._is_cold)
        except _restart.Taken as error:
            return self._give_up(str(error))
        except (OpsError, OSError) as error:
            return self._plan_restart(f"it could not start: {_reason(error)}")
        self.notes["alarm"], self._is_cold = None, False
        return functools.partial(self._await_ready, ReadyWatch(self.run, {}, self._ready_line_is_a_peers))

    def _await_ready(self, watch: ReadyWatch) -> Step:
        if self.run.has_run_for(self.settings.time_limit):
            return self._end_by_limit()
        try:
            if watch.look():
                return functools.partial(self._await_ready, watch)
        except (OpsError, OSError) as error:
            return self._after_failed_start(watch, _reason(error))
        with self.run.store.best_effort(), self.run.store.locked():
            self.run.note_ready(confirm=False)
            _spares.make(self.run)
        self.notes["phase"], self._well_since = WATCHING, self._now
        self._symptoms = Symptoms(
            self.run, self.settings, self._now, self._symptoms.has_progressed, self._must_progress
        )
        self._periodic_checks.forget_processes()
        self._tell(
            "restarted",
            "; ".join([f"attempt {self.run.attempt['number']} is ready", *_hints.about_resuming(self.run)]),
        )
        return self._watch

    def _after_failed_start(self, watch: ReadyWatch, cause: str) -> Step:
        seen = self.run.observe(watch.processes)
        if seen["stopping"] or seen["state"] == "stopped":
            return None
        if seen["state"] == "finished":  # A resumed job may find that nothing is left to do.
            return self._finish(None)
        self._tell("crashed", cause)
        return self._fail(cause)

    def _end_by_limit(self) -> Step:
        """It is noted first, so that the run is at no moment taken for stopped."""
        with self.run.store.best_effort(), self.run.store.locked():
            self.run.update(out_of_time=True)
        cause = f"it has reached its time limit of {self.settings.time_limit:g} s"
        return self._end(BY_GUARD, functools.partial(self._finish, cause))

    def _finish(self, cause: str | None) -> Step:
        self.notes.update(phase=WATCHING, alarm=None)
        self._tell("finished", cause)
        return None

    def _give_up(self, why: str) -> Step:
        self.notes.update(phase=GAVE_UP, why=why)
        self._tell("gave_up", why)
        return None

    def _processes(self) -> list[Process]:
        return self.run.processes(Table())

    def _tell(self, event: str, cause: str | None) -> None:
        """The notes are saved first, so that whoever is told finds the same in the status."""
        self._save()
        _events.dispatch(self.run.folder, _events.orders(self.run, self.settings, event, cause))

    def _save(self) -> None:
        """On a full disk, it is tried again at each tick."""
        if self.notes != self._saved_notes:
            with suppress(OpsError):
                _guard_notes.write(self.run.folder, self.notes)
                self._saved_notes = dict(self.notes)


def _reason(error: OpsError | OSError) -> str:
    return describe(error) if isinstance(error, OSError) else str(error)


def _rank(run: Run, name: str) -> int:
    value = str(run.spec.ranks.get(f"DFLASH_{name}", ""))
    return int(value) if value.isdigit() else 0


def _leads_the_last_wave(run: Run) -> bool:
    """That host is taken to log the job's steps. Earlier waves are mostly the servers that it needs."""
    return not _rank(run, "GROUP_RANK") and _rank(run, "RANK") + _rank(run, "GROUP_HOST_COUNT") >= _rank(
        run, "HOST_COUNT"
    )


def _is_silent(run: Run) -> bool:
    """Whether the run became good by another host's log. With no controller, nobody can tell it of that again."""
    ready = run.spec.ready
    with suppress(OpsError, OSError):
        is_shared = ready["log"] and ready["log_on"] == "any"
        return bool(is_shared) and _readiness.search_log(run.log.path, ready["log"], 0) is not None
    return False
