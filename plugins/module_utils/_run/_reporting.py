# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What a job's runs are doing and have done. Nothing here changes the host."""

from __future__ import annotations

import itertools
import os
import sys
import time
from typing import Any, Mapping

from .._base._errors import OpsError
from .._base._regexes import compiled
from .._base._results import LIVE
from .._files import _run_files
from .._log import _clock, _metrics, _search
from .._log._patterns import Patterns
from .._process._processes import Table
from .._state import _lineage, _runs, _tree
from .._state._runs import Run
from .._state._store import Store
from . import _log_reading, _status

_READING_FORMAT = 2
"""Raise it whenever the same log would give other metrics than before, so that no controller uses its old ones."""


def report(params: Mapping[str, Any], _check: bool) -> dict[str, Any]:
    """The module job_info."""
    if min(params["runs"], params["lines"], params["warmup"] or 0) < 0:
        raise OpsError("runs, lines and warmup must be 0 or more")
    store, table = Store.of(params), Table()
    patterns = Patterns(params["metrics"], params["step"])
    result = {"status": _status.read(store, table, params)} if params["status"] else {}
    salt = params["lineage"]
    if salt:
        chosen = [*_lineage.newest_first(store), *_entry_to_return_to(store, params["run"])]
    else:
        chosen = _chosen(store, params["run"], min(params["runs"], sys.maxsize), params["entries"])
    chosen = [_runs.find(store, run_id) for run_id in reversed(params["ids"])] or chosen
    live = {job: _runs.processes_by_run(store.sibling(job), table) for job in {run.store.job for run in chosen}}
    variants: list[dict[str, Any]] = []
    setups: list[dict[str, Any]] = []
    runs = []
    for run in chosen:
        identity = {**run.spec.identity(), "job": run.store.job}
        seen = _status.observe(run, live[run.store.job].get(run.id, []))
        seen.update(variant=_number(identity, variants), replaced=run.record["replaced"])
        seen["setup"] = _number({**run.spec.setup(), "job": run.store.job}, setups)
        if salt:  # Alike on hosts that run the same thing, and no clue to the environment.
            seen["likeness"] = _tree.digest([salt, {**identity, "ranks": None, "GPUs": None}], 16)
        else:
            seen["files"] = _run_files.describe(run)
        if params["lines"]:
            seen.update(_lines(run, params))
        if (patterns.regexes or params["find"]) and os.path.exists(run.log.path):
            with store.best_effort():
                seen.update(_read_log(run, patterns, seen["state"] in LIVE, params))
        runs.append(seen)
    if store.has_a_queue:
        from .._state._queue import Queue

        result["queue"] = dict(Queue(store).standing(table))
    return {
        **result,
        **({"cut_off": _lineage.cut_off(store)} if salt else {}),
        "changed": False,
        "runs": runs,
        "runs_to_restore": _lineage.awaiting_return(store),
        "clock": time.time(),
        "hints": store.warnings,
    }


def _number(identity: dict[str, Any], known: list[dict[str, Any]]) -> int:
    if identity not in known:
        known.append(identity)
    return known.index(identity)


def _read_log(run: Run, patterns: Patterns, growing: bool, params: Mapping[str, Any]) -> dict[str, Any]:
    """The metrics, unless the caller has them already. Their stamp changes with the log, and with how it is read."""
    log = os.stat(run.log.path)
    how = [_READING_FORMAT, params["metrics"], params["step"], params["warmup"], params["find"], growing]
    stamp = _tree.digest([run.log.path, log.st_ino, log.st_size, log.st_mtime_ns, *how], 20)
    if stamp in params["known"]:
        return {"stamp": stamp}
    reader = _log_reading.reader(run, patterns)
    metrics = _metrics.measure(reader, growing, params["warmup"], params["find"])
    return {"stamp": stamp, "metrics": metrics, "step": reader.steps.step, "names_cut": reader.is_cut}


def _lines(run: Run, params: Mapping[str, Any]) -> dict[str, Any]:
    """The end of the log, or the last lines that match, with their times."""
    try:
        if params["grep"]:
            regex = compiled(params["grep"], "grep")
            found, matches = _search.last_matches(run.log.path, regex, params["lines"], run.redact)
        else:
            tail = run.log.tail(params["lines"])
            found, matches = list(zip(tail, _search.ends_of_the_last(run.log.path, len(tail)))), None
        written_at = round(os.stat(run.log.path).st_mtime, 3)
    except FileNotFoundError:
        return {"tail": [], "tail_times": [], "matches": None}
    clock = _log_reading.clock(run)
    newest = written_at if os.path.exists(clock) else None  # For the lines of the last second.
    times = [_clock.time_of(clock, end) or newest for _text, end in found]
    return {"tail": [text for text, _end in found], "tail_times": times, "matches": matches}


def _entry_to_return_to(store: Store, wanted: str | None) -> list[Run]:
    """The run of the queue with this id, or else the newest with this label that has ended well."""
    runs = (run for lane in store.lanes() for run in _runs.newest_first(lane)) if wanted else ()
    found = [run for run in runs if run.id == wanted or (run.record["verdict"] and run.is_called(wanted or ""))]
    return sorted(found, key=lambda run: run.record["started_at"])[-1:]


def _chosen(store: Store, wanted: str | None, count: int, entries: bool = False) -> list[Run]:
    """A run that is asked for by name must be readable: an older one in its place would mislead."""
    if not wanted:
        return list(itertools.islice((_runs.with_entries if entries else _runs.newest_first)(store), count))
    if wanted == "current" and (names := _runs.names(store)):
        return [Run(store, names[0])]
    if any(_runs.id_of(name) == wanted for each in (store, *store.lanes()) for name in _runs.names(each)):
        return [_runs.find(store, wanted)]
    labelled = (run for run in _runs.with_entries(store) if run.is_called(wanted))
    return list(itertools.islice(labelled, count))
