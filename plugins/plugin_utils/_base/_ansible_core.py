# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Every use of a name that ansible-core keeps private. tests/lab/test_versions.py looks for each in every core."""

from __future__ import annotations

from contextlib import contextmanager, suppress
from typing import IO, Any, Callable, Iterator, Mapping, NamedTuple

from ansible import constants
from ansible.executor.interpreter_discovery import discover_interpreter
from ansible.playbook.helpers import load_list_of_blocks
from ansible.plugins.action import ActionBase
from ansible.plugins.callback import CallbackBase
from ansible.plugins.connection import ssh

from ...module_utils._base._names import CALLER_VARIABLE, is_under_dfops
from . import _discovery


def loader_of(plugin: Any) -> Any:
    return plugin._loader


def template_for(plugin: Any, value: Any) -> Any:
    return plugin._templar.template(value)


def raw_words(lookup: Any) -> Any:
    """The words of a -e that follow no name."""
    return lookup("_raw_params")


def is_censored(result: Mapping[str, Any]) -> bool:
    return bool(result.get("_ansible_no_log"))


class CoreAction(ActionBase):
    """What an action plugin can do, under names of our own."""

    takes_async = False
    variables: dict[str, Any]
    facts: dict[str, Any]
    """The interpreter that was discovered, for the task's result."""
    _on_node = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        self._supports_async = self.takes_async
        self.variables, self.facts = task_vars or {}, {}
        result = dict(super().run(tmp, task_vars))
        try:
            return {**result, **self.outcome()}
        finally:
            if self._connection._shell.tmpdir:
                self._remove_tmp_path(self._connection._shell.tmpdir)

    def outcome(self) -> dict[str, Any]:
        raise NotImplementedError

    @property
    def task(self) -> Any:
        return self._task

    @property
    def connection(self) -> Any:
        return self._connection

    @property
    def task_id(self) -> str:
        return str(self._task._uuid)

    @property
    def play_id(self) -> str:
        return str(self._task.get_play()._uuid)

    def template(self, value: Any, variables: Mapping[str, Any]) -> Any:
        before, self._templar.available_variables = self._templar.available_variables, variables
        try:
            return self._templar.template(value)
        finally:
            self._templar.available_variables = before

    @property
    def extra_variables(self) -> dict[str, Any]:
        """This worker's own copy. ``variables_of`` no longer sees what is deleted from it."""
        extra: dict[str, Any] = self._task.get_variable_manager().extra_vars
        return extra

    def variables_of(self, host: str) -> dict[str, Any]:
        """What this task would see on a host. Unlike ``hostvars``, that includes the play's variables."""
        manager = self._task.get_variable_manager()
        everyone = self.variables["ansible_play_hosts_all"]
        found = manager.get_vars(
            play=self._task.get_play(),
            host=manager._inventory.get_host(host),
            task=self._task,
            _hosts=everyone,
            _hosts_all=everyone,
        )
        return dict(found)

    def load_tasks(self, path: str) -> bool:
        """Parse a task file as an include would. False if it is no list."""
        tasks = self._loader.load_from_file(path) or []
        if isinstance(tasks, list):
            manager = self._task.get_variable_manager()
            load_list_of_blocks(tasks, self._task.get_play(), variable_manager=manager, loader=self._loader)
        return isinstance(tasks, list)

    @property
    def pipelining(self) -> bool:
        return self._is_pipelining_enabled("new")

    def python(self, variables: Mapping[str, Any]) -> str:
        """The interpreter for our modules, discovered if need be."""
        if self._task.delegate_to and not self._on_node:
            variables = variables["ansible_delegated_vars"][self._task.delegate_to]
        wanted = self.template(constants.config.get_config_value("INTERPRETER_PYTHON", variables=variables), variables)
        if wanted and wanted not in ("auto", "auto_silent", "auto_legacy", "auto_legacy_silent"):
            return str(wanted).strip()
        known = variables["ansible_facts"]
        if _discovery.FACT not in known:
            names = constants.config.get_config_value("INTERPRETER_PYTHON_FALLBACK", variables=variables)
            search = {**variables, "ansible_interpreter_python_fallback": _discovery.system_first(names)}
            known[_discovery.FACT] = str(discover_interpreter(self, "python", wanted or "auto", search))
            if not self._task.delegate_to or self._task.delegate_facts:
                self.facts[_discovery.FACT] = known[_discovery.FACT]
        return str(known[_discovery.FACT])

    def execute(self, command: str, stdin: bytes) -> tuple[int, str, str]:
        """Run a command as a module is run: with the task's ``become`` and ``environment``."""
        answer = self._low_level_execute_command(f"{self._compute_environment_string()} {command}", in_data=stdin)
        return answer["rc"], answer["stdout"], answer["stderr"]

    @contextmanager
    def instead_of_input(self, stdin: bytes, take_over: Callable[[Any], None]) -> Iterator[None]:
        """Where the connection would send ``stdin`` to its process, having logged in and become, give that over.

        Ansible has no public way to stream. ssh sends input by a method of its own, and the others through Popen.
        """
        import subprocess
        from unittest.mock import patch

        communicate = subprocess.Popen.communicate

        def in_popen(process: Any, data: bytes | None = None, *more: Any, **options: Any) -> Any:
            if data is not stdin:
                return communicate(process, data, *more, **options)
            take_over(process)
            process.stdin = None
            return communicate(process)

        def in_ssh(_stream: IO[bytes], _data: bytes, process: Any) -> None:
            take_over(process)

        with patch.object(subprocess.Popen, "communicate", in_popen), patch.object(
            self._connection, "_send_initial_data", in_ssh, create=True
        ):
            yield

    def execute_module(self, name: str, options: Mapping[str, Any], variables: Mapping[str, Any]) -> dict[str, Any]:
        """Run a module in Ansible's own way, but with the interpreter that we discovered."""
        ours = {"discovered_interpreter_python": self.python(variables)}

        def told(of_a_host: Mapping[str, Any]) -> dict[str, Any]:
            return {**of_a_host, "ansible_facts": {**of_a_host["ansible_facts"], **ours}}

        variables = told(variables)
        if host := self._task.delegate_to:
            variables["ansible_delegated_vars"] = {host: told(variables["ansible_delegated_vars"][host])}
        in_background = bool(self._task.async_val) and not self._connection.has_native_async
        return dict(self._execute_module(name, dict(options), task_vars=variables, wrap_async=in_background))

    @contextmanager
    def on_node(self) -> Iterator[None]:
        """Reach a container's node. The container's environment and temporary folder mean nothing there."""
        self._on_node = True
        try:
            with self._connection.on_node():
                yield
        finally:
            self._on_node = False

    def _is_pipelining_enabled(self, module_style: str, wrap_async: bool = False) -> bool:
        return self._on_node or bool(super()._is_pipelining_enabled(module_style, wrap_async))

    def _compute_environment_string(self, raw_environment_out: Any = None) -> str:
        own = "" if self._on_node else str(super()._compute_environment_string(raw_environment_out))
        return f"{CALLER_VARIABLE}=dfops {own}" if is_under_dfops() else own


