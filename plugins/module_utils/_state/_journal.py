# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What a pivot notes on a host, so that a later one can take over wherever it was cut off.

``pivot`` is the one pivot that may change the job. ``owed`` lists the runs to restore, which were stopped and not yet
replaced by a good one. ``stop`` is an unfinished stop, and ``switching`` holds from a stop until a run is good.
``began_at``, ``claimed_at`` and ``pivot_stopped_at`` are by this host's clock, so no controller's clock matters.
``pending`` says that the pivot has found something to restart, and has not yet got as far as a good run.
Callers hold the store's lock.
"""

from __future__ import annotations

import math
import os
import time
from contextlib import suppress
from typing import Any

from .._base._errors import Kind, OpsError
from .._base._names import of_heal
from ._store import Store, write_record

_NAME = "journal.json"
_SHAPE = {
    "pivot": str,
    "began_at": float,
    "claimed_at": float,
    "owed": list,
    "stop": dict,
    "switching": bool,
    "pending": bool,
}
_CALL_BEGAN = time.time()
_TOO_CLOSE_TO_TELL = 2
LONGEST_STAGE = 900


def read(store: Store) -> dict[str, Any]:
    return store.read(_NAME, _SHAPE) or {**{key: kind() for key, kind in _SHAPE.items()}, "pivot_stopped_at": None}


def update(store: Store, **changes: Any) -> None:
    """``pivot_stopped_at`` outlasts a rollback or a resume that is cut off in its turn."""
    journal = read(store)
    if "owed" in changes and (not changes["owed"] or _by_a_pivot(changes["owed"])):
        changes["pivot_stopped_at"] = time.time() if changes["owed"] else None
    if any(journal[key] != value for key, value in changes.items()):
        write_record(store.path(_NAME), {**journal, **changes})


def _by_a_pivot(owed: list[dict[str, Any]]) -> bool:
    return any(run.get("by") == "pivot" for run in owed)


def note_sign_of_life(store: Store) -> None:
    """Of a play that has the job for long without changing it."""
    with suppress(OSError):
        os.utime(store.path(_NAME), (time.time(),) * 2)


def seconds_of_silence(store: Store) -> float:
    try:
        return time.time() - max(os.stat(store.path(_NAME)).st_mtime, float(read(store)["claimed_at"]))
    except OSError:
        return math.inf


def forget_stop(store: Store) -> None:
    if store.exists():
        with store.best_effort():
            update(store, stop={})


def claim(store: Store, pivot: str, age: float, unless_switching: bool = False, pending: bool = True) -> str:
    """Take the job over for a pivot that began ``age`` seconds before this call was sent. Returns who has it now.

    Stage claims ``unless_switching``, leaving a pivot that is under way alone: it may yet fail on another host, and
    then nobody would finish or roll back.
    """
    journal, began_at = read(store), _CALL_BEGAN - age
    if journal["pivot"] != pivot and _owner_prevails(journal, pivot, began_at):
        raise _superseded(journal["pivot"])
    if journal["pivot"] == pivot or (unless_switching and journal["switching"]):
        return str(journal["pivot"])
    update(store, pivot=pivot, began_at=began_at, claimed_at=time.time(), pending=pending)
    return pivot


def _owner_prevails(journal: dict[str, Any], pivot: str, began_at: float) -> bool:
    """heal.yml runs unattended, so it never takes the job from a user's play that may be under way."""
    if of_heal(pivot) == of_heal(journal["pivot"]):
        return _owner_began_later(journal, pivot, began_at)
    since = began_at - LONGEST_STAGE if journal["pending"] else began_at
    return of_heal(pivot) and bool(since < journal["claimed_at"] <= time.time())


def _owner_began_later(journal: dict[str, Any], pivot: str, began_at: float) -> bool:
    """Of two plays that overlap, the later wins. Where hosts might disagree on that, the greater id does."""
    if not began_at < journal["claimed_at"] <= time.time():
        return False
    lead = journal["began_at"] - began_at
    return bool(journal["pivot"] > pivot if abs(lead) < _TOO_CLOSE_TO_TELL else lead > 0)


def require_owner(store: Store, pivot: str | None) -> None:
    """Refuse to go on for a pivot that has been taken over."""
    owner = read(store)["pivot"]
    if pivot and owner and owner != pivot:
        raise _superseded(owner)


def _superseded(owner: str) -> OpsError:
    return OpsError(f"superseded by {owner}, which now has this job; this play changes nothing more", Kind.SUPERSEDED)
