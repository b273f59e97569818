# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Starting a run under its supervisor."""

from __future__ import annotations

import json
import os
import re
import select
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from typing import IO, Any, Iterator, Mapping, cast

from .._base import _marker, _umask
from .._base._errors import OpsError
from .._base._file_names import for_any_python
from .._base._locks import take_lock
from .._base._names import command, new_id
from .._base._redaction import unseal
from .._base._results import ATTEMPT_LINE, LIVE
from .._base._text import some
from .._process import _matching
from .._process._processes import Table
from .._state import _journal, _lineage, _links, _releases, _run_record, _runs, _same_name_runs
from .._state._request import resume_args_of, selection_of, spec_of
from .._state._runs import Run
from .._state._spec import Spec, session_environment
from .._state._store import Store, point, write_record
from . import _arming, _readiness, _supervisor, _waiting

_ANSWER_SECONDS = 60
_EXIT_SECONDS = 10
_RESERVE_BYTES = 16 << 10


def start(params: Mapping[str, Any], check: bool) -> dict[str, Any]:
    """The module job_start."""
    store = Store.of(params)
    if not params["command"] and not params["from_run"]:
        raise OpsError("give the command to start, or from_run")
    if check:
        run = _already_running(store, _spec(store, params), params, Table())
        return {"changed": not run, "done": True, "run": run.observe(run.processes(Table())) if run else None}
    store.create()
    with store.locked():
        _journal.require_owner(_waiting.play_store(store, params), params["pivot"])
        spec, table = _spec(store, params), Table()
        run = _already_running(store, spec, params, table)
        changed = run is None
        if run is None:
            _readiness.check_ports_free(spec.ready, table)
            run = _launch(store, spec, params)
        elif not params["from_run"]:
            _arming.configure(run, unseal(params["guard"]), run.observe(run.processes(table)))
        if params["restage"] and params["from_run"]:
            with store.best_effort():
                _releases.stage(store, spec.release, spec.links, _code_origin(run.record))
    try:
        return {**_waiting.wait(run, params), "changed": changed}
    except OpsError as error:
        raise error.amended(changed=changed) from None


def _spec(store: Store, params: Mapping[str, Any]) -> Spec:
    return _releases.spec_to_start(store, spec_of(params), params["from_run"], params["staged"])


def _already_running(store: Store, spec: Spec, params: Mapping[str, Any], table: Table) -> Run | None:
    """The live run that is this very one. Anything else in the way is an error: a job never runs twice."""
    live = _runs.processes_by_run(store, table)
    run = _runs.current(store)
    if run and set(live) == {run.id}:
        seen = run.observe(live[run.id])
        differs = spec.differences(run.spec)
        if seen["state"] in LIVE and not seen["stopping"]:
            if not differs:
                return run
            raise OpsError(
                f"{store.job} is already running (pid {seen['pid']}) with other {some(differs)}: use {command('pivot')}"
            )
    selection = selection_of(params)._replace(jobs=[store.job, *params["jobs"]])
    left = [f"pid {process.pid} ({process.command})" for process in _matching.select(table, selection).targets]
    if left:
        raise OpsError(f"not started, because the old job is still there: {some(left, 3)}. Stop it first")
    return None


def _launch(store: Store, spec: Spec, params: Mapping[str, Any]) -> Run:
    with _job_lock(store) as lock:
        spec.environment()  # It fails if the interpreter is gone, and then no run is recorded.
        run = _record(store, spec, params)
        _links.switch(store, spec.links, run.release_folder)
        _supervise(run, lock)
    return run


