# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What the roles add to the modules that come before anything is stopped."""

from __future__ import annotations

from typing import Any, Mapping, cast

from ...module_utils._base._errors import Kind, OpsError
from ...module_utils._base._results import ROLLBACK_DEPTH, TRIALS, Survey
from ...module_utils._base._text import some
from .._fleet import _refusals, _targets, _timeline
from .._play._host_task import HostTask
from .._settings import _guard
from .._shipping._delivery import ship

_OPTION_OF = {
    **{f"launch_{name}": name for name in ("command", "args", "resume_args", "env", "chdir", "label")},
    **{f"launch_ready_{name}": f"ready_{name}" for name in ("log", "log_on", "port", "url", "timeout")},
    "launch_settle": "ready_settle",
    "launch_env_extra": "env",
    "job_python": "python",
    "job_gpus": "gpus",
}
"""The variables that a run records, and what job_check calls each in ``unused``."""


def release(task: HostTask, options: Mapping[str, Any]) -> dict[str, Any]:
    with task.reaching_host("the new code to be copied and checked", float(options["check_timeout"])):
        result = ship(task, {**options, **_secrets(task)}, task.claim)
    task.hint(*result["hints"])
    return _note_survey(task, result)


def check(task: HostTask, options: Mapping[str, Any]) -> dict[str, Any]:
    if options.get("take_over"):
        return _take_over(task, options)
    settings = task.action.settings
    if task.plan and task.plan.playbook == "sweep":
        return _check_variant(task, options, str(task.action.value("__variant")))
    result = task.call("job_check", {**options, **_secrets(task), **task.claim()})
    if settings["deploy_src"] and not (result["release"] or "from_run" in options or task.action.check_mode):
        raise OpsError("deploy_src is set, but no release is staged on this host: run deploy.yml or pivot.yml")
    if task.plan and "unused" in result:
        _check_extra_variables(task, task.plan.playbook, result.pop("unused"))
    return _note_survey(task, result)


def list_runs(task: HostTask, options: Mapping[str, Any]) -> dict[str, Any]:
    """The runs are for the gate. As a result, they would only flood the output."""
    lineage = {"lineage": task.plan.salt} if task.plan and task.plan.playbook == "rollback" else {}
    # Each heal may have been followed by its automatic rollback.
    depth = {"runs": 2 * task.record.settings.heal_budget + 1} if task.plan and task.plan.playbook == "heal" else {}
    info = task.call("job_info", {**options, **lineage, **depth})
    if not lineage and any(run["origin"].get("by") in TRIALS for run in info["runs"]):
        info = task.call("job_info", {**options, "runs": ROLLBACK_DEPTH})  # A resume may have to pass over it.
    runs = info["runs"]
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


def _check_extra_variables(task: HostTask, playbook: str, unused: Mapping[str, bool]) -> None:
    given = task.action.given_as_extra
    overruled = {name: unused[option] for name, option in _OPTION_OF.items() if name in given and option in unused}
    _refusals.refuse_unused(playbook, overruled)
    if overruled:
        task.warn(f"{playbook}.yml starts the run as it was recorded, not with today's {some(list(overruled))}")


def _take_over(task: HostTask, options: Mapping[str, Any]) -> dict[str, Any]:
    """Another pivot was under way during Stage, and may have got further since."""
    try:
        result = task.call("job_check", {**options, **task.claim()})
    except OpsError as error:
        if error.kind is Kind.SUPERSEDED:
            raise
        # Failing here would leave the other pivot's work undone on every host. After a failed stop it is rolled back.
        return {}
    task.record.survey.update({"runs": result["runs"], "owed": result["owed"]})
    return result


def _note_survey(task: HostTask, result: dict[str, Any]) -> dict[str, Any]:
    task.record.found = cast(Survey, {key: result.get(key) for key in Survey.__annotations__})
    task.record.run, task.record.pivot = result["current"], result["pivot"]
    task.refuse_namesakes(result["obstacles"]["namesakes"])
    if result.pop("guard_changed", False):
        task.record.notes.append("its guard has taken up today's settings, with no restart")
        result["changed"] = True
    return result
