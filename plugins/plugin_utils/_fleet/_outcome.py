# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""How a play has left the job, in one word for a program. The manual explains each."""

from __future__ import annotations

from typing import Collection, Literal

from ._readings import Readings
from ._records import HostRecord, Plan, Records, failed

Outcome = Literal["well", "refused", "brought_back", "needs_attention"]


def of_change(ok: bool, plan: Plan, records: Records, check: bool) -> Outcome:
    """Of a playbook that changes the job."""
    if ok:
        return "well"
    if check or not any(_was_reached(plan, record) for record in records.values()):
        return "refused"
    # Where nothing ran before, a failure leaves a job that should run, but a trial's verdict leaves what it found.
    is_settled = any(record.back.launch for record in records.values()) or _was_only_discarded(plan, records)
    return "brought_back" if is_settled and all(map(_is_as_before, records.values())) else "needs_attention"


def of_report(watched: Readings, failing: Collection[str], is_troubled: bool) -> Outcome:
    """Of one that only reads. A host whose variables could not be read has no ``settings``, and was never asked."""
    if not failing:
        return "well"
    asked = [watched[host] for host in failing if "settings" in watched.get(host, {})]
    return "needs_attention" if is_troubled or any(reading["error"] for reading in asked) else "refused"


def _was_reached(plan: Plan, record: HostRecord) -> bool:
    """Whether the play has got as far as the job. Any stop that fails leaves one that should be gone."""
    if plan.verb.only_stops:
        return bool(record.touched or record.forward.stop or record.unknown)
    return bool(record.touched or record.forward.launch)


def _was_only_discarded(plan: Plan, records: Records) -> bool:
    return plan.trial is not None and not plan.trial.keeps and not failed(records)


def _is_as_before(record: HostRecord) -> bool:
    if record.back.failure or record.unknown:
        return False
    if record.back.launch:
        return record.back.launch.ready
    had_a_job = record.fallbacks or (record.found and record.found["hand_started"])
    return not (record.touched and had_a_job)