def start_again(run: Run) -> Run:
    """A guard's next attempt. It is the same run, so the hosts of a job go on agreeing on their history."""
    number = run.attempt["number"] + 1
    with _job_lock(run.store) as lock:
        _equip(run.folder)
        with open(os.open(run.log.path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "w") as log:
            print("\n" + ATTEMPT_LINE.format(number), file=log, flush=True)
            attempt = {"number": number, "started_at": time.time(), "log_offset": log.tell()}
        run.update(attempt=attempt, first_ready_at=run.first_ready_at, ready_at=None, stop_requested_at=None)
        with suppress(FileNotFoundError):
            os.unlink(os.path.join(run.folder, "status.json"))
        run.forget_stop()
        run = Run(run.store, run.name)
        _supervise(run, lock)
    return run


@contextmanager
def _job_lock(store: Store) -> Iterator[int]:
    """The supervisor inherits it.

    A process that exits loses its memory, and with that its marker, before its files are closed. So the last supervisor
    may hold the lock for a moment after no scan can find it.
    """
    lock = os.open(store.path("job.lock"), os.O_RDWR | os.O_CREAT, 0o600)
    try:
        if not take_lock(lock, _EXIT_SECONDS):
            raise OpsError(f"not started, because a run that cannot be seen from here holds {store.path('job.lock')}")
        yield lock
    finally:
        os.close(lock)


def _record(store: Store, spec: Spec, params: Mapping[str, Any]) -> Run:
    """Make the run's folder whole before it gets its name."""
    run_id = params["run"] or new_id()
    if not re.fullmatch(r"[0-9A-Za-z][\w.-]{0,63}", run_id):
        raise OpsError(f"{run_id!r} cannot be a run's id: use letters, digits, dots and dashes")
    names = _runs.names(store)
    if any(_runs.id_of(name) == run_id for name in names):
        raise OpsError(f"run {run_id} has been started here before: each run needs an id of its own")
    name = f"{_runs.number_of(names[0]) + 1 if names else 1:06d}_{run_id}"
    slug = re.sub(r"[^\w.]+", "-", spec.label)[:40].strip("-.")
    earlier = _runs.find(store, params["from_run"]).record if params["from_run"] else None
    record = {
        **_run_record.initial_fields(time.time()),
        "spec": spec._asdict(),
        "log": f"{run_id}-{slug}.log" if slug else f"{run_id}.log",
        "origin": {**_code_origin(earlier or params["staged"] or _releases.staged(store)), **params["origin"]},
        "replaced": _lineage.awaiting_return(_waiting.play_store(store, params)),
        "restored_from": params["from_run"],
        "resumed": bool(earlier) and not params["afresh"],
        "resume_args": (earlier and earlier["resume_args"]) or resume_args_of(params),
        "guard": unseal(params["guard"]) or (earlier and earlier["guard"]),
    }
    draft = store.path("runs", f".draft-{name}")
    os.makedirs(draft, exist_ok=True)
    _equip(draft)
    write_record(os.path.join(draft, "run.json"), record)
    os.rename(draft, store.path("runs", name))
    return Run(store, name)


def _equip(folder: str) -> None:
    for name, content in (("supervisor.py", _supervisor_source()), ("reserve", " " * _RESERVE_BYTES)):
        with open(os.path.join(folder, name), "w") as file:
            file.write(content)


def _code_origin(record: Mapping[str, Any]) -> dict[str, Any]:
    return {key: record.get("origin", {}).get(key) for key in ("commit", "dirty")}


def _supervisor_source() -> str:
    """From its loader, since on a host it is no file."""
    return str(cast(Any, _supervisor.__loader__).get_source(_supervisor.__name__))


def _supervise(run: Run, lock: int) -> None:
    store, spec = run.store, run.as_started
    env, gpus = (
        spec.environment(),
        _same_name_runs.GPUS_ARGUMENT + ",".join(["all"] if spec.gpus is None else spec.gpus),
    )
    marker = _marker.Marker(store.job, store.host, run.id, store.state_dir, _marker.absolute("~"), tuple(spec.shm))
    marks = {_marker.RUN_VARIABLE: marker.encode()}
    about = {"DFLASH_JOB": store.job, "DFLASH_HOST": store.host, "DFLASH_RUN": run.id, "DFLASH_LABEL": spec.label}
    about["DFLASH_ATTEMPT"] = str(run.attempt["number"])
    if run.guard_settings and run.guard_settings.stall:
        about["PYTHONFAULTHANDLER"] = "1"  # Python then prints its stacks on SIGABRT, even from a stuck C call.
    about[_marker.HIDDEN_VARIABLE] = ",".join(spec.env)
    about["DFLASH_RELEASE_DIR"] = run.release_folder or ""
    cwd, *argv = map(for_any_python, [spec.folder(run.release_folder), *spec.argv])
    orders = {"argv": argv, "cwd": cwd, "env": {**about, **env, **marks}, "locks": [lock]}
    with open(os.open(run.log.path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "wb") as log, _umask.of_the_login():
        point(store.path("current.log"), os.path.relpath(run.log.path, store.folder))
        supervisor = subprocess.Popen(
            [sys.executable, "-I", "-S", os.path.join(run.folder, "supervisor.py"), gpus],
            cwd="/",
            env={**session_environment(), **marks, _marker.SUPERVISOR_VARIABLE: "1"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            pass_fds=[lock],
            start_new_session=True,
        )
    with cast("IO[bytes]", supervisor.stdin) as pipe:
        pipe.write(json.dumps(orders).encode())
    if not select.select([cast("IO[bytes]", supervisor.stdout)], [], [], _ANSWER_SECONDS)[0]:
        raise OpsError(f"the supervisor did not start the job within {_ANSWER_SECONDS} s: see {run.log.path}")
    supervisor.returncode = 0  # It outlives us on purpose, so Popen need not warn of that.
