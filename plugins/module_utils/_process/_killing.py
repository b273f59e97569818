# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Stopping a job and seeing every one of its processes exit, in one call or over several."""

from __future__ import annotations

import math
import time
from typing import Any, Callable, Mapping

from .._base._errors import OpsError
from .._base._text import some
from . import _signals
from ._escalation import Escalation, Policy
from ._matching import LISTED, Selection, validate
from ._processes import Process
from ._progress import KILLING, NEW, SUPERVISOR, Member, Progress, now, restore
from ._restarts import RestartWatch
from ._scope import Scope
from ._tracking import Tracker

# Both in seconds.
_POLL = 0.01
_RESCAN = 0.5


def from_params(params: Mapping[str, Any]) -> tuple[Selection, Policy]:
    """Check and convert the options of process_kill."""
    programs, regexes, jobs, users = (tuple(params[name] or ()) for name in ("programs", "regexes", "jobs", "users"))
    validate(programs, regexes)
    for name in ("grace", "timeout", "wait"):
        if params.get(name) is not None and not 0 <= params[name] < math.inf:
            raise OpsError(f"{name} is {params[name]}. Give a number of seconds, 0 or more.")
    place = params["host"] or None, params["state_dir"] or None
    selection = Selection(
        programs, regexes, jobs, users, *place, params.get("project") or "", run=params.get("only_run")
    )
    return selection, Policy(_signals.parse(params["signal"]), params["grace"], params["timeout"], params["whole_tree"])


def stop(
    selection: Selection,
    policy: Policy,
    check: bool = False,
    wait: float | None = None,
    resume: Any = None,
    remember: Callable[[dict[str, Any]], object] | None = None,
    scope: Scope | None = None,
) -> dict[str, Any]:
    """Stop what is selected and return a module's result.

    After ``wait`` seconds an unfinished stop returns a token, which a later call takes as ``resume``.
    ``remember`` gets such a token before the first signal, and whenever there is more to know.
    """
    validate(selection.programs, selection.regexes)
    scope = scope or Scope()
    policy = policy._replace(signal=_signals.parse(policy.signal))
    job = _Stop(Tracker(selection, scope, restore(resume, scope.identity), policy.signal), policy, remember)
    return job.preview() if check else job.run(math.inf if wait is None else wait)


def nothing_stopped() -> dict[str, Any]:
    """The result where no process can exist."""
    return _Stop(Tracker(Selection(), Scope(), Progress("")), Policy(), None).result()


