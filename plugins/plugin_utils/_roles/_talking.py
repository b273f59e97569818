# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What push, fetch, exec and prune share: a call that lasts, its progress, and what the other hosts have found."""

from __future__ import annotations

import math
import os
import time
from functools import partial
from typing import Any, Mapping

from ...module_utils._base._errors import OpsError
from ...module_utils._base._text import size
from .._base._screen import Style, progress
from .._calls import _lasting
from .._fleet._readings import Readings
from .._play._host_task import HostTask
from .._play._reading_notes import readings

_PROGRESS_SECONDS = 1


def call(task: HostTask, module: str, options: Mapping[str, Any], talk: _lasting.Talk) -> dict[str, Any]:
    task.lasting = partial(_lasting.execute, task.action, talk)
    try:
        with task.reaching_host(extra_seconds=math.inf):
            return task.call(module, options)
    finally:
        task.lasting = None


def everyone(task: HostTask) -> Readings:
    """Of the hosts that have a job, in the play's order."""
    found = {str(host): readings(task.action).read(host) for host in task.action.variables["ansible_play_hosts_all"]}
    return {host: reading for host, reading in found.items() if reading and reading["job"]}


def require_controller(pid: int) -> None:
    if os.getppid() != pid:
        raise OpsError("the controller has been killed")


class Progress:
    def __init__(self, host: str, total: int) -> None:
        self._host, self._total, self._controller = host, total, os.getppid()
        self._done = self._told = 0
        self._told_at = time.monotonic()
        self._pause = _PROGRESS_SECONDS if Style.brief else 10 * _PROGRESS_SECONDS

    def advance(self, count: int) -> None:
        self._done += count
        require_controller(self._controller)
        if (seconds := time.monotonic() - self._told_at) >= self._pause:
            speed = size(max(self._done - self._told, 0) / seconds)
            progress(f"{self._host}: {size(self._done)} of {size(max(self._total, self._done))}, {speed}/s")
            self._told, self._told_at = self._done, time.monotonic()
