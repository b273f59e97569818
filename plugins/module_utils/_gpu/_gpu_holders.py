# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Who holds a GPU. The pids that nvidia-smi lists are only leads: they may be dead, or another namespace's."""

from __future__ import annotations

import os
from contextlib import suppress
from functools import cached_property
from typing import Any, Mapping, NamedTuple, Sequence

from .._process._processes import GPU_DEVICE, Process, Table
from ._nvidia_smi import App, NvidiaSmi

MAX_HOLDERS = 20
_NVIDIA_MAJOR = 195
_MPS_SERVER = "nvidia-cuda-mps-server"
# These keep every device open without running anything on it.
_SERVICES = (_MPS_SERVER, "nvidia-persistenced", "nv-fabricmanager", "nv-hostengine", "dcgm-exporter", "nvidia-smi")


class Holder(NamedTuple):
    process: Process
    used_mib: int | None
    """None if nvidia-smi gives no figure, as for a process that is only known to have the device open."""


def apps_on(gpu: Mapping[str, Any], apps: Sequence[App]) -> list[App]:
    return [app for app in apps if app.uuid == gpu["uuid"] and os.path.basename(app.name) != _MPS_SERVER]


def _listed_process(app: App, table: Table) -> Process | None:
    """Old drivers list the node's pids in a container, where they may be those of processes that use no GPU."""
    process = table.by_pid.get(app.pid or 0)
    targets = [target for _link, target in process.open_files() if target] if process else []
    return process if not targets or any(map(GPU_DEVICE.search, targets)) else None


def _open_minors(process: Process) -> set[int]:
    """By device number, since a container may have the node under another name."""
    minors = set()
    for link, target in process.open_files():
        if GPU_DEVICE.search(target):
            with suppress(OSError):
                device = os.stat(link).st_rdev
                if os.major(device) == _NVIDIA_MAJOR:
                    minors.add(os.minor(device))
    return minors


class Search:
    """Finds the holders behind one reading of nvidia-smi. /proc is read only if a GPU has something to explain."""

    def __init__(self, smi: NvidiaSmi, apps: Sequence[App], table: Table | None = None) -> None:
        self._smi = smi
        self.apps = apps
        if table:
            self.table = table

    @cached_property
    def table(self) -> Table:
        return Table()

    @cached_property
    def _openers(self) -> list[tuple[Process, set[int]]]:
        found = ((process, _open_minors(process)) for process in self.table)
        return [
            (process, minors)
            for process, minors in found
            if minors and not any(os.path.basename(name) in _SERVICES for name in process.argv[:1])
        ]

    @cached_property
    def _minors(self) -> dict[str, int]:
        return self._smi.minors()

    def untraced(self, gpu: Mapping[str, Any]) -> list[App]:
        """The listed processes that are dead or hidden."""
        return [app for app in apps_on(gpu, self.apps) if not _listed_process(app, self.table)]

    def traced(self, gpu: Mapping[str, Any]) -> list[Holder]:
        """The listed processes that can be seen, largest first."""
        listed = [(_listed_process(app, self.table), app.used_mib) for app in apps_on(gpu, self.apps)]
        return sorted((Holder(process, mib) for process, mib in listed if process), key=lambda h: -(h.used_mib or 0))

    def holders(self, gpu: Mapping[str, Any], allowance: int = 0) -> list[Holder]:
        """The listed processes, largest first. If they do not explain the memory, also those with the device open."""
        found = self.traced(gpu)
        unexplained = (gpu["used_mib"] or 0) - sum(holder.used_mib or 0 for holder in found)
        if self.untraced(gpu) or unexplained > allowance:
            named = {holder.process.pid for holder in found}
            found += [
                Holder(process, None)
                for process, minors in self._openers
                if process.pid not in named and self._minors.get(gpu["uuid"]) in minors
            ]
        return found[:MAX_HOLDERS]
