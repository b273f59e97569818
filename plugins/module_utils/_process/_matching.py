# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Which processes a stop takes, and why it spares the ones that come close."""

from __future__ import annotations

import os
import re
from typing import Any, Callable, Collection, Iterable, Iterator, NamedTuple, Sequence

from .._base._errors import OpsError
from .._base._marker import Marker
from .._base._names import command
from .._base._regexes import bounded
from .._base._text import printable
from . import _programs
from ._patterns import readings, validate
from ._processes import Process, Table
from ._scope import Scope

__all__ = ["LISTED", "Found", "Selection", "select", "validate"]

LISTED = 50
"""The most processes that any list in a result holds."""


class Selection(NamedTuple):
    programs: Sequence[str] = ()
    regexes: Sequence[str] = ()
    jobs: Sequence[str] = ()
    users: Sequence[str] = ()
    host: str | None = None
    state_dir: str | None = None
    project: str = ""
    holds_other_gpus: Callable[[Collection[int]], bool] | None = None
    """Whether these pids hold GPUs, and none of the job's."""
    run: str | None = None
    """Only this run of the jobs."""


def require_project(run: Marker, project: str) -> None:
    if project and run.project and run.project != project:
        raise OpsError(
            printable(
                f"{run.job} is running here for another project: run {run.run}, started by "
                f"{run.started_by or 'an unknown user'}. Give your job another job_name. To stop that run all the "
                f"same: {command('stop')} -e job_name={run.job} -e job_project={run.project}",
                1000,
            )
        )


def select(table: Table, selection: Selection) -> Found:
    """What a stop would take from this table. Nothing is signalled."""
    validate(selection.programs, selection.regexes)
    found = Found(table, selection, Scope())
    for process, reason in found.matches(table):
        found.take(process, reason)
    return found


