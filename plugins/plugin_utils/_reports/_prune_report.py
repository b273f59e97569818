# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What a job's files take, or what prune has freed."""

from __future__ import annotations

from typing import Any, Iterator, Mapping

from ...module_utils._base._names import is_under_dfops
from ...module_utils._base._text import size, some
from .._base._table import duration
from .._fleet import _prunes
from .._fleet._readings import Readings
from ._push_report import refused
from ._report import Report, Row


def present(readings: Readings, check: bool) -> Report:
    if refusal := _prunes.refusal(readings):
        return refused(dict.fromkeys(readings, refusal))
    lists = {host: reading["found"] for host, reading in readings.items() if "found" in reading}
    if not lists:
        return Report("no host could list its files. Nothing was deleted")
    needed = _prunes.needed(readings)
    if not any(_prunes.deletes(readings[host]) for host in lists):
        return _listing(lists, needed)
    done = {host: reading["done"] for host, reading in readings.items() if "done" in reading}
    labels = {run["id"]: run["label"] for found in lists.values() for run in found["runs"]}
    totals = {host: each["frees"] + sum(one["frees"] for one in each["environments"]) for host, each in done.items()}
    rows = [
        {
            "HOST": host,
            "FREES" if check else "FREED": _freed({**each, "frees": totals[host]}),
            "LOGS": each["logs"],
            "ENVIRONMENTS": len(each["environments"]),
            "RUNS": some([labels[run] or run for run in each["runs"]], 10),
        }
        for host, each in done.items()
    ]
    kept = sorted(_prunes.asked_for(readings) & needed.keys())
    notes = [f"Kept for {needed[run]}: {run} {labels[run]}".rstrip() for run in kept]
    hosts = {
        host: {key: each[key] for key in ("runs", "logs", "environments", "cloned")} for host, each in done.items()
    }
    data = {"hosts": {host: {**each, "frees": totals[host]} for host, each in hosts.items()}}
    failed = ", but FAILED on some hosts" * any(reading["error"] for reading in readings.values())
    return Report(f"{'would free' if check else 'freed'} {size(sum(totals.values()))}{failed}", rows, notes, data)


def _listing(lists: Mapping[str, Any], needed: Mapping[str, str]) -> Report:
    hosts = {
        host: {
            "runs": [{**run, "needed_by": needed.get(run["id"], "")} for run in found["runs"]],
            **{key: found[key] for key in ("others", "environments", "bytes")},
        }
        for host, found in lists.items()
    }
    how = "name them, or use --older-than" if is_under_dfops() else "set prune_runs or prune_older_than"
    notes = ["FREES leaves out what other runs have links to.", f"To delete the files of runs, {how}."]
    total = size(sum(each["bytes"] for each in hosts.values()))
    rows = [{"HOST": host, **row} for host, found in hosts.items() for row in _rows(found)]
    return Report(f"{total} is kept of earlier runs. Nothing was deleted", rows, notes, {"hosts": hosts})


def _rows(found: Mapping[str, Any]) -> Iterator[Row]:
    for run in found["runs"]:
        if run["bytes"] or run["log_bytes"] or run["needed_by"]:
            yield {
                "WHAT": f"run {run['id']}",
                "LABEL": run["label"],
                "LAST OUTPUT": f"{duration(run['seconds'])} ago",
                "SIZE": size(run["bytes"]),
                "FREES": "" if run["needed_by"] else _freed(run),
                "LOG": run["log_bytes"] and size(run["log_bytes"]),
                "NEEDED BY": run["needed_by"],
            }
    for each in found["environments"]:
        yield {
            "WHAT": f"environment {each['name']}",
            "SIZE": size(each["bytes"]),
            "NEEDED BY": some(each["needed_by"], 2),
        }
    for each in found["others"]:
        yield {"WHAT": "/".join(each["path"].split("/")[-2:]), "SIZE": size(each["bytes"]), "FREES": _freed(each)}


def _freed(figures: Mapping[str, int]) -> str:
    """A file system does not tell whose clone a block is."""
    least = size(figures["frees"])
    return f"{least} to {size(figures['frees'] + figures['cloned'])}" if figures["cloned"] else least
