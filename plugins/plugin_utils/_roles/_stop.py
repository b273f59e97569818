# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What the stop role adds to its modules: turns at waiting, and what one of them hands on to the next."""

from __future__ import annotations

import time
from contextlib import contextmanager, suppress
from typing import Any, Iterator, Mapping

from ...module_utils._base._errors import OpsError
from ...module_utils._base._text import some
from .._calls import _container_kill
from .._fleet._records import Stop
from .._play._host_task import HostTask

_NOTHING_TO_DO = {"changed": False, "msg": "The container is stopped."}


def kill(task: HostTask, options: Mapping[str, Any]) -> dict[str, Any]:
    """Signal the job, and wait for as long as no other host needs this worker."""
    task.record.touched = True
    stop = task.current.stop = task.current.stop or Stop()
    hosts = len(task.plan.orders.stop or task.hosts) if task.plan else len(task.hosts)
    wait = task.wait_for("the exit", hosts)
    notes = task.plan.orders.stop[task.host]["notes"] if task.plan and task.plan.orders.stop else {}
    task.save()
    if task.action.in_container and options.get("gpus") and (options.get("programs") or options.get("regexes")):
        options = {**options, "gpus": _uuids(task, options)}

    def attempt(seconds: float) -> str | None:
        given = {**options, **notes, **_claim(task), "wait": seconds, "resume": wait.resume}
        try:
            if task.action.in_container:
                result = _container_kill.kill(task, given, stop.left_by or {})
            else:
                result = task.call("process_kill", {**given, "left_by": stop.left_by or {}})
        except OpsError as error:
            stop.processes = error.details if "stopped" in error.details else None
            raise
        task.record.claimed = True
        namesakes = result.pop("namesakes", ())
        if not task.record.found:  # Otherwise Stage has looked.
            task.refuse_namesakes(namesakes)
        wait.resume, stop.left_by = result.pop("resume", None), result.pop("left_by", None)
        stop.processes, stop.exited = result, result["done"]
        return None if stop.exited else _awaited_exit(result)

    with _reported(stop):
        task.take_turn(wait, attempt, task.outnumber_forks(hosts))
    if stop.exited and not task.action.check_mode:
        task.record.run = None
    if (stop.processes or {}).get("container") == "stopped":
        stop.processes, stop.container_stopped = None, True
        task.warn(
            f"container {task.action.connection.get_option('proxmox_vmid')} is stopped, so there was nothing to stop"
        )
    return stop.processes or _NOTHING_TO_DO


def clean(task: HostTask, options: Mapping[str, Any]) -> dict[str, Any]:
    stop = _after_the_kill(task)
    if stop.container_stopped:
        return _NOTHING_TO_DO
    with _reported(stop):
        stop.shm = task.call("shm_clean", {**options, "left_by": stop.left_by, "pivot": task.record.pivot})
    stop.left_by = None
    return stop.shm


def prove_free(task: HostTask, options: Mapping[str, Any]) -> dict[str, Any]:
    """Gives ``stop_result``. No host's GPUs wait for another host now, so there is no need to take turns."""
    if options.get("wait") == 0:
        return _look_at_gpus(task, options)
    stop = _after_the_kill(task)
    if stop.container_stopped:
        return stop.report
    wait = task.wait_for("free GPUs", len(task.hosts))

    def attempt(seconds: float) -> str | None:
        # In check mode the job still has its GPUs, so they are only read.
        limits = {"wait": 0, "timeout": 1} if task.action.check_mode else {"wait": seconds, "resume": wait.resume}
        try:
            result = task.call("gpu_free_check", {**options, **limits})
        except OpsError as error:
            stop.gpus = error.details.get("gpus")
            raise error.amended(f"{error}{_holders_seen_from_node(task, stop)}") from None
        stop.gpus, wait.resume = result["gpus"], result.get("resume")
        busy = [f"GPU {gpu['index']} ({gpu['used_mib']} MiB)" for gpu in result["gpus"] if gpu["state"] != "free"]
        return f"memory to drain on {some(busy)}" if busy and not task.action.check_mode else None

    with _reported(stop):
        task.take_turn(wait, attempt, crowded=False)
    return stop.report


