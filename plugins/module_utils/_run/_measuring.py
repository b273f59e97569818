# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""A trial on one host: the windows of the baseline and of the new run, and the note of the verdict."""

from __future__ import annotations

import errno
import itertools
import os
import time
from collections import Counter
from contextlib import suppress
from typing import Any, Mapping, Sequence

from .._base import _disk
from .._base._errors import OpsError
from .._base._results import LIVE, ROLLBACK_DEPTH, Window
from .._log import _clock, _kinds
from .._log._patterns import Patterns
from .._log._window import Measurement, Terms
from .._process._processes import Process, Table
from .._state import _journal, _runs, _tree
from .._state._runs import Run
from .._state._store import Store, write_record
from . import _log_reading, _spares, _status, _waiting

_MOST_OF_THE_BASELINE = 12
_MOST_OTHER_REPEATS = 40
_SECONDS_FOR_OTHER_REPEATS = 10
_POLL_SECONDS = 0.05
_SWEEP = "sweep.json"
_SWEEP_SHAPE = {"measured": dict}


def measure(params: Mapping[str, Any], _check: bool) -> dict[str, Any]:
    """The module job_measure."""
    if params["warmup"] < 0 or params["samples"] < 1 or params["nan_window"] < 1:
        raise OpsError("warmup must be 0 or more, and samples and nan_window 1 or more")
    store, patterns = Store.of(params), Patterns(params["metrics"], params["step"])
    if params["run"]:
        result = _follow(_runs.find(store, params["run"]), patterns, params)
    else:
        result = _baseline(store, patterns, params)
    return {**result, "changed": False, "hints": store.warnings}


def note_verdict(params: Mapping[str, Any], check: bool) -> dict[str, Any]:
    """The module job_verdict. With ``run`` it is also the last look at that one, which may have died since."""
    store = Store.of(params)
    if params["run"]:
        run = _runs.find(store, params["run"])
        _require_well(run, run.processes(Table()), params)
    if not check:
        with store.locked():
            _journal.require_owner(store, params["pivot"])
            for name in _runs.names(store):
                if found := params["verdicts"].get(_runs.id_of(name)):
                    Run(store, name).update(verdict=found["verdict"], comparison=found["comparison"])
            if params["remember"]:
                write_record(store.path(_SWEEP), {"measured": {**_measured(store), **params["remember"]}})
            if params["forget"]:
                with suppress(FileNotFoundError):
                    os.unlink(store.path(_SWEEP))
    return {"changed": True, "hints": store.warnings}


def _measured(store: Store) -> dict[str, Window]:
    """The variants of a sweep that has not come to its end."""
    return dict((store.read(_SWEEP, _SWEEP_SHAPE) or {}).get("measured", {}))


def _measurement(
    run: Run, patterns: Patterns, params: Mapping[str, Any], hold: Sequence[str], state: Any = None
) -> Measurement:
    terms = Terms(hold=hold, **{name: params[name] for name in Terms._fields if name != "hold"})
    return Measurement(_log_reading.reader(run, patterns, [terms.metric, *hold]), terms, state)


def _window(measurement: Measurement, run: Run, seen: Mapping[str, Any]) -> Window:
    window = measurement.window(run.id, finished=seen["state"] == "finished")
    read_until = _clock.time_of(_log_reading.clock(run), measurement.offset)
    window["seconds"] = read_until - seen["started_at"] if read_until else seen["seconds"] * window["finished"]
    window["resumed"] = run.record["resumed"]
    return window


