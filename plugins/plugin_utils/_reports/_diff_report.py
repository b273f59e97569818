# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What changed between two runs, under what it did to their metrics."""

from __future__ import annotations

from typing import Any, Iterator

from ...module_utils._base._text import printable
from .._base._table import by_hosts
from .._fleet._readings import Readings
from . import _changes, _history_report
from ._changes import Changes
from ._report import Report

_ONLY_THE_TABLE = {"history_runs": 2, "history_json": "", "history_html": ""}


def present(readings: Readings, check: bool) -> Report:
    answers = {host: reading for host, reading in readings.items() if not reading["error"]}
    left_out = {host: reading["not_compared"] for host, reading in answers.items() if "not_compared" in reading}
    jobs: dict[str, Readings] = {}
    for host, reading in answers.items():
        if host not in left_out:
            jobs.setdefault(str(reading["job"]), {})[host] = reading
    diffs, findings, lines = [], [], []
    for job, hosts in jobs.items():
        compared = {host: reading["change"] for host, reading in hosts.items() if "change" in reading}
        if not compared:  # The host of the newer run has failed.
            continue
        history, changes = _history(hosts, check), _changes.combine(compared)
        before, after, *_ = (*next(iter(hosts.values()))["compared"], None)
        labels = {run["id"]: printable(run["label"], 60) for run in history.data["runs"]}
        title = f"{labels.get(before) or before} to {labels.get(after) or after or 'the source'}"
        findings.append(f"{title} ({_changes.in_short(changes)})")
        lines += [*([f"{job}: {title}"] if len(jobs) > 1 else []), *history.body, "", *_lines(changes), ""]
        diffs.append({"job": job, "before": before, "after": after, "runs": history.data["runs"], "changes": changes})
    lines += by_hosts(left_out.items(), list(readings))
    # Runs may have been for only some of the hosts, but to compare none is a mistake.
    problems = {} if diffs else left_out
    return Report("; ".join(findings) or "nothing was compared", notes=lines, data={"diffs": diffs}, problems=problems)


def _history(hosts: Readings, check: bool) -> Report:
    """The history of just these runs, so that their metrics are compared as they are there."""
    readings: dict[str, Any] = {
        host: {**reading, "settings": {**reading["settings"], **_ONLY_THE_TABLE}} for host, reading in hosts.items()
    }
    return _history_report.present(readings, check)


def _lines(changes: Changes) -> Iterator[str]:
    if not any(changes[part] for part in ("settings", "environment", "code")):
        yield _changes.NOTHING
    for setting in changes["settings"]:
        yield f"{_changes.about_setting(setting, changes)}:"
        yield from (f"  was  {setting['before'] or '(none)'}", f"  now  {setting['after'] or '(none)'}")
    if changes["environment"]:
        yield f"Environment: {_changes.environment(changes)}"
    for code in changes["code"]:
        yield _changes.about_code(code, changes)
        yield from (f"  {file['path']}: {_changes.about_file(file)}" for file in code["files"])
        for file in code["files"]:
            yield from ("", *_changes.patch_lines(file))