def _look_at_gpus(task: HostTask, options: Mapping[str, Any]) -> dict[str, Any]:
    """With no stop before it. A busy GPU is then no failure."""
    result = task.call("gpu_free_check", options)
    stop = task.current.stop = Stop(gpus=result["gpus"])
    stop.seen_from_node = _holders_seen_from_node(task, stop).strip()
    return result


def move_output(task: HostTask, options: Mapping[str, Any]) -> dict[str, Any]:
    """Set output aside, or bring it back."""
    if "paths" in options:
        if task.notes.called_off():
            return {"changed": False, "msg": "Another host has failed, and its job may still be writing there."}
        _await_peers(task)
    result = task.call("job_set_aside", {**options, "pivot": task.record.pivot})
    task.record.moved += result["moved"]
    return result


def _uuids(task: HostTask, options: Mapping[str, Any]) -> list[str] | None:
    """Of the job's GPUs, for a container's node, which numbers them otherwise. Nothing here may block the stop."""
    if task.record.found:
        return [gpu["uuid"] for gpu in task.record.found["gpus"]]
    with suppress(OpsError):
        asked = {"gpus": options["gpus"], "nvidia_smi": options.get("nvidia_smi"), "wait": 0}
        return [gpu["uuid"] for gpu in task.call("gpu_free_check", asked)["gpus"]]
    return None


def _claim(task: HostTask) -> dict[str, Any]:
    """The first call takes the job over. stop.yml goes on doing so, as on a full disk no claim can be written."""
    claim = task.claim()
    task.record.pivot = claim.get("pivot", task.record.pivot)
    repeats = task.plan is not None and task.plan.verb.only_stops
    return claim if claim and (repeats or not task.record.claimed) else {"pivot": task.record.pivot}


def _after_the_kill(task: HostTask) -> Stop:
    """Under ``ignore_errors`` the role goes on after a failure, but must do no more."""
    stop, failure = task.current.stop, task.current.failure
    if failure:
        raise OpsError(failure.msg, **(stop or Stop()).report)
    if stop is None or not stop.exited:
        raise OpsError("the job has not been stopped on this host: run the role from its first task")
    return stop


def _await_peers(task: HostTask) -> None:
    """Hosts may share the folder. Only under the strategy ``free`` can a peer still be busy with its stop."""
    _after_the_kill(task)
    settings = task.action.settings
    deadline = time.time() + settings["stop_grace"] + settings["stop_timeout"]
    for peer in task.hosts:
        while (theirs := task.notes.record(peer, task.record.job).forward).stop and not theirs.stop.exited:
            if theirs.failure or time.time() > deadline:
                raise OpsError(f"nothing was set aside, as the job was not seen to exit on {peer} and may write there")
            time.sleep(0.1)


@contextmanager
def _reported(stop: Stop) -> Iterator[None]:
    """A failure's result has what was done before it."""
    try:
        yield
    except OpsError as error:
        raise OpsError(str(error), error.kind, hints=error.details.get("hints", []), **stop.report) from None


def _awaited_exit(result: Mapping[str, Any]) -> str:
    names = some([f"pid {process['pid']} ({process['command'][:60]})" for process in result["waiting_for"]], 2)
    return f"the exit of {names or 'the job'}" + (f": {result['last_line']}" if result["last_line"] else "")


def _holders_seen_from_node(task: HostTask, stop: Stop) -> str:
    """Only a container's node can see another container's process."""
    busy = [gpu for gpu in stop.gpus or () if gpu["state"] == "busy" and task.action.in_container]
    indices = {gpu["uuid"]: gpu["index"] for gpu in busy if not any(one["used_mib"] for one in gpu["holders"])}
    try:
        seen = task.call("proxmox_gpu_info", {"uuids": list(indices)})["gpus"] if indices else []
    except OpsError as node_error:
        return f" The node could not say more: {node_error}"
    holders = {indices[gpu["uuid"]]: some([one["text"] for one in gpu["holders"]], separator="; ") for gpu in seen}
    return "".join(f" Seen from the node, GPU {index} is held by {who}." for index, who in holders.items() if who)
