# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""All that is known about older records. ``read_record`` applies it, so other code sees only today's fields.

To change what a record holds, raise ``FORMAT`` and add to ``_STEPS``. Keys that this version does not know stay.
"""

from __future__ import annotations

import os
import re
from typing import Any, Callable, Dict, Mapping

from .._base._settings import DEFAULTS
from . import _run_record

FORMAT = 2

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


def format_of(record: Mapping[str, Any]) -> int:
    """The format to write it in. The guard of a run that 1.1.0 started reads that run's record, and knows no other."""
    return 1 if record.get("in_release") else FORMAT


def _complete_run(record: Record) -> Record:
    """It ran in its release's folder, and its files stay there until that is pruned."""
    is_of_1_0_0 = "resumed" not in record
    spec = record["spec"]
    return {
        **_run_record.initial_fields(record["started_at"]),
        "restored_from": None,
        "resumed": False,
        "resume_args": [],
        "in_release": True,
        "files_from": record.get("restored_from"),
        "files_of": None,
        "line_began_at": record["started_at"],
        "storage": [],
        "keep_gib": DEFAULTS["job_keep_gib"],
        "guard": None,
        "can_be_guarded": not is_of_1_0_0,
        "left_journal_open": is_of_1_0_0 and record["origin"].get("by") == "rollback",
        **record,
        "attempt": {**_run_record.attempt(1, record["started_at"], 0), **record.get("attempt", {})},
        "spec": {**spec, "ready": {"log_on": "all", **spec["ready"]}},
    }


def _complete_journal(record: Record) -> Record:
    """Version 1.0.0 noted only the time of the claim."""
    claimed_at = record["claimed_at"]
    stopped_at = claimed_at if any(run.get("by") == "pivot" for run in record["owed"]) else None
    return {"began_at": claimed_at, "pivot_stopped_at": stopped_at, "pending": False, **record}


def _complete_release(record: Record) -> Record:
    """Version 1.0.0 kept only releases in which everything compiled, and checked no imports. Jobs ran in them."""
    return {"faults": {}, "imports": {}, "holds_output": True, **record}


def _complete_set_aside(record: Record) -> Record:
    """Version 1.0.0 did not note which runs there were."""
    return {**record, "entries": [{"after": None, "run": None, **entry} for entry in record["entries"]]}


_STEPS: Mapping[int, Mapping[str, Callable[[Record], Record]]] = {
    1: {
        "run": _complete_run,
        "journal": _complete_journal,
        "release": _complete_release,
        "set_aside": _complete_set_aside,
    },
}
"""For each format and kind of record, what brings it up to date, as far as the next format if there is one.

Versions 1.0.0 and 1.1.0 both wrote format 1, the later with more fields.
"""
