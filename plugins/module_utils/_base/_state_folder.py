# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Where ``job_state_dir: auto`` is. A rented pod is a container, and all but its volume is erased when it stops."""

from __future__ import annotations

import os

from ._marker import absolute
from ._settings import DEFAULTS

AUTO = "auto"
_VOLUME = "/workspace"
ON_THE_VOLUME = f"{_VOLUME}/dflash-ops"


def choose(job: str | None) -> str:
    usual = str(DEFAULTS["job_state_dir"])
    moves = is_erased_with_the_pod(absolute(usual)) and os.access(_VOLUME, os.W_OK)
    return ON_THE_VOLUME if moves and not (job and os.path.isdir(absolute(f"{usual}/{job}"))) else usual


def is_erased_with_the_pod(folder: str) -> bool:
    return os.path.ismount(_VOLUME) and _file_system(folder) == "overlay" != _file_system(_VOLUME)


def _file_system(path: str) -> str | None:
    with open("/proc/self/mounts", errors="replace") as file:
        kinds = {point: kind for _source, point, kind, *_rest in (line.split(" ") for line in file)}
    path = os.path.realpath(path)
    while path not in kinds and path != "/":
        path = os.path.dirname(path)
    return kinds.get(path)
