# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""A trial on one host: the windows of the baseline and of the new run, and the note of the verdict."""

from __future__ import annotations

import errno
import itertools
import os
import time
from contextlib import suppress
from typing import Any, Mapping

from .._base import _disk
from .._base._errors import OpsError
from .._base._results import LIVE, ROLLBACK_DEPTH, Window
from .._log import _metrics
from .._log._window import Reader
from .._process._processes import Process, Table
from .._state import _journal, _runs
from .._state._runs import Run
from .._state._store import Store, write_record
from . import _status, _waiting

_MOST_REPEATS = 12
_POLL_SECONDS = 0.05
_SWEEP = "sweep.json"
_SWEEP_SHAPE = {"measured": dict}


def measure(params: Mapping[str, Any], _check: bool) -> dict[str, Any]:
    """The module job_measure."""
    if params["warmup"] < 0 or params["samples"] < 1:
        raise OpsError("warmup must be 0 or more, and samples 1 or more")
    store = Store.of(params)
    result = _follow(_runs.find(store, params["run"]), params) if params["run"] else _baseline(store, params)
    return {**result, "changed": False, "hints": store.warnings}


def note_verdict(params: Mapping[str, Any], check: bool) -> dict[str, Any]:
    """The module job_verdict. It is also the last look at the run: one that has died since gets no good verdict."""
    store = Store.of(params)
    run = _runs.find(store, params["run"]) if params["verdict"] else None
    if run and params["verdict"] != "inconclusive":
        _require_well(run, run.processes(Table()), params)
    if not check:
        with store.locked():
            _journal.require_owner(store, params["pivot"])
            if run:
                run.update(verdict=params["verdict"])
            if params["remember"]:
                write_record(store.path(_SWEEP), {"measured": {**_measured(store), **params["remember"]}})
            if params["forget"]:
                with suppress(FileNotFoundError):
                    os.unlink(store.path(_SWEEP))
    return {"changed": True, "hints": store.warnings}


def _measured(store: Store) -> dict[str, Window]:
    """The variants of a sweep that has not come to its end."""
    return dict((store.read(_SWEEP, _SWEEP_SHAPE) or {}).get("measured", {}))


def _reader(params: Mapping[str, Any], state: Mapping[str, Any]) -> Reader:
    patterns = _metrics.compile_patterns(params["metrics"], params["step"])
    return Reader(patterns, params["metric"], params["warmup"], params["samples"], state)


def _baseline(store: Store, params: Mapping[str, Any]) -> dict[str, Any]:
    """The windows of the runs with the baseline's code and settings. A resumed one began elsewhere, and has none."""
    runs = list(itertools.islice(_runs.newest_first(store), ROLLBACK_DEPTH))
    baseline = _chosen(runs, params["baseline"])
    repeats = [run for run in runs if baseline and run.spec.setup() == baseline.spec.setup()]
    windows = []
    for run in [run for run in repeats if not run.record["resumed"]][:_MOST_REPEATS]:
        reader = _reader(params, {})
        with suppress(FileNotFoundError):
            reader.look_back(run.log.path, growing=run is runs[0])
        windows.append(reader.window(run.id))
    return {"baseline": baseline.id if baseline else None, "repeats": windows, "measured": _measured(store)}


def _chosen(runs: list[Run], wanted: str | None) -> Run | None:
    """A label may be that of discarded trials too, so good runs come first."""
    good = [run for run in runs if run.good]
    candidates = [run for run in (*good, *runs) if run.is_called(wanted)] if wanted else good
    return next(iter(candidates), None)


def _follow(run: Run, params: Mapping[str, Any]) -> dict[str, Any]:
    """Read the run's log until there is no more to wait for, or the call's time is up."""
    _journal.require_owner(run.store, params["pivot"])
    reader = _reader(params, params["resume"] or {})
    processes, leave = run.processes(Table()), time.monotonic() + params["wait"]
    while True:
        if not all(process.alive() for process in processes):
            processes = run.processes(Table())
        seen = _require_well(run, processes, params)
        reader.follow(run.log.path, growing=seen["state"] in LIVE)
        window, guard = reader.window(run.id), seen["guard"] or {}
        window["alarm"] = bool(guard.get("alarm") or guard.get("attempts"))
        done = reader.is_closed or seen["state"] == "finished"
        if done or window["nan"] or time.monotonic() >= leave:
            _require_space(run)
            return {"done": done, "window": window, "run": seen, "resume": reader.state}
        time.sleep(_POLL_SECONDS)


def _require_well(run: Run, processes: list[Process], params: Mapping[str, Any]) -> dict[str, Any]:
    """A run that has died fails the call as it would fail job_wait, with the same evidence."""
    seen = _status.observe(run, processes)
    if seen["state"] not in (*LIVE, "finished") or seen["stopping"]:
        _waiting.wait(
            run, {"pivot": params["pivot"], "pivot_job": None, "peer_logged": False, "confirm": False, "wait": 0}
        )
    return seen


def _require_space(run: Run) -> None:
    """A job that cannot write its log would pass for one that has stalled."""
    if _disk.space(run.log.path).is_full:
        raise OpsError(f"{os.strerror(errno.ENOSPC)}: {run.log.path}. Free some, and run this again")
