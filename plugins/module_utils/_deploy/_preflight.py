# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Everything that can be found out about a host before its job is stopped."""

from __future__ import annotations

import itertools
import time
from typing import Any, Mapping, Sequence

from .._base._errors import OpsError, describe
from .._base._redaction import Redactor, unseal
from .._base._results import BY_QUEUE, ENTRIES_RUN, LIVE, Obstacles, RunBrief, condition
from .._base._text import printable
from .._files import _keeping, _places
from .._gpu import _cuda_probe, _gpu_forecast
from .._gpu._nvidia_smi import NvidiaSmi
from .._process import _matching, _signals
from .._process._processes import Process, Table
from .._run import _arming, _hints, _readiness
from .._shm import _shared_memory
from .._state import _journal, _lineage, _links, _releases, _runs, _same_name_runs
from .._state._request import resume_args_of, selection_of, spec_of
from .._state._runs import Run
from .._state._spec import Spec
from .._state._store import Store

_RECHECK_SECONDS = 5


def survey_and_claim(store: Store, spec: Spec, params: Mapping[str, Any], check: bool) -> dict[str, Any]:
    """Survey the host, and only if all is well take the job over: a pivot that cannot go on supersedes no other."""
    if check or not params["pivot"]:
        return _with_files(store, spec, params, survey(store, spec, params, Table()), copy=False)
    with store.locked():
        table = Table()
        result = survey(store, spec, params, table)
        result["pivot"] = _journal.claim(store, params["pivot"], params["pivot_age"], True, bool(result["differs"]))
        run = _runs.current(store)
        if run:
            _places.note_named(run, run.processes(table))
        if run and not result["differs"] and not params.get("from_run") and _refresh(run, params, result["current"]):
            result.update(current=run.observe(run.processes(Table())), guard_changed=True)
    return _with_files(store, spec, params, result, copy=bool(result["differs"]))


def _with_files(
    store: Store, spec: Spec, params: Mapping[str, Any], result: dict[str, Any], copy: bool
) -> dict[str, Any]:
    """Copying takes time, so it is done without the lock. Only the controller knows whether a restart is to come."""
    release = _releases.Release.open(store, spec.release) if spec.release else None
    start = _keeping.Start(store, release, _keeping.source_of(store, params), params["keep_gib"])
    try:
        start.prepare(bool(result["current"] and result["current"]["state"] in LIVE), copy)
    except OpsError as error:
        result["obstacles"]["unkept"] = str(error)
    except OSError as error:
        result["obstacles"]["unkept"] = f"the job's files cannot be kept: {printable(describe(error))}"
    return result


def _refresh(run: Run, params: Mapping[str, Any], seen: Mapping[str, Any]) -> bool:
    """A run that goes on takes up the settings that call for no restart. Returns whether its guard has changed."""
    today = {"resume_args": resume_args_of(params), "keep_gib": params["keep_gib"]}
    if any(run.record[name] != value for name, value in today.items()):
        run.update(**today)
    return _arming.configure(run, unseal(params["guard"]), seen)


def take_over(params: Mapping[str, Any], check: bool) -> dict[str, Any]:
    """What a pivot that was under way has left, once it can change no more."""
    if not params["pivot"]:
        raise OpsError("take_over needs pivot, the id to take the job over for")
    store = Store.of(params)
    if not check:
        store.create()
        with store.locked():
            _journal.claim(store, params["pivot"], params["pivot_age"])
    return {"changed": False, **_standing(store, params["jobs"], Table()), "hints": store.warnings}


def survey(store: Store, spec: Spec, params: Mapping[str, Any], table: Table) -> dict[str, Any]:
    """What runs here now, what a stop would take, and how that differs from ``spec``."""
    found = _matching.select(table, selection_of(params))
    leaving, live = found.targets, _runs.processes_by_run(store, table)
    limits = params["gpu_max_used_mib"], params["gpu_processes_only"]
    forecast = _gpu_forecast.read(NvidiaSmi(spec.gpus, params["nvidia_smi"]), table, leaving, *limits)
    gpus = forecast.gpus
    _refuse_shared_gpus(store, gpus, table)
    if gpus and params["cuda_probe"]:
        _cuda_probe.require_library()
    if params["set_aside"]:
        from .._files import _set_aside

        _set_aside.check_paths(store, params["set_aside"])
    if spec.shm:
        _shared_memory.check_path(params["shm_path"])
    _readiness.check_ports_free(spec.ready, table, [*leaving, *itertools.chain(*live.values())])
    run = _runs.current(store)
    processes = live.get(run.id, []) if run else []
    current = run.observe(processes) if run else None
    pids = {process.pid for process in leaving}
    by_hand = [process for process in leaving if not table.run_of(process) and process.stat.ppid not in pids]
    others = sorted({marker.job for marker in map(table.run_of, leaving) if marker and marker.job != store.job})
    differs = _differences(run, current, processes, spec) if run and current else ["no managed run"]
    if run and run.record["out_of_time"] and params.get("from_run"):
        differs.append("the last run has reached its time limit")
    source = None if params.get("from_run") else _keeping.source_of(store, params)
    if run and source and params["files_of"] not in ("current", run.record["files_of"]) and source.id != run.id:
        differs.append("the files to start from")
    if run:
        _hints.about_namesakes(run, [] if differs else processes)  # A run that is about to go needs no warning.
    return {
        "gpus": gpus,
        "shm": _shared_memory.usage(params["shm_path"]),
        "current": current,
        **({"unused": _unused_options(store, params)} if params.get("from_run") else {}),
        **_standing(store, params["jobs"], table),
        "obstacles": _obstacles(store, found, forecast),
        "new_command": _new_command(run, spec) if run else None,
        "hand_started": [table.describe(process) for process in by_hand[: _matching.LISTED]],
        "differs": [
            *differs,
            *(f"job {job} runs" for job in others),
            *([ENTRIES_RUN] if any(entry.id in live for entry in _runs.in_lanes(store)) else []),
            *(["a hand-started job runs"] if by_hand else []),
        ],
    }


