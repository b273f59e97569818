# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The history as a table, and on request as JSON and as a page."""

from __future__ import annotations

import json
import os
import textwrap
from collections import Counter
from typing import Any, Sequence

from ...module_utils._base._errors import describe
from ...module_utils._base._text import printable, some
from ...module_utils._log import _kinds
from .._base._own_files import JSON_MARK
from .._fleet._readings import Readings
from . import _changes, _history, _history_cells, _history_changes, _history_page
from ._history import Row
from ._history_changes import Terms
from ._report import Report

JSON_FORMAT = 1
_MOST_PUBLISHED = 50
_USUAL = (_kinds.RATE, _kinds.LOSS, _kinds.SCORE, _kinds.DURATION)
_MOST_USUAL = 5
_MOST_NAMED = 12
_LONGEST_LABEL = 20


def present(readings: Readings, check: bool) -> Report:
    answers = {host: reading for host, reading in readings.items() if not reading["error"]}
    if not answers:
        return Report("no host could be read", data={"runs": []})
    settings = next(iter(answers.values()))["settings"]
    has_steps = any(run.get("step") is not None for reading in answers.values() for run in reading["runs"])
    tolerance = None if settings["trial_tolerance"] == "" else settings["trial_tolerance"]
    terms = Terms(settings["trial_warmup"], tolerance, has_steps)
    rows = _history.combine({host: reading["runs"] for host, reading in answers.items()}, terms)
    rows = rows[max(len(rows) - settings["history_runs"], 0) :]
    declared = [name for reading in answers.values() for name in reading["settings"]["job_metrics"]]
    names = _chosen(rows, declared) if settings["history_metrics"] == "" else settings["history_metrics"]
    table, left_out = _table(rows, names, settings["history_width"])
    errors = {host: reading["error"] or "" for host, reading in readings.items() if host not in answers}
    lines = _history_cells.notes(rows, names)
    found = list(dict.fromkeys([*names, *(name for row in reversed(rows) for name in row["metrics"])]))
    if left_out := [*left_out, *(name for name in found if name not in names)]:
        lines.append(
            f"Not shown: {some(left_out, _MOST_NAMED)}. See --metric and --width, or history_metrics and history_width"
        )
    if settings["history_width"]:
        lines = [part for line in lines for part in _wrapped(printable(line, 2000), settings["history_width"])]
    renderers = {
        "history_json": lambda: (
            json.dumps({**JSON_MARK, "format": JSON_FORMAT, "metrics": found, "runs": rows, "errors": errors}) + "\n"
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
        finding, table, lines, {"runs": [_published(row, names) for row in rows[-_MOST_PUBLISHED:]]}, problems
    )


def _chosen(rows: Sequence[Row], declared: Sequence[str]) -> list[str]:
    """What trials have judged by, what has a regex, the loss, and a few more that were logged all along."""
    judged = [name for row in reversed(rows) for name in _history_changes.judged(row["comparison"])]
    counts: Counter[str] = Counter()
    kinds = {}
    for name, metric in (item for row in rows for item in row["metrics"].items()):
        counts[name] += max(each["count"] for each in metric["hosts"].values())
        kinds[name] = metric["kind"]

    def medians(name: str) -> list[float | None]:
        return [row["metrics"].get(name, {}).get("median") for row in rows]

    for name in [name for name in counts if medians(name) in map(medians, declared)]:
        del counts[name]  # A regex has it under another name.
    usual = [name for kind in _USUAL for name, _count in counts.most_common() if kinds[name] == kind][:_MOST_USUAL]
    chosen = [*judged, *declared, _kinds.the_loss(counts), *usual]
    return list(dict.fromkeys(filter(None, chosen))) or [name for name, _count in counts.most_common(_MOST_USUAL)]


def _table(rows: Sequence[Row], names: Sequence[str], width: int) -> tuple[list[dict[str, str]], list[str]]:
    """The columns that fit, and the headings of the others."""
    cells = [
        {
            **{heading.upper(): cell for heading, cell in described.items()},
            **{f"{name} ": _history_cells.value_and_change(row, name) for name in names},
        }
        for described, row in zip(_history_cells.cells(rows), rows)
    ]
    for each in cells if width else ():
        each["LABEL"] = printable(each["LABEL"], _LONGEST_LABEL)
    widths = {
        heading: max(len(heading), *(len(each[heading]) for each in cells)) + 2
        for heading in next(iter(cells), ())
        if any(each[heading] for each in cells)
    }
    metrics = [f"{name} " for name in names]  # The space keeps a metric called RUN apart from that column.
    wanted = ["RUN", "JOB", "LABEL", "OUTCOME", *metrics[:1], "FILES", *metrics[1:2], "DURATION", *metrics[2:3]]
    left, left_out = width + 2, []
    for heading in filter(widths.get, dict.fromkeys([*wanted, "HOSTS", "COMMIT", "BY", *metrics, *widths])):
        if width and widths[heading] > left and heading != "RUN":
            left_out.append(heading)
        else:
            left -= widths[heading]
    shown = [{heading: cell for heading, cell in each.items() if heading not in left_out} for each in cells]
    return shown, [heading.strip() for heading in left_out]


def _wrapped(line: str, width: int) -> list[str]:
    """A path stays in one piece, so that it can be copied."""
    return textwrap.wrap(line, width, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False)


def _write(path: str, text: str) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "w", encoding="utf-8", errors="replace") as file:
        file.write(text)


def _published(row: Row, names: Sequence[str]) -> dict[str, Any]:
    """Without what grows with the fleet or the log."""
    metrics = {
        name: {key: value for key, value in metric.items() if key not in ("hosts", "series", "series_host")}
        for name, metric in row["metrics"].items()
        if name in names
    }
    return {**{key: value for key, value in row.items() if key not in ("hosts", "changes")}, "metrics": metrics}
