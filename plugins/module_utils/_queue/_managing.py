# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Reading a host's queue, cancelling entries, and going on after a pause or a lost runner."""

from __future__ import annotations

from typing import Any, Mapping

from .._base._errors import OpsError
from .._base._results import BY_QUEUE, BY_USER
from .._process._processes import Table
from .._state import _queue
from .._state._queue import ENDED, WAITING, Queue
from .._state._store import Store
from . import _ranking
from ._submitting import see_to_a_runner


def read(params: Mapping[str, Any], _check: bool) -> dict[str, Any]:
    """The call job_queue. With ``once_at_rest``, a queue that is at work lists no entries."""
    queue = Queue(Store.of(params))
    standing = queue.standing(Table())
    result = {"changed": False, "queue": standing, "hints": queue.store.warnings}
    if params["once_at_rest"] and standing["state"] in ("running", "waiting"):
        return result
    waiting = {name: _ranking.brief(entry) for name, entry in queue.entries(WAITING)}
    ended = {name: _ranking.brief(entry) for name, entry in queue.entries(ENDED)} if params["ended"] else {}
    return {**result, "waiting": [waiting[name] for name in waiting if name not in ended], "ended": [*ended.values()]}


def cancel(params: Mapping[str, Any], check: bool) -> dict[str, Any]:
    """The call job_cancel. The runner stops an entry that runs, as soon as it finds that it waits no more."""
    queue, wanted = Queue(Store.of(params)), set(params["entries"])
    if not queue.store.has_a_queue:
        return {"changed": False, "cancelled": [], "queue": queue.standing(Table())}
    with queue.store.locked():
        waiting = {name: (entry, _ranking.brief(entry)) for name, entry in queue.entries(WAITING)}
        chosen = {
            name: (entry, brief)
            for name, (entry, brief) in waiting.items()
            if params["all"] or wanted & {entry["spec"]["label"], brief["label"], brief["id"], brief["run"]}
        }
        if any(params["project"] and entry["project"] not in ("", params["project"]) for entry, _ in chosen.values()):
            raise OpsError("those entries are another project's: give your job another job_name")
        running = queue.standing(Table())["running"]
        if chosen and not check:
            for name in chosen:
                queue.cancel(name)
            _after_cancelling(queue, bool(running))
    cancelled = [{**brief, "was_running": brief["run"] in running} for _entry, brief in chosen.values()]
    return {"changed": bool(chosen), "cancelled": cancelled, "queue": queue.standing(Table())}


def _after_cancelling(queue: Queue, has_runs: bool) -> None:
    if queue.has_given_way and not queue.names(WAITING):
        with queue.store.best_effort():
            queue.note(borrowed=None)  # The user has stopped the job, so it stays down.
    if not queue.has_work:
        queue.set_pause(None)
    if not queue.has_given_way and (has_runs or (queue.borrowed and not queue.names(WAITING))):
        see_to_a_runner(queue)


def go_on(params: Mapping[str, Any], check: bool) -> dict[str, Any]:
    """The call job_go_on. It lifts a pause only if that is among ``pauses``, so a later stop still wins."""
    queue, changed = Queue(Store.of(params)), check
    if not check and queue.store.has_a_queue:
        with queue.store.locked():
            if queue.pause in (*params["pauses"], _queue.pause_of(params["pivot"])):
                _lift_pause(queue)
                changed = True
            if queue.has_work and not queue.has_given_way:
                changed |= see_to_a_runner(queue)
    return {"changed": changed, "queue": queue.standing(Table()), "hints": queue.store.warnings}


def _lift_pause(queue: Queue) -> None:
    if (borrowed := queue.borrowed) and borrowed.stopped_by == BY_USER:
        borrowed.forget_stop()
        borrowed.note_stop(BY_QUEUE)
    with queue.store.best_effort():
        queue.note(failures=0, why=None)
    queue.set_pause(None)
