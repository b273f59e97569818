# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What a report, such as status, reads from a host. A failure is only noted: the host stays until the report is out."""

from __future__ import annotations

from typing import Any, Mapping

from ...module_utils._base._errors import OpsError
from .._calls._action import Action
from .._fleet import _timeline
from .._fleet._readings import Reading
from .._fleet._verbs import Verb
from .._play import _summary_json
from .._play._host_task import HostTask
from .._play._notes import Ticket
from .._play._reading_notes import amending, readings
from .._settings._hosts import matching
from .._settings._variables import misspelt

_HISTORY_SECONDS = 45 * 60
_LONGEST_PAUSE_IN_FOLLOWING = 2
_LONGEST_PAUSE_IN_WAITING = 5
_OF_ONE_RUN = ("wait_run", "wait_for_log", "wait_for_step", "wait_for_seconds")


def begin(action: Action, verb: Verb, is_playbook: bool) -> dict[str, Any]:
    """What job_settings returns. ``has_job`` says whether there is anything to read."""
    settings = action.settings
    readings(action).write(Reading(verb=verb, job=None, error=None, hints=misspelt(action.variables)), action.host)
    with amending(action) as reading:
        _summary_json.claim(action, verb.name, [action.host] if is_playbook else [])
        pattern = settings["job_hosts"] if is_playbook and "job_hosts" not in action.extra_variables else "all"
        reading["outside"] = pattern != "all" and action.host not in matching(pattern, action, action.variables)
        reading["job"] = None if reading["outside"] else settings["job_name"]
        if reading["job"]:
            verb = reading["verb"] = verb.switch[1] if verb.switch and settings[verb.switch[0]] else verb
            inputs = settings.read_by(verb.name, *verb.reads)
            if "wait_for_step" in inputs or verb.name in ("exec", "fetch", "push", "prune"):
                settings.check_whole_words()
            if inputs.get("wait_queue") and (goals := [name for name in _OF_ONE_RUN if inputs[name] != ""]):
                raise OpsError(f"wait_queue (--queue) waits for all entries, so it does not go with {goals[0]}")
            reading["settings"] = inputs
            ticket = Ticket(play=action.play_id, job=reading["job"], use=action.execution_id, planned=False)
            return {**inputs, "has_job": True, "board": ticket}
    return {"has_job": False}


def read(task: HostTask, options: Mapping[str, Any]) -> dict[str, Any]:
    """job_info. Its answer is for the report."""
    with amending(task.action) as reading:
        has_metrics = "warmup" in options and reading["settings"]["history_metrics"] != []
        is_slow = has_metrics or "grep" in options
        with task.reaching_host(*(("the logs to be read", _HISTORY_SECONDS) if is_slow else ("an answer", 0))):
            if has_metrics:
                result = _with_metrics(task, options)
            else:
                result = task.call("job_info", {**options, **({} if options.get("status") else {"metrics": {}})})
        reading["runs"] = _timeline.dated(result["runs"], result["clock"])
        reading["hints"] = [*result["hints"], *reading["hints"]]
        reading.update(result.get("status", {}))
        if "queue" in result:
            reading["queue"] = result["queue"]
        for run in result["runs"] if "lines" in options else ():
            if run["log_bytes"] is None:
                reading["error"] = f"the log {run['log']} is gone"
    return {}


def _with_metrics(task: HostTask, options: Mapping[str, Any]) -> dict[str, Any]:
    from ._history_cache import Cache  # Only history needs it.

    cache = Cache(options["name"], task.host, options["state_dir"])
    result = task.call("job_info", {**options, "find": True, "known": list(cache.known)})
    cache.fill(result["runs"])
    if not task.action.check_mode:
        cache.keep(result["runs"])
    return result


def fetch(task: HostTask, options: Mapping[str, Any]) -> dict[str, Any]:
    """log_fetch, for the run that ``read`` found."""
    from . import _log_copy  # Only this task needs it.

    with amending(task.action) as reading:
        for run in reading.get("runs", ()):
            if run["log_bytes"] is not None:
                reading["fetched"] = _log_copy.fetch(task, run, options["dest"])
    return {}


def follow(task: HostTask, options: Mapping[str, Any]) -> dict[str, Any]:
    """log_follow. Unless one run is wanted, a host that is down or has no run is followed too, as that may change."""
    from .._play import _pollers

    reading = readings(task.action).read(task.host) or Reading()
    if reading["settings"]["logs_run"] in ("", "current"):
        _pollers.start(task, "log_follow", options, _LONGEST_PAUSE_IN_FOLLOWING)
    elif reading.get("runs"):
        _pollers.start(task, "log_follow", {**options, "run": reading["runs"][0]["id"]}, _LONGEST_PAUSE_IN_FOLLOWING)
    return {}


def watch(task: HostTask, options: Mapping[str, Any]) -> dict[str, Any]:
    """job_watch, for the run that ``read`` found. A long log takes time to search, so only a goal has it searched."""
    from .._play import _pollers

    reading = readings(task.action).read(task.host) or Reading()
    counts = reading["settings"]["wait_for_step"] != ""
    options = {**options, "counts": counts, "step": options.get("step") if counts else None}
    for run in reading.get("runs", ()):
        _pollers.start(task, "job_watch", {**options, "run": run["id"]}, _LONGEST_PAUSE_IN_WAITING)
    return {}
