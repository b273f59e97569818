# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Which process gets which signal, and when.

A trainer finishes saving only if its helpers outlive it, so the stages are: the main processes; once they are gone,
the workers they left; then shells, launchers and other wrappers; then KILL. The end of the grace period goes straight
to KILL. Filters such as ``tee`` are left to end with their input.
"""

from __future__ import annotations

from signal import SIGTERM
from typing import Callable, NamedTuple

from .._base._settings import DEFAULTS
from . import _signals, _traits
from ._programs import FILTER, LAUNCHER, SHELL, WORKER
from ._progress import KILLING, MAINS, SUPERVISOR, WORKERS, WRAPPER, WRAPPERS, Member, now
from ._tracking import Tracker

# All in seconds.
_WORKERS_PATIENCE = 1
_WRAPPERS_PATIENCE = 3
_SUPERVISOR_PATIENCE = 5
_FORK_CHASE = 10


class Policy(NamedTuple):
    signal: str = DEFAULTS["stop_signal"]
    grace: float = DEFAULTS["stop_grace"]
    timeout: float = DEFAULTS["stop_timeout"]
    whole_tree: bool = False


class Escalation:
    def __init__(self, tracker: Tracker, policy: Policy) -> None:
        self._tracker = tracker
        self._progress = tracker.progress
        self._policy = policy

    def begin(self) -> None:
        tracker, policy = self._tracker, self._policy
        for supervisor in tracker.members(SUPERVISOR):
            self._signal(supervisor, "USR1")
        self._progress.began = now()
        if policy.grace == 0 or policy.signal == "KILL":
            self._enter(KILLING)
            return
        self._enter(MAINS)
        first = [member for member in tracker.members() if (member.main or policy.whole_tree) and not member.signal]
        # A suspended shell cannot go on to its next command. Ending it now could hang up the job's terminal.
        above = {parent.pid for member in first for parent in tracker.table.ancestors(tracker.process(member))}
        held = above.intersection(each.pid for each in self._suspendable()) - {member.pid for member in first}
        for member in tracker.members():
            if member.pid in held:
                _signals.send(tracker.process(member), "STOP")
        for member in first:
            self._signal(member, policy.signal)
        for member in tracker.members():
            if member.pid not in held and not member.signal:
                self._wake(member)

    def stage_is_over(self) -> bool:
        tracker, stage = self._tracker, self._progress.stage
        spent = now() - self._progress.stage_began
        if stage == KILLING:
            return False
        if self._grace_is_over():
            return True
        if stage == MAINS:
            return not any(member.signal for member in tracker.members())
        # A worker or an unknown wrapper with a handler for TERM may be saving, so it has the rest of the grace period.
        if stage == WRAPPERS:
            is_late = spent >= _WRAPPERS_PATIENCE and not self._with_handlers(WRAPPER)
            return is_late or not tracker.members(SHELL, LAUNCHER, FILTER, WRAPPER)
        awaited = tracker.members(WORKER, LAUNCHER) or any(map(self._is_awake, tracker.members(WRAPPER)))
        return not awaited or (spent >= _WORKERS_PATIENCE and not self._with_handlers(WORKER))

    def advance(self) -> None:
        """Move past the stages that are over, short of sending KILL."""
        while self._tracker.members():
            self._sweep()
            if not self.stage_is_over():
                return
            following = {MAINS: WORKERS, WORKERS: WRAPPERS, WRAPPERS: KILLING}[self._progress.stage]
            self._enter(KILLING if self._grace_is_over() else following)

    def kill(self, rescan: Callable[[], None]) -> None:
        """Suspend and rescan until nothing new appears, so that no child is forked unseen. Then send KILL."""
        tracker = self._tracker
        suspended: set[int] = set()
        give_up = now() + _FORK_CHASE
        while now() < give_up:
            new = [member for member in tracker.members() if member.signal != "KILL" and member.pid not in suspended]
            if not new:
                break
            tracker.suspend_groups()
            for member in new:
                _signals.send(tracker.process(member), "STOP")
                suspended.add(member.pid)
            rescan()
        # Children first: a parent's exit can wake the suspended group that it leaves behind.
        for member in sorted(tracker.members(), key=lambda each: (each.start, each.pid), reverse=True):
            if member.signal != "KILL":
                self._signal(member, "KILL")

    def end_lingering_supervisors(self) -> None:
        if now() > max(self._progress.emptied, self._progress.began) + _SUPERVISOR_PATIENCE:
            for supervisor in self._tracker.members(SUPERVISOR):
                if supervisor.signal != "KILL":
                    self._signal(supervisor, "KILL")

    def _sweep(self) -> None:
        tracker, stage = self._tracker, self._progress.stage
        due = []
        if stage == WORKERS:
            # tmux and screen wake a shell that we suspended, and then it has to end before its commands do.
            due = [shell for shell in tracker.members(SHELL) if self._is_awake(shell)]
            savers = self._with_handlers(WORKER)
            workers = {worker: tracker.process(worker).stat.comm for worker in tracker.members(WORKER)}
            # A Ray node signs off at the head's server, and waits for that for ever if it has gone first.
            last = "gcs_server" if "raylet" in workers.values() else None
            due += [worker for worker, name in workers.items() if name != last and not self._is_below(worker, savers)]
        elif stage == WRAPPERS:
            # What a shell's trap has started since is left to finish.
            due = [
                each for each in tracker.members(SHELL, LAUNCHER, WRAPPER) if each.seen <= self._progress.stage_began
            ]
        for member in due:
            if not member.signal:
                would_carry_on = member.role == SHELL and tracker.process(member).ignores(SIGTERM)
                self._signal(member, "KILL" if would_carry_on else "TERM")

    def _suspendable(self) -> list[Member]:
        """Shells, and the wrappers that the job can do without. It needs a tracer, and whatever reads its output."""
        tracker = self._tracker
        wrappers = tracker.members(WRAPPER)
        tracers = {tracker.process(member).tracer for member in tracker.members()} if wrappers else set()
        idle = [
            each for each in wrappers if not (each.pid in tracers or _traits.may_serve_others(tracker.process(each)))
        ]
        return tracker.members(SHELL) + idle

    def _with_handlers(self, role: str) -> set[int]:
        return {each.pid for each in self._tracker.members(role) if self._tracker.process(each).catches(SIGTERM)}

    def _is_below(self, member: Member, pids: set[int]) -> bool:
        return any(parent.pid in pids for parent in self._tracker.table.ancestors(self._tracker.process(member)))

    def _is_awake(self, member: Member) -> bool:
        return self._tracker.process(member).stat.state != "T"

    def _grace_is_over(self) -> bool:
        return now() >= self._progress.began + self._policy.grace

    def _enter(self, stage: str) -> None:
        self._progress.stage, self._progress.stage_began = stage, now()

    def _signal(self, member: Member, name: str) -> None:
        _signals.send(self._tracker.process(member), name)
        if name != "KILL":
            self._wake(member)
        member.signal, member.signalled = name, now()
        if member.main and self._progress.main_signal != "KILL":
            self._progress.main_signal = name

    def _wake(self, member: Member) -> None:
        """A process whose main thread is dead reads Z, and a traced one t. A wrapper may be about to be suspended."""
        process = self._tracker.process(member)
        if process.stat.state in "TtZ" or member.role in (SHELL, WRAPPER):
            _signals.send(process, "CONT")
