# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""How far a run has got: its state, a line in its log, and its step. Nothing here changes the host."""

from __future__ import annotations

import itertools
import time
from typing import Any, Mapping

from .._base import _shapes
from .._base._regexes import compiled
from .._base._results import BY_QUEUE, LIVE, is_unkept_trial
from .._log._batches import batches
from .._log._logs import first_match
from .._log._patterns import Patterns
from .._state import _journal, _lineage, _runs
from .._state._runs import Run
from .._state._store import Store
from . import _log_reading
from ._following import is_over, observe

_SECONDS_PER_LOOK = 2
_PLAY_IS_GONE_AFTER = 1800
"""Seconds with no sign of it, besides those that a run may take to get ready."""
_MAYBE_A_NUMBER = (*_shapes.NUMBER, _shapes.NOTHING)
_RESUME = {
    "offset": int,
    "line": (str, _shapes.NOTHING),
    "step": _MAYBE_A_NUMBER,
    "highest_step": _MAYBE_A_NUMBER,
    "reader?": dict,
    "run?": str,
}


def look(params: Mapping[str, Any], _check: bool) -> dict[str, Any]:
    """The module job_watch. The log is searched from its start, so a wait that is run again finds the same."""
    _shapes.require("resume", params["resume"], (_RESUME, _shapes.NOTHING))
    found = dict(params["resume"] or {"offset": 0, "line": None, "step": None, "highest_step": None})
    run, seen, is_paused = _followed(Store.of(params), found.get("run", params["run"]), params["any_run"])
    if found.setdefault("run", run.id) != run.id:
        found.update(run=run.id, offset=0)
        found.pop("reader", None)
    if params["log"]:
        compiled(params["log"], "log")
    is_searched = any(params[name] for name in ("log", "step", "counts")) and not (is_paused and is_unkept_trial(seen))
    more = is_searched and _search(run, params, found, growing=not is_over(seen))
    last_line = run.log.last_line()
    return {
        "changed": False,
        "run": seen,
        **{key: found[key] for key in ("line", "step", "highest_step")},
        "last_line": last_line if is_over(seen) else run.redact.settled(last_line),
        "traceback": run.log.traceback() if seen["state"] in ("crashed", "lost") else [],
        "paused": is_paused,
        "more": more,
        "resume": found,
    }


def _followed(store: Store, run_id: str, any_run: bool) -> tuple[Run, dict[str, Any], bool]:
    """The run, or the one that goes on from it, how that stands, and whether a play may yet bring it back.

    With ``any_run``, a run that is on trial stands for whichever the trial leaves behind. A play notes what it owes
    before its stop, and drops that only after the return, so the order of these reads leaves no gap.
    """
    run = _runs.find(store, run_id)
    seen = observe(run)  # Before the log, so that a run that is over has said its last.
    is_on_trial = any_run and is_unkept_trial(seen)
    if seen["state"] in (*LIVE, "finished") and not is_on_trial:
        return run, seen, False
    owed = [each["id"] for each in _lineage.awaiting_return(store) if each["job"] == store.job]
    is_under_way = _journal.seconds_of_silence(store) < _PLAY_IS_GONE_AFTER + run.spec.ready["timeout"]
    later = list(itertools.takewhile(lambda each: each.number > run.number, _runs.newest_first(store)))[::-1]
    if is_on_trial and owed:
        return (run, seen, True) if is_under_way else _followed(store, owed[0], False)
    for each in later:
        if each.good if is_on_trial else each.record["resumed"] and each.record["restored_from"] == run.id:
            return _followed(store, each.id, any_run)
    is_borrowed = seen["stopped_by"] == BY_QUEUE and run.good and run.is_newest and not seen["failure"]
    return run, seen, seen["state"] == "stopped" and (is_borrowed or (run.id in owed and is_under_way))


def _search(run: Run, params: Mapping[str, Any], found: dict[str, Any], growing: bool) -> bool:
    """Returns whether the time was up before the log's end."""
    deadline, reader = time.monotonic() + _SECONDS_PER_LOOK, _log_reading.reader(run, Patterns(step=params["step"]))
    if "reader" in found:
        reader.resume(found["reader"])
    for lines, offset in batches(run.log.path, found["offset"], growing):
        if params["log"] and found["line"] is None:
            found["line"] = first_match(params["log"], lines, run.redact)
        if params["counts"] or params["step"]:
            reader.take(lines)
            found.update(step=reader.steps.step, highest_step=reader.steps.highest, reader=reader.state())
        found["offset"] = offset
        if time.monotonic() > deadline:
            return True
    return False
