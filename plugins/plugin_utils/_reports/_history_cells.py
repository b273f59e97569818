# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""A row of the history in words, for the terminal and the page alike."""

from __future__ import annotations

import re
from typing import Any, Mapping, Sequence

from ...module_utils._base._results import TRIALS, cause_of_crash
from ...module_utils._base._text import printable
from ...module_utils._log._kinds import TIMINGS
from ...module_utils._log._reader import MOST_NAMES
from .._base._table import by_hosts, duration, files_size, number, quantity
from . import _crashes, _guard_lines
from ._history import Row
from ._history_changes import judged


def cells(rows: Sequence[Row]) -> list[dict[str, str]]:
    """What describes each run, by heading. The job, packages and number of hosts appear only where they vary."""
    jobs, sizes = {row["job"] for row in rows}, {len(row["hosts"]) for row in rows}
    environments = [_environment(row) for row in rows]
    return [
        {
            "Run": row["id"],
            "Job": row["job"] if len(jobs) > 1 else "",
            "Label": printable(row["label"], 60),
            "Commit": f"{row['commit'][:8]}{'+dirty' * row['dirty']}" if row["commit"] else "",
            "Packages": environment if len(set(environments)) > 1 else "",
            "By": _starter(row),
            "Hosts": str(len(row["hosts"])) if len(sizes) > 1 else "",
            "Ready": "" if row["ready_seconds"] is None else duration(row["ready_seconds"]),
            "Duration": duration(row["seconds"]),
            "Outcome": _outcome(row),
            "Files": files_size(row["files"]) if row["files"] else "",
        }
        for row, environment in zip(rows, environments)
    ]


def _environment(row: Row) -> str:
    """The start of its name, on the first host."""
    return str(next((host["venv"] or "" for host in row["hosts"].values()), "")).rpartition("/")[2][:6]


def _starter(row: Row) -> str:
    user = row["user"] or ""
    return f"{user} (AWX job {row['awx_job']})".strip() if row["awx_job"] else user


def _outcome(row: Row) -> str:
    text = f"{row['outcome']}, rolled back" if row["rolled_back"] else str(row["outcome"])
    if row["repeat"]:
        return f"{text} (repeat)"
    if row["queued"]:
        return f"{text} (queue)"
    if row["by"] in TRIALS and row["outcome"] != "failed" and (row["verdict"] or not row["good"]):
        judged = f"{row['verdict']}, {'kept' if row['good'] else 'not kept'}" if row["verdict"] else "never judged"
        return f"{row['outcome']} (trial: {judged})"
    if row["restored_from"]:
        return f"{text} ({_how_started_again(row)})"
    return text if row["good"] or row["outcome"] in ("failed", "starting") else f"{text} (unconfirmed)"


def _how_started_again(row: Row) -> str:
    return "restored" if "rollback" in (row["by"] or "rollback") else "resumed"


def metric_cells(row: Row, name: str) -> list[str]:
    """The last value, the median and the change."""
    metric = row["metrics"].get(name, {})
    return [number(metric.get("last")), number(metric.get("median")), _change(metric)]


def value_and_change(row: Row, name: str) -> str:
    """The value that a verdict rests on. Otherwise a rate's or duration's over the run, and any other's last."""
    metric, comparison = row["metrics"].get(name, {}), judged(row["comparison"]).get(name)
    value = metric.get("last")
    if comparison:
        value = comparison["value"]
    elif metric.get("kind") in TIMINGS and metric["typical"] is not None and not isinstance(value, str):
        value = metric["typical"]
    return f"{quantity(value, metric.get('unit') or '')} {_change(metric)}".strip()


def _change(metric: Mapping[str, Any]) -> str:
    if metric.get("change") is None:
        return ""
    percent, mark = metric["change_percent"], "?" if metric["caveat"] else "~" if metric["within_noise"] else ""
    if percent is None:
        return f"{mark}{metric['change']:+.5g}"
    return f"{mark}{percent:+.1f}%" if abs(percent) < 1e5 else f"{mark}{percent:+.2g}%"


