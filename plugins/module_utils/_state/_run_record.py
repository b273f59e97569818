# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The fields of ``run.json`` that no option sets, as they stand when a run is recorded."""

from __future__ import annotations

from typing import Any


def attempt(number: int, started_at: float, log_offset: int) -> dict[str, Any]:
    """One start of the command. A ``cold`` one gets no resume arguments. ``kept_in`` is where what it sees was kept."""
    return {
        "number": number,
        "started_at": started_at,
        "log_offset": log_offset,
        "cold": False,
        "sees_a_checkpoint": False,
        "kept_in": [],
    }


def initial_fields(started_at: float) -> dict[str, Any]:
    return {
        "started_at": started_at,
        "attempt": attempt(1, started_at, 0),
        "ready_at": None,
        "first_ready_at": None,
        "good": False,
        "failure": None,
        "verdict": None,
        "comparison": None,
        "stop_requested_at": None,
        "out_of_time": False,
        "lent_at": None,
        "lent_seconds": 0,
        "guard_pid": None,
        "guard_set_at": 0,
        "can_be_guarded": True,
        "left_journal_open": False,
        "in_release": False,
        "named": [],
        "warm": None,
        "project": "",
        "left_out": [],
    }
