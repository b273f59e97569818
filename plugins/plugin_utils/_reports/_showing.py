# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Printing a report, such as status or history, and leaving each host its verdict."""

from __future__ import annotations

import importlib
from typing import Any

from ...module_utils._base._errors import OpsError
from .._calls._action import Action
from .._fleet._readings import Reading, Readings, unread
from .._play import _summary_json
from .._roles._watch import readings
from .._shipping import _own_output
from . import _watching
from ._printing import print_report

_NOT_IN_THE_RESULT = ("report", "outside", "settings", "runs", "verdict")
_WRITES = {"history": ("history_html", "history_json"), "logs": ("logs_fetch_dir",)}


def show(action: Action, with_dropped: bool = False) -> dict[str, Any] | None:
    """Print the readings that have not been shown. ``with_dropped`` lists the play's other hosts as unread."""
    topic = readings(action)
    found = {host: topic.read(host) for host in map(str, action.variables["ansible_play_hosts_all"])}
    unshown = {host: reading for host, reading in found.items() if reading and "verdict" not in reading}
    if not unshown:
        return None
    name = next(iter(unshown.values()))["report"]
    dropped = Reading(job=None, hints=[]) | unread(OpsError("its task failed: see above"))
    shown = {host: unshown.get(host, dropped) for host in found if with_dropped or host in unshown}
    report = importlib.import_module(f"._{name}_report", __package__)
    summary, verdicts = _watching.summarise(
        name,
        {host: reading for host, reading in shown.items() if not reading.get("outside")},
        lambda watched: report.present(watched, action.check_mode),
    )
    print_report(summary["text"])
    _own_output.warn(action, _written(name, unshown))
    _summary_json.fill(action, summary)
    for host, reading in unshown.items():
        facts = {key: value for key, value in reading.items() if key not in _NOT_IN_THE_RESULT and name == "status"}
        topic.write(Reading(verdict={**facts, **verdicts.get(host, {})}), host)
    return _watching.bounded(summary)


def _written(name: str, found: Readings) -> set[str]:
    settings = [reading.get("settings", {}) for reading in found.values()]
    return {each[variable] for each in settings for variable in _WRITES.get(name, ()) if each.get(variable)}


def verdict(action: Action) -> dict[str, Any]:
    """The first host to come prints the report. With run_once, a condition on one host would decide for all."""
    topic = readings(action)
    with topic.locked():
        if "verdict" not in (topic.read(action.host) or {}):
            show(action)
    return (topic.read(action.host) or {}).get("verdict", {})
