# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Calling one of our modules on a task's host: cheaply where that can be done, and else as Ansible does."""

from __future__ import annotations

import json
import shlex
from contextlib import suppress
from typing import Any, Mapping

from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from ...module_utils._base._errors import OpsError
from ...module_utils._base._options import PRIVATE_CALLS, spec
from ...module_utils._base._text import printable
from . import _cheap_call, _remedies
from ._action import Action

ON_THE_NODE = ("proxmox_pct_kill", "proxmox_gpu_info")


def checked(module: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """The options as AnsibleModule would give them. Paths stay as they are, for the host to expand."""
    as_text = {name: {**each, "type": "str"} if each["type"] == "path" else each for name, each in spec(module).items()}
    try:
        found = ArgumentSpecValidator(as_text).validate(
            {name: each for name, each in options.items() if each is not None}
        )
    except (ArithmeticError, SyntaxError) as error:  # Ansible's own conversions let these through.
        raise OpsError(f"{module}: an option cannot be read: {printable(str(error))}") from None
    if found.error_messages:
        raise OpsError(f"{module}: {printable('; '.join(found.error_messages), 2000)}")
    return dict(found.validated_parameters)


class Caller:
    def __init__(self, action: Action) -> None:
        self.action = action
        self.lasting: _cheap_call.Execute | None = None
        """Runs the commands of a call that lasts, in place of the action."""

    def call(self, module: str, options: Mapping[str, Any]) -> dict[str, Any]:
        """Raises the module's failure. Its warnings go on to the task's result."""
        action, params = self.action, checked(module, options)
        if module in ON_THE_NODE and action.in_container:
            python = action.value("proxmox_python_interpreter") or "/usr/bin/python3"
            with action.on_node():
                result = self._run(module, params, {**action.variables, "ansible_python_interpreter": python})
        else:
            result = self._run(module, params, action.variables)
        action.warnings += result.pop("warnings", ())
        result.pop("invocation", None)
        if result.get("failed"):
            raise OpsError.of_result(result)
        result.pop("failed", None)
        return result

    def send(self, data: bytes, path: str) -> None:
        """Append to a file on the host, as the user whom modules run as."""
        code, _stdout, stderr = self.action.execute(f"umask 077 && cat >> {shlex.quote(path)}", data)
        if code:
            with suppress(AnsibleError):
                self.action.execute(f"rm -f {shlex.quote(path)}", b"")
            raise OpsError(f"cannot copy the code to {path}: {printable(stderr.strip())}")

    def add_ssh_arguments(self, arguments: str) -> None:
        connection = self.action.connection
        with suppress(KeyError, AnsibleError):
            before = connection.get_option("ssh_extra_args") or ""
            if not f" {before}".endswith(f" {arguments}"):
                connection.set_option("ssh_extra_args", f"{before} {arguments}")

    def _run(self, module: str, params: Mapping[str, Any], variables: Mapping[str, Any]) -> dict[str, Any]:
        try:
            return self._run_either_way(module, params, variables)
        except AnsibleConnectionFailure as error:
            if remedy := _remedies.for_ssh(str(error)):
                last_line = str(error).strip().splitlines()[-1]
                raise AnsibleConnectionFailure(f"{remedy} ({last_line})") from None
            raise

    def _run_either_way(self, module: str, params: Mapping[str, Any], variables: Mapping[str, Any]) -> dict[str, Any]:
        action = self.action
        if not (self.lasting or self._can_pipe()):
            if module in PRIVATE_CALLS:
                module, params = "job_call", {"call": module, "options": json.dumps(params)}
            given = {name: value for name, value in params.items() if value is not None}
            return action.execute_module(f"dflash.ops.{module}", given, variables)
        self.add_ssh_arguments("-T")
        execute = self.lasting or action.execute
        return _cheap_call.call(execute, action.python(variables), module, params, action.check_mode)

    def _can_pipe(self) -> bool:
        """Pipelining is off by default only because ``become`` may need a terminal."""
        action = self.action
        without_become = action.connection.has_pipelining and not action.connection.become
        return not action.task.async_val and (action.pipelining or without_become)