def _baseline(store: Store, patterns: Patterns, params: Mapping[str, Any]) -> dict[str, Any]:
    """What the baseline logs, the windows of the runs with its code and settings, and those of other repeats."""
    runs = list(itertools.islice(_runs.newest_first(store), ROLLBACK_DEPTH))
    baseline, live = _chosen(runs, params["baseline"]), _runs.processes_by_run(store, Table())
    if baseline is None:
        return {"baseline": None, "logged": {}, "hold": [], "repeats": [], "others": [], "measured": _measured(store)}
    setups = {run.id: _tree.digest(run.spec.setup(), 16) for run in runs}
    own = [run for run in runs if setups[run.id] == setups[baseline.id]]
    logged = _logged([baseline, *own[:_MOST_OF_THE_BASELINE]], patterns, params)
    is_finished = baseline.observe(live.get(baseline.id, []))["state"] == "finished"
    hold = _to_hold(logged, is_finished, params)

    def window(run: Run) -> Window:
        measurement, seen = _measurement(run, patterns, params, hold), run.observe(live.get(run.id, []))
        with suppress(FileNotFoundError):
            measurement.look_back(growing=seen["state"] in LIVE)
        return _window(measurement, run, seen)

    fresh = [run for run in runs if not run.record["resumed"]] if params["metric"] else []
    repeats = [window(run) for run in [run for run in fresh if run in own][:_MOST_OF_THE_BASELINE]]
    counts, deadline = Counter(setups[run.id] for run in fresh), time.monotonic() + _SECONDS_FOR_OTHER_REPEATS
    others: dict[str, list[Window]] = {}
    for run in [run for run in fresh if run not in own and counts[setups[run.id]] > 1][:_MOST_OTHER_REPEATS]:
        if time.monotonic() < deadline:
            others.setdefault(setups[run.id], []).append(window(run))
    about = {
        "id": baseline.id,
        "finished": is_finished,
        "gpus": baseline.spec.gpus,
        "has_code": not baseline.release_folder or os.path.isdir(baseline.release_folder),
    }
    found = {"baseline": about, "logged": logged, "hold": hold, "repeats": repeats, "others": list(others.values())}
    return {**found, "measured": _measured(store)}


def _chosen(runs: list[Run], wanted: str | None) -> Run | None:
    """A label may be that of discarded trials too, so good runs come first."""
    good = [run for run in runs if run.good]
    candidates = [run for run in (*good, *runs) if run.is_called(wanted)] if wanted else good
    return next(iter(candidates), None)


def _logged(runs: Sequence[Run], patterns: Patterns, params: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """The metrics of the baseline. One that has only just been resumed may have none yet, so its repeats count too."""
    logged: dict[str, dict[str, Any]] = {}
    for run in {run.id: run for run in runs}.values():
        with suppress(FileNotFoundError):
            found = _log_reading.progress(run, patterns, False, [params["metric"], *(params["hold"] or ())])
            logged = {**found["metrics"], **logged}
            if found["step"] is not None:  # A repeat will have it, also where this log has no clock.
                logged.setdefault(_kinds.SPEED, {"last": None, "unit": "step/s", "kind": _kinds.RATE, "count": 0})
        if not run.record["resumed"] and params["metric"] in logged:
            break
    patterns.require_all()
    return logged


def _to_hold(logged: Mapping[str, Mapping[str, Any]], is_finished: bool, params: Mapping[str, Any]) -> list[str]:
    """By default the loss. But a lower validation loss may rightly come with a higher training loss."""
    if params["hold"] is not None:
        return [name for name in params["hold"] if name != params["metric"] and name in logged]
    metric = logged.get(params["metric"]) or {"kind": _kinds.kind(params["metric"]), "count": 0}
    # A window does not wait for a loss that comes only at the run's end.
    fewest = 2 if is_finished and params["by"] == "window" and metric["count"] != 1 else 1
    sound = {name: each["count"] for name, each in logged.items() if not isinstance(each["last"], str)}
    loss = _kinds.the_loss({name: count for name, count in sound.items() if count >= fewest})
    return [loss] if loss and metric["kind"] != _kinds.LOSS else []


def _follow(run: Run, patterns: Patterns, params: Mapping[str, Any]) -> dict[str, Any]:
    """Read the run's log until there is no more to wait for, or the call's time is up."""
    _journal.require_owner(run.store, params["pivot"])
    _journal.note_sign_of_life(run.store)
    if run.record["warm"]:  # A trial's run is good only after the verdict, which may need repeats.
        with run.store.locked():
            _spares.make(run)
    measurement = _measurement(run, patterns, params, params["hold"] or [], params["resume"])
    processes, leave = run.processes(Table()), time.monotonic() + params["wait"]
    while True:
        if not all(process.alive() for process in processes):
            processes = run.processes(Table())
        seen = _require_well(run, processes, params)
        measurement.follow(growing=seen["state"] in LIVE)
        done = measurement.is_over or seen["state"] == "finished"
        if done or time.monotonic() >= leave:
            _require_space(run)
            window, guard = _window(measurement, run, seen), seen["guard"] or {}
            window["alarm"] = bool(guard.get("alarm") or guard.get("attempts"))
            return {"done": done, "window": window, "run": seen, "resume": measurement.state}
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