class SshWithoutTerminal(ssh.Connection):
    """The ssh connection as a base for one that only passes through the host that it logs in to."""

    logging_in = False
    """Whether ssh itself is asking for the options."""

    def update_vars(self, variables: dict[str, Any]) -> None:
        with self._login():
            super().update_vars(variables)

    def _build_command(self, binary: str, subsystem: str, *other_args: Any) -> Any:
        # -T overrules a RequestTTY in the user's ssh settings: with a terminal, pct drops input.
        with self._login():
            return super()._build_command(binary, subsystem, "-T", *other_args)

    def _send_initial_data(self, fh: IO[bytes], in_data: bytes | str, ssh_process: Any) -> None:
        """Input is left unread when pct fails. That is no SSH error, and the answer holds the cause."""
        with suppress(BrokenPipeError), fh:
            fh.write(in_data.encode(errors="surrogateescape") if isinstance(in_data, str) else in_data)

    @contextmanager
    def _login(self) -> Iterator[None]:
        self.logging_in = True
        try:
            yield
        finally:
            self.logging_in = False


class Reported(NamedTuple):
    host: str
    task: Any
    values: dict[str, Any]


def reported(result: Any) -> Reported:
    """What a callback is given for a task. These names are public from ansible-core 2.19 on."""
    if hasattr(result, "result"):
        return Reported(result.host.get_name(), result.task, result.result)
    return Reported(result._host.get_name(), result._task, result._result)


class CoreCallback(CallbackBase):
    """What a callback can do with a task's result, under names of our own."""

    def show_warnings(self, result: Any) -> None:
        self._handle_warnings(reported(result).values)

    def wants_to_be_seen(self, result: Any) -> bool:
        """As that of ``debug`` does, and any with -v."""
        return bool(self._run_is_verbose(result))

    def dump(self, result: Any) -> str:
        _host, task, values = reported(result)
        self._clean_results(values, task.action)
        return str(self._dump_results(values))

    def diff(self, change: Any) -> str:
        return str(self._get_diff(change))
