# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Starting a new run: its record, its files, and its first attempt."""

from __future__ import annotations

import os
import re
import time
from contextlib import ExitStack
from typing import Any, Mapping

from .._base._errors import OpsError
from .._base._names import command, new_id
from .._base._redaction import unseal
from .._base._results import LIVE
from .._base._text import some
from .._files import _copying, _keeping, _moved_files, _run_files
from .._process import _matching
from .._process._processes import Table
from .._state import _journal, _lineage, _links, _releases, _run_record, _runs
from .._state._request import resume_args_of, selection_of, spec_of
from .._state._runs import Run
from .._state._spec import Spec
from .._state._store import Store, write_record
from . import _arming, _cold_start, _readiness, _spares, _supervising, _waiting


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
        notes: list[str] = []
        if run is None:
            _readiness.check_ports_free(spec.ready, table)
            run, notes = launch(store, spec, {**params, "warm": _spares.asked_for(params)})
        elif not params["from_run"]:
            _arming.configure(run, unseal(params["guard"]), run.observe(run.processes(table)))
        if params["restage"] and params["from_run"]:
            with store.best_effort():
                _releases.stage(store, spec, _code_origin(run.record))
    has_saved = run.attempt["sees_a_checkpoint"]
    try:
        result = _waiting.wait(run, params)
    except OpsError as error:
        raise error.amended(changed=changed, notes=notes, has_saved=has_saved) from None
    return {**result, "changed": changed, "notes": [*notes, *result["notes"]], "has_saved": has_saved}


def _spec(store: Store, params: Mapping[str, Any]) -> Spec:
    return _releases.spec_to_start(store, spec_of(params), params["from_run"], params["staged"])


def _already_running(store: Store, spec: Spec, params: Mapping[str, Any], table: Table) -> Run | None:
    """The live run that is this very one. Anything else in the way is an error: a job never runs twice."""
    live = _runs.processes_by_run(store, table)
    selection = selection_of(params)._replace(jobs=[store.job, *params["jobs"]])
    in_the_way = _matching.select(table, selection).targets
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
    left = [f"pid {process.pid} ({process.command})" for process in in_the_way]
    if left:
        raise OpsError(f"not started, because the old job is still there: {some(left, 3)}. Stop it first")
    return None


def launch(store: Store, spec: Spec, params: Mapping[str, Any]) -> tuple[Run, list[str]]:
    """The caller holds the store's lock. Returns the run, and notes on what became of files."""
    spec.environment()  # It fails if the interpreter is gone, and then nothing is touched.
    name, source = _new_name(store, params["run"] or new_id()), _keeping.source_of(store, params)
    release = _releases.require(store, spec.release) if spec.release else None
    record = _record(store, name, spec, source, params)
    files = _keeping.Start(store, release, source, params["keep_gib"])
    with ExitStack() as stack:
        lock = stack.enter_context(_supervising.job_lock(store))
        files.clear_the_way(_runs.id_of(name), spec.label, bool(record["resume_args"]), params["pivot"], stack)
        draft = store.path("runs", ".draft")
        _copying.remove_folder(draft)
        os.mkdir(draft)
        files.hand_over(draft, is_new_code=not params["from_run"])
        _supervising.equip(draft)
        cold = bool(source and params["from_run"] and _cold_start.is_due_alone(source))
        fields = _run_record.initial_fields(time.time())
        fields["attempt"].update(files.seen, cold=cold and not files.seen["sees_a_checkpoint"])
        began_at = source.record["line_began_at"] if source else fields["started_at"]
        write_record(f"{draft}/run.json", {**fields, **record, "storage": files.storage, "line_began_at": began_at})
        os.rename(draft, store.path("runs", name))  # Only a whole run gets a name.
        run = Run(store, name)
        _run_files.bring_in(run)
        _links.switch(store, spec.links, run.work_folder)
        _supervising.supervise(run, [lock, *files.locks])
    with store.best_effort():
        files.notes += _moved_files.notes_on(files.last, run, params["pivot"]) if files.last else []
    return run, files.notes


def _new_name(store: Store, run_id: str) -> str:
    if not re.fullmatch(r"[0-9A-Za-z][\w.-]{0,63}", run_id):
        raise OpsError(f"{run_id!r} cannot be a run's id: use letters, digits, dots and dashes")
    names = _runs.names(store)
    if any(_runs.id_of(name) == run_id for name in names):
        raise OpsError(f"run {run_id} has been started here before: each run needs an id of its own")
    return f"{_runs.number_of(names[0]) + 1 if names else 1:06d}_{run_id}"


def _record(store: Store, name: str, spec: Spec, source: Run | None, params: Mapping[str, Any]) -> dict[str, Any]:
    """The fields that the options decide."""
    slug = re.sub(r"[^\w.]+", "-", spec.label)[:40].strip("-.")
    earlier = _runs.find(store, params["from_run"]).record if params["from_run"] else None
    code = earlier or params["staged"] or _releases.staged(store)
    return {
        "spec": spec._asdict(),
        "project": params["project"] or (earlier["project"] if earlier else ""),
        "left_out": earlier["left_out"] if earlier else code.get("origin", {}).get("left_out", []),
        "log": f"{_runs.id_of(name)}-{slug}.log" if slug else f"{_runs.id_of(name)}.log",
        "origin": {**_code_origin(code), **params["origin"]},
        "replaced": _lineage.awaiting_return(_waiting.play_store(store, params)),
        "restored_from": params["from_run"],
        "resumed": source is not None,
        "resume_args": (earlier and earlier["resume_args"]) or resume_args_of(params),
        "guard": unseal(params["guard"]) or (earlier and earlier["guard"]),
        "files_from": source and source.id,
        "files_of": earlier["files_of"] if earlier else params["files_of"],
        "named": source.record["named"] if source else [],
        "keep_gib": params["keep_gib"],
        "warm": params["warm"],
    }


def _code_origin(record: Mapping[str, Any]) -> dict[str, Any]:
    return {key: record.get("origin", {}).get(key) for key in ("commit", "dirty")}
