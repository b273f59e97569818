# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Reads a host's variables for a role or a playbook."""

from __future__ import annotations

from typing import Any

from ..plugin_utils._base import _workers
from ..plugin_utils._calls._action import Action
from ..plugin_utils._fleet._verbs import VERBS
from ..plugin_utils._roles import _inputs, _watch

_workers.prepare()  # Ansible imports this file in its main process.


class ActionModule(Action):
    def act(self, options: dict[str, Any]) -> dict[str, Any]:
        if "verb" in options:
            return _watch.begin(self, VERBS[options["verb"]], is_playbook=True)
        if options.get("role") == "status":
            return _watch.begin(self, VERBS["status"], is_playbook=False)
        return _inputs.for_role(self, options["role"]) if "role" in options else _inputs.for_playbook(self)