def _new_command(run: Run, spec: Spec) -> str | None:
    """For the summary, since arguments last for one pivot only."""
    if not spec.command or spec.text == run.spec.text:
        return None
    redact = Redactor.of_all([run.spec.env, spec.env])
    before, after = redact(run.spec.text).split(" "), redact(spec.text).split(" ")
    shared = next((index for index, word in enumerate(before) if after[index : index + 1] != [word]), len(before))
    dropped = printable(" ".join(before[shared:]), 900)
    return f"new command: {printable(' '.join(after), 900)}" + (f" (it ended with: {dropped})" if dropped else "")


def _obstacles(store: Store, found: _matching.Found, forecast: _gpu_forecast.Forecast) -> Obstacles:
    """What would make the stop fail when the job is already gone."""
    forbidden = [process for process in found.targets if not _signals.permitted(process)]
    return {
        "forbidden": [f"pid {process.pid} ({process.user}: {process.command})" for process in forbidden[:5]],
        "unkept": None,
        "gpu_holders": forecast.strangers,
        "other_jobs": forecast.other_jobs,
        "namesakes": _same_name_runs.find(found.table, store.job, [*found.targets, *found.supervisors]),
    }


def _unused_options(store: Store, params: Mapping[str, Any]) -> dict[str, bool]:
    """The options that ``from_run`` overrules, each with whether a job's newest run has that very value."""

    def by_option(spec: Spec, resume_args: list[str]) -> dict[str, Any]:
        ready = {f"ready_{check}": value for check, value in spec.ready.items()}
        return {**spec._asdict(), **ready, "settle": spec.ready["settle"], "resume_args": resume_args}

    earlier, today = _runs.find(store, params["from_run"]), by_option(spec_of(params), resume_args_of(params))
    used = by_option(earlier.spec, earlier.resume_args or today["resume_args"])
    newest = filter(None, (_runs.current(store.sibling(job)) for job in params["jobs"]))
    standing = [by_option(run.spec, run.resume_args) for run in newest]
    return {name: any(each[name] == today[name] for each in standing) for name in today if today[name] != used[name]}


def _standing(store: Store, jobs: Sequence[str], table: Table) -> dict[str, Any]:
    """What the way back is decided from."""
    journal = _journal.read(store)
    newest = [run for run in (_runs.current(store.sibling(job)) for job in jobs) if run]
    stopped = (run for job in dict.fromkeys([store.job, *jobs]) for run in _lineage.awaiting_return(store.sibling(job)))
    runs_to_restore = list({(run["job"], run["id"]): run for run in stopped}.values())
    return {
        "runs": [_brief(run, table) for run in newest],
        "runs_to_restore": runs_to_restore,
        "pivot": journal["pivot"] or None,
    }


def _brief(run: Run, table: Table) -> RunBrief:
    seen = run.observe(run.processes(table))
    is_borrowed = seen["stopped_by"] == BY_QUEUE and not seen["failure"]
    state = "starting" if condition(seen) == "restarting" or is_borrowed else seen["state"]
    return {"job": run.store.job, "id": run.id, "state": state, "good": run.good, "replaced": run.record["replaced"]}


def _differences(run: Run, current: Mapping[str, Any], processes: list[Process], spec: Spec) -> list[str]:
    differs = spec.differences(run.spec)
    if condition(current) not in ("running", "finished"):
        return [*differs, f"the last run is {condition(current)}"]
    if current["stopping"] or current["failure"]:
        return [*differs, "the last run is stopping" if current["stopping"] else "the last run failed"]
    if differs or current["state"] == "finished":
        return differs
    if not _links.in_place(run.store, spec.links, spec.release):
        return ["links"]
    deadline = time.monotonic() + _RECHECK_SECONDS
    while (unmet := _readiness.unmet_service(run, processes)) and time.monotonic() < deadline:
        time.sleep(0.2)
    return [f"no answer on {unmet}"] if unmet else []


def _refuse_shared_gpus(store: Store, gpus: Sequence[Mapping[str, Any]], table: Table) -> None:
    """Catch a second inventory host on this machine that is outside the play, as under --limit."""
    for marker in {process.marker for process in table if process.is_supervisor and process.marker}:
        if marker.host == store.host or marker.state_dir != store.state_dir or marker.job != store.job:
            continue
        try:
            theirs = _runs.find(Store(marker.job, marker.host, marker.state_dir), marker.run).spec.gpus
        except OpsError:
            continue
        for gpu in gpus:
            if theirs is None or {str(gpu["index"]), gpu["uuid"]} & set(theirs):
                raise OpsError(
                    f"GPU {gpu['index']} is also claimed by {marker.host}, whose run is live on this machine: "
                    "give each host its own job_gpus, or stop that host first"
                )
