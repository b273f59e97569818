# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The fields of ``run.json`` that no option sets, as they stand when a run is recorded."""

from __future__ import annotations

from typing import Any


def initial_fields(started_at: float) -> dict[str, Any]:
    return {
        "started_at": started_at,
        "attempt": {"number": 1, "started_at": started_at, "log_offset": 0},
        "ready_at": None,
        "first_ready_at": None,
        "good": False,
        "failure": None,
        "verdict": None,
        "stop_requested_at": None,
        "out_of_time": False,
        "guard_pid": None,
        "guard_set_at": 0,
        "can_be_guarded": True,
        "left_journal_open": False,
    }
