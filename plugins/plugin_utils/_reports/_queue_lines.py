# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""How a host's queue stands, in words, for every report that tells of it."""

from __future__ import annotations

from typing import Any

from ...module_utils._base._names import command
from ...module_utils._base._results import QueueInfo


def standing(queue: QueueInfo | None) -> list[str]:
    if not queue or queue["state"] == "empty":
        return []
    counts = f"{len(queue['running'])} running and {queue['waiting']} waiting"
    if queue["state"] == "down":
        text = f"the queue has lost its runner, as at a reboot, with {counts}. {command('heal')} goes on with it"
    elif queue["pause"]:
        text = f"the queue is paused with {counts}, as {queue['why']}. {command('resume')} goes on with it"
    else:
        text = f"the queue has {counts}" + (f". The next waits, as {queue['why']}" if queue["why"] else "")
    return [
        text,
        *([f"the queue has borrowed run {queue['borrowed']}, and resumes it at its end"] * bool(queue["borrowed"])),
    ]


def trouble(queue: QueueInfo | None) -> str | None:
    """What a user has not asked for."""
    is_troubled = queue and (queue["state"] == "down" or (queue["pause"] and not queue["has_given_way"]))
    return next(iter(standing(queue)), None) if is_troubled else None


def facts(queue: QueueInfo) -> dict[str, Any]:
    counts = {"running": len(queue["running"]), "waiting": queue["waiting"]}
    return {"state": queue["state"], "why": queue["why"], **counts, "borrowed": queue["borrowed"]}
