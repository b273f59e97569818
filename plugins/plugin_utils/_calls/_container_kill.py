# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The controller's half of proxmox_pct_kill. The signals come from the node, but a job's notes are in its container."""

from __future__ import annotations

from typing import Any, Mapping

from ansible.errors import AnsibleError

from ...module_utils._base._errors import Kind, OpsError
from ...module_utils._base._options import spec
from ._caller import Caller

_FROM_INSIDE = {"last_line": "", "namesakes": ()}


def kill(caller: Caller, options: Mapping[str, Any], left_by: Mapping[str, Any] | None = None) -> dict[str, Any]:
    connection = caller.action.connection
    if not caller.action.in_container:
        return caller.call("proxmox_pct_kill", options)
    on_the_node = {"vmid": connection.get_option("proxmox_vmid"), "host": caller.action.host, **options}
    if not options.get("name") and left_by is None:
        return caller.call("proxmox_pct_kill", on_the_node)
    inside = {
        **{name: on_the_node.get(name) for name in spec("process_kill") if name in on_the_node},
        "left_by": left_by,
    }
    notes = _take_notes(caller, inside)
    if notes.get("waiting_for"):  # It is saving, and is not to be signalled yet.
        return notes
    left_by = notes.get("left_by", left_by)
    become = [connection.become.get_option("become_user")] if connection.become else []
    on_the_node.update(users=[*options.get("users", ()), *become], resume=notes.get("resume") or options.get("resume"))
    result = caller.call("proxmox_pct_kill", on_the_node)
    if result["done"] and options.get("reject") and result["container"] == "running":
        # Only a call that finds the job gone puts the links back.
        caller.call("process_kill", {**inside, "left_by": left_by})
    return {**result, **{key: notes.get(key, blank) for key, blank in _FROM_INSIDE.items()}, "left_by": left_by}


def _take_notes(caller: Caller, options: Mapping[str, Any]) -> dict[str, Any]:
    try:
        return caller.call("process_kill", {**options, "prepare_only": True})
    except OpsError as error:
        # A container that cannot start a module, say at its pid limit, is the one that most needs the kill.
        if error.kind in (Kind.SUPERSEDED, Kind.UNREACHABLE):
            raise
    except AnsibleError:
        pass  # The call on the node says what is wrong.
    return {}
