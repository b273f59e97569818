# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Finding a verb's report, and giving it to the screen, to ``summary_json`` and to AWX."""

from __future__ import annotations

import importlib
from typing import Any

from .._base._screen import Style
from .._calls._action import Action
from .._play import _summary_json
from ._printing import print_lines
from ._report import Report, as_data, bounded, long_text, short_text


def named(file: str) -> Any:
    """The file that a verb names. It is imported only now, since a play needs only one."""
    return importlib.import_module(f".{file}", __package__)


def show(report: Report) -> None:
    print_lines(f"{short_text(report)}\n" if Style.brief else f"\n{long_text(report)}\n")


def publish(action: Action, report: Report) -> dict[str, Any]:
    """Returns the task's result, which does what ``set_stats`` would."""
    show(report)
    data = as_data(report)
    _summary_json.fill(action, data)
    summary = bounded(data)
    stats = {"data": {"dflash_ops_summary": summary}, "per_host": False, "aggregate": False}
    return {"summary": summary, "ansible_stats": stats}
