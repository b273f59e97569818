# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The environment marker that every process of a managed run inherits.

Membership rests on it and on ancestry, never on a file, so a damaged record or a full disk cannot hide a job,
and a Proxmox node can find the jobs of a container. Later releases must keep reading this format.
"""

from __future__ import annotations

import json
import os
from typing import Mapping, NamedTuple

RUN_VARIABLE = "DFLASH_OPS_RUN"
SUPERVISOR_VARIABLE = "DFLASH_OPS_SUPERVISOR"
"""Set in the environment of the supervisor and of the guard alone. A stop tells both of its coming, and awaits them."""
GUARD = "guard"
"""That variable's value in a guard."""
HIDDEN_VARIABLE = "DFLASH_OPS_HIDDEN"
"""The names in launch_env, with commas between, so that whoever quotes a command line can leave their values out."""
WARM_VARIABLE = "DFLASH_OPS_WARM"
"""In a run with ``launch_warm``: where its spares are, and where its Pythons leave their notes."""
SPARE_VARIABLE = "DFLASH_OPS_SPARE"
"""In a spare and its keeper, which belong to no run until they are used."""
STANDS_FOR_VARIABLE = "DFLASH_OPS_STANDS_FOR"
"""In a spare that has become the job: its pid, and that of the Python whose place it has taken."""
IMPORTING, READY = "importing", "ready"
ROOM = " " * (16 << 10)
PADDING = {"DFLASH_OPS_PADDING": ROOM}
"""Both start with this, and later write the run's variables over it."""


class Spare(NamedTuple):
    """Only the keeper has a state and a program."""

    folder: str
    state: str
    program: str


class Marker(NamedTuple):
    job: str
    host: str
    run: str
    state_dir: str
    home: str
    shm: tuple[str, ...] = ()
    """Absolute globs of the shared memory that the run claims while it lives."""
    project: str = ""
    started_by: str = ""

    def encode(self) -> str:
        return json.dumps(self._asdict(), separators=(",", ":"))

    def belongs_to(self, host: str | None, state_dir: str | None) -> bool:
        """Whether the run is this inventory host's, under this state folder. None stands for any."""
        return host in (None, self.host) and (state_dir is None or absolute(state_dir, self.home) == self.state_dir)


def read(environ: Mapping[str, str]) -> Marker | None:
    try:
        data = json.loads(environ[RUN_VARIABLE])
        job, host, run, state_dir, home = (str(data[key]) for key in ("job", "host", "run", "state_dir", "home"))
        project, started_by = (str(data.get(key, "")) for key in ("project", "started_by"))
        return Marker(job, host, run, state_dir, home, tuple(map(str, data["shm"])), project, started_by)
    except (KeyError, TypeError, ValueError):
        return None


def read_spare(environ: Mapping[str, str]) -> Spare | None:
    try:
        return Spare(*map(str, json.loads(environ[SPARE_VARIABLE])))
    except (KeyError, TypeError, ValueError):
        return None


def absolute(path: str, home: str | None = None) -> str:
    """A path on a host as people type it: ``~`` and relative paths start in the home folder."""
    home = home or os.path.expanduser("~")
    if path == "~" or path.startswith("~/"):
        path = "." + path[1:]
    return os.path.normpath(os.path.join(home, os.path.expanduser(path)))
