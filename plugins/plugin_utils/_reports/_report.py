# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What every verb ends with, and its three forms: long, short and as data."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Mapping, Sequence

from ...module_utils._base._text import printable
from .._base._table import table
from .._fleet._outcome import Outcome

Row = Mapping[str, Any]

_LONGEST_LINE = 2000
_MOST_PUBLISHED = 64 << 10


@dataclass
class Report:
    finding: str
    """The headline, after the title."""
    rows: Sequence[Row] = ()
    notes: list[str] = field(default_factory=list)
    data: dict[str, Any] = field(default_factory=dict)
    problems: Mapping[str, str] = field(default_factory=dict)
    """Why a host fails although it could be read."""
    title: str = ""
    outcome: Outcome = "well"
    shared_rows: Sequence[Row] | None = None
    """The rows with those that agree made one, if the report may be shortened."""

    @property
    def headline(self) -> str:
        return printable(f"{self.title}: {self.finding}", _LONGEST_LINE)

    @property
    def body(self) -> list[str]:
        return [*(table(self.rows) if self.rows else ()), "", *self.notes]


def long_text(report: Report) -> str:
    """No blank line follows another."""
    lines = [printable(line, _LONGEST_LINE) for line in (report.headline, "", *report.body)]
    return "\n".join(line for line, before in zip(lines, ["", *lines]) if line or before).rstrip()


def short_text(report: Report) -> str:
    """For the callback ``brief``."""
    if report.shared_rows is None:
        return long_text(report)
    lines = (report.headline, *table(report.shared_rows), *report.notes)
    return "\n".join(printable(line, _LONGEST_LINE) for line in lines if line)


def as_data(report: Report) -> dict[str, Any]:
    about = {"ok": report.outcome == "well", "outcome": report.outcome, "headline": report.headline}
    return {**about, "text": long_text(report), **report.data}


def bounded(data: Mapping[str, Any]) -> dict[str, Any]:
    """For publishing, without the middle of a long text, and without a log's lines, which that text has too."""
    text, half = data["text"], _MOST_PUBLISHED // 2
    if "hosts" in data:
        hosts = data["hosts"].items()
        data = {**data, "hosts": {host: {key: each[key] for key in each if key != "lines"} for host, each in hosts}}
    return {**data, "text": text if len(text) <= _MOST_PUBLISHED else f"{text[:half]}\n...\n{text[-half:]}"}
