# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Reports on all hosts at once. A host that has failed stays in the play until then."""

from __future__ import annotations

from typing import Any

from ..plugin_utils._calls._action import Action
from ..plugin_utils._play._notes import Notes
from ..plugin_utils._reports import _changing_verbs


class ActionModule(Action):
    def act(self, options: dict[str, Any]) -> dict[str, Any]:
        part = options.get("part", "summary")
        if part == "failure":
            return _changing_verbs.note_failure(self, options.get("hook"))
        if part != "status" and Notes(self.board, planned=True).plan:
            return _changing_verbs.exit_of_host(self) if part == "exit" else _changing_verbs.summarise(self)
        from ..plugin_utils._reports import _reading_verbs  # A pivot does not need it.

        return _reading_verbs.PARTS[part](self)