class _Stop:
    def __init__(self, tracker: Tracker, policy: Policy, remember: Callable[[dict[str, Any]], object] | None) -> None:
        self.tracker = tracker
        self.progress = tracker.progress
        self.policy = policy
        self.escalation = Escalation(tracker, policy)
        self.watch = RestartWatch(tracker)
        self.remember = remember
        self.remembered: set[tuple[int, int, str]] = set()
        self.called = now()
        self.next_scan = 0.0
        self.is_confirmed = False
        """Whether the last scan found nothing, at a time when there was no parent left to watch."""

    def preview(self) -> dict[str, Any]:
        self.tracker.scan(lambda _process: False)
        self._require_permission()
        members = self.tracker.members()
        return {**self.result(), "changed": bool(members), "stopped": _listed(members), "stopped_count": len(members)}

    def run(self, wait: float) -> dict[str, Any]:
        has_new_work = self.watch.catch_up(self.policy.grace + self.policy.timeout)
        if has_new_work or self.progress.stage == NEW:
            if not self.progress.members:
                return self.result()
            self._begin()
        leave = now() + wait
        while not self._step():
            if now() >= leave:
                return {
                    **self._unfinished(self.tracker.members() or self.progress.members),
                    "resume": self.progress.token(),
                }
            time.sleep(_POLL * (1 + len(self.progress.members) / 100))
        if self.progress.restart:
            raise OpsError(self.progress.restart, **self._unfinished([]))
        self.watch.warn_of_survivor()
        return self.result()

    def _begin(self) -> None:
        self._require_permission()
        self.progress.stage = NEW
        self._remember()
        self.escalation.begin()
        self._remember()
        self.next_scan = now() + _RESCAN

    def _step(self) -> bool:
        """Do what is due. True once the job is gone and a scan has found nothing more."""
        tracker = self.tracker
        tracker.poll()
        try:
            if not tracker.members():
                self._look_for_more()
            elif self.escalation.stage_is_over() or now() >= self.next_scan:
                self._scan()
                self.escalation.advance()
            if self.progress.stage == KILLING:
                self.escalation.kill(self._scan)
        finally:
            tracker.resume_groups()
        self._require_exits()
        self._remember()
        return self.is_confirmed and not tracker.members(SUPERVISOR)

    def _look_for_more(self) -> None:
        is_watching = self.watch.is_on()
        is_due = now() >= self.next_scan or self.progress.scanned < self.progress.emptied
        if is_due or not (is_watching or self.is_confirmed):
            self.tracker.suspend_groups()
            self._scan()
            self.is_confirmed = not (self.tracker.members() or is_watching or self.watch.is_on())
            self.escalation.advance()
        if self.is_confirmed:
            self.escalation.end_lingering_supervisors()

    def _scan(self) -> None:
        before = now()
        self.tracker.scan(self.watch.note_restart)
        self.watch.follow_sleeps()
        self._remember()
        self.next_scan = now() + max(_RESCAN, 10 * (now() - before))

    def _unfinished(self, awaited: list[Member]) -> dict[str, Any]:
        names = [member.report or self.tracker.describe(self.tracker.process(member)) for member in awaited[:LISTED]]
        return {**self.result(), "done": False, "waiting_for": names}

    def _require_permission(self) -> None:
        processes = (self.tracker.process(member) for member in self.tracker.members())
        refused = [self.tracker.name(process) for process in processes if not _signals.permitted(process)]
        if refused:
            raise OpsError(
                f"This user may not signal {some(refused)}. Nothing was signalled. Connect as its owner or use become.",
                **{**self.result(), "changed": False, "done": False},
            )

    def _require_exits(self) -> None:
        overdue = now() - max(self.policy.timeout, _RESCAN)
        stuck = [member for member in self.progress.members if member.signal == "KILL" and member.signalled < overdue]
        if stuck:
            states = [f"{self.tracker.name(each)} {_whereabouts(each)}" for each in map(self.tracker.process, stuck)]
            raise OpsError(
                f"Still running {self.policy.timeout:g} s after KILL: {some(states, separator='; ')}. "
                "A process that is releasing much pinned memory needs a longer timeout. "
                "Otherwise look for a hung driver or file system in dmesg, or for a frozen cgroup.",
                **self._unfinished(stuck),
            )

    def _remember(self) -> None:
        facts = {(member.pid, member.start, member.signal) for member in self.progress.members}
        if self.remember and not facts <= self.remembered:
            self.remember(self.progress.token())
            self.remembered = facts

    def result(self) -> dict[str, Any]:
        progress = self.progress
        return {
            "changed": bool(progress.gone_count or self.tracker.members()),
            "done": True,
            "stopped": _listed(progress.gone),
            "stopped_count": progress.gone_count,
            "spared": list(progress.spared),
            "signal": progress.main_signal or None,
            "seconds": round(now() - (progress.began or self.called), 3),
            "exited_at": progress.exited_at or None,
            "warnings": list(progress.warnings),
        }


def _listed(members: list[Member]) -> list[dict[str, Any]]:
    ordered = sorted(
        (member for member in members if member.report), key=lambda each: (not each.main, each.start, each.pid)
    )
    return [{**member.report, "main": member.main, "signal": member.signal or None} for member in ordered]


def _whereabouts(process: Process) -> str:
    return f"in state {process.stat.state}, wait channel {process.wait_channel or 'unknown'}"
