# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The end of a verb that changes the job: each host's failure, the summary, and each host's exit."""

from __future__ import annotations

import time
from typing import Any

from ...module_utils._base._errors import Kind, OpsError
from ...module_utils._base._text import printable
from .._base._ansible_core import is_censored
from .._base._table import duration
from .._calls._action import Action
from .._fleet._orders import hook_files
from .._fleet._records import failed, fell_short
from .._play._gates import Fleet
from .._roles._inputs import planned_task
from . import _publishing


def note_failure(action: Action, hook: str | None) -> dict[str, Any]:
    """The roles' modules have noted their own failures. Any other, such as a hook's, is read from Ansible."""
    task, failure = planned_task(action), action.variables.get("ansible_failed_result") or {}
    said = f"{failure.get('msg', '')} {failure.get('stderr', '')}".strip()
    cause = "(hidden by no_log)" if is_censored(failure) else said
    output = [] if is_censored(failure) else str(failure.get("stdout", "")).splitlines()[-20:]
    message = printable(f"{hook or 'a task'}: {cause or 'it failed on another host'}", 2000)
    task.record.rescued = True
    task.fail(OpsError(message, Kind.FAILED if cause else Kind.FOLLOWS, tail=output))
    return {}


def summarise(action: Action) -> dict[str, Any]:
    fleet = Fleet(action)
    report = _publishing.named(fleet.plan.verb.report).present(fleet.plan, fleet.records, action.check_mode)
    report.finding += f" ({duration(time.time() - fleet.plan.began)})"
    records = fleet.records
    if fleet.plan.verb.unattended:
        jobs = {records[host].job for host in failed(records)}
        records = {host: record for host, record in records.items() if record.job in jobs}
    on_failure = {} if report.outcome == "well" else hook_files(records, "pivot_on_failure")
    return {**_publishing.publish(action, report), "on_failure": on_failure}


def exit_of_host(action: Action) -> dict[str, Any]:
    task = planned_task(action)
    if failure := task.record.forward.failure or task.record.back.failure:
        ending = "unreachable" if task.record.unreachable else "failed"
        return {ending: True, "msg": f"{failure.phase} failed: see the summary above"}
    # Another host's failure is that host's alone, in a trial as in a pivot.
    if fell_short(task.planned, action.check_mode) and not task.notes.has_failure():
        return {"failed": True, "msg": "nothing was better or the same: see the summary above"}
    return {}
