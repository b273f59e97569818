# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The table of a summary: a row for each host, or one for all hosts that agree."""

from __future__ import annotations

from typing import Any, Callable, Mapping, Sequence

from ...module_utils._base._text import size, some
from .._base._table import duration, gpu_memory

Facts = Mapping[str, Any]

_AGREED = ("state", "signal", "label", "release", "staged")
_OF_ONE_HOST = ("PID", "LOG")
_OVER_HOSTS: dict[str, Callable[[list[Any]], Any]] = {
    "stopped_count": sum,
    "stop_seconds": max,
    "shm_freed_bytes": sum,
    "shm_available_bytes": min,
    "idle_seconds": max,
}


def stop_cells(host: str, facts: Facts, check: bool) -> dict[str, Any]:
    count, freed = facts["stopped_count"], facts["shm_freed_bytes"]
    stopped = None if count is None else f"{count} process{'es' * (count > 1)}" if count else "nothing"
    if facts["signal"]:
        stopped = f"{count} by {facts['signal']} in {duration(facts['stop_seconds'])}"
    return {
        "HOST": host,
        "STATE": facts["state"],
        "WOULD STOP" if check else "STOPPED": stopped,
        "SHM FREED/LEFT": None if freed is None else f"{size(freed)}/{size(facts['shm_available_bytes'])}",
        "GPU MIB USED/TOTAL": gpu_memory(facts["gpus"]),
    }


def row(host: str, facts: Facts, check: bool) -> dict[str, Any]:
    return {
        **stop_cells(host, facts, check),
        "IDLE": None if facts["idle_seconds"] is None else duration(facts["idle_seconds"]),
        "STAGED": facts["staged"],
        "RELEASE": facts["release"],
        "PID": facts["pid"],
        "LOG": facts["log"],
    }


def shared(hosts: Mapping[str, Facts], check: bool) -> list[dict[str, Any]]:
    groups: dict[tuple[Any, ...], list[str]] = {}
    for host, facts in hosts.items():
        groups.setdefault((*map(facts.get, _AGREED), bool(facts["stopped_count"])), []).append(host)
    return [_shared_row(names, hosts, check) for names in groups.values()]


def _shared_row(names: Sequence[str], hosts: Mapping[str, Facts], check: bool) -> dict[str, Any]:
    """Counts and bytes are added up. Of times and of memory, the worst is shown."""
    group = [hosts[name] for name in names]
    known = {key: [facts[key] for facts in group if facts[key] is not None] for key in _OVER_HOSTS}
    combined = {key: _OVER_HOSTS[key](values) for key, values in known.items() if values}
    title = f"all {len(names)}" if len(names) == len(hosts) > 1 else some(names, 3)
    cells = row(title, {**group[0], **combined}, check)
    if any(facts["gpus"] != group[0]["gpus"] for facts in group):
        fullest = max((gpu for facts in group for gpu in facts["gpus"]), key=lambda gpu: gpu["used_mib"] or 0)
        figures = ("?" if fullest[key] is None else str(fullest[key]) for key in ("used_mib", "total_mib"))
        cells["GPU MIB USED/TOTAL"] = f"up to {'/'.join(figures)}"
    return {**{key: cell for key, cell in cells.items() if key not in _OF_ONE_HOST}, "LABEL": group[0]["label"]}
