# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Notes a host's failure so that the play can go on, or fails the host once the summary is out."""

from __future__ import annotations

from typing import Any

from ..module_utils._base._errors import Kind, OpsError
from ..module_utils._base._text import printable
from ..plugin_utils._base._ansible_core import is_censored
from ..plugin_utils._calls._action import Action
from ..plugin_utils._fleet._records import fell_short
from ..plugin_utils._play._host_task import HostTask
from ..plugin_utils._roles._inputs import planned_task


class ActionModule(Action):
    def act(self, options: dict[str, Any]) -> dict[str, Any]:
        task = planned_task(self)
        return _verdict(task) if options.get("verdict") else _note(task, options.get("hook"))


def _note(task: HostTask, hook: str | None) -> dict[str, Any]:
    """The roles' modules have noted their own failures. Any other, such as a hook's, is read from Ansible."""
    failure = task.action.variables.get("ansible_failed_result") or {}
    said = f"{failure.get('msg', '')} {failure.get('stderr', '')}".strip()
    cause = "(hidden by no_log)" if is_censored(failure) else said
    task.record.rescued = True
    task.fail(
        OpsError(
            printable(f"{hook or 'a task'}: {cause or 'it failed on another host'}"),
            Kind.FAILED if cause else Kind.FOLLOWS,
        )
    )
    return {}


def _verdict(task: HostTask) -> dict[str, Any]:
    failure = task.record.forward.failure or task.record.back.failure
    if not failure:
        # Another host's failure is that host's alone, in a trial as in a pivot.
        is_the_verdict = task.plan and fell_short(task.plan, task.action.check_mode) and not task.notes.has_failure()
        return (
            {"failed": True, "msg": "nothing was better or the same: see the summary above"} if is_the_verdict else {}
        )
    outcome = "unreachable" if task.record.unreachable else "failed"
    return {outcome: True, "msg": f"{failure.phase} failed: see the summary above"}
