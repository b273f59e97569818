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
from .._base._results import LIVE
from .._log import _metrics
from .._process._processes import Table
from .._state import _lineage, _runs, _tree
from .._state._runs import Run
from .._state._store import Store
from . import _status

_READING_FORMAT = 1
"""Raise it whenever the same log would give other metrics than before, so that no controller uses its old ones."""


def report(params: Mapping[str, Any], _check: bool) -> dict[str, Any]:
    """The module job_info."""
    if min(params["runs"], params["lines"], params["warmup"] or 0) < 0:
        raise OpsError("runs, lines and warmup must be 0 or more")
    store, table = Store.of(params), Table()
    patterns = _metrics.compile_patterns(params["metrics"], params["step"])
    result = {"status": _status.read(store, table, params)} if params["status"] else {}
    salt = params["lineage"]
    chosen = _lineage.newest_first(store) if salt else _chosen(store, params["run"], min(params["runs"], sys.maxsize))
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
        if params["lines"]:
            seen["tail"] = run.log.tail(params["lines"])
        if patterns:
            with store.best_effort():
                seen.update(_read_log(run, patterns, seen["state"] in LIVE, params))
        runs.append(seen)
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


def _read_log(run: Run, patterns: _metrics.Patterns, growing: bool, params: Mapping[str, Any]) -> dict[str, Any]:
    """The metrics, unless the caller has them already. Their stamp changes with the log, and with how it is read."""
    log = os.stat(run.log.path)
    how = [_READING_FORMAT, params["metrics"], params["step"], params["warmup"], growing]
    stamp = _tree.digest([run.log.path, log.st_ino, log.st_size, log.st_mtime_ns, *how], 20)
    if stamp in params["known"]:
        return {"stamp": stamp}
    return {"stamp": stamp, "metrics": _metrics.measure(run.log.path, patterns, growing, params["warmup"])}


def _chosen(store: Store, wanted: str | None, count: int) -> list[Run]:
    """A run that is asked for by name must be readable: an older one in its place would mislead."""
    if not wanted:
        return list(itertools.islice(_runs.newest_first(store), count))
    names = _runs.names(store)
    named = names if wanted == "current" else [name for name in names if _runs.id_of(name) == wanted]
    if named:
        return [Run(store, named[0])]
    labelled = (run for run in _runs.newest_first(store) if run.is_called(wanted))
    return list(itertools.islice(labelled, count))
