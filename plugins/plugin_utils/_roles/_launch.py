# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What the launch role adds to its modules: the job's environment, turns at waiting, and an eye on its peers."""

from __future__ import annotations

import getpass
import time
from contextlib import suppress
from typing import Any, Mapping

from ...module_utils._base._errors import OpsError
from ...module_utils._base._options import spec
from .._fleet._records import Launch, Wait, Wave
from .._play._host_task import FIRST_LOOK, HostTask
from .._settings import _guard
from ._stage import with_files_of

_WATCH_EVERY = 5
_ASK_PEERS_EVERY = 1
_PEERS_SECONDS = 60
_CALLED_OFF = {"changed": False, "run": None, "msg": "Another host has failed."}


def start(task: HostTask, options: Mapping[str, Any]) -> dict[str, Any]:
    """Start the run, and take a first turn at waiting for it."""
    if task.notes.called_off():
        return _CALLED_OFF
    wave = _wave(task)
    options = {**options, **(wave["starts"][task.host]["notes"] if wave else {})}
    launch = task.current.launch = Launch(options["name"], options["run"])
    options = with_files_of(task, options)
    env = {} if "from_run" in options else {"env": task.action.settings.sealed_env()}
    if env and task.plan and task.plan.trial and task.plan.trial.variant:
        env = task.action.settings.variant_options(task.plan.trial.variant)
    guard = _guard.sealed(task.action.settings) if launch.job == task.record.job else None
    try:
        given = {**options, **env, "guard": guard, "origin": origin(task), "wait": FIRST_LOOK}
        result = _look(task, launch, "job_start", given)
    except OpsError as error:
        launch.started = error.kind.is_silence or bool(error.details.get("changed"))
        raise
    launch.started, launch.id = result["changed"], result["run"]["id"] if result["run"] else launch.id
    launch.ready = result["done"]
    of_the_wait = {name: value for name, value in options.items() if name in spec("job_wait")}
    return _await(task, launch, of_the_wait, has_just_started=True)


def await_ready(task: HostTask, options: Mapping[str, Any]) -> dict[str, Any]:
    """Another turn or, after the waves, a last look that marks the run good."""
    launch, wave = task.current.launch, _wave(task)
    if task.notes.called_off():
        return _CALLED_OFF
    if launch is None:
        raise OpsError("the job has not been started on this host: run the role from its first task")
    if task.plan and wave is None:
        return _look(task, launch, "job_wait", options)
    # On the way back, no host watches a peer, and one whose start has failed has nothing to wait for.
    is_through = task.notes.recovering and wave is not None and not (task.host in wave["starts"] and task.record.wait)
    return _standing(task) if is_through else _await(task, launch, options)


def _wave(task: HostTask) -> Wave | None:
    number = task.action.value("__wave")
    return task.plan.orders.waves[number] if task.plan and number is not None else None


def _await(
    task: HostTask, launch: Launch, options: Mapping[str, Any], has_just_started: bool = False
) -> dict[str, Any]:
    """Wait for as long as no other host needs this worker. Those of earlier waves watch only from the next task on."""
    if task.action.check_mode:
        return _standing(task)
    wave = _wave(task)
    starting, waiting = (len(wave["starts"]), len(wave["waits"])) if wave else (len(task.hosts),) * 2
    crowded = task.outnumber_forks(waiting) or (has_just_started and waiting > starting)
    wait = task.wait_for(f"wave {task.action.value('__wave')}", starting)
    wait.is_launch = True
    try:
        if launch.ready or not (crowded and has_just_started):
            _take_turn(task, launch, wait, options, crowded)
    except OpsError as error:
        raise error.amended(changed=launch.started) from None
    return _standing(task)


def _standing(task: HostTask) -> dict[str, Any]:
    """``launch_result``."""
    launch = task.current.launch
    return {"changed": bool(launch and launch.started), "run": task.record.run}


def _take_turn(task: HostTask, launch: Launch, wait: Wait, options: Mapping[str, Any], crowded: bool) -> None:
    def attempt(seconds: float) -> str | None:
        seconds = min(seconds, _ASK_PEERS_EVERY) if launch.needs_a_peers_log else seconds
        result = _look(task, launch, "job_wait", {**options, "wait": seconds, "resume": wait.resume})
        wait.resume = result.get("resume")
        if result["done"]:
            return None
        return str(result["waiting_for"]) + (f": {result['last_line']}" if result["last_line"] else "")

    wait.over = launch.awaited
    if not launch.awaited:
        task.take_turn(wait, lambda seconds: None if launch.ready else attempt(seconds), crowded)
        launch.ready = launch.awaited = wait.over
        if crowded:
            return  # Only the end of this round will show whether there is anyone to wait for.
    # A run that is ready is watched until its whole wave is, since the others may depend on it.
    while launch.ready and task.notes.still_waiting(task.record):
        if time.time() - launch.seen_at >= _WATCH_EVERY:
            attempt(0)
        if crowded:
            return
        time.sleep(0.02)


def _look(task: HostTask, launch: Launch, module: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """Hosts of a wave tell each other when a log has matched, for runs with ``launch_ready_log_on: any``."""
    logged = _topic(task, "logged")
    claim = {"pivot": task.record.pivot, "pivot_job": task.record.job}
    if wave := _wave(task):
        options = {**options, "confirm": wave["confirm"]}
    given = {**options, **claim, "name": launch.job, "run": launch.id, "peer_logged": task.notes.through(logged) > 0}
    peer_saved = _has_a_peer_saved(task)
    try:
        result = task.call(module, {**given, "peer_saved": peer_saved is not False})
    except OpsError as error:
        task.record.run = error.details.get("run", task.record.run)
        if peer_saved is not None or not error.details.get("lacks_a_checkpoint"):
            _note_start(task, {"has_saved": True, **error.details} if module == "job_start" else error.details)
            raise
        time.sleep(FIRST_LOOK)
        result = {**error.details, "done": False, "waiting_for": "the other hosts to start", "last_line": ""}
    _note_start(task, result)
    task.record.run, launch.seen_at = result["run"], time.time()
    launch.needs_a_peers_log = result.get("logged") is False
    if result.pop("logged", False):
        task.notes.note_through(logged, task.host)
    return result


def _note_start(task: HostTask, result: dict[str, Any]) -> None:
    launch = task.current.launch
    if result.get("changed") or (launch and launch.started):
        task.record.notes = list(dict.fromkeys([*task.record.notes, *result.get("notes", ())]))
    if "has_saved" in result:
        task.notes.note_through(_topic(task, "saved" if result.pop("has_saved") else "not saved"), task.host)


def _has_a_peer_saved(task: HostTask) -> bool | None:
    """A host may start cold only if no host of its wave has a checkpoint. None while some have yet to tell."""
    wave, wait = _wave(task), task.record.wait
    starting = len(wave["starts"]) if wave else len(task.hosts)
    if starting == 1 or task.notes.through(_topic(task, "not saved")) >= starting:
        return False
    is_overdue = wait is not None and time.time() > wait.since + _PEERS_SECONDS
    return True if is_overdue or task.notes.through(_topic(task, "saved")) else None


def _topic(task: HostTask, what: str) -> str:
    return f"{what} in wave {task.action.value('__wave')} in {task.phase}"


def origin(task: HostTask) -> dict[str, Any]:
    """Who started the run, and how."""
    value = task.action.value
    user = value("awx_user_name")
    with suppress(OSError, KeyError):
        user = user or getpass.getuser()
    how = "automatic rollback" if task.notes.recovering else task.plan.verb.name if task.plan else "role"
    return {"user": user, "awx_job": value("awx_job_id"), "by": how}
