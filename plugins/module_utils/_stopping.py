# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Stopping a job in the order that lets it save its work, and seeing every process exit.

The stages: signal the main processes; once they are gone, the workers they left; then shells and launchers;
then KILL. The end of the grace period goes straight to the last.
"""

from __future__ import annotations

import math
import re
import time
from typing import Any, Callable, Mapping, NamedTuple

from . import _signals
from ._errors import OpsError
from ._matching import LISTED, Selection, validate
from ._processes import Process, read
from ._programs import FILTER, LAUNCHER, SHELL, WORKER
from ._progress import KILLING, MAINS, NEW, PARENT, SUPERVISOR, WORKERS, WRAPPERS, Member, now, restore, started
from ._scope import Scope
from ._text import some
from ._tracking import Tracker

ARGUMENT_SPEC: dict[str, dict[str, Any]] = {
    "programs": {"type": "list", "elements": "str", "default": []},
    "regexes": {"type": "list", "elements": "str", "default": []},
    "jobs": {"type": "list", "elements": "str", "default": []},
    "users": {"type": "list", "elements": "str", "default": []},
    "signal": {"type": "str", "default": "TERM"},
    "grace": {"type": "float", "default": 40},
    "timeout": {"type": "float", "default": 120},
    "whole_tree": {"type": "bool", "default": False},
    "host": {"type": "str"},
    "state_dir": {"type": "str"},
    "wait": {"type": "float"},
    "resume": {"type": "raw"},
}

# All in seconds.
_POLL = 0.01
_RESCAN = 0.5
_WORKERS_PATIENCE = 1
_WRAPPERS_PATIENCE = 3
_SUPERVISOR_PATIENCE = 5
_WATCH = 2
_LONGEST_SLEEP = 30


class Policy(NamedTuple):
    signal: str = "TERM"
    grace: float = 40
    timeout: float = 120
    whole_tree: bool = False


def from_params(params: Mapping[str, Any]) -> tuple[Selection, Policy]:
    """Check and convert the options of ``ARGUMENT_SPEC``."""
    programs, regexes, jobs, users = (tuple(params[name] or ()) for name in ("programs", "regexes", "jobs", "users"))
    validate(programs, regexes)
    for name in ("grace", "timeout", "wait"):
        if params.get(name) is not None and not 0 <= params[name] < math.inf:
            raise OpsError(f"{name} is {params[name]}. Give a number of seconds, 0 or more.")
    selection = Selection(programs, regexes, jobs, users, params["host"] or None, params["state_dir"] or None)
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
    tracker = Tracker(selection, scope, restore(resume, scope.identity))
    job = _Stop(tracker, policy._replace(signal=_signals.parse(policy.signal)), remember)
    return job.preview() if check else job.run(math.inf if wait is None else wait)


class _Stop:
    def __init__(self, tracker: Tracker, policy: Policy, remember: Callable[[dict[str, Any]], object] | None) -> None:
        self.tracker = tracker
        self.progress = tracker.progress
        self.policy = policy
        self.remember = remember
        self.remembered: set[tuple[int, int, str]] = set()
        self.called = now()
        self.next_scan = 0.0

    def preview(self) -> dict[str, Any]:
        self.tracker.scan(lambda _process: False)
        self._require_permission()
        members = self.tracker.members()
        return {**self._result(), "changed": bool(members), "stopped": _listed(members), "stopped_count": len(members)}

    def run(self, wait: float) -> dict[str, Any]:
        if self.tracker.scan(self._restarted_meanwhile) or self.progress.stage == NEW:
            if not self.progress.members and not self.progress.gone_count:
                return self._result()
            self._begin()
        leave = now() + wait
        while not self._step():
            if now() >= leave:
                waiting = self.tracker.members() or self.progress.members
                names = [self.tracker.describe(self.tracker.process(member)) for member in waiting[:LISTED]]
                return {**self._result(), "done": False, "waiting_for": names, "resume": self.progress.token()}
            time.sleep(_POLL * (1 + len(self.progress.members) / 100))
        if self.progress.restart:
            raise OpsError(self.progress.restart, **{**self._result(), "done": False})
        for parent in self.tracker.members(PARENT)[:1]:
            self.progress.warn(
                f"The job's parent, {self._name(self.tracker.process(parent))}, is still running. "
                "If it starts the job again later, add it to the programs to stop."
            )
        return self._result()

    def _begin(self) -> None:
        tracker, progress, policy = self.tracker, self.progress, self.policy
        self._require_permission()
        progress.stage = NEW
        self._remember()
        for supervisor in tracker.members(SUPERVISOR):
            self._signal(supervisor, "USR1")
        progress.began = now()
        self._enter(KILLING if policy.grace == 0 or policy.signal == "KILL" else MAINS)
        if progress.stage == KILLING:
            return
        first = [member for member in tracker.members() if (member.main or policy.whole_tree) and not member.signal]
        # A suspended shell cannot go on to its next command. Ending it now could hang up the job's terminal.
        above = {parent.pid for member in first for parent in tracker.table.ancestors(tracker.process(member))}
        held = above.intersection(shell.pid for shell in tracker.members(SHELL)) - {member.pid for member in first}
        for member in tracker.members():
            if member.pid in held:
                _signals.send(tracker.process(member), "STOP")
        for member in first:
            self._signal(member, policy.signal)
        for member in tracker.members():
            if member.pid not in held and tracker.process(member).stat.state == "T":
                _signals.send(tracker.process(member), "CONT")
        self._remember()
        self.next_scan = now() + _RESCAN

    def _step(self) -> bool:
        """Do what is due. True once the job is gone and a scan has found nothing more."""
        tracker, progress = self.tracker, self.progress
        was_watching = self._is_watching()
        tracker.poll()
        is_watching = self._is_watching()
        if tracker.members():
            if self._stage_is_over():
                self._scan()
                self._advance()
            elif now() >= self.next_scan and progress.stage != KILLING:
                self._scan()
        elif (
            progress.scanned < max(progress.emptied, progress.began)
            or now() >= self.next_scan
            or (not is_watching and tracker.members(PARENT) and progress.scanned < self._watch_end())
            or (was_watching and not is_watching)
        ):
            tracker.suspend_groups()
            self._scan()
            for member in tracker.members():
                _signals.send(tracker.process(member), "CONT")
            self._advance()
            tracker.poll()
        if progress.stage == KILLING:
            self._kill()
        self._end_supervisors()
        self._require_exits()
        self._remember()
        is_verified = progress.scanned > progress.emptied
        return is_verified and not tracker.members() and not tracker.members(SUPERVISOR) and not is_watching

    def _scan(self) -> None:
        before = now()
        self.tracker.scan(self._note_restart)
        self._follow_sleeps()
        self._remember()
        self.next_scan = now() + max(_RESCAN, 10 * (now() - before))

    def _enter(self, stage: str) -> None:
        self.progress.stage, self.progress.stage_began = stage, now()

    def _stage_is_over(self) -> bool:
        tracker, stage = self.tracker, self.progress.stage
        spent = now() - self.progress.stage_began
        if stage == KILLING:
            return False
        if now() >= self.progress.began + self.policy.grace:
            return True
        if stage == MAINS:
            return not any(member.signal for member in tracker.members())
        if stage == WRAPPERS:
            return spent >= _WRAPPERS_PATIENCE or not tracker.members(SHELL, LAUNCHER, FILTER)
        # A worker with a handler for TERM may be saving, so it has the rest of the grace period.
        handlers = (tracker.process(worker).catches(_signals.number("TERM")) for worker in tracker.members(WORKER))
        return not tracker.members(WORKER, LAUNCHER) or (spent >= _WORKERS_PATIENCE and not any(handlers))

    def _advance(self) -> None:
        tracker, progress = self.tracker, self.progress
        while tracker.members():
            if progress.stage == WORKERS:
                for worker in (worker for worker in tracker.members(WORKER) if not worker.signal):
                    self._signal(worker, "TERM")
            if not self._stage_is_over():
                return
            if progress.stage == WRAPPERS or now() >= progress.began + self.policy.grace:
                self._enter(KILLING)
            elif progress.stage == MAINS:
                self._enter(WORKERS)
            else:
                self._enter(WRAPPERS)
                for wrapper in tracker.members(SHELL, LAUNCHER):
                    self._signal(
                        wrapper, "KILL" if tracker.process(wrapper).ignores(_signals.number("TERM")) else "TERM"
                    )

    def _kill(self) -> None:
        """Suspend and rescan until nothing new appears, so that no child is forked behind our back. Then KILL."""
        suspended: set[tuple[int, int]] = set()
        give_up = now() + max(self.policy.timeout, _RESCAN)
        while now() < give_up:
            new = [
                one for one in self.tracker.members() if one.signal != "KILL" and (one.pid, one.start) not in suspended
            ]
            if not new:
                break
            self.tracker.suspend_groups()
            for member in new:
                _signals.send(self.tracker.process(member), "STOP")
                suspended.add((member.pid, member.start))
            self._scan()
        # Children first: a parent's exit hangs up and resumes the process group that it leaves behind.
        for member in reversed(self.tracker.members()):
            if member.signal != "KILL":
                self._signal(member, "KILL")

    def _signal(self, member: Member, name: str) -> None:
        process = self.tracker.process(member)
        _signals.send(process, name)
        if name != "KILL" and (process.stat.state in "TZ" or self.progress.stage == WRAPPERS):
            _signals.send(process, "CONT")
        member.signal, member.signalled = name, now()
        if member.main and self.progress.main_signal != "KILL":
            self.progress.main_signal = name

    def _end_supervisors(self) -> None:
        if (
            not self.tracker.members()
            and now() > max(self.progress.emptied, self.progress.began) + _SUPERVISOR_PATIENCE
        ):
            for supervisor in self.tracker.members(SUPERVISOR):
                if supervisor.signal != "KILL":
                    self._signal(supervisor, "KILL")

    def _watch_end(self) -> float:
        return min(
            max(self.progress.emptied + _WATCH, self.progress.watch_until), self.progress.emptied + 2 * _LONGEST_SLEEP
        )

    def _is_watching(self) -> bool:
        return bool(self.tracker.members(PARENT)) and not self.progress.restart and now() < self._watch_end()

    def _follow_sleeps(self) -> None:
        """A restart loop often sleeps first, so watch a parent until just after its sleep."""
        table = self.tracker.table
        for parent in self.tracker.members(PARENT):
            for child in table.children(self.tracker.process(parent)):
                sleep = re.fullmatch(r"(?:\S*/)?sleep (\d+\.?\d*)s?", " ".join(child.argv))
                if sleep and float(sleep[1]) <= _LONGEST_SLEEP and started(child) < self.progress.emptied + _WATCH:
                    wakes = started(child) + float(sleep[1])
                    self.progress.watch_until = max(self.progress.watch_until, wakes + _WATCH)

    def _restarted_meanwhile(self, process: Process) -> bool:
        """Whether a new match that a resumed stop finds is a restart, rather than more work."""
        progress = self.progress
        is_current = progress.stage != NEW and now() < progress.began + self.policy.grace + self.policy.timeout
        is_newer = started(process) >= progress.began - _POLL
        return is_current and is_newer and not self.tracker.table.run_of(process) and self._note_restart(process)

    def _note_restart(self, process: Process) -> bool:
        parent = next(self.tracker.table.ancestors(process), None)
        culprit = self._name(parent) if parent else "a process that cannot be seen from here"
        self.progress.restart = self.progress.restart or (
            f"The job was started again, as {self._name(process)}, by {culprit}. "
            "Add that wrapper to the programs to stop, or stop its service first."
        )
        return True

    def _require_permission(self) -> None:
        processes = (self.tracker.process(member) for member in self.tracker.members())
        refused = [self._name(process) for process in processes if not _signals.permitted(process)]
        if refused:
            raise OpsError(
                f"This user may not signal {some(refused)}. Nothing was signalled. Connect as its owner or use become.",
                **{**self._result(), "changed": False, "done": False},
            )

    def _require_exits(self) -> None:
        overdue = now() - max(self.policy.timeout, _RESCAN)
        stuck = [self.tracker.process(m) for m in self.progress.members if m.signal == "KILL" and m.signalled < overdue]
        if stuck:
            states = [
                f"{self._name(each)} in state {each.stat.state}, wait channel {_wait_channel(each)}" for each in stuck
            ]
            raise OpsError(
                f"Still running {self.policy.timeout:g} s after KILL: {some(states, separator='; ')}. "
                "A process that is releasing much pinned memory needs a longer timeout. "
                "Otherwise look for a hung driver or file system in dmesg, or for a frozen cgroup.",
                **{**self._result(), "done": False},
                waiting_for=[self.tracker.describe(process) for process in stuck[:LISTED]],
            )

    def _remember(self) -> None:
        facts = {(member.pid, member.start, member.signal) for member in self.progress.members}
        if self.remember and not facts <= self.remembered:
            self.remember(self.progress.token())
            self.remembered = facts

    def _name(self, process: Process) -> str:
        return "pid {pid} ({command})".format(**self.tracker.describe(process))

    def _result(self) -> dict[str, Any]:
        progress = self.progress
        return {
            "changed": bool(progress.gone_count or self.tracker.members()),
            "done": True,
            "stopped": _listed(progress.gone),
            "stopped_count": progress.gone_count,
            "spared": self.tracker.spared,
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


def _wait_channel(process: Process) -> str:
    return read(f"{process.folder}/wchan").decode(errors="replace").strip("0\n") or "unknown"
