# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""How far a run has got: its state, a line in its log, and its step. Nothing here changes the host."""

from __future__ import annotations

import time
from typing import Any, Mapping

from .._base import _shapes
from .._base._regexes import compiled
from .._log._batches import batches
from .._log._logs import first_match
from .._log._patterns import Patterns
from .._state import _runs
from .._state._runs import Run
from .._state._store import Store
from . import _log_reading
from ._following import is_over, observe

_SECONDS_PER_LOOK = 2
_MAYBE_A_NUMBER = (*_shapes.NUMBER, _shapes.NOTHING)
_RESUME = {
    "offset": int,
    "line": (str, _shapes.NOTHING),
    "step": _MAYBE_A_NUMBER,
    "highest_step": _MAYBE_A_NUMBER,
    "reader?": dict,
}


def look(params: Mapping[str, Any], _check: bool) -> dict[str, Any]:
    """The module job_watch. The log is searched from its start, so a wait that is run again finds the same."""
    _shapes.require("resume", params["resume"], (_RESUME, _shapes.NOTHING))
    found = dict(params["resume"] or {"offset": 0, "line": None, "step": None, "highest_step": None})
    run = _runs.find(Store.of(params), params["run"])
    seen = observe(run)  # Before the log, so that a run that is over has said its last.
    if params["log"]:
        compiled(params["log"], "log")
    more = any(params[name] for name in ("log", "step", "counts")) and _search(
        run, params, found, growing=not is_over(seen)
    )
    last_line = run.log.last_line()
    return {
        "changed": False,
        "run": seen,
        **{key: found[key] for key in ("line", "step", "highest_step")},
        "last_line": last_line if is_over(seen) else run.redact.settled(last_line),
        "traceback": run.log.traceback() if seen["state"] in ("crashed", "lost") else [],
        "more": more,
        "resume": found,
    }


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
