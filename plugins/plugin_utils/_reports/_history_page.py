# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The history as one HTML page that needs no network and no script. The template beside this file has its markup."""

from __future__ import annotations

import difflib
import time
from pathlib import Path
from typing import Iterator, Mapping, Sequence

import jinja2
from markupsafe import Markup

from ...module_utils._base._text import printable, some
from .._base._own_files import PAGE_MARK
from . import _changes, _history_cells
from ._chart import Curve, chart
from ._history import Row
from ._history_changes import Terms


def render(rows: Sequence[Row], names: Sequence[str], errors: Mapping[str, str], terms: Terms | None = None) -> str:
    jinja = jinja2.Environment(autoescape=True, trim_blocks=True, finalize=_shown)
    jobs, labels = sorted({row["job"] for row in rows}), {row["id"]: row["label"] for row in rows}
    cells = _history_cells.cells(rows)
    return jinja.from_string(Path(__file__).with_suffix(".html.j2").read_text("utf-8")).render(
        mark=Markup(PAGE_MARK),
        title=f"History of {some(jobs)}" if jobs else "History",
        now=time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime()),
        rows=rows,
        plotted=[index for index, row in enumerate(rows) if any(each["series"] for each in row["metrics"].values())],
        charts={name: _chart(rows, name, terms or Terms()) for name in names},
        cells=cells,
        headings=[heading for heading in next(iter(cells), ()) if any(each[heading] for each in cells)],
        metric_cells=_history_cells.metric_cells,
        notes=[*_history_cells.notes(rows, names), *(f"{host} is left out: {why}" for host, why in errors.items())],
        changed=[row for row in reversed(rows) if row.get("changes")],
        words=_changes,
        since=lambda row: some([f"{labels.get(each, '')} {each}".strip() for each in row["changes"]["since"]]),
        effects=lambda row: list(_effects(row, names, labels)),
        stretches=_stretches,
    )


def _shown(value: object) -> object:
    return printable(value, 4000) if isinstance(value, str) and not isinstance(value, Markup) else value


def _chart(rows: Sequence[Row], name: str, terms: Terms) -> Markup | None:
    curves = [
        Curve(printable(f"{row['label']} {row['id']} on {metric['series_host']}"), f"run r{index}", metric["series"])
        for index, row in enumerate(rows)
        if (metric := row["metrics"].get(name)) and metric["series"]
    ]
    window = next(filter(None, (row["metrics"].get(name, {}).get("window") for row in reversed(rows))), None)
    return Markup(chart(printable(name), curves, terms.warmup, terms.by_step, window)) if curves else None


def _effects(row: Row, names: Sequence[str], labels: Mapping[str, str]) -> Iterator[tuple[str, str, str, str]]:
    """A metric may be compared with another run than the code is, as when the one before has logged nothing."""
    for name in filter(row["metrics"].get, names):
        _last, median, change = _history_cells.metric_cells(row, name)
        other = row["metrics"][name]["compared_with"]
        against = f" against {labels.get(other) or other}" if change and other not in row["changes"]["since"] else ""
        if median:
            yield name, median, change, against


def _stretches(before: str, after: str) -> tuple[list[tuple[str, bool]], list[tuple[str, bool]]]:
    """Both lines as stretches of words, each with whether it differs from the other line."""
    old, new = before.split(" "), after.split(" ")
    edits = difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    was = [(" ".join(old[start:end]), kind != "equal") for kind, start, end, _, _ in edits if end > start]
    now = [(" ".join(new[start:end]), kind != "equal") for kind, _, _, start, end in edits if end > start]
    return was, now
