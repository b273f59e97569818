# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Live runs that bear a job's name, but that its stop would not take: of another host name, state folder or user."""

from __future__ import annotations

import os
import re
from typing import Iterable, NamedTuple

from .._base._results import Namesake
from .._base._text import printable
from .._process._processes import Process, Table, read

GPUS_ARGUMENT = "--gpus="
"""On the supervisor's command line, where other users can read it."""

_SUPERVISOR = re.compile(r"(.*?)/([^/]+)/([^/]+)(?:/lanes/\d+)?/runs/\d+_([^/]+)/supervisor\.py")


class Place(NamedTuple):
    job: str
    state_dir: str
    host: str
    run: str


def find(table: Table, job: str, taken: Iterable[Process]) -> list[Namesake]:
    """Nothing if the stop takes a run of the job, since the others are then known to be someone else's."""
    if any(process.marker and process.marker.job == job for process in taken):
        return []
    found: dict[Place, Namesake] = {}
    for process in table:
        if (place := place_of(process)) and place.job == job and place not in found:
            _job, state_dir, host, run = map(printable, place)
            found[place] = Namesake(
                state_dir=state_dir, host=host, run=run, pid=process.pid, user=process.user, gpus=gpus_of(process)
            )
    return list(found.values())


def place_of(process: Process) -> Place | None:
    """Of the run that it belongs to. Another user's marker cannot be read, but a supervisor's command line can."""
    if marker := process.marker:
        return Place(marker.job, marker.state_dir, marker.host, marker.run)
    match = _supervisor_path(process)
    if not match:
        return None
    return Place(match[2], match[1], re.sub(r"%(25|2E|2F)", lambda code: chr(int(code[1], 16)), match[3]), match[4])


def is_supervisor(process: Process) -> bool:
    """Of any job and any user."""
    return _supervisor_path(process) is not None


def _supervisor_path(process: Process) -> re.Match[str] | None:
    is_python = process.stat.comm.startswith("python") and process.argv[1:3] == ["-I", "-S"]
    return _SUPERVISOR.fullmatch("".join(process.argv[3:4])) if is_python else None


def gpus_of(process: Process) -> str | None:
    """Those that it was given, with commas between, or ``all``. None if that cannot be read."""
    named = [word[len(GPUS_ARGUMENT) :] for word in process.argv[4:] if word.startswith(GPUS_ARGUMENT)]
    children = read(f"{process.folder}/task/{process.pid}/children").split() if process.is_supervisor else []
    for pid in (process.pid, *map(int, children)):
        named += re.findall(r"(?:^|\0)CUDA_VISIBLE_DEVICES=([^\0]*)", os.fsdecode(read(f"/proc/{pid}/environ")))
    return named[0] if named else "all" if process.marker else None
