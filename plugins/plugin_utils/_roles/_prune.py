# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The controller's end of ``prune``. Every host lists first, so that what one of them needs stays on all."""

from __future__ import annotations

from typing import Any, Mapping

from .._fleet import _prunes, _timeline
from .._play._host_task import HostTask
from .._play._reading_notes import amending
from . import _talking

_SECONDS = 6 * 3600


def prune(task: HostTask, options: Mapping[str, Any]) -> dict[str, Any]:
    """job_prune. Its first task only lists."""
    options = dict(options)
    deletes, everyone = options.pop("deletes", False), _talking.everyone(task)
    with amending(task.action) as reading, task.reaching_host("the files to be counted or deleted", _SECONDS):
        if not deletes:
            naming = {key: options[key] for key in ("name", "host", "state_dir")}
            info = task.call("job_info", {**naming, "lineage": task.action.play_id})
            reading["runs"] = _timeline.dated(info["runs"], info["clock"])
            reading["found"] = task.call("job_prune", options)
            reading["hints"] += reading["found"]["hints"]
        elif _prunes.deletes(reading) and not _prunes.refusal(everyone):
            reading["done"] = done = task.call("job_prune", {**options, "ids": sorted(_prunes.chosen(everyone))})
            reading["hints"] += [hint for hint in done["hints"] if hint not in reading["hints"]]
            return {"changed": done["changed"]}
    return {}
