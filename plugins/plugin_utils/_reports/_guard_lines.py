# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What the summary, status and history say about a run's guard."""

from __future__ import annotations

from typing import Any, Mapping

from .._base._table import duration
from . import _crashes

Run = Mapping[str, Any]
_SHOWN_ATTEMPTS = 10


def standing(run: Run) -> list[str]:
    guard = run.get("guard")
    if not guard:
        return []
    lines = {
        "watching": ["its guard is watching"],
        "restarting": ["its guard is restarting it"],
        "down": [f"WARNING: its guard is DOWN: {guard['why']}"],
        "gave up": [f"its guard gave up: {guard['why']}"],
    }.get(guard["state"], [])
    return lines + [f"WARNING: {problem}" for problem in guard["undelivered"]]


def alarm(run: Run) -> str | None:
    found = (run.get("guard") or {}).get("alarm")
    return f"is {found['kind']}: {found['reason']}" if found else None


def evidence(runs: Mapping[str, Run | None]) -> list[str]:
    """That of the first host with an alarm."""
    for host, run in runs.items():
        if lines := (((run or {}).get("guard") or {}).get("alarm") or {}).get("excerpt"):
            return _crashes.excerpt(f"From the evidence on {host}", lines)
    return []


def attempts(run: Run) -> list[str]:
    ended = (run.get("guard") or {}).get("attempts", [])
    earlier = ended[-_SHOWN_ATTEMPTS - 1 : -_SHOWN_ATTEMPTS]
    return [
        *(f"attempts 1 to {each['number']} are left out here" for each in earlier),
        *(
            f"attempt {each['number']} ended after {duration(each['seconds'])}: {each['cause']}"
            for each in ended[-_SHOWN_ATTEMPTS:]
        ),
    ]
