# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Plain text tables, and the short forms in their cells."""

from __future__ import annotations

import itertools
import time
from typing import Any, Iterable, Mapping, Sequence

from ...module_utils._base._text import printable, size, some


def table(rows: Sequence[Mapping[str, Any]]) -> list[str]:
    """Aligned lines under the rows' keys as headings. A column that is empty throughout is left out."""
    headings = [key for key in dict.fromkeys(key for row in rows for key in row) if any(row.get(key) for row in rows)]
    cells = [headings, *([printable(str(row.get(key) or "-")) for key in headings] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells)]
    return ["  ".join(map(str.ljust, line, widths)).rstrip() for line in cells]


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s"
    minutes, hours = int(seconds // 60), int(seconds // 3600)
    if minutes < 60:
        return f"{minutes} min {int(seconds % 60):02d} s"
    if hours < 48:
        return f"{hours} h {minutes % 60:02d} min"
    return f"{hours // 24} d {hours % 24} h"


def number(value: float | str | None) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return f"{value:.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:.5g}"


def quantity(value: float | str | None, unit: str) -> str:
    """A duration has its unit, since the log may have given another."""
    return f"{number(value)} s" if unit == "s" and isinstance(value, (int, float)) else number(value)


def latest(metrics: Mapping[str, Mapping[str, Any]]) -> list[str]:
    """Such as ``loss 2.31``, for each metric. Those of a known kind come first, and then those logged most."""
    names = sorted(metrics, key=lambda name: (metrics[name]["kind"] == "other", metrics[name]["count"] < 2))
    return [f"{name} {quantity(metrics[name]['last'], metrics[name]['unit'])}".strip() for name in names]


def files_size(files: Mapping[str, Any]) -> str:
    return f"{'' if files['whole'] else '>'}{size(files['bytes'])}"


def time_of_day(at: float) -> str:
    """By the controller's time zone."""
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(at))


def gpu_memory(gpus: Iterable[Mapping[str, Any]]) -> str:
    """Such as ``0-4: 0/81559, 5: 700/81559``. Neighbours with the same figures share them."""

    def figures(item: tuple[int, Mapping[str, Any]]) -> tuple[int, str]:
        position, gpu = item
        used, total = ("?" if gpu[key] is None else gpu[key] for key in ("used_mib", "total_mib"))
        return gpu["index"] - position, f"{used}/{total}"

    parts = []
    for (_offset, text), run in itertools.groupby(enumerate(gpus), figures):
        first, *rest = (gpu["index"] for _position, gpu in run)
        parts.append(f"{first}-{rest[-1]}: {text}" if rest else f"{first}: {text}")
    return ", ".join(parts)


def by_hosts(texts: Iterable[tuple[str, str]], everyone: Sequence[str]) -> list[str]:
    """A line for each distinct text, after the hosts that it holds for."""
    hosts: dict[str, list[str]] = {}
    for host, text in texts:
        hosts.setdefault(text, []).append(host)
    return [
        f"{'all hosts' if len(names) == len(everyone) > 1 else some(names)}: {text}" for text, names in hosts.items()
    ]
