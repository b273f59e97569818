# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The base of the collection's action plugins: one error boundary, the board, and a host's settings."""

from __future__ import annotations

import os
from functools import cached_property
from typing import Any, Mapping

from ansible.errors import AnsibleError

from ...module_utils._base._errors import OpsError, describe
from ...module_utils._base._settings import SETTINGS
from ...module_utils._base._text import printable
from .._base._ansible_core import CoreAction
from .._base._board import Board, Topic
from .._settings import _values
from .._settings._variables import Settings


class Action(CoreAction):
    """Subclasses give ``act``. An OpsError fails the task, as it does in a module."""

    warnings: list[Any]
    """From the modules that the task has called."""

    def outcome(self) -> dict[str, Any]:
        self.warnings = []
        try:
            result = self.act(_values.plain(self.task.args))
        except OpsError as error:
            result = error.as_result()
        except OSError as error:
            result = {"failed": True, "msg": describe(error)}
        passed_on = {"warnings": self.warnings, "ansible_facts": self.facts}
        return {**result, **{key: value for key, value in passed_on.items() if value}}

    def act(self, options: dict[str, Any]) -> dict[str, Any]:
        raise NotImplementedError

    @property
    def host(self) -> str:
        return str(_values.plain(self.variables["inventory_hostname"]))

    @property
    def check_mode(self) -> bool:
        return bool(self.task.check_mode)

    @property
    def in_container(self) -> bool:
        return bool(self.connection.transport == "dflash.ops.pct")

    @cached_property
    def board(self) -> Board:
        return Board(self.play_id)

    @cached_property
    def execution_id(self) -> str:
        """Names this execution of this task, alike on every host. A role that is used twice has its tasks twice."""
        counts = Topic[int](self.board, f"executions of {self.task_id}")
        count = (counts.read(self.host) or 0) + 1
        counts.write(count, self.host)
        return f"{self.task_id}-{count}"

    @cached_property
    def settings(self) -> Settings:
        return self.settings_of(self.host)

    def settings_of(self, host: str) -> Settings:
        """A blank extra variable, such as an unanswered survey question, yields to the inventory."""
        if host not in self._settings_by_host:
            variables = self.variables_of(host) if self._drops_blank_answers or host != self.host else self.variables
            lasting = Settings(lambda name: self.value(name, self._without_extra(name, host) or variables))
            self._settings_by_host[host] = Settings(lambda name: self.value(name, variables), lasting)
        return self._settings_by_host[host]

    def _without_extra(self, name: str, host: str) -> dict[str, Any] | None:
        """The host's variables as they would be without this extra one. None if it was not given."""
        extra = self.extra_variables
        if name not in extra:
            return None
        given = extra.pop(name)
        try:
            return self.variables_of(host)
        finally:
            extra[name] = given

    @cached_property
    def _settings_by_host(self) -> dict[str, Settings]:
        return {}

    @property
    def given_as_extra(self) -> set[str]:
        return {
            name for name, value in self.extra_variables.items() if name in SETTINGS and not _values.is_blank(value)
        }

    @cached_property
    def _drops_blank_answers(self) -> bool:
        extra = self.extra_variables
        blank = [name for name, value in extra.items() if name in SETTINGS and _values.is_blank(value)]
        for name in blank:
            del extra[name]
        return bool(blank)

    def value(self, name: str, variables: Mapping[str, Any] | None = None) -> Any:
        """A variable, templated, or None."""
        variables = variables or self.variables
        try:
            return _values.plain(self.template(variables[name], variables)) if name in variables else None
        except AnsibleError as error:
            # Ansible's own report would quote the lines around the variable, secrets included.
            is_secret = name in SETTINGS and SETTINGS[name].secret
            cause = "it uses an undefined variable or a broken template" if is_secret else error.message
            raise OpsError(f"{name}: {printable(str(cause))}") from None

    def locate(self, variable: str, path: str) -> str:
        """A path on the controller, which may start in the working folder, beside the inventory or the playbook."""
        bases = filter(None, (os.getcwd(), self.variables.get("inventory_dir"), self.variables.get("playbook_dir")))
        return _values.existing_path(variable, path, list(map(str, bases)))
