# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Whether the host has memory to spare: a tenth of it and at least 2 GiB, in a container with a limit too."""

from __future__ import annotations

import os

from .._process._processes import read

_LEAST = 2 << 30
_CGROUPS = (
    ("", "memory.max", "memory.current", b"inactive_file"),
    ("/memory", "memory.limit_in_bytes", "memory.usage_in_bytes", b"total_inactive_file"),
)


def is_short() -> bool:
    host = _numbers("/proc/meminfo")
    pools = [(host[b"MemTotal:"] << 10, host[b"MemAvailable:"] << 10), *_limits()]
    return any(free < max(_LEAST, total / 10) for total, free in pools)


def _limits() -> list[tuple[int, int]]:
    """Each limit of our cgroup and those above it, with what is free of it."""
    found = []
    paths = {line.split(":", 2)[2] for line in os.fsdecode(read("/proc/self/cgroup")).splitlines()}
    above = {"/".join(path.split("/")[:depth]) for path in paths for depth in range(1, path.count("/") + 2)}
    for mount, limit_file, used_file, cache in _CGROUPS:
        for folder in (f"/sys/fs/cgroup{mount}{path}" for path in above):
            limit, used = (read(f"{folder}/{name}").strip() for name in (limit_file, used_file))
            if limit.isdigit() and used.isdigit() and int(limit) < 1 << 60:
                found.append((int(limit), int(limit) - int(used) + _numbers(f"{folder}/memory.stat").get(cache, 0)))
    return found


def _numbers(path: str) -> dict[bytes, int]:
    return {words[0]: int(words[1]) for words in map(bytes.split, read(path).splitlines())}
