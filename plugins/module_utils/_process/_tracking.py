# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Following a job's processes while they fork, lose their parents and exit."""

from __future__ import annotations

import os
import signal
import time
from typing import Any, Callable, Iterator

from .._base._regexes import SlowRegex
from . import _programs, _signal_targets
from ._matching import LISTED, Found, Selection
from ._processes import Process, Table
from ._progress import NEW, PARENT, SUPERVISOR, WRAPPER, Member, Progress, now, started
from ._scope import Scope

_JOB_ROLES = (_programs.WORKER, _programs.SHELL, _programs.LAUNCHER, _programs.FILTER, WRAPPER)
_GROUP_TRUST = 60
"""Seconds after a scan in which a process group's number is taken not to have been freed and used again."""


class Tracker:
    """Keeps the members of a ``Progress`` true to /proc. Polling them is cheap; a scan reads every process."""

    def __init__(self, selection: Selection, scope: Scope, progress: Progress, first_signal: str = "TERM") -> None:
        self.progress = progress
        self.table = Table(())
        self._selection = selection
        self._scope = scope
        self._signum = signal.Signals[f"SIG{first_signal}"]
        self._processes: dict[int, Process] = {}
        self._settled: set[int] = set()
        self._own_groups: set[int] = set()
        self._suspended_groups: set[int] = set()

    def members(self, *roles: str) -> list[Member]:
        """The living members with these roles; by default, the job's own processes."""
        return [member for member in self.progress.members if member.role in (roles or _JOB_ROLES)]

    def process(self, member: Member) -> Process:
        return self._processes[member.pid]

    def describe(self, process: Process) -> dict[str, Any]:
        return self._scope.describe(self.table, process)

    def name(self, process: Process) -> str:
        return "pid {pid} ({command})".format(**self.describe(process))

    def poll(self) -> None:
        self._refresh(lambda member: Process.find(member.pid, member.start))

    def scan(self, is_restart: Callable[[Process], bool]) -> list[Process]:
        """Take in the members' new relatives, and new matches. Returns the matches that are a job of their own."""
        last, self.table = self.table, self._scope.table(self._settled)
        found = Found(self.table, self._selection, self._scope)
        self._refresh(self._look_up)
        for member in self.members(SUPERVISOR, *_JOB_ROLES):
            found.take(self.process(member), self._reason(member), vetted=True)
        unread = [process for process in self.table if last.by_pid.get(process.pid) is not process]
        self._search(found, unread)
        fresh = self._take_matches(found, unread, is_restart)
        related = list(found.targets)
        self._note_leaders(related)
        for orphan in self._orphans():
            found.take(orphan, "left behind in the job's session or process group")
        self._enrol(found, _signal_targets.cast(self.table, self._below(fresh, related), self._signum))
        self._watch_parents(fresh, found)
        self._note_own_groups(found)
        self._note_settled(unread)
        self._note_spared(found)
        self.progress.scanned = now()
        return fresh

    def suspend_groups(self) -> None:
        """Suspend the groups that hold nothing but the job, since a process that forks and exits can outrun a scan."""
        self._suspended_groups.update(group for group in self._own_groups if _signal_group(group, signal.SIGSTOP))

    def resume_groups(self) -> None:
        while self._suspended_groups:
            _signal_group(self._suspended_groups.pop(), signal.SIGCONT)

    def _reason(self, member: Member) -> str:
        return str(member.report.get("reason", "part of the job"))

    def _look_up(self, member: Member) -> Process | None:
        process = self.table.by_pid.get(member.pid)
        return process if process and process.stat.start == member.start else None

    def _refresh(self, find: Callable[[Member], Process | None]) -> None:
        progress, living = self.progress, []
        self._processes = {}
        for member in progress.members:
            process = find(member)
            if process:
                living.append(member)
                self._processes[member.pid] = process
            elif member.role in _JOB_ROLES:
                progress.gone += [member] if member.report else []
                progress.gone_count += 1
                progress.exited_at, progress.emptied = time.time(), now()
        progress.members = living

    def _search(self, found: Found, candidates: list[Process]) -> None:
        """A stop that is under way has suspended processes, so it goes on without a slow regex and fails at its end."""
        try:
            found.search(candidates)
        except SlowRegex as error:
            if self.progress.stage == NEW:
                raise
            self.progress.restart = self.progress.restart or f"The job may have more processes than were found: {error}"
            self._selection = self._selection._replace(regexes=())
            found.drop_regexes()

    def _take_matches(
        self, found: Found, candidates: list[Process], is_restart: Callable[[Process], bool]
    ) -> list[Process]:
        fresh, restarted = [], set()
        for process, reason in found.matches(candidates):
            if any(parent.pid in restarted for parent in self.table.ancestors(process)):
                continue
            if self.progress.stage == NEW or not self._is_stray(process):
                if is_restart(process):
                    restarted.add(process.pid)
                    continue
                fresh.append(process)
            found.take(process, reason)
        return fresh

    def _note_settled(self, processes: list[Process]) -> None:
        """Bystanders are read only once, which makes a rescan cheap. A young one may still be about to exec."""
        grown = now() - 1
        for process in processes:
            if started(process) < grown:
                self._settled.add(process.pid)
            else:
                self._settled.discard(process.pid)
        self._settled.difference_update(self._processes)

    def _is_stray(self, process: Process) -> bool:
        """Whether a new match came from the job itself, although its parent is not a member."""
        run = self.table.run_of(process)
        if run:
            return run.run in self.progress.runs
        leaders = {leader.pid for leader in self.progress.leaders}
        return self._is_orphan(process) and (process.is_fork or not leaders.isdisjoint(_groups(process)))

    def _is_orphan(self, process: Process) -> bool:
        parent = next(self.table.ancestors(process), None)
        if parent is None or parent.pid == self._scope.init or parent.stat.sid != process.stat.sid:
            return True
        return not parent.argv  # The parent is exiting.

    def _note_leaders(self, processes: list[Process]) -> None:
        known = {leader.pid for leader in self.progress.leaders}
        new = (process for process in processes if process.pid in _groups(process) and process.pid not in known)
        self.progress.leaders += [Member(process.pid, process.stat.start, "") for process in new]

    def _orphans(self) -> Iterator[Process]:
        """The orphans in the leaders' groups. Forgets a leader whose number may have passed to someone else."""
        progress = self.progress
        groups: dict[int, list[Process]] = {leader.pid: [] for leader in progress.leaders}
        births = {leader.pid: leader.start for leader in progress.leaders}
        for process in self.table if groups else ():
            for group in _groups(process):
                if group in groups and process.stat.start >= births[group]:
                    groups[group].append(process)

        def is_same_group(leader: Member) -> bool:
            if leader.pid in self.table.by_pid:
                return self._look_up(leader) is not None
            if not groups[leader.pid]:
                return now() < progress.scanned + _GROUP_TRUST and _signal_group(leader.pid, 0)
            return min(map(started, groups[leader.pid])) < progress.scanned + _GROUP_TRUST

        progress.leaders = list(filter(is_same_group, progress.leaders))
        return (process for leader in progress.leaders for process in groups[leader.pid] if self._is_orphan(process))

    def _note_spared(self, found: Found) -> None:
        progress = self.progress
        listed = [entry.get("pid") for entry in progress.spared]
        progress.spared = [*progress.spared, *(entry for entry in found.spared if entry["pid"] not in listed)][:LISTED]
        for warning in found.warnings:
            progress.warn(warning)

    def _note_own_groups(self, found: Found) -> None:
        groups = {leader.pid for leader in self.progress.leaders}
        others = (process for process in self.table if process.stat.pgid in groups and process.pid not in found.reasons)
        self._own_groups = groups - {process.stat.pgid for process in (*others, *found.supervisors) if process.alive()}

    def _below(self, roots: list[Process], processes: list[Process]) -> list[Process]:
        pids = {root.pid for root in roots}
        if not pids:
            return []
        return [each for each in processes if any(one.pid in pids for one in (each, *self.table.ancestors(each)))]

    def _enrol(self, found: Found, cast: _signal_targets.Cast) -> None:
        progress, mains = self.progress, cast.mains
        known = {member.pid: member for member in progress.members}
        room = LISTED - len(progress.gone) - sum(bool(member.report) for member in progress.members)
        for process in sorted(found.targets + found.supervisors, key=lambda each: each.pid not in mains):
            member = known.get(process.pid) or self._add(process, _programs.WORKER)
            member.main = member.main or process.pid in mains
            if process.argv:  # Empty while it exits. Otherwise it may have become another program.
                is_wrapper = member.role == WRAPPER or process.pid in cast.wrappers
                member.role = _role(process, is_wrapper)
            if room > 0 and not member.report and member.role != SUPERVISOR:
                member.report = {**self.describe(process), "reason": found.reasons[process.pid]}
                room -= 1
            if process.marker and process.marker.run not in progress.runs:
                progress.runs.append(process.marker.run)

    def _watch_parents(self, roots: list[Process], found: Found) -> None:
        for root in (root for root in roots if not self.table.run_of(root)):
            for parent in self.table.ancestors(root):
                if parent.pid in self._processes or parent.pid in found.lineage or parent.pid == self._scope.init:
                    break
                if _programs.hosts_sessions(parent.argv):
                    break
                self._add(parent, PARENT)
                if _programs.is_interactive_shell(parent.argv) and not parent.is_fork:  # A loop may be typed there.
                    break

    def _add(self, process: Process, role: str) -> Member:
        member = Member(process.pid, process.stat.start, role, seen=now())
        self.progress.members.append(member)
        self._processes[process.pid] = process
        return member


def _role(process: Process, is_wrapper: bool) -> str:
    role = SUPERVISOR if process.is_supervisor else _programs.role(process.argv)
    return WRAPPER if is_wrapper and role == _programs.WORKER else role


def _groups(process: Process) -> tuple[int, int]:
    return process.stat.pgid, process.stat.sid


def _signal_group(group: int, signum: int) -> bool:
    try:
        os.killpg(group, signum)
    except OSError:
        return False
    return True
