# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The action behind every call to a host. meta/runtime.yml routes the modules here."""

from __future__ import annotations

from typing import Any

from ..plugin_utils._calls._action import Action
from ..plugin_utils._roles import _modules


class ActionModule(Action):
    takes_async = True

    def act(self, options: dict[str, Any]) -> dict[str, Any]:
        module = self.task.action.rpartition(".")[2]
        if module == "job_call":
            module, options = options.get("call"), {**options.get("options", {}), "board": options.get("board")}
        return _modules.run(self, module, options)
