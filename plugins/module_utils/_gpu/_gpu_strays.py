# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Finding the processes that use other GPUs than the job's."""

from __future__ import annotations

import os
from contextlib import suppress
from functools import lru_cache
from typing import Any, Collection, Sequence

from .._base._errors import OpsError
from .._process._matching import Selection
from .._process._processes import GPU_DEVICE, Process, list_folder
from . import _gpu_choice

_TIMEOUT = 5
"""Seconds for nvidia-smi, which here only serves a warning."""


def sparing(selection: Selection, gpus: object, nvidia_smi: str | None) -> Selection:
    """The selection, less the matches that hold only other GPUs. nvidia-smi is asked only if there is a match."""
    chosen = _gpu_choice.parse(gpus)
    if chosen is None:
        return selection

    @lru_cache(maxsize=None)
    def holders() -> list[tuple[int | None, bool]]:
        from ._nvidia_smi import NvidiaSmi

        with suppress(OpsError):
            found, apps = NvidiaSmi(None, nvidia_smi).gpus_and_apps()
            own = {gpu["uuid"] for gpu in found if {str(gpu["index"]), gpu["uuid"]} & set(chosen)}
            return [(app.pid, app.uuid in own) for app in apps if app.uuid]
        return []

    def holds_other_gpus(pids: Collection[int]) -> bool:
        return {is_own for pid, is_own in holders() if pid in pids} == {False}

    return selection._replace(holds_other_gpus=holds_other_gpus)


def outside(chosen: Sequence[str], processes: Sequence[Process], nvidia_smi: str | None) -> list[dict[str, Any]]:
    """The other GPUs on which these processes compute, each with the ``pids`` that do.

    An open device is only a lead, since a program opens them all to count them. nvidia-smi has the last word.
    """
    devices = {each: {path for _link, path in each.open_files() if GPU_DEVICE.search(path)} for each in processes}
    suspects = {each.pid for each, paths in devices.items() if paths and not _keeps_to(chosen, each, paths)}
    if not suspects:
        return []
    from ._nvidia_smi import NvidiaSmi  # Here, since a run that keeps to its GPUs never needs it.

    gpus, apps = NvidiaSmi(None, nvidia_smi, _TIMEOUT).gpus_and_apps()
    others = [gpu for gpu in gpus if str(gpu["index"]) not in chosen and gpu["uuid"] not in chosen]
    for gpu in others:
        gpu["pids"] = sorted(suspects.intersection(app.pid for app in apps if app.uuid == gpu["uuid"]))
    return [gpu for gpu in others if gpu["pids"]]


def _keeps_to(chosen: Sequence[str], process: Process, paths: set[str]) -> bool:
    """Whether it started with only the chosen GPUs visible, and its devices are theirs if they are in index order."""
    visible = process.environment.get("CUDA_VISIBLE_DEVICES")
    if visible is None or not set(visible.split(",")) <= set(chosen):
        return False
    folder = os.path.dirname(min(paths))
    nodes = (GPU_DEVICE.search(f"/{name}") for name in list_folder(f"{process.folder}/root{folder}"))
    minors = sorted(int(node[1]) for node in nodes if node)
    return paths <= {f"{folder}/nvidia{minor}" for index, minor in enumerate(minors) if str(index) in chosen}
