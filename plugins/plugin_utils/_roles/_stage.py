# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What the roles add to the modules that come before anything is stopped."""

from __future__ import annotations

import time
from typing import Any, Callable, Mapping, cast

from ...module_utils._base._errors import Kind, OpsError
from ...module_utils._base._names import command
from ...module_utils._base._results import ROLLBACK_DEPTH, TRIALS, Survey, is_entry
from ...module_utils._base._settings import SETTINGS
from ...module_utils._base._text import some
from .._calls._call_deadline import tell
from .._fleet import _refusals, _targets, _timeline
from .._play._host_task import HostTask, copy_seconds
from .._settings import _guard
from .._shipping._delivery import ship


def release(task: HostTask, options: Mapping[str, Any]) -> dict[str, Any]:
    def attempt() -> dict[str, Any]:
        seconds = float(options["check_timeout"]) + copy_seconds(options)
        with task.reaching_host("the new code to be copied and checked", seconds):
            return ship(task, {**with_files_of(task, options), **_secrets(task), "detach": True}, task.claim)

    result = _once_built(task, attempt)
    if note := result.pop("new_environment", None):
        task.record.notes.append(note)
    task.hint(*result["hints"])
    if result.pop("is_first", False) and (left_out := result["staged"]["origin"].get("left_out")):
        task.record.notes.append(f"not shipped, as git ignores it: {some(left_out, 10)}")
    return _note_survey(task, result)


def check(task: HostTask, options: Mapping[str, Any]) -> dict[str, Any]:
    if options.get("take_over"):
        return _take_over(task, options)
    settings = task.action.settings
    if task.plan and task.plan.verb.has_variants:
        return _check_variant(task, options, str(task.action.value("__variant")))
    asked = {**with_files_of(task, options), **_secrets(task), "detach": True}
    result = _once_built(task, lambda: task.call("job_check", {**asked, **task.claim()}))
    if settings["deploy_src"] and not (result["release"] or "from_run" in options or task.action.check_mode):
        raise OpsError(
            f"deploy_src is set, but no release is staged here: run {command('deploy')} or {command('pivot')}"
        )
    if task.plan and "unused" in result:
        _check_extra_variables(task, task.plan.verb.name, result.pop("unused"))
    return _note_survey(task, result)


def _once_built(task: HostTask, attempt: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """A host that must first build an environment is asked again after that. No call lasts as long as the build."""
    since, sent = time.time(), {}
    while path := (result := attempt()).get("building"):
        sent.update({"sent_bytes": result["sent_bytes"]} if result.get("sent_bytes") else {})
        while doing := task.call("job_build", {"path": path})["doing"]:
            tell(task.host, since, "the job's packages" + ("" if task.action.task.no_log else f": {doing}"))
    return {**result, **sent}


def with_files_of(task: HostTask, options: Mapping[str, Any]) -> dict[str, Any]:
    """Runs that are compared all begin at the start. One that the user names by its id gets its own very files."""
    if task.plan and (task.plan.verb.judges or task.plan.verb.queues):
        return {**options, "files_of": None}
    is_named = "from_run" in options and options["from_run"] == task.record.settings.rollback_to
    return {**options, "files_of": options["from_run"]} if is_named else dict(options)


def list_runs(task: HostTask, options: Mapping[str, Any]) -> dict[str, Any]:
    """The runs are for the gate. As a result, they would only flood the output."""
    earlier = {"lineage": task.planned.salt, "run": task.record.settings.rollback_to}
    lineage = earlier if task.planned.verb.starts_again == "earlier" else {}
    # Each heal may have been followed by its automatic rollback.
    depth = {"runs": 2 * task.record.settings.heal_budget + 1} if task.planned.verb.unattended else {}
    info = task.call("job_info", {**options, **lineage, **depth})
    if not lineage and any(run["origin"].get("by") in TRIALS for run in info["runs"]):
        info = task.call("job_info", {**options, "runs": ROLLBACK_DEPTH})  # A resume may have to pass over it.
    runs = [run for run in info["runs"] if not is_entry(run)]
    task.record.entry = next(filter(is_entry, _timeline.dated(info["runs"], info["clock"])), None)
    task.record.queue = info.get("queue")
    task.record.run = next((run for run in runs if run["job"] == task.record.job), None)
    if cut_off := info.get("cut_off"):
        nothing = {"id": _targets.CUT_OFF + task.host, "good": False, "restored_from": None}
        runs = [{**nothing, "job": cut_off["job"], "started_at": cut_off["at"]}, *runs]
    task.record.history = _timeline.dated(runs, info["clock"])
    return {}


def guard(task: HostTask, options: Mapping[str, Any]) -> dict[str, Any]:
    result = task.call("job_guard", {**options, "guard": _guard.sealed(task.action.settings)})
    task.record.run = result["run"]
    task.record.notes += [f"{name} works" for name in result["tested"]]
    return result


def _secrets(task: HostTask) -> dict[str, Any]:
    return {"env": task.action.settings.sealed_env(), "guard": _guard.sealed(task.action.settings)}


def _check_variant(task: HostTask, options: Mapping[str, Any], label: str) -> dict[str, Any]:
    """Against the code that Stage has shipped. Check mode has shipped none."""
    try:
        if not task.action.check_mode:
            task.call("job_check", {**options, **task.action.settings.variant_options(label)})
    except OpsError as error:
        raise error.amended(f"the variant {label}: {error}") from None
    return {"changed": False}


def _check_extra_variables(task: HostTask, verb: str, unused: Mapping[str, bool]) -> None:
    """``unused`` goes by job_check's options, where launch_env_extra is a part of ``env``."""
    given = [
        row for row in map(SETTINGS.__getitem__, sorted(task.action.given_as_extra)) if row.recorded or row.restarts
    ]
    options = {row.name: "env" if row.secret else row.options.get("job_check", "") for row in given}
    overruled = {name: unused[option] for name, option in options.items() if option in unused}
    _refusals.refuse_unused(verb, overruled)
    if overruled:
        task.warn(f"{command(verb)} starts the run as it was recorded, not with today's {some(list(overruled))}")


def _take_over(task: HostTask, options: Mapping[str, Any]) -> dict[str, Any]:
    """Another pivot was under way during Stage, and may have got further since."""
    try:
        result = task.call("job_check", {**options, **task.claim()})
    except OpsError as error:
        if error.kind is Kind.SUPERSEDED:
            raise
        # Failing here would leave the other pivot's work undone on every host. After a failed stop it is rolled back.
        return {}
    task.record.survey.update({"runs": result["runs"], "runs_to_restore": result["runs_to_restore"]})
    return result


def _note_survey(task: HostTask, result: dict[str, Any]) -> dict[str, Any]:
    task.record.found = cast(Survey, {key: result.get(key) for key in Survey.__annotations__})
    task.record.run, task.record.pivot = result["current"], result["pivot"]
    task.refuse_namesakes(result["obstacles"]["namesakes"])
    if (new_command := result.pop("new_command", None)) and task.plan and task.plan.verb.ships:
        task.record.notes += [] if task.plan.verb.has_variants or task.plan.verb.queues else [new_command]
    if result.pop("guard_changed", False):
        task.record.notes.append("its guard has taken up today's settings, with no restart")
        result["changed"] = True
    return result
