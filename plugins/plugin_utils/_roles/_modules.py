# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The controller's side of every module: a plain call, or with ``board`` one as part of a role."""

from __future__ import annotations

import importlib
from typing import Any, Callable, Dict, Mapping, cast

from ...module_utils._base._errors import OpsError
from ...module_utils._base._options import MODULES, spec
from ...module_utils._base._redaction import seal
from .._calls import _container_kill
from .._calls._action import Action
from .._calls._caller import ON_THE_NODE, Caller
from .._play._host_task import HostTask
from .._play._notes import Ticket
from .._settings import _values
from .._shipping._delivery import ship
from . import _launch, _stage, _stop, _watch

Step = Callable[["HostTask", Mapping[str, Any]], Dict[str, Any]]


def _on_use(file: str, function: str) -> Step:
    """For what no pivot needs, and so should not wait for."""
    return lambda task, options: dict(
        getattr(importlib.import_module(f".{file}", __package__), function)(task, options)
    )


_IN_A_ROLE: dict[str, Step] = {
    "job_release": _stage.release,
    "job_check": _stage.check,
    "job_guard": _stage.guard,
    "process_kill": _stop.kill,
    "proxmox_pct_kill": _stop.kill,
    "shm_clean": _stop.clean,
    "gpu_free_check": _stop.prove_free,
    "job_set_aside": _stop.move_output,
    "job_start": _launch.start,
    "job_wait": _launch.await_ready,
    "job_info": lambda task, options: (_stage.list_runs if task.plan else _watch.read)(task, options),
    "job_diff": _on_use("_compare", "ask"),
    "job_measure": _on_use("_trial", "measure"),
    "job_verdict": _on_use("_trial", "note_verdict"),
    "job_push": _on_use("_push", "push"),
    "job_files": _on_use("_fetch", "look"),
    "job_fetch": _on_use("_fetch", "fetch"),
    "job_exec": _on_use("_exec", "run"),
    "job_prune": _on_use("_prune", "prune"),
    "job_submit": _on_use("_queue", "submit"),
    "job_queue": _on_use("_queue", "read"),
    "job_cancel": _on_use("_queue", "cancel"),
    "job_go_on": _on_use("_queue", "go_on"),
    "log_fetch": _watch.fetch,
    "log_follow": _watch.follow,
    "job_watch": _watch.watch,
}


def run(action: Action, module: str, options: Mapping[str, Any]) -> dict[str, Any]:
    if module not in MODULES:
        raise OpsError("job_call is private to the collection: name one of its modules instead")
    # On a node's own inventory host, the jobs to stop are those of some container's.
    if "host" in spec(module) and (module not in ON_THE_NODE or action.in_container):
        options = {"host": action.host, **options}
    if options.get("board") is None or module not in _IN_A_ROLE:
        return _plain(action, module, _converted(options))
    given = {name: value for name, value in options.items() if value not in ("", None) and name != "board"}
    return _in_role(action, options["board"], module, given)


def _in_role(action: Action, ticket: Any, module: str, options: Mapping[str, Any]) -> dict[str, Any]:
    if not isinstance(ticket, dict) or ticket.keys() != Ticket.__annotations__.keys():
        raise OpsError("board is private to the collection's roles: leave it out")
    if ticket["play"] != action.play_id or not (ticket["planned"] or ticket["job"] == action.settings["job_name"]):
        raise OpsError("these settings were read for another job or play: run the role from its first task")
    task = HostTask(action, cast(Ticket, ticket))
    if task.record.given_up:
        return {"changed": False, "msg": "The host has failed on the way back, and is left as it is."}
    with task.recorded():
        return _IN_A_ROLE[module](task, options)


def _plain(action: Action, module: str, options: Mapping[str, Any]) -> dict[str, Any]:
    caller = Caller(action)
    if module in ON_THE_NODE and action.in_container and action.task.async_val:
        raise OpsError(f"{module} runs on the container's node, where async cannot follow: give the task to the node")
    if module == "job_release":
        return ship(caller, options)
    if module == "proxmox_pct_kill":
        return _container_kill.kill(caller, options)
    return caller.call(module, options)


def _converted(options: Mapping[str, Any]) -> dict[str, Any]:
    """Split ``args`` as a shell would, and seal ``env`` so that no output can show it."""
    converted = dict(options)
    for name, reader in (("args", _values.arguments), ("env", _sealed)):
        try:
            if options.get(name) is not None:
                converted[name] = reader(options[name])
        except ValueError as error:
            raise OpsError(f"{name}: {error}") from None
    return converted


def _sealed(env: Any) -> str | None:
    return seal({name: value for name, value in _values.environment(env).items() if value is not None})
