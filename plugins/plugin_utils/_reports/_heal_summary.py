# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The summary of heal.yml, with a finding for each job."""

from __future__ import annotations

from ...module_utils._base._text import some
from .._fleet._outcome import Outcome
from .._fleet._records import Plan, Records
from . import _summary
from ._report import Report

_WORST_FIRST: tuple[Outcome, ...] = ("needs_attention", "brought_back", "refused", "well")


def present(plan: Plan, records: Records, check: bool) -> Report:
    parts = {
        job: _summary.present(turn, {host: records[host] for host in turn.jobs}, check)
        for job, turn in plan.turns.items()
    }
    jobs_by_finding: dict[str, list[str]] = {}
    for job in sorted(parts, key=lambda job: (_WORST_FIRST.index(parts[job].outcome), not plan.turns[job].reasons)):
        jobs_by_finding.setdefault(parts[job].finding, []).append(job)
    report = _summary.present(plan, records, check)
    report.finding = "; ".join(
        f"{some(jobs)}: {finding}" if len(jobs_by_finding) > 1 else finding for finding, jobs in jobs_by_finding.items()
    )
    report.outcome = min((part.outcome for part in parts.values()), key=_WORST_FIRST.index)
    if report.outcome == "refused" and any(record.forward.launch for record in records.values()):
        report.outcome = "needs_attention"  # A refusal promises that nothing was started.
    return report
