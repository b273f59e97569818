# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The summary of clear.yml: what has gone, and who holds the GPUs now."""

from __future__ import annotations

from typing import Any, Iterator, Mapping

from ...module_utils._base._text import printable, some
from ...module_utils._gpu._gpus import holder_text
from .._base._table import by_hosts
from .._fleet import _outcome
from .._fleet._records import HostRecord, Plan, Records, Stop, failed
from ._report import Report
from ._summary_rows import stop_cells

Facts = Mapping[str, Any]

_MOST_LISTED = 10


def present(plan: Plan, records: Records, check: bool) -> Report:
    hosts = {host: _facts(record, check) for host, record in records.items()}
    notes = ((host, note) for host, record in records.items() for note in _notes(record, hosts[host], check))
    return Report(
        _finding(records, hosts, check),
        rows=[stop_cells(host, facts, check) for host, facts in hosts.items()],
        notes=by_hosts(notes, list(records)),
        data={"hosts": hosts},
        title=f"Clear{' (check mode)' * check}",
        outcome=_outcome.of_change(not failed(records), plan, records, check),
    )


def _finding(records: Records, hosts: Mapping[str, Facts], check: bool) -> str:
    if failures := failed(records):
        return f"FAILED on {some(list(failures))}"
    if any(record.touched for record in records.values()):
        return "nothing was changed" if check else "done"
    gpus = [gpu for facts in hosts.values() for gpu in facts["gpus"]]
    free = sum(gpu["state"] == "free" for gpu in gpus)
    return f"nothing was named, so nothing was changed. {free} of {len(gpus)} GPUs are free"


def _facts(record: HostRecord, check: bool) -> dict[str, Any]:
    stop = record.forward.stop or Stop()
    processes, shm = stop.processes or {}, stop.shm or {}
    return {
        "state": _state(record, stop, check),
        "stopped": processes.get("stopped", []),
        **{key: processes.get(key) for key in ("stopped_count", "signal")},
        "stop_seconds": processes.get("seconds"),
        "shm_removed": shm.get("removed", []),
        **{f"shm_{key}": shm.get(key) for key in ("removed_count", "freed_bytes", "available_bytes")},
        "gpus": stop.gpus or [],
        "error": record.forward.failure and record.forward.failure.msg,
    }


def _state(record: HostRecord, stop: Stop, check: bool) -> str:
    if stop.container_stopped:
        return "container stopped"
    if record.touched and not (stop.exited or check or record.unknown):
        return "not stopped"
    if stop.gpus is None:
        return "unknown"
    states = {gpu["state"] for gpu in stop.gpus}
    return next((state for state in ("busy", "unknown") if state in states), "free")


def _notes(record: HostRecord, facts: Facts, check: bool) -> Iterator[str]:
    stop = record.forward.stop or Stop()
    yield from _gone(facts, check)
    yield from _left(stop)
    yield from (f"WARNING: {hint}" for hint in record.hints)
    if record.forward.failure:  # If a GPU is busy, it names the holders itself.
        yield record.forward.failure.msg
    else:
        yield from _holders(stop)


def _gone(facts: Facts, check: bool) -> Iterator[str]:
    """A preview lists all that the host has listed."""
    most = None if check else _MOST_LISTED
    stopped, removed = facts["stopped"][:most], facts["shm_removed"][:most]
    for verb, listed, count in (
        ("would stop" if check else "stopped", list(map(_process, stopped)), facts["stopped_count"]),
        ("would remove" if check else "removed", removed, facts["shm_removed_count"]),
    ):
        yield from (f"{verb} {each}" for each in listed)
        if (count or 0) > len(listed):
            yield f"{verb} {count - len(listed)} more"


def _left(stop: Stop) -> Iterator[str]:
    for each in (stop.processes or {}).get("spared", [])[:_MOST_LISTED]:
        yield f"spared {_process(each)}: {each['reason']}"
    for each in (stop.shm or {}).get("kept", [])[:_MOST_LISTED]:
        yield f"kept {each['path']}: {each['reason']}"


def _holders(stop: Stop) -> Iterator[str]:
    for gpu in stop.gpus or ():
        yield from (f"GPU {gpu['index']}: {holder_text(holder)}" for holder in gpu["holders"])
        if gpu["state"] != "free" and not gpu["holders"]:
            yield f"GPU {gpu['index']} is {gpu['state']}, and no holder can be seen from here"
    if stop.seen_from_node:
        yield stop.seen_from_node


def _process(process: Facts) -> str:
    return f"pid {process['pid']} ({process['user']}: {printable(process['command'], 160)})"
