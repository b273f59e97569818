# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The steps of the stop role."""

from __future__ import annotations

import time
from typing import Any, Mapping

from ..module_utils._errors import OpsError
from ..module_utils._text import some
from . import _settings, _stage_steps
from ._step import IDLE, Step

_PARTS = ("processes", "shm", "gpus")


def stop(step: Step) -> dict[str, Any]:
    """Signal the job, and wait for as long as no other host needs this worker."""
    if step.plan.get("playbook", "stop") == "stop":
        step.warn(*_settings.misspelt(step.action.variables))
    step.record.update(progress={}, touched=True)
    result = wait(step)
    sets_aside = step.settings["stop_set_aside"] and not step.recovering and step.plan.get("playbook") != "rollback"
    return {**result, "then": "set_aside.yml"} if sets_aside else result


def wait(step: Step) -> dict[str, Any]:
    stopper = _Stopper(step)
    done = step.take_turn(stopper.progress, stopper.attempt)
    report = step.record[stopper.key]
    if done and not step.action.check_mode:
        step.record["run"] = None
    return {**report, "pending": not done, "then": IDLE if done else "wait.yml"}


def set_aside(step: Step) -> dict[str, Any]:
    if step.called_off():
        return {}  # Another host's job may still be writing there.
    options = {"paths": step.settings["stop_set_aside"], "reason": step.settings["stop_set_aside_reason"]}
    return _move(step, options)


def bring_back(step: Step) -> dict[str, Any]:
    """Put the output as it was for the run that is coming back."""
    if step.recovering and step.plan["playbook"] == "rollback":
        return _move(step, {"state": "aside_again"})
    returning = step.record["fallback"] if step.recovering else [step.record["order"]]
    return _move(
        step, {"state": "returned", "since": max((run["id"] for run in returning), default=step.plan["pivot"])}
    )


def _move(step: Step, options: Mapping[str, Any]) -> dict[str, Any]:
    result = step.call("job_set_aside", {**step.job(), "pivot": step.record.get("pivot"), **options})
    step.record.setdefault("moved", []).extend(result["moved"])
    return result


