# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The summary of a submit, and of a sweep that is detached: which entries went to which host."""

from __future__ import annotations

from ...module_utils._base._names import command
from ...module_utils._base._text import printable
from .._fleet._records import Plan, Records, failed
from . import _summary
from ._report import Report

_MOST_ROWS = 20


def present(plan: Plan, records: Records, check: bool) -> Report:
    report = _summary.present(plan, records, check)
    entries = [{**entry, "host": host} for host, record in records.items() for entry in record.submitted]
    entries.sort(key=lambda entry: entry["id"])
    count = f"{len(entries)} {'entry' if len(entries) == 1 else 'entries'}"
    done = f"would queue {count}" if check else f"queued {count}"
    if not failed(records):
        report.finding = done
    else:
        report.finding = report.finding.replace(
            "Nothing was stopped", f"It {done}" if entries else "Nothing was queued"
        )
        report.outcome = "needs_attention" if entries and not check else report.outcome
    report.rows = [
        {"ENTRY": entry["id"], "LABEL": printable(entry["label"], 60), "HOST": entry["host"]}
        for entry in entries[:_MOST_ROWS]
    ]
    report.shared_rows = None
    if entries and not check:
        more = f"{len(entries) - _MOST_ROWS} more are not listed. " * (len(entries) > _MOST_ROWS)
        report.notes.append(f"{more}You may disconnect. {command('queue')} shows how they stand")
    report.data.update(entries=entries[:_MOST_ROWS], entry_count=len(entries))
    return report
