# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The history as a table, and on request as JSON and as a page."""

from __future__ import annotations

import json
import os
from typing import Any, Sequence

from ...module_utils._base._errors import describe
from .._base._own_files import JSON_MARK
from .._fleet._readings import Readings
from . import _changes, _history, _history_cells, _history_page
from ._history import Row
from ._history_changes import Terms
from ._report import Report

JSON_FORMAT = 1
_MOST_PUBLISHED = 50


def present(readings: Readings, check: bool) -> Report:
    answers = {host: reading for host, reading in readings.items() if not reading["error"]}
    if not answers:
        return Report("no host could be read", data={"runs": []})
    settings = next(iter(answers.values()))["settings"]
    terms = Terms(settings["trial_warmup"], settings["trial_tolerance"], bool(settings["job_step"]))
    rows = _history.combine({host: reading["runs"] for host, reading in answers.items()}, terms)
    rows = rows[max(len(rows) - settings["history_runs"], 0) :]
    names = list(dict.fromkeys(name for reading in answers.values() for name in reading["settings"]["job_metrics"]))
    errors = {host: reading["error"] or "" for host, reading in readings.items() if host not in answers}
    lines = _history_cells.notes(rows, names)
    renderers = {
        "history_json": lambda: (
            json.dumps({**JSON_MARK, "format": JSON_FORMAT, "metrics": names, "runs": rows, "errors": errors}) + "\n"
        ),
        "history_html": lambda: _history_page.render(rows, names, errors, terms),
    }
    _changes.attach(rows, answers)
    problems = {}
    for kind in filter(settings.get, renderers):
        path = os.path.abspath(os.path.expanduser(settings[kind]))
        try:
            if not check:
                _write(path, renderers[kind]())
            lines.append(f"{'Would write' if check else 'Wrote'} {path}")
        except OSError as error:
            lines.append(f"Cannot write {kind}: {describe(error)}")
            problems = dict.fromkeys(answers, lines[-1])
    finding = f"{len(rows)} run{'s' * (len(rows) > 1)}, oldest first" if rows else "no runs"
    return Report(
        finding, _table(rows, names), lines, {"runs": [_published(row) for row in rows[-_MOST_PUBLISHED:]]}, problems
    )


def _table(rows: Sequence[Row], names: Sequence[str]) -> list[dict[str, str]]:
    described = [{key.upper(): cell for key, cell in each.items()} for each in _history_cells.cells(rows)]
    for each, row in zip(described, rows):
        for name in names:
            each.update(
                zip((f"{name} LAST", f"{name} MEDIAN", f"{name} CHANGE"), _history_cells.metric_cells(row, name))
            )
    return described


def _write(path: str, text: str) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "w", encoding="utf-8", errors="replace") as file:
        file.write(text)


def _published(row: Row) -> dict[str, Any]:
    """Without what grows with the fleet or the log."""
    metrics = {
        name: {key: value for key, value in metric.items() if key not in ("hosts", "series", "series_host")}
        for name, metric in row["metrics"].items()
    }
    return {**{key: value for key, value in row.items() if key not in ("hosts", "changes")}, "metrics": metrics}