class _Stopper:
    def __init__(self, step: Step) -> None:
        self.step = step
        self.key = "undo" if step.recovering else "stop"
        self.progress: dict[str, Any] = step.record["progress"]
        settings, playbook = step.settings, step.plan.get("playbook", "stop")
        if step.recovering:
            # Where nothing was launched, this finishes a stop that broke off. It never takes what cannot come back.
            ours = [step.record["launch"]] if "launch" in step.record else step.record["fallback"]
            selection = {"jobs": [run["job"] for run in ours]}
        else:
            selection = settings.selection() if playbook == "stop" else _stage_steps.selection(step)
        self.kill = {**selection, **settings.prefixed("stop", "signal", "grace", "timeout", "whole_tree")}
        verify = ("gpu_max_used_mib", "gpu_timeout", "gpu_processes_only", "cuda_probe")
        surveyed = [gpu["uuid"] for gpu in step.record["survey"]["gpus"]] if playbook == "rollback" else None
        self.options = {
            **step.job(),
            **self.kill,
            **settings.shm(),
            **settings.prefixed("stop", *verify),
            "gpus": settings["job_gpus"] if surveyed is None else surveyed,
            "nvidia_smi": settings["job_nvidia_smi"],
            "owed": [{**run, "by": self._debtor()} for run in step.record.get("fallback", ())],
            "reject": step.record.get("launch", {}).get("id") if step.recovering else None,
        }

    def _debtor(self) -> str:
        """A rollback that takes over an unfinished pivot is still finishing that pivot."""
        inherited = any(run.get("by") == "pivot" for run in self.step.record["survey"]["owed"])
        return "pivot" if inherited else str(self.step.plan["playbook"])

    def _call(self, **more: Any) -> dict[str, Any]:
        """The first call takes the job over. stop.yml goes on doing so, as on a full disk no claim can be written."""
        step, pivot = self.step, self.step.plan.get("pivot")
        claiming = pivot and (step.plan["playbook"] == "stop" or not step.record.get("stopping"))
        if pivot:
            step.record["pivot"] = pivot
        age = time.time() - step.plan["began"] if claiming else None
        result = step.call("job_stop", {**self.options, "pivot": step.record.get("pivot"), "pivot_age": age, **more})
        step.record["stopping"] = True
        return result

    def attempt(self, seconds: float) -> str | None:
        """Returns what is still awaited."""
        if self.step.action.in_container and not self.progress.get("killed", {}).get("done"):
            result = self._kill_from_node(seconds)
            if result:
                return self._note(result)
        try:
            result = self._call(wait=seconds, resume=self.progress.get("resume"))
        except OpsError as error:
            self._note(error.details)
            raise self._with_holders_from_node(error) from None
        self.progress["resume"] = result.get("resume")
        return self._note(result)

    def _kill_from_node(self, seconds: float) -> dict[str, Any] | None:
        """Returns a result unless the rest of the stop is now due inside the container."""
        step, resume = self.step, self.progress.get("resume")
        try:
            resume = self._call(prepare_only=True, resume=resume)["resume"]
        except OpsError as error:
            # A container that cannot start a module, say at its pid limit, is the one that most needs the kill.
            if error.details.get("superseded") or error.details.get("lost"):
                raise
        become_user = (
            [step.action._connection.become.get_option("become_user")] if step.action._connection.become else []
        )
        options = {
            **self.kill,
            "users": [*self.kill.get("users", []), *become_user],
            "vmid": step.action._connection.get_option("proxmox_vmid"),
            "host": step.host,
            "state_dir": step.settings["job_state_dir"],
            "resume": resume["token"] if resume else self.progress.get("killed", {}).get("resume"),
            "wait": seconds,
        }
        try:
            killed = step.call("proxmox_pct_kill", options, on_node=True)
        except OpsError as error:
            self._note({"processes": error.details if "stopped" in error.details else None})
            raise
        self.progress["killed"] = killed
        self.progress["resume"] = resume and {**resume, "token": killed.get("resume")}
        if killed.get("container") == "stopped":
            step.warn(f"container {options['vmid']} is stopped, so there was nothing to stop")
            return {"done": True}
        return None if killed["done"] else {"done": False}

    def _note(self, result: Mapping[str, Any]) -> str | None:
        report = {part: result.get(part) for part in _PARTS}
        killed = self.progress.get("killed")
        if killed and (killed["changed"] or not report["processes"]):
            report["processes"] = {key: value for key, value in killed.items() if key != "resume"}
        report["changed"] = any((report[part] or {}).get("changed") for part in ("processes", "shm"))
        self.step.record[self.key] = report
        if result.get("done", True):
            return None
        busy = [f"GPU {gpu['index']} ({gpu['used_mib']} MiB)" for gpu in report["gpus"] or () if gpu["state"] != "free"]
        if busy:
            return f"memory to drain on {some(busy)}"
        left = [
            f"pid {process['pid']} ({process['command'][:60]})"
            for process in (report["processes"] or {}).get("waiting_for", ())
        ]
        return f"the exit of {some(left, 2) or 'the job'}" + (
            f": {result['last_line']}" if result.get("last_line") else ""
        )

    def _with_holders_from_node(self, error: OpsError) -> OpsError:
        """Only the node can see another container's process."""
        gpus = error.details.get("gpus") or ()
        unexplained = {
            gpu["uuid"]: gpu["index"]
            for gpu in gpus
            if gpu.get("state") == "busy" and not any(holder["used_mib"] for holder in gpu["holders"])
        }
        details = {key: value for key, value in error.details.items() if key != "resume"}
        message = str(error)
        if unexplained and self.step.action.in_container:
            try:
                seen = self.step.call("proxmox_gpu_info", {"uuids": list(unexplained)}, on_node=True)["gpus"]
            except OpsError as node_error:
                seen, message = [], f"{message} The node could not say more: {node_error}"
            for gpu in (gpu for gpu in seen if gpu["holders"]):
                holders = some([holder["text"] for holder in gpu["holders"]], separator="; ")
                message += f" Seen from the node, GPU {unexplained[gpu['uuid']]} is held by {holders}."
        return type(error)(message, **details)
