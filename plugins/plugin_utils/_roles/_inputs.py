# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What job_settings returns: a host's variables, converted and checked, as the tasks of the roles take them."""

from __future__ import annotations

from typing import Any

from ansible.errors import AnsibleError

from ...module_utils._base._errors import OpsError
from ...module_utils._base._names import new_id
from ...module_utils._base._settings import SETTINGS
from ...module_utils._base._text import printable
from .._base._board import Topic
from .._calls._action import Action
from .._fleet import _layout, _ranks
from .._fleet._records import GateSettings, HostRecord
from .._play._gates import FROM_THE_START
from .._play._host_task import HostTask
from .._play._notes import Notes, Ticket
from .._settings import _guard
from .._settings._variables import Settings, misspelt
from . import _approval

_IN_NO_TASK = {name for name, row in SETTINGS.items() if row.options.keys() <= {"guard"}}
"""Ansible copies a registered result for each template that uses it, so these are left out of it."""


def for_role(action: Action, role: str) -> dict[str, Any]:
    """In someone else's playbook. Each use of a role starts with an empty record."""
    settings = action.settings
    ticket = Ticket(play=action.play_id, job=settings.required("job_name"), use=action.execution_id, planned=False)
    task = HostTask(action, ticket)
    task.record = HostRecord(ticket["job"])
    with task.recorded():
        inputs = _read(task, role)
        if role != "stop":
            inputs["ranks"] = _ranks_in_role(action)
        if role == "launch":
            settings.required("launch_command")
            inputs["run"] = Topic[str](action.board, "run ids").once(ticket["use"], new_id)
        elif role == "deploy" and not settings["launch_command"]:
            inputs["job_gpus"] = settings["job_gpus"] or []  # Code can be staged where nothing is meant to run yet.
    return inputs


def for_playbook(action: Action) -> dict[str, Any]:
    """Once for all the roles that the playbook uses, and again after a hook, which may have set facts."""
    task, settings = planned_task(action), action.settings
    verb = task.planned.verb
    with task.recorded():
        if not verb.has_job:
            return _read_for_clear(task)
        if verb.only_stops:
            return _read(task, "stop")
        inputs = _read(task, *verb.reads, verb.name)
        for name in verb.needs:
            settings.required(name)
        if verb.judges and (unused := sorted(name for name in action.given_as_extra if name.startswith("submit_"))):
            raise OpsError(f"{unused[0]} is for the queue: add --detach (sweep_detach) to a sweep, or use submit")
        task.record.settings = GateSettings(
            force=settings["pivot_force"],
            rollback=settings["pivot_rollback"],
            rollback_to=settings["rollback_to"],
            hooks={hook: _checked_hook(action, hook) for hook in verb.hooks if settings[hook]},
            sets_aside=bool(settings["stop_set_aside"]),
            processes_only=settings["stop_gpu_processes_only"],
            stop_jobs=inputs["stop_jobs"],
            heal_budget=settings["heal_budget"],
            heal_period=settings["heal_period"],
            approved=settings["pivot_approved"],
            digest=_approval.digest(action, inputs, task.record.ranks) if verb.ships else "",
        )
    in_tasks = {name: value for name, value in inputs.items() if name not in _IN_NO_TASK}
    return {**in_tasks, "ranks": task.record.ranks, "run": ""}


def planned_task(action: Action) -> HostTask:
    plan = Notes(action.board, planned=True).plan
    if plan is None:
        raise OpsError(FROM_THE_START)
    return HostTask(action, Ticket(play=action.play_id, job=plan.jobs[action.host], use="", planned=True))


def _read(task: HostTask, role: str, *verbs: str) -> dict[str, Any]:
    action, settings = task.action, task.action.settings
    task.warn(*misspelt(action.variables))
    if role == "deploy":
        task.warn(*settings.check_all())
    elif role == "launch":
        settings.check_launch()
    settings.check_stop()
    inputs = settings.read_by(role, *verbs)
    if role != "stop":
        _guard.sealed(settings)
        inputs["lasting_stop_grace"] = settings.lasting_stop_grace
    own, named = [settings.required("job_name")], settings["stop_jobs"]
    # Whatever else has to be gone before a job starts, the job itself has to.
    jobs = own if named is None else named if role == "stop" else list(dict.fromkeys([*own, *named]))
    return {**inputs, "stop_jobs": jobs, "in_container": action.in_container, "board": task.ticket}


def _read_for_clear(task: HostTask) -> dict[str, Any]:
    from . import _clear  # Only clear.yml needs it.

    settings = _clear.settings(task)
    task.warn(*misspelt(task.action.variables))
    settings.check_whole_words()
    settings.check_stop()
    chosen = {"stop_jobs": settings["stop_jobs"] or [], "names_something": _clear.names_something(settings)}
    return {**settings.read_by("stop"), **chosen, "in_container": task.action.in_container, "board": task.ticket}


def _ranks_in_role(action: Action) -> dict[str, str]:
    """Outside our playbooks, the job is ``launch_peers`` or else the play's hosts, in one group."""
    peers = action.settings["launch_peers"] or list(map(str, action.variables["ansible_play_hosts_all"]))
    if action.settings["job_rank"] is not None and not action.settings["launch_peers"]:
        peers = _layout.in_rank_order(peers, lambda host: Settings(action.variables["hostvars"][host].get)["job_rank"])
    if action.host not in peers or peers[0] not in action.variables["hostvars"]:
        raise OpsError("launch_peers must list hosts of the inventory, and this one among them")
    first = _ranks.address(peers[0], Settings(action.variables["hostvars"][peers[0]].get))
    return _ranks.variables(action.host, peers, "", peers, lambda _host: first)


def _checked_hook(action: Action, variable: str) -> str:
    """Load a hook now: Ansible abandons the whole play at a task file that it cannot parse."""
    path = action.locate(variable, action.settings[variable])
    try:
        if not action.load_tasks(path):
            raise OpsError(f"{variable}: {path} is not a list of tasks")
    except AnsibleError as error:
        raise OpsError(f"{variable}: cannot load {path}: {printable(str(error))}") from None
    return path
