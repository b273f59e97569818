# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The hosts' queues as one: what runs and waits, and what has ended, ranked. Each list has a bounded length."""

from __future__ import annotations

from collections import Counter
from typing import Any, Mapping, Sequence

from ...module_utils._base._settings import DEFAULTS
from .._base._table import by_hosts, duration, number, table
from .._fleet import _queue_ranks
from .._fleet._readings import Readings
from . import _queue_lines
from ._report import Report

Facts = Mapping[str, Any]

_MOST_RANKINGS = 5
_OF_AN_ENTRY = ("id", "run", "label", "host", "state")
_STATES = ("running", "waiting", "finished", "failed", "cancelled")
_ENDINGS = {
    "timeout": "TIMED OUT, and the queue goes on",
    "paused": "the queue is PAUSED",
    "down": "the queue has LOST ITS RUNNER",
    "unknown": "CANNOT TELL how the queue stands",
}


def present(readings: Readings, _check: bool) -> Report:
    queues = {host: reading["queue"] for host, reading in readings.items() if "queue" in reading}
    settings: Facts = next((each["settings"] for each in readings.values() if "settings" in each), DEFAULTS)
    entries, most = _entries(readings), settings["queue_rows"]
    ended = [entry for entry in reversed(entries) if entry["state"] not in ("running", "waiting")]
    tolerance = None if settings["trial_tolerance"] == "" else settings["trial_tolerance"]
    rankings = _queue_ranks.rankings(ended, settings["trial_metric"], settings["trial_goal"], tolerance, most)
    ranked = {run for ranking in rankings for run in ranking.pop("runs")}
    counts = Counter(entry["state"] for entry in ended)
    counts["running"] = sum(len(queue["running"]) for queue in queues.values())
    counts["waiting"] = sum(queue["waiting"] for queue in queues.values())
    lists = {
        **{state: [_listed(each) for each in entries if each["state"] == state][:most] for state in _STATES[:2]},
        "unranked": [_unranked(entry, settings["trial_metric"]) for entry in ended if entry["run"] not in ranked][
            :most
        ],
    }
    data = {
        "counts": {state: counts[state] for state in _STATES},
        "hosts": {host: _queue_lines.facts(queue) for host, queue in queues.items()},
        "rankings": rankings[:_MOST_RANKINGS],
        **lists,
    }
    notes = [line for ranking in rankings[:_MOST_RANKINGS] for line in _ranking_lines(ranking)]
    if len(rankings) > _MOST_RANKINGS:
        notes += [f"{len(rankings) - _MOST_RANKINGS} older rankings are left out", ""]
    if rows := [_cells(entry) for each in lists.values() for entry in each]:
        notes += [*table(rows), ""]
    notes += by_hosts(((host, line) for host in queues for line in _queue_lines.standing(queues[host])), list(readings))
    troubles = {host: text for host, queue in queues.items() if (text := _queue_lines.trouble(queue))}
    finding = ", ".join(f"{counts[state]} {state}" for state in _STATES if counts[state])
    finding = finding or ("nothing was submitted" if queues else "no queue was read")
    report = Report(finding, [], notes, data, troubles, outcome="needs_attention" if troubles else "well")
    if ending := next((reading["ending"] for reading in readings.values() if "ending" in reading), None):
        data["ending"], report.finding = ending, f"{_ENDINGS.get(ending, 'the queue is empty')} ({finding})"
        unfinished = [host for host, queue in queues.items() if queue["state"] != "empty"]
        report.problems = {**dict.fromkeys(unfinished, report.finding), **troubles}
    return report


def _entries(readings: Readings) -> list[dict[str, Any]]:
    """In the order of submitting."""
    found = []
    for host, reading in readings.items():
        for entry in reading.get("waiting", ()):
            is_running = entry["run"] in reading["queue"]["running"]
            found.append({**entry, "host": host, "state": "running" if is_running else "waiting"})
        for entry in reading.get("ended", ()):
            state = "cancelled" if not entry["result"] else "failed" if entry["result"]["problem"] else "finished"
            found.append({**entry, "host": host, "state": state})
    return sorted(found, key=lambda entry: entry["id"])


def _listed(entry: Facts) -> dict[str, Any]:
    return {key: entry[key] for key in _OF_AN_ENTRY}


def _unranked(entry: Facts, metric: str) -> dict[str, Any]:
    problem = entry["result"] and entry["result"]["problem"]
    if entry["state"] == "finished" and metric in entry["result"]["metrics"]:
        problem = f"its {metric} is no number, or --goal must say which way is better"
    elif entry["state"] == "finished":
        problem = f"it logged no {metric}" if metric else "it logged no loss: name a metric with --metric"
    return {**_listed(entry), "problem": problem}


def _cells(entry: Facts) -> dict[str, Any]:
    cells = {"STATE": entry["state"], "LABEL": entry["label"], "ENTRY": entry["run"] or entry["id"]}
    return {**cells, "HOST": entry["host"], "WHY": entry.get("problem")}


def _ranking_lines(ranking: Facts) -> list[str]:
    metric, rows = ranking["metric"], ranking["rows"]
    how = {"window": f"over {ranking['window']}", "best": "at its best"}.get(ranking["by"], "at the end")
    heading = f"By {metric} {how}, {ranking['goal']} is better, on {ranking['gpus']}"
    cells = [
        {
            "RANK": row["rank"],
            "LABEL": row["label"],
            metric.upper(): number(row["value"]),
            "VS BEST": _change(row),
            "RUNS": row["repeats"] if any(each["repeats"] > 1 for each in rows) else None,
            "LAST LOSS": None if row["loss"] == row["value"] else number(row["loss"]),
            "STEP": row["step"],
            "TIME": duration(row["seconds"]),
            "HOST": row["host"],
            "RUN": row["run"],
        }
        for row in rows
    ]
    hidden = [f"{ranking['count'] - len(rows)} more rank lower"] * (ranking["count"] > len(rows))
    caveat = [f"But {ranking['caveat']}"] if ranking["caveat"] else []
    return [f"{heading}:", *table(cells), *hidden, *caveat, *_legend(rows[1:], ranking["noise_percent"]), ""]


def _change(row: Facts) -> str | None:
    mark = {None: "?", True: "~", False: ""}[row["within_noise"]]
    return None if row["change_percent"] is None else f"{mark}{row['change_percent']:+.1f}%"


def _legend(rows: Sequence[Facts], noise: float | None) -> list[str]:
    size = "" if noise is None else f". Repeats differ by about {noise:.2g}%"
    meanings = {True: f"~ is inside the noise{size}", None: "? may be noise. Submit with --repeat to find out"}
    return [text for mark, text in meanings.items() if any(row["within_noise"] is mark for row in rows)]
