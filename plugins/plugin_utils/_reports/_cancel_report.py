# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Which entries of the queue were cancelled."""

from __future__ import annotations

from ...module_utils._base._names import command
from ...module_utils._base._text import some
from .._base._table import by_hosts
from .._fleet._readings import Readings
from . import _queue_lines
from ._report import Report

_MOST_ROWS = 20


def present(readings: Readings, check: bool) -> Report:
    cancelled = [
        {"host": host, **{key: entry[key] for key in ("id", "run", "label", "was_running")}}
        for host, reading in readings.items()
        for entry in reading.get("cancelled", ())
    ]
    settings = [reading["settings"] for reading in readings.values() if "cancelled" in reading]
    wanted = dict.fromkeys(name for each in settings for name in each["cancel_entries"])
    unknown = [name for name in wanted if all(name not in (e["id"], e["run"], e["label"]) for e in cancelled)]
    finding = f"{'would cancel' if check else 'cancelled'} {len(cancelled)}"
    problem = None
    if unknown:
        problem = f"no entry that waits or runs is called {some(unknown)}: {command('queue')} lists them"
    elif settings and not (wanted or any(each["cancel_all"] for each in settings)):
        problem = "name the entries by label or id (cancel_entries), or use --all (cancel_all)"
    lines = ((host, line) for host, reading in readings.items() for line in _queue_lines.standing(reading.get("queue")))
    rows = [
        {"ENTRY": e["id"], "LABEL": e["label"], "HOST": e["host"], "WAS": "running" if e["was_running"] else "waiting"}
        for e in cancelled[:_MOST_ROWS]
    ]
    return Report(
        f"{finding}. {problem[0].upper()}{problem[1:]}" if problem else finding,
        rows,
        by_hosts(lines, list(readings)),
        {"entries": cancelled[:_MOST_ROWS], "entry_count": len(cancelled)},
        dict.fromkeys(readings, problem) if problem and not cancelled else {},
    )
