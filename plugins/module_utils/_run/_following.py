# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Following a job's log from call to call, and from run to run. Nothing here changes the host."""

from __future__ import annotations

import itertools
from typing import Any, Mapping

from .._base import _shapes
from .._base._errors import OpsError
from .._base._regexes import bounded, compiled
from .._base._results import LIVE, condition
from .._log._new_lines import Place, Reader
from .._process._processes import Table
from .._state import _runs
from .._state._runs import Run
from .._state._store import Store

_RESUME = {"number": int, "place?": {"offset": int, "bar_at": _shapes.NUMBER, "shown_early": str}}


def follow(params: Mapping[str, Any], _check: bool) -> dict[str, Any]:
    """The module log_follow. Its ``resume`` has a run's number, and the place in its log once it has been begun."""
    resume = params["resume"]
    _shapes.require("resume", resume, (_RESUME, _shapes.NOTHING))
    if params["lines"] < 0:
        raise OpsError("lines must be 0 or more")
    runs = _still_to_read(Store.of(params), params["run"], resume)
    if not runs:
        return {"changed": False, "run": None, "lines": [], "more": False, "resume": resume or {"number": 0}}
    run, *later = runs
    seen = observe(run)  # Before the log, so that a run that is over has said its last.
    goes_on = resume and resume["number"] == run.number and "place" in resume
    place = Place(**resume["place"]) if goes_on else Place()
    reader = Reader(run.log.path, run.redact, place, is_over=bool(later) or is_over(seen))
    lines = reader.read() if resume else reader.tail(params["lines"])
    if params["grep"]:
        with bounded(params["grep"]):
            lines = list(filter(compiled(params["grep"], "grep").search, lines))
    resume = {"number": run.number, "place": vars(place)}
    if later and not reader.more:
        resume = {"number": later[0].number}
    return {"changed": False, "run": seen, "lines": lines, "more": reader.more or bool(later), "resume": resume}


def observe(run: Run) -> dict[str, Any]:
    """Unlike status, this tries no ready check: asking a server's URL again and again would fill its log."""
    return {**run.observe(run.processes(Table())), **run.log.size_and_age()}


def is_over(seen: Mapping[str, Any]) -> bool:
    """Whether nothing is left that could write to the run's log."""
    return seen["state"] not in LIVE and not seen["process_count"] and condition(seen) != "restarting"


def _still_to_read(store: Store, only: str | None, resume: Mapping[str, Any] | None) -> list[Run]:
    """Oldest first. A run that was started and rolled back between two calls is among them."""
    if only:
        return [_runs.find(store, only)]
    newest_first = _runs.newest_first(store)
    if not resume:
        return list(itertools.islice(newest_first, 1))
    return list(itertools.takewhile(lambda run: run.number >= resume["number"], newest_first))[::-1]
