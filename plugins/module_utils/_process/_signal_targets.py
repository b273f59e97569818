# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Which of a job's processes hear the first signal. The others are spared until those have saved and gone.

Shells and known launchers are passed over by name. Any other program with children is either a trainer above its
helpers or a wrapper above the trainer, and only its traits can tell which.
"""

from __future__ import annotations

from typing import Iterator, NamedTuple, Sequence

from . import _programs, _traits
from ._processes import Process, Table


class Cast(NamedTuple):
    mains: set[int]
    wrappers: set[int]
    """Programs that no name gives away, but that only run or trace the main processes."""


def cast(table: Table, processes: Sequence[Process], signum: int) -> Cast:
    """The parts that these processes play when the first signal is ``signum``."""
    pids = {process.pid for process in processes}
    above = {each.pid: [parent.pid for parent in table.ancestors(each) if parent.pid in pids] for each in processes}
    tracers = {process.tracer for process in processes} & pids
    workers = {process.pid for process in processes if _programs.role(process.argv) == _programs.WORKER}
    judge = _Judge(table, signum)

    # From the leaves upwards, each process hands its parent those that should hear the signal in its subtree.
    handed: dict[int | None, list[Process]] = {}
    for process in sorted(processes, key=lambda each: -len(above[each.pid])):
        hearers = handed.pop(process.pid, [])
        if _traits.is_ray_daemon(process):
            hearers = []
        elif process.pid in workers and process.pid not in tracers:
            hearers = judge.hearers(process, hearers)
        handed.setdefault(next(iter(above[process.pid]), None), []).extend(hearers)
    mains = {process.pid for process in handed.get(None, [])}
    wrappers = tracers.union(*(above[pid] for pid in mains)) & workers

    # A job that has no worker, such as a lone shell, hears it as a whole.
    jobs: dict[object, list[int]] = {}
    for process in processes:
        jobs.setdefault(table.run_of(process) or [process.pid, *above[process.pid]][-1], []).append(process.pid)
    mains = mains.union(*(job for job in jobs.values() if mains.isdisjoint(job)))
    return Cast(mains, wrappers - mains)


class _Judge:
    def __init__(self, table: Table, signum: int) -> None:
        self._table = table
        self._signum = signum

    def hearers(self, process: Process, below: list[Process]) -> list[Process]:
        """Itself, or those of the candidates ``below`` it for which it is only a wrapper."""
        if not below:
            return [process]
        savers = [each for each in below if each.handles(self._signum) and not _traits.is_loader(each)]
        if process.handles(self._signum):
            return self._under_a_handler(process, savers)
        return self._under_no_handler(process, savers) or self._commanded(process, below) or [process]

    def _under_no_handler(self, process: Process, savers: list[Process]) -> list[Process]:
        """It has nothing to save, but its death may take those that have."""
        if savers and _traits.uses_gpu(process):
            # It may be a trainer that does not save, above a logging service that would outwait the grace.
            on_gpus = [each for each in savers if not each.is_fork and _traits.uses_gpu(each)]
            return _ranks(process, savers) or on_gpus or self._commanded(process, savers)
        return savers

    def _under_a_handler(self, process: Process, savers: list[Process]) -> list[Process]:
        """It may save, so it is passed over only on evidence that the work is done below it."""
        if not savers:
            return [process]
        if peers := _peers(process, savers):
            return [process, *peers]
        if commanded := self._commanded(process, savers):
            return commanded
        if _traits.uses_gpu(process):
            return [process]
        programs = [each for each in savers if not _traits.is_helper(each)]
        on_gpus = [each for each in programs if _traits.uses_gpu(each)]
        return _ranks(process, savers) or on_gpus or (programs if self._only_waits(process) else []) or [process]

    def _commanded(self, process: Process, below: list[Process]) -> list[Process]:
        """Those that run, or run under, the command that its own command line ends with."""
        return [each for each in below if any(_traits.was_told_to_run(process, one) for one in self._up(each, process))]

    def _up(self, process: Process, top: Process) -> Iterator[Process]:
        for each in (process, *self._table.ancestors(process)):
            if each.pid == top.pid:
                return
            yield each

    def _only_waits(self, process: Process) -> bool:
        return _traits.waits_for_a_child(process) and not any(map(_traits.is_helper, self._table.children(process)))


def _ranks(parent: Process, below: list[Process]) -> list[Process]:
    """Those that were given a rank on the way down from this parent.

    A trainer may set RANK for itself, which its helpers then inherit. So one value proves nothing, unless it is in a
    variable that only launchers set.
    """
    given = {each: rank for each in below if (rank := _traits.rank_given(parent, each))}
    launched = [each for each, rank in given.items() if not rank.keys().isdisjoint(_traits.SET_BY_LAUNCHERS)]
    programs = [each for each in given if not _traits.is_helper(each)]
    differ = any(given[each] != given[programs[0]] for each in programs)
    return launched or (programs if differ else [])


def _peers(parent: Process, below: list[Process]) -> list[Process]:
    """The other ranks, if this parent is the first one and has started them as copies of itself, as Lightning does."""
    copies = [each for each in below if _traits.runs_the_same(parent, each)]
    given = {each: rank for each in copies if (rank := _traits.rank_given(parent, each))}
    has_the_first = any(rank.get("LOCAL_RANK", rank.get("RANK", "0")) == "0" for rank in given.values())
    return [] if has_the_first else list(given)
