# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What push has sent."""

from __future__ import annotations

from typing import Any, Mapping

from ...module_utils._base._text import size, some
from .._base._table import by_hosts
from .._fleet._readings import Readings
from ._report import Report

_PUBLISHED = ("files", "bytes", "present", "missed", "troubles", "to")


def present(readings: Readings, check: bool) -> Report:
    refusals = {host: reading["refusal"] for host, reading in readings.items() if "refusal" in reading}
    if len(refusals) == len(readings):
        return refused(refusals)
    report = of_copies(readings, check)
    report.problems = {**report.problems, **refusals}
    report.notes += by_hosts(refusals.items(), list(readings))
    return report


def refused(refusals: Mapping[str, str]) -> Report:
    return Report(f"REFUSED. {some(list(dict.fromkeys(refusals.values())), 3, '; ')}", problems=refusals)


def files(count: int) -> str:
    return f"{count:,} file{'s' * (count != 1)}"


def of_copies(readings: Readings, check: bool) -> Report:
    """In either direction."""
    done: dict[str, Any] = {host: reading["done"] for host, reading in readings.items() if "done" in reading}
    rows = [
        {
            "HOST": host,
            "TO COPY" if check else "COPIED": f"{files(each['files'])}, {size(each['bytes'])}",
            "ALREADY THERE": each["present"] and files(each["present"]),
            "IN": some(each["to"]),
        }
        for host, each in done.items()
    ]
    problems = {host: f"{files(each['missed'])} could not be copied" for host, each in done.items() if each["missed"]}
    troubles = [(host, f"not copied: {trouble}") for host, each in done.items() for trouble in each["troubles"]]
    count, total = (sum(each[key] for each in done.values()) for key in ("files", "bytes"))
    finding = f"{'would copy' if check else 'copied'} {files(count)} ({size(total)})"
    if any(reading["error"] for reading in readings.values()):
        finding = "FAILED. Run it again to go on from where it got to"
    elif problems:
        finding += f", but NOT {files(sum(each['missed'] for each in done.values()))}"
    data = {"hosts": {host: {key: each[key] for key in _PUBLISHED} for host, each in done.items()}}
    notes = by_hosts(troubles, list(readings))
    return Report(finding, rows, notes, data, problems, outcome="needs_attention" if problems else "well")
