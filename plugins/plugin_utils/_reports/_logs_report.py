# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The end of each host's log."""

from __future__ import annotations

import os
from typing import Any, Mapping

from ...module_utils._base._text import size
from .._base._table import by_hosts, duration, time_of_day
from .._fleet._readings import Reading, Readings, why_no_run
from ._report import Report

_PUBLISHED_OF_RUN = ("state", "label", "log", "log_bytes")


def present(readings: Readings, check: bool) -> Report:
    runs: dict[str, Mapping[str, Any]] = {
        host: reading["runs"][0] for host, reading in readings.items() if reading.get("runs")
    }
    lines = [line for host, run in runs.items() for line in (_heading(host, run), *_shown(run), "")]
    missing = {
        host: why_no_run(reading, _wanted(reading))
        for host, reading in readings.items()
        if host not in runs and "runs" in reading
    }
    fetched = [
        (host, f"{'would fetch' if check else 'fetched'} the whole log, unredacted, into {os.path.dirname(path)}")
        for host, reading in readings.items()
        if (path := reading.get("fetched"))
    ]
    lines += by_hosts([*fetched, *missing.items()], list(readings))
    hosts = {
        host: {
            "run": run["id"],
            **{key: run[key] for key in _PUBLISHED_OF_RUN},
            "lines": [{"at": at, "text": text} for at, text in zip(run.get("tail_times", ()), run.get("tail", ()))],
            "matches": run.get("matches"),
            "fetched": None if check else readings[host].get("fetched"),
        }
        for host, run in runs.items()
    }
    # A run may have been for only some of the hosts, but one that no host knows is a mistake.
    problems = {} if runs else {host: cause for host, cause in missing.items() if _wanted(readings[host])}
    return Report(
        f"found on {len(runs)} of {len(readings)} hosts", notes=lines, data={"hosts": hosts}, problems=problems
    )


def _wanted(reading: Reading) -> str:
    return str(reading["settings"]["logs_run"])


def _shown(run: Mapping[str, Any]) -> list[str]:
    """Matches may lie days apart, so each has its time."""
    if run.get("matches") is None:
        return list(run.get("tail", ()))
    return [f"{time_of_day(at)}  {text}" if at else text for at, text in zip(run["tail_times"], run["tail"])]


def _heading(host: str, run: Mapping[str, Any]) -> str:
    facts = [f"run {run['id']}", run["label"], f"{run['state']} ({run['exit']})" if run["exit"] else run["state"]]
    if run["log_bytes"] is not None:
        facts += [size(run["log_bytes"]), f"written {duration(run['log_age_seconds'])} ago"]
    if (matches := run.get("matches")) is not None:
        shown = f"the last {len(run['tail'])} of " if matches > len(run["tail"]) else ""
        facts.append(f"{shown}{matches} matching line{'s' * (matches != 1)}")
    return f"==> {host}: {', '.join(filter(None, facts))} <=="
