# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""How a wait has ended: one word for a program, and a line a host."""

from __future__ import annotations

from typing import Any, Mapping

from ...module_utils._base._results import LOST_MEANS
from ...module_utils._base._text import printable, some
from ...module_utils._log._peer_errors import chief
from .._base._table import by_hosts, duration
from .._fleet import _endings
from .._fleet._readings import Reading, Readings, why_no_run
from . import _crashes
from ._report import Report

Facts = Mapping[str, Any]

_TROUBLE = {
    "gave_up": "GAVE UP",
    "crashed": "CRASHED",
    "lost": "LOST",
    "stalled": "STALLED",
    "unhealthy": "UNHEALTHY",
    "unknown": "CANNOT TELL how it stands",
}


def present(readings: Readings, _check: bool) -> Report:
    ending = next((reading["ending"] for reading in readings.values() if "ending" in reading), "unknown")
    hosts = _endings.taking_part(readings)
    facts = {host: _facts(reading) for host, reading in hosts.items()}
    missing = {
        host: why_no_run(reading, reading["settings"]["wait_run"])
        for host, reading in readings.items()
        if host not in hosts
    }
    troubled = {host: text for host, reading in hosts.items() if (text := _trouble(reading))}
    matches = [(host, f"matched: {each['line']}") for host, each in facts.items() if each["line"] is not None]
    crashes = {host: (facts[host]["cause"], each.get("watch", {}).get("traceback", ())) for host, each in hosts.items()}
    notes = by_hosts([*matches, *troubled.items(), *missing.items()], list(readings))
    finding = _finding(ending, hosts, facts)
    is_settled = ending in _endings.TROUBLES or _endings.is_met(ending, hosts)
    return Report(
        finding,
        rows=[_row(host, each) for host, each in facts.items()],
        notes=[*notes, *_crashes.chief_traceback(crashes)],
        data={"ending": ending, "hosts": facts},
        problems=troubled if is_settled else dict.fromkeys(hosts, finding) or missing,
        outcome="needs_attention" if troubled else "well",
    )


def awaited(readings: Readings) -> str:
    """Such as ``step 500 or /saved/ in the log``."""
    return " or ".join(_goal(goal, readings) for goal in _endings.goals(readings.values())) or "the run's end"


def _goal(goal: str, readings: Readings) -> str:
    values = (reading["settings"][_endings.GOALS[goal]] for reading in readings.values() if "settings" in reading)
    wanted = next(value for value in values if value != "")
    if goal == "time":
        return f"a run time of {duration(wanted)}"
    return f"step {wanted}" if goal == "step" else f"/{wanted}/ in the log"


def _finding(ending: str, hosts: Readings, facts: Mapping[str, Facts]) -> str:
    if ending == _endings.NO_RUN:
        return "there is no run to wait for"
    if ending in _TROUBLE:
        where = some([host for host, each in facts.items() if each["state"] == ending])
        cause = chief(each["cause"] for each in facts.values())
        return f"{_TROUBLE[ending]} on {where}" + (f". Cause: {cause}" if cause else "")
    if ending == _endings.TIMEOUT:
        return f"TIMED OUT waiting for {awaited(hosts)}. The run goes on"
    if ending in _endings.GOALS:
        return f"{'found' if ending == 'line' else 'reached'} {_goal(ending, hosts)}"
    ended = "the run has finished" if ending == "finished" else "the run was stopped"
    if _endings.is_met(ending, hosts):
        return ended
    return f"{ended} WITHOUT {awaited(hosts) if _endings.goals(hosts.values()) else 'having finished'}"


def _facts(reading: Reading) -> dict[str, Any]:
    run: Facts = next(iter(reading.get("runs", ())), {})
    watch = reading.get("watch", {})
    return {
        "state": _endings.state(reading),
        "run": run.get("id"),
        **{key: run.get(key) for key in ("label", "seconds", "exit", "cause", "log")},
        **{key: watch.get(key) for key in ("line", "step", "last_line")},
    }


def _row(host: str, facts: Facts) -> dict[str, Any]:
    return {
        "HOST": host,
        "STATE": facts["state"].replace("_", " "),
        "RUN": facts["run"],
        "LABEL": printable(facts["label"] or "", 40),
        "RUN TIME": None if facts["seconds"] is None else duration(facts["seconds"]),
        "STEP": None if facts["step"] is None else str(facts["step"]),
        "LAST LINE": printable(facts["last_line"] or "", 100),
    }


def _trouble(reading: Reading) -> str | None:
    state = _endings.state(reading)
    if state == "unknown" or state not in _endings.TROUBLES:
        return None
    run: Facts = reading["runs"][0]
    if state == "crashed":
        return f"the job {_crashes.describe(run)}"
    if state == "lost":
        return f"the job is {LOST_MEANS}"
    if state == "gave_up":
        return f"the guard gave up: {run['guard']['why']}"
    return f"the job is {state}: {run['guard']['alarm']['reason']}"
