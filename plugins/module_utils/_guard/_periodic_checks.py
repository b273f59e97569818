# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What a guard does once a minute, beside watching."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import Any, Callable, Sequence

from .._base import _disk
from .._base._guard_settings import GuardSettings
from .._base._text import size
from .._process._processes import Process
from .._shm import _shared_memory
from .._state._runs import Run
from . import _events

_EVERY = 60
_LOW_BYTES, _LOW_SHARE = 5 << 30, 0.05


class PeriodicChecks:
    def __init__(self) -> None:
        self.mapped: list[dict[str, Any]] = []
        """The job's shared memory as last seen, since a process that has crashed can no longer tell."""
        self._due = 0.0
        self._low: set[int] = set()

    def do(
        self, run: Run, settings: GuardSettings, now: float, processes: Callable[[], Sequence[Process]], is_well: bool
    ) -> None:
        if now < self._due:
            return
        self._due = now + _EVERY
        if settings.restarts:
            self.mapped = _shared_memory.mapped_by(processes(), settings.shm_path)
        if is_well:
            _events.dispatch(run.folder, _events.heartbeat(run, settings))
        for folder in _written_to(run):
            with suppress(OSError):
                self._check_space(run, settings, folder)

    def forget_processes(self) -> None:
        self.mapped, self._due = [], 0

    def _check_space(self, run: Run, settings: GuardSettings, folder: str) -> None:
        """Each disk is reported once, until it has twice that space again."""
        disk = os.stat(folder).st_dev
        free, total = _disk.space(folder)
        low = low_mark(total)
        if free < low and disk not in self._low:
            self._low.add(disk)
            _events.dispatch(
                run.folder, _events.orders(run, settings, "disk_low", f"{size(free)} is left for {folder}")
            )
        elif free > 2 * low:
            self._low.discard(disk)


def low_mark(total: int) -> float:
    """The free bytes below which a disk of this size is nearly full."""
    return min(_LOW_BYTES, _LOW_SHARE * total)


def _written_to(run: Run) -> list[str]:
    """The logs' folder, and what the links at the top of the working folder lead to, as shared paths do."""
    folder = run.spec.folder(run.work_folder)
    with suppress(OSError), os.scandir(folder) as entries:
        shared = [os.path.realpath(each.path) for each in entries if each.is_symlink() and each.is_dir()]
        return [run.store.path("logs"), folder, *shared]
    return [run.store.path("logs")]