def notes(rows: Sequence[Row], names: Sequence[str]) -> list[str]:
    """What the cells have no room for."""
    lines = [f"{row['id']} {note}" for row in rows for note in _about(row)]
    if any(row["names_cut"] for row in rows):
        lines.append(f"A log has over {MOST_NAMES} names. The others are left out, unless job_metrics has them")
    for name in names if rows else ():
        found = [each for row in rows for each in row["metrics"].get(name, {}).get("hosts", {}).values()]
        skipped = sum(each["skipped"] for each in found)
        if not found:
            lines.append(f"{name}: nothing in these logs matches its name, or its regex in job_metrics")
        elif error := next((each["error"] for each in found if "error" in each), None):
            lines.append(f"{name}: {error}")
        elif all(each["last"] is None for each in found):
            lines.append(
                f"{name}: its regex in job_metrics matches these logs, but yields no number. "
                "Put its first group around the number"
            )
        elif skipped:
            lines.append(f"{name}: the medians leave out {skipped} of its matches, which are not finite numbers")
        if any(each["count"] for each in found) and not any(row["metrics"].get(name, {}).get("series") for row in rows):
            lines.append(f"{name}: job_step matches nothing before its values, so they have no windows and no plot")
    return [*lines, *_marks(rows, names), *_where_files_are(rows)]


def _where_files_are(rows: Sequence[Row]) -> list[str]:
    """Earlier runs' folders differ only in the run's number and id."""
    places: dict[str, list[Row]] = {}
    for row in (row for row in rows if row["files"]):
        path = re.sub(r"/lanes/\d+/runs/", "/lanes/*/runs/", row["files"]["path"])
        places.setdefault(re.sub(rf"\d+_{re.escape(row['id'])}", "*_RUN", path), []).append(row)
    return [
        f"Files: {place}" if len(alike) > 1 else f"Files of {alike[0]['id']}: {alike[0]['files']['path']}"
        for place, alike in places.items()
    ]


def _marks(rows: Sequence[Row], names: Sequence[str]) -> list[str]:
    metrics = [row["metrics"][name] for row in rows for name in names if name in row["metrics"]]
    meanings = {
        "window": "A change is from the run before, over the same steps of both. Beside a verdict, it is the trial's",
        "within_noise": "~ is inside the noise, which is the spread of runs with the same code and settings",
        "caveat": "? says little, as one of the two runs was resumed, or they have no window in common",
    }
    return [text for key, text in meanings.items() if any(metric[key] for metric in metrics)]


def _about(row: Row) -> list[str]:
    causes = [(host, cause) for host, run in row["hosts"].items() if (cause := _cause(run))]
    how = "restored by a rollback" if _how_started_again(row) == "restored" else "resumed"
    restored = [f"is {row['restored_from']} again, {how}"] if row["restored_from"] and not row["repeat"] else []
    if crashed := [run for run in row["hosts"].values() if run["state"] in ("crashed", "lost")]:
        restored.append(_crashes.when(min(run["started_at"] + run["seconds"] for run in crashed), row["step"]))
    guarded = [(host, line) for host, run in row["hosts"].items() for line in _guard_lines.attempts(run)]
    restored += [f"on {line}" for line in by_hosts(guarded, list(row["hosts"]))]
    return [*restored, *(f"on {line}" for line in by_hosts(causes, list(row["hosts"]))[:3])]


def _cause(run: Mapping[str, Any]) -> str | None:
    cause = run["cause"]
    if alarm := _guard_lines.alarm(run):
        return alarm
    if run["failure"]:
        # A wait that saw the crash has the cause in its message. One that timed out has not.
        failure = printable(run["failure"], 600)
        return f"{failure}: {cause}" if cause and cause not in failure else failure
    if run["state"] == "crashed":
        return f"crashed ({cause_of_crash(run)}): {cause}" if cause else f"crashed ({cause_of_crash(run)})"
    return "gone with no exit status" if run["state"] == "lost" else None
