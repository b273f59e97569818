# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""All that is known about older records. ``read_record`` applies it, so other code sees only today's fields.

To change what a record holds, raise ``FORMAT`` and add to ``_STEPS``. Keys that this version does not know stay.
"""

from __future__ import annotations

import os
import re
from typing import Any, Callable, Dict, Mapping

from . import _run_record

FORMAT = 1

Record = Dict[str, Any]

_RELEASE = re.compile(r"[0-9a-f]+(\.\d+)?\.json")


def upgrade(record: Record, path: str) -> Record:
    """The record in today's format. Its ``path`` tells what kind of record it is."""
    name = os.path.basename(path)
    kind = "release" if _RELEASE.fullmatch(name) else os.path.splitext(name)[0]
    for version, steps in _STEPS.items():
        if record["format"] <= version and kind in steps:
            record = steps[kind](record)
    return {**record, "format": FORMAT}


def _complete_run(record: Record) -> Record:
    is_of_1_0_0 = "resumed" not in record
    spec = record["spec"]
    return {
        **_run_record.initial_fields(record["started_at"]),
        "restored_from": None,
        "resumed": False,
        "resume_args": [],
        "guard": None,
        "can_be_guarded": not is_of_1_0_0,
        "left_journal_open": is_of_1_0_0 and record["origin"].get("by") == "rollback",
        **record,
        "spec": {**spec, "ready": {"log_on": "all", **spec["ready"]}},
    }


def _complete_journal(record: Record) -> Record:
    """Version 1.0.0 noted only the time of the claim."""
    claimed_at = record["claimed_at"]
    stopped_at = claimed_at if any(run.get("by") == "pivot" for run in record["owed"]) else None
    return {"began_at": claimed_at, "pivot_stopped_at": stopped_at, "pending": False, **record}


def _complete_release(record: Record) -> Record:
    """Version 1.0.0 kept only releases in which everything compiled, and checked no imports."""
    return {"faults": {}, "imports": {}, **record}


def _complete_set_aside(record: Record) -> Record:
    """Version 1.0.0 did not note which runs there were."""
    return {**record, "entries": [{"after": None, **entry} for entry in record["entries"]]}


_STEPS: Mapping[int, Mapping[str, Callable[[Record], Record]]] = {
    1: {
        "run": _complete_run,
        "journal": _complete_journal,
        "release": _complete_release,
        "set_aside": _complete_set_aside,
    },
}
"""For each format and kind of record, what brings it up to date, as far as the next format if there is one.

Format 1 needs a step although it is today's: versions 1.0.0 and 1.1.0 both wrote it, and left fields out.
"""