class Found:
    """The processes taken from one table, parents before their children."""

    def __init__(self, table: Table, selection: Selection, scope: Scope) -> None:
        self.table = table
        self.targets: list[Process] = []
        self.supervisors: list[Process] = []
        self.reasons: dict[int, str] = {}
        """Why each target and supervisor was taken, by pid."""
        self.warnings: list[str] = []
        self._selection = selection
        self._scope = scope
        self._globs = [glob for text in selection.programs for glob in readings(text, scope.aliases)]
        self._regexes = [re.compile(text) for text in selection.regexes]
        self._searched: dict[str, list[re.Pattern[str]]] = {}
        """The regexes that each command line matches."""
        self._uids = {scope.own_uid, *(scope.uid_of(str(user)) for user in selection.users)}
        self._protected: dict[int, str] = {}
        self._near_misses: dict[int, str] = {}
        self.lineage = _lineage(table)

    @property
    def spared(self) -> list[dict[str, Any]]:
        """Matches that are protected, then near misses."""
        pids = [pid for pid in {**self._protected, **self._near_misses} if pid not in self.reasons][:LISTED]
        reasons = {**self._near_misses, **self._protected}
        return [{**self._scope.describe(self.table, self.table.by_pid[pid]), "reason": reasons[pid]} for pid in pids]

    def matches(self, candidates: Iterable[Process]) -> Iterator[tuple[Process, str]]:
        """Those that are selected in their own right, not yet taken and not protected, oldest first."""
        ordered = sorted(candidates, key=lambda each: (each.stat.start, each.pid))
        self.search(ordered)
        for process in ordered:
            reason = None if process.pid in self.reasons else self._job_match(process) or self._pattern_match(process)
            if not reason or self._spare(process, self._protection(process) or self._foreign(process)):
                continue
            if run := self.table.run_of(process):
                require_project(run, self._selection.project)
            if run or not self._spare(process, self._on_other_gpus(process)):
                yield process, reason

    def search(self, processes: Iterable[Process]) -> None:
        """Run each regex over all the command lines that matching these will need, under one limit on its time."""
        if not self._regexes:
            return
        lines = {" ".join(process.argv) for process in self._with_descendants(processes)}
        hits: dict[str, list[re.Pattern[str]]] = {line: [] for line in lines if line not in self._searched}
        for regex in self._regexes if hits else ():
            with bounded(regex.pattern):
                for line in filter(regex.search, hits):
                    hits[line].append(regex)
        self._searched.update(hits)

    def drop_regexes(self) -> None:
        self._regexes = []

    def _with_descendants(self, processes: Iterable[Process]) -> Iterable[Process]:
        pending, found = list(processes), {}
        while pending:
            process = pending.pop()
            if process.pid not in found:
                found[process.pid] = process
                pending += self.table.children(process)
        return found.values()

    def take(self, process: Process, reason: str, vetted: bool = False) -> None:
        """Take a process and its descendants. A ``vetted`` one was taken before, so its owner is not checked again."""
        pending = [(process, reason, vetted)]
        while pending:
            process, reason, vetted = pending.pop()
            if process.pid in self.reasons or self._spare(process, self._untouchable(process)):
                continue
            if vetted or self._admit(process):
                self.reasons[process.pid] = reason
                (self.supervisors if process.is_supervisor else self.targets).append(process)
            if not self.table.run_of(process):
                reason = "descendant of a match"
            pending += [(child, reason, False) for child in reversed(self.table.children(process))]

    def _admit(self, process: Process) -> bool:
        if not self._spare(process, self._protection(process)):
            return True
        if process.alive() and not self._other_run(process):
            who = self._scope.describe(self.table, process)
            self.warnings.append(
                f"Part of the job was left running because it belongs to {who['user']}. "
                f"To stop it too, add {who['user']} to users (stop_users in the roles)."
            )
        return False

    def _spare(self, process: Process, reason: str | None) -> bool:
        if reason and not process.is_supervisor and process.alive():
            self._protected[process.pid] = reason
        return bool(reason)

    def _selects(self, run: Marker) -> bool:
        wanted = self._selection
        return (
            run.job in wanted.jobs and wanted.run in (None, run.run) and run.belongs_to(wanted.host, wanted.state_dir)
        )

    def _job_match(self, process: Process) -> str | None:
        run = process.marker if self._selection.jobs else None
        return f"part of job {printable(run.job)}" if run and run.job in self._selection.jobs else None

    def _pattern_match(self, process: Process) -> str | None:
        if not (self._globs or self._regexes) or not process.argv or process.spare:
            return None
        return self._program_match(process) or self._regex_match(process)

    def _program_match(self, process: Process) -> str | None:
        line = " ".join(process.argv).lower()
        globs = [glob for glob in self._globs if glob.stem in line]
        if not globs:
            return None
        cwd = re.sub(r" \(deleted\)\Z", "", process.cwd)
        programs = list(_programs.programs(process.argv, cwd))
        names = [*programs, *_programs.behind_title(process.argv)]
        for glob in globs:
            if any(glob.matches(program, cwd) for program in names):
                return f"runs '{glob.text}'"
        if globs[0].stem and process.pid not in self.lineage and not process.is_supervisor:
            self._near_misses[process.pid] = globs[0].near_miss(programs)
        return None

    def _regex_match(self, process: Process) -> str | None:
        for regex in self._hits(process):
            mention = self._mention(process, regex)
            if not mention:
                return f"its command line matches '{regex.pattern}'"
            self._near_misses[process.pid] = f"{mention} only has '{regex.pattern}' in its arguments"
        return None

    def _hits(self, process: Process) -> list[re.Pattern[str]]:
        return self._searched[" ".join(process.argv)] if self._regexes else []

    def _mention(self, process: Process, regex: re.Pattern[str]) -> str | None:
        """What the process is, if the text that the regex found is not something that it runs."""
        if _programs.hosts_sessions(process.argv):
            return "a terminal or login server"
        onlooker = _programs.onlooker(process.argv)
        if onlooker:
            return None if re.search(rf"\b{re.escape(onlooker)}\s", regex.pattern) else onlooker
        if _programs.role(process.argv) != _programs.WORKER:
            below = [
                self._mention(child, regex) for child in self.table.children(process) if regex in self._hits(child)
            ]
            if below and all(below):
                return f"a wrapper of {below[0]}"
        return None

    def _protection(self, process: Process) -> str | None:
        return self._untouchable(process) or self._other_run(process) or self._other_user(process)

    def _untouchable(self, process: Process) -> str | None:
        if process.pid == self._scope.init:
            return "it is the init process"
        if process.pid in self.lineage:
            return "this stop itself runs under it"
        return "it is the GPUs' shared MPS service" if process.stat.comm == "nvidia-cuda-mps" else None

    def _other_run(self, process: Process) -> str | None:
        run = self.table.run_of(process)
        if run is None or self._selects(run):
            return None
        return printable(
            f"it is part of managed job {run.job} of host {run.host} in {run.state_dir}, not selected here"
        )

    def _other_user(self, process: Process) -> str | None:
        if process.uid in self._uids:
            return None
        if any(parent.is_supervisor and parent.pid in self.reasons for parent in self.table.ancestors(process)):
            return None
        return "it belongs to another user, who is not listed in users"

    def _on_other_gpus(self, process: Process) -> str | None:
        """The topmost match decides for all below it, since a launcher or a loader holds no GPU itself."""
        if self._selection.holds_other_gpus is None:
            return None
        above = [each for each in self.table.ancestors(process) if each.pid not in self.lineage]
        self.search(above)
        top = [process, *filter(self._pattern_match, above)][-1]
        pids = [each.pid for each in self._with_descendants([top])]
        return "it holds only other GPUs than the job's" if self._selection.holds_other_gpus(pids) else None

    def _foreign(self, process: Process) -> str | None:
        return "it runs in a container (another pid namespace)" if self._scope.is_foreign(process) else None


def _lineage(table: Table) -> set[int]:
    """Ourselves, our ancestors, and their subshells, which show the same command line."""
    own = table.by_pid.get(os.getpid())
    line = [own, *table.ancestors(own)] if own else []
    forks = (
        child for parent in line for child in table.children(parent) if child.is_fork and child.argv == parent.argv
    )
    return {process.pid for process in (*line, *forks)}
