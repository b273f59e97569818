# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""How a job and its host stand now. Every read is bounded, and a part that fails does not hide the others."""

from __future__ import annotations

from contextlib import suppress
from typing import Any, Callable, Iterable, Mapping

from .._base._errors import OpsError
from .._base._redaction import Redactor, unseal
from .._base._regexes import SlowRegex
from .._base._results import LIVE, NEVER_RAN, Progress, condition
from .._base._text import printable, some
from .._files import _run_files
from .._gpu import _gpu_strays, _gpus
from .._log._logs import Log
from .._log._patterns import Patterns
from .._process import _matching
from .._process._processes import Process, Table
from .._shm import _shared_memory
from .._state import _lineage, _runs
from .._state._runs import Run
from .._state._store import DamagedRecord, Store
from . import _hints, _log_reading, _readiness, _spares

_LOG_END_BYTES = 1 << 20


def observe(run: Run, processes: list[Process]) -> dict[str, Any]:
    """``Run.observe`` and the log's state. Only a waiting play records readiness, so here it is judged afresh."""
    seen: dict[str, Any] = {**run.observe(processes), "waiting_for": None, **run.log.size_and_age()}
    seen["failure"] = seen["failure"] and run.redact(seen["failure"])
    seen.update(verdict=run.record["verdict"], comparison=run.record["comparison"], resumed=run.record["resumed"])
    ready_at = run.first_ready_at
    seen["ready_seconds"] = ready_at and round(max(ready_at - seen["started_at"], 0), 2)
    if seen["state"] == "starting":
        unmet = _unmet(run, processes, seen)
        seen.update(state="starting" if unmet else "running", waiting_for=unmet and printable(run.redact(unmet)))
    return seen


def _unmet(run: Run, processes: list[Process], seen: Mapping[str, Any]) -> str | None:
    ready = run.spec.ready
    try:
        if ready["log"] and not _logged(run.log, ready["log"], seen["log_bytes"] or 0):
            return f"/{ready['log']}/ in the log"
    except SlowRegex as error:
        return f"a line that cannot be looked for: {error}"
    if _readiness.goes_by_signs(ready):
        from ._signs_of_work import Signs

        return Signs(run, {}).unmet(processes)
    settle = _readiness.settle_seconds(ready)
    if seen["seconds"] < settle:
        return f"the job to stay up for {settle:g} s"
    return _readiness.unmet_service(run, processes)


def _logged(log: Log, pattern: str, size: int) -> bool:
    """Whether the pattern is near the start or the end of the log."""
    with suppress(OSError):
        searched = _readiness.search_log(log.path, pattern, log.start)
        return (
            searched is None or _readiness.search_log(log.path, pattern, max(searched, size - _LOG_END_BYTES)) is None
        )
    return False


def read(store: Store, table: Table, params: Mapping[str, Any]) -> dict[str, Any]:
    """The ``status`` of the module job_info."""
    entries = {run.id for run in _runs.in_lanes(store)}
    live = {run: group for run, group in _runs.processes_by_run(store, table).items() if run not in entries}
    status: dict[str, Any] = {"state": NEVER_RAN, "run": None, "error": None, "last_line": "", "traceback": []}
    status.update(gpus=None, shm=None, hand_started=[], progress=None, on_trial=_lineage.is_lent_to_a_trial(store))
    names, run = _runs.names(store), None
    try:
        if names:
            run = Run(store, names[0])
            status.update(_about_run(run, live.get(run.id, [])))
            _hints.about_gpus(run, live.get(run.id, []), params["nvidia_smi"])
            _hints.about_project(run, params["project"])
            _hints.about_left_out(run, status["run"]["cause"])
            status["progress"] = _progress(run, status["run"], params)
        elif live:
            raise DamagedRecord(f"the job has live processes, but its records in {store.folder} are gone")
    except DamagedRecord as error:
        status.update(state="unknown", error=printable(str(error), 1000))

    expected = run.id if run and status["run"] and status["run"]["state"] in LIVE else None
    strays = [each for key, group in live.items() if key != expected for each in group if not each.is_supervisor]
    # Their arguments may hold values of an environment that is no longer known.
    status["lingering"] = _described(strays, lambda process: process.stat.comm)
    status["spares"] = _spares.listing(store, table)
    redactors = [Redactor(unseal(params["env"])), *([run.redact] if run else [])]
    with store.best_effort():
        status["hand_started"] = _described(_hand_started(table, params), lambda each: _command(each, redactors))
    with store.best_effort():
        status["shm"] = _shared_memory.usage(params["shm_path"])
    try:
        status["gpus"] = _gpus.read(params["gpus"], params["nvidia_smi"])
    except OpsError as error:
        store.warn(str(error))
    if params["all"]:
        from . import _all_jobs

        status.update(_all_jobs.read(store, table, params["nvidia_smi"]))
    return status


def _about_run(run: Run, processes: list[Process]) -> dict[str, Any]:
    seen = {**observe(run, processes), "files": _run_files.describe(run)}
    if run.store.warnings:
        # Without the supervisor's record, a crash would pass for something else.
        raise DamagedRecord(run.store.warnings.pop().rpartition("; ")[0])
    with run.store.best_effort():
        _hints.about_namesakes(run, processes)
    traceback = run.log.traceback() if seen["state"] in ("crashed", "lost") else []
    return {"state": condition(seen), "run": seen, "last_line": run.log.last_line(), "traceback": traceback}


def _progress(run: Run, seen: Mapping[str, Any], params: Mapping[str, Any]) -> Progress | None:
    limits = run.guard_settings.limits if run.guard_settings else {}
    regexes = {name: limit["regex"] for name, limit in limits.items() if limit.get("regex")}
    patterns = Patterns({**regexes, **params["metrics"]}, params["step"])
    try:
        progress = _log_reading.progress(run, patterns, seen["state"] in LIVE, limits)
        patterns.require_all()
    except SlowRegex as error:
        run.store.warn(str(error))
    except OSError:  # The report says that the log is gone.
        pass
    else:
        logged = progress["metrics"]
        if (missing := [name for name in limits if name not in logged]) and logged:
            run.store.warn(f"guard_limits names {some(missing)}, but so far the log has only {some(list(logged), 10)}")
        return progress
    return None


def _hand_started(table: Table, params: Mapping[str, Any]) -> list[Process]:
    """The topmost processes that a stop would take by pattern."""
    selection = _matching.Selection(params["programs"], params["regexes"], users=params["users"])
    matches = _matching.select(table, _gpu_strays.sparing(selection, params["gpus"], params["nvidia_smi"])).targets
    pids = {process.pid for process in matches}
    return [process for process in matches if process.stat.ppid not in pids]


def _command(process: Process, redactors: Iterable[Redactor]) -> str:
    text = " ".join(process.argv)
    for redact in redactors:
        text = redact(text)
    return text


def _described(processes: list[Process], command: Callable[[Process], str]) -> list[dict[str, Any]]:
    return [
        {"pid": process.pid, "user": process.user, "command": printable(command(process))}
        for process in processes[: _matching.LISTED]
    ]
