# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What a guard notes in its run's folder, and how that reads from outside."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import Any, Mapping

from .._base import _disk
from .._base._results import BY_GUARD, FOR_RESTART, LIVE, Alarm, GuardInfo
from .._base._text import printable
from .._process._processes import Process, list_folder
from ._store import DamagedRecord, read_record, write_record

WATCHING, RESTARTING, GAVE_UP = "watching", "restarting", "gave up"
OWN_LOG = "guard.log"
_UNDELIVERED = "undelivered-"
_NAME = "guard.json"
_STOP = "guard.stop.json"
_MOST_EVIDENCE = 4 << 20
_EXCERPT_LINES = 10
_SHAPE = {"phase": str, "attempts": list, "restarts": int}


def read(folder: str) -> dict[str, Any]:
    """``restarts`` counts those in a row. ``why`` says what keeps the guard from its work."""
    notes: dict[str, Any] = {"phase": WATCHING, "why": None, "alarm": None, "attempts": [], "restarts": 0}
    with suppress(DamagedRecord):
        notes.update(read_record(os.path.join(folder, _NAME), _SHAPE) or {})
    return notes


def write(folder: str, notes: Mapping[str, Any]) -> None:
    write_record(os.path.join(folder, _NAME), notes)


def note_stop(folder: str, attempt: int, token: Any) -> None:
    """How far the guard's own stop has got, or None once that is over."""
    if token:
        write_record(os.path.join(folder, _STOP), {"attempt": attempt, "token": token})
    else:
        with suppress(FileNotFoundError):
            os.unlink(os.path.join(folder, _STOP))


def unfinished_stop(folder: str, attempt: int) -> Any:
    with suppress(DamagedRecord):
        noted = read_record(os.path.join(folder, _STOP), {"attempt": int, "token": dict})
        return noted["token"] if noted and noted["attempt"] == attempt else None
    return None


def note_delivery(folder: str, way: str, problem: str | None) -> None:
    """Keep the failure of the latest delivery by each way."""
    path = os.path.join(folder, _UNDELIVERED + way)
    with suppress(OSError):
        if problem:
            with open(path, "w") as file:
                print(problem, file=file)
        else:
            os.unlink(path)


def process(record: Mapping[str, Any], run_id: str) -> Process | None:
    """The run's guard, if it lives."""
    found = Process.find(record["guard_pid"]) if record["guard_pid"] else None
    return found if found and found.is_guard and found.marker and found.marker.run == run_id else None


def why_blind(log: str) -> str | None:
    """A job that cannot be heard is not stalled. Status works this out too, since a full disk takes no note."""
    try:
        return f"the disk of {log} is full" if _disk.space(log).is_full else None
    except OSError:
        return f"the log {log} is gone"


def describe(folder: str, record: Mapping[str, Any], seen: Mapping[str, Any]) -> GuardInfo | None:
    """None for a run that has never had a guard."""
    if not record["guard_pid"] and not record["guard"]:
        return None
    notes, guard = read(folder), process(record, seen["id"])
    state, why = _state(notes, guard, record, seen)
    if state == "down" and not why:
        why = "; ".join(filter(None, ("its process is gone", _last_line(folder, OWN_LOG))))
    is_current = guard if seen["state"] in LIVE else seen["stopped_by"] in (BY_GUARD, FOR_RESTART)
    failed = sorted(name for name in list_folder(folder) if name.startswith(_UNDELIVERED))
    return GuardInfo(
        state=state,
        why=why,
        action=(record["guard"] or {}).get("action"),
        has_progressed=notes.get("has_progressed", False),
        alarm=_with_excerpt(notes["alarm"]) if is_current and notes["alarm"] else None,
        attempts=notes["attempts"],
        undelivered=[line for name in failed if (line := _last_line(folder, name))],
    )


def _with_excerpt(alarm: Alarm) -> Alarm:
    """The end of each log in the evidence, and the start of its other parts. The guard has redacted them."""
    lines = []
    with suppress(OSError), open(alarm["evidence"], errors="replace") as file:
        parts = f"\n\n{file.read(_MOST_EVIDENCE)}".split("\n\n== ")
        last_alarm = max((place for place, part in enumerate(parts) if part.startswith("Alarm at")), default=0)
        for heading, *body in (part.rstrip().split("\n") for part in parts[last_alarm + 1 :]):
            shown = body[-_EXCERPT_LINES:] if heading.startswith("The end") else body[:_EXCERPT_LINES]
            lines += [f"{printable(heading)}:", *(f"  {printable(line, 160)}" for line in shown)]
    return Alarm(kind=alarm["kind"], reason=alarm["reason"], evidence=alarm["evidence"], excerpt=lines)


def _state(
    notes: Mapping[str, Any], guard: Process | None, record: Mapping[str, Any], seen: Mapping[str, Any]
) -> tuple[str, str | None]:
    if notes["phase"] == GAVE_UP:
        return GAVE_UP, notes["why"]
    if not record["guard"]:
        return "off", None
    if guard and guard.stat.state == "T":
        return "down", "its process is suspended"
    if guard and notes["phase"] == RESTARTING:
        return RESTARTING, None
    if seen["state"] not in LIVE or seen["stopping"]:
        return "ended", None
    if not guard:
        return "down" if seen["good"] else "waiting", None
    why = why_blind(seen["log"]) or notes["why"]
    return "down" if why else WATCHING, why


def _last_line(folder: str, name: str) -> str | None:
    with suppress(OSError, IndexError), open(os.path.join(folder, name), errors="replace") as file:
        return printable(file.read().strip().splitlines()[-1])
    return None
