# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""When a wait is over, and in one word why."""

from __future__ import annotations

from typing import Any, Iterable, Mapping

from ...module_utils._base._results import LIVE, condition
from ._readings import Reading, Readings

TROUBLES = ("gave_up", "crashed", "lost", "stalled", "unhealthy", "unknown")
"""Where hosts differ, the first counts."""
GOALS = {"line": "wait_for_log", "step": "wait_for_step", "time": "wait_for_seconds"}
ENDS = ("stopped", "finished")
PAUSED = "paused"
"""A trial or a pivot has stopped the run, and may yet bring it back."""
TIMEOUT = "timeout"
NO_RUN = "no_run"


def state(reading: Reading) -> str:
    """Of a host that has the run, or an error."""
    if reading["error"]:
        return "unknown"
    run: Mapping[str, Any] = reading["runs"][0]
    if reading.get("watch", {}).get("paused"):
        return PAUSED
    return "gave_up" if (run.get("guard") or {}).get("state") == "gave up" else condition(run)


def may_be_restarted(reading: Reading) -> bool:
    """Whether a guard may be about to restart the run. It takes a moment to notice a crash, and to say so."""
    run: Mapping[str, Any] = reading["runs"][0]
    is_guarded = (run.get("guard") or {}).get("state") in ("watching", "ended")
    return is_guarded and state(reading) in ("crashed", "lost", "stalled", "unhealthy")


def goals(readings: Iterable[Reading]) -> list[str]:
    settings = [reading["settings"] for reading in readings if "settings" in reading]
    return [goal for goal, variable in GOALS.items() if any(each[variable] != "" for each in settings)]


def has_reached(reading: Reading, goal: str) -> bool:
    wanted, watch = reading["settings"][GOALS[goal]], reading.get("watch", {})
    if wanted == "":
        return False
    if goal == "line":
        return watch.get("line") is not None
    got = watch.get("highest_step") if goal == "step" else reading["runs"][0]["seconds"]
    return got is not None and bool(got >= wanted)


def taking_part(readings: Readings) -> Readings:
    """A run may have been for only some of the hosts."""
    return {host: reading for host, reading in readings.items() if reading["error"] or reading.get("runs")}


def ending(readings: Readings, is_late: bool) -> str | None:
    """None while the wait goes on. Trouble comes first, so that no script carries on beside a broken run."""
    hosts = list(taking_part(readings).values())
    if not hosts:
        return NO_RUN
    states = {state(reading) for reading in hosts}
    if trouble := next((each for each in TROUBLES if each in states), None):
        return trouble
    for goal in goals(hosts):
        asked = [reading for reading in hosts if reading["settings"][GOALS[goal]] != ""]
        enough = all if any(reading["settings"]["wait_on"] == "all" for reading in asked) else any
        if enough(has_reached(reading, goal) for reading in asked):
            return goal
    if any(reading.get("watch", {}).get("more") for reading in hosts):
        return None  # The goal may be in the part of a log that is still to be searched.
    if not states & {*LIVE, "restarting", PAUSED}:
        return next(each for each in ENDS if each in states)
    return TIMEOUT if is_late else None


def is_met(ending: str, readings: Readings) -> bool:
    """Whether the wait got what it was for."""
    return ending in (goals(readings.values()) or ["finished"])
