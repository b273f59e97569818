# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What one host gave for a report, such as status or history."""

from __future__ import annotations

from typing import Any, Dict, TypedDict

from ...module_utils._base._errors import Kind, OpsError
from ...module_utils._base._names import command
from ...module_utils._base._results import PastRun, Progress, QueueInfo
from ...module_utils._base._text import printable
from ._timeline import Run
from ._verbs import Verb


class Reading(TypedDict, total=False):
    verb: Verb
    job: str | None
    outside: bool
    """Whether the inventory's ``job_hosts`` leaves the host out."""
    settings: dict[str, Any]
    error: str | None
    connection_lost: bool
    hints: list[str]
    runs: list[Run]
    fetched: str
    found: dict[str, Any]
    """What fetch or prune has listed."""
    done: dict[str, Any]
    """What push, fetch, exec or prune has done, or in check mode would."""
    refusal: str
    """Why it did nothing."""
    changes: dict[str, dict[str, Any]]
    """For history, what each run changed."""
    candidates: list[Run]
    compared: list[str]
    """The ids that diff has chosen from all hosts' candidates. This host has a ``change``, or says why not."""
    change: dict[str, Any]
    not_compared: str
    watch: dict[str, Any]
    """What job_watch last answered."""
    queue: QueueInfo
    waiting: list[dict[str, Any]]
    ended: list[dict[str, Any]]
    cancelled: list[dict[str, Any]]
    ending: str
    """Why the wait ended, alike for all hosts."""
    exit: dict[str, Any]
    """The result of the host's last task, once the report has been shown."""
    # The rest is job_info's ``status``.
    state: str
    run: PastRun | None
    last_line: str
    traceback: list[str]
    lingering: list[dict[str, Any]]
    spares: list[dict[str, Any]]
    hand_started: list[dict[str, Any]]
    gpus: list[dict[str, Any]] | None
    shm: dict[str, int] | None
    progress: Progress | None
    on_trial: bool


Readings = Dict[str, Reading]


def unread(error: OpsError) -> Reading:
    state = "container stopped" if error.kind is Kind.CONTAINER_STOPPED else "unknown"
    return Reading(state=state, error=printable(str(error), 1000), connection_lost=error.kind is Kind.UNREACHABLE)


def why_no_run(reading: Reading, wanted: str) -> str:
    if wanted:
        return f"no run has the id or label {wanted!r}: {command('history')} lists the runs"
    return f"{reading['job']} has never been launched here"
