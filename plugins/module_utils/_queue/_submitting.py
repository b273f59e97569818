# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Adding entries to a host's queue, each frozen as it will run, and seeing to it that the queue has a runner."""

from __future__ import annotations

import os
from typing import Any, Mapping

from .._base import _shapes
from .._base._errors import OpsError
from .._base._marker import Marker, absolute
from .._base._names import command
from .._base._redaction import unseal
from .._base._text import printable
from .._files import _places
from .._process._processes import Table
from .._run import _arming, _engine_copy, _spares
from .._run._signs_of_work import is_part_of_a_larger_job
from .._state import _queue, _releases, _runs
from .._state._queue import LONGEST, RUNNER, WAITING, Entry, Queue
from .._state._request import resume_args_of, spec_of
from .._state._runs import Run
from .._state._store import Store
from . import _common_places


def submit(params: Mapping[str, Any], check: bool) -> dict[str, Any]:
    """The call job_submit. It takes the options of a start. ``order`` has the entries, and what they share."""
    store, order = Store.of(params), unseal(params["order"])
    _shapes.require("order", order, {"shared": dict, "entries": [dict], "borrow": bool}, "what submit.yml gives")
    queue, own = Queue(store), _runs.current(store)
    processes = own.processes(Table()) if own else []
    if is_part_of_a_larger_job(processes):
        raise OpsError("the job spans hosts, as its running ranks show, and an entry of the queue runs on one")
    if own and processes and order["borrow"] and not own.resume_args:
        store.warn("the borrowed run has no launch_resume_args, so it may begin anew when it comes back")
    if not check:
        with store.locked():
            entries = [_frozen(store, params, order, each) for each in order["entries"]]
            if own and processes and order["borrow"]:
                _refuse_saves_of(own, entries)
            _add(queue, entries, order["borrow"])
            if not processes:
                with store.best_effort():
                    queue.note(turn_after=queue.own_newest)
    return {"changed": True, "queue": queue.standing(Table()), "hints": store.warnings}


def _refuse_saves_of(own: Run, entries: list[Entry]) -> None:
    for spec in {spec.text: spec for spec in map(_queue.spec_of, entries)}.values():
        if place := _common_places.of_a_borrowed_run(own.store, own.spec, spec, _places.storage_of(own)):
            raise OpsError(
                f"the borrowed run would come back from an entry's checkpoint, as both save in {printable(place)}. "
                f"{_common_places.REMEDY}, or list that folder in deploy_shared_paths"
            )


def _frozen(store: Store, params: Mapping[str, Any], order: Mapping[str, Any], own: Mapping[str, Any]) -> Entry:
    spec = _releases.spec_to_start(store, spec_of({**params, **own["options"]}), None, params["staged"])
    if order["shared"]["gpus"] < len(order["shared"]["pool"]):  # It would overrule the lane's.
        spec = spec._replace(env={name: value for name, value in spec.env.items() if name != "CUDA_VISIBLE_DEVICES"})
    return {
        **order["shared"],
        **{key: own[key] for key in ("id", "setup")},
        **{key: params[key] for key in ("project", "staged", "keep_gib", "origin")},
        "spec": spec._asdict(),
        "resume_args": resume_args_of(params),
        "warm": _spares.asked_for(params),
        "starts": 0,
    }


def _add(queue: Queue, entries: list[Entry], borrows: bool) -> None:
    store, name = queue.store, entries[0]["spec"]["release"]
    if len(queue.names(WAITING)) + len(entries) > LONGEST:
        raise OpsError(f"at most {LONGEST} entries may wait on a host: wait, or use {command('cancel')}")
    storage, had_work = _places.storage(store, _releases.require(store, name) if name else None), queue.has_work
    names = queue.add([{**entry, "storage": storage} for entry in entries], borrows)
    try:
        if not had_work:
            queue.set_pause(None)
            queue.note(began_with=names[0], failures=0, why=None, turn_after=None)
        if not queue.pause:
            see_to_a_runner(queue)
    except (OpsError, OSError):
        queue.withdraw(names)
        raise


def see_to_a_runner(queue: Queue) -> bool:
    """The caller holds the store's lock. Returns whether it had to start one."""
    if queue.has_a_runner():
        return False
    store, entry, engine = queue.store, queue.newest(), os.path.join(queue.folder, _arming.ENGINE)
    try:
        _engine_copy.write(engine, "_queue._main")
    except OSError:
        if not os.path.exists(engine):  # On a full disk, the last copy will do.
            raise
    owner = (entry["project"], str(entry["origin"].get("user") or "")) if entry else ("", "")
    marker = Marker(store.job, store.host, RUNNER, store.state_dir, absolute("~"), (), *owner)
    _arming.spawn(queue.folder, "queue", marker, queue.note_runner)
    return True
