# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The controller's end of ``fetch``. Every host lists first, so that a mistyped name copies nothing."""

from __future__ import annotations

from typing import Any, Mapping

from .._calls import _lasting
from .._fleet import _fetches
from .._play._host_task import HostTask
from .._play._reading_notes import amending
from . import _talking
from ._bringing_home import bring, folder_for, safe_name

_LISTING_SECONDS = 3600


def look(task: HostTask, options: Mapping[str, Any]) -> dict[str, Any]:
    """job_files."""
    with amending(task.action) as reading, task.reaching_host("the list of files", _LISTING_SECONDS):
        reading["found"] = task.call("job_files", options)
        reading["hints"] += reading["found"]["hints"]
    return {}


def fetch(task: HostTask, options: Mapping[str, Any]) -> dict[str, Any]:
    """job_fetch, of what ``look`` found."""
    everyone = _talking.everyone(task)
    found = _fetches.of_the_run(everyone).get(task.host)
    if not found or not found["files"] or _fetches.refusal(everyone):
        return {}
    options = {**options, "run": found["run"], "paths": found["paths"]}
    folder = folder_for("-".join(filter(None, (found["label"], found["run"]))), options.pop("dir"))  # Labels recur.
    root = f"{folder}/{safe_name(task.host)}"
    with amending(task.action) as reading:
        _lasting.without_compression(task.action)
        reading["done"] = {**bring(task, "job_fetch", options, folder, root, found["bytes"]), "to": [root]}
        return {"changed": reading["done"]["files"] > 0}
    return {}
