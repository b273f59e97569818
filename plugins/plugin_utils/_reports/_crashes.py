# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""How the summary, status and a wait show a crash."""

from __future__ import annotations

from typing import Any, Mapping, Sequence

from ...module_utils._base._results import cause_of_crash
from ...module_utils._log._peer_errors import chief
from .._base._table import duration, time_of_day


def describe(run: Mapping[str, Any]) -> str:
    crash = f"crashed after {duration(run['seconds'])} ({cause_of_crash(run)})"
    return f"{crash}: {run['cause']}" if run.get("cause") else crash


def when(ended_at: float, step: int | None) -> str:
    return f"ended at {time_of_day(ended_at)}" + ("" if step is None else f", at step {step}")


def first_traceback(tracebacks: Mapping[str, Sequence[str]]) -> list[str]:
    """That of the first of these hosts that has one."""
    return next((excerpt(f"First traceback on {host}", lines) for host, lines in tracebacks.items() if lines), [])


def chief_traceback(crashes: Mapping[str, tuple[str | None, Sequence[str]]]) -> list[str]:
    """Of each host's cause and traceback, earliest first: that with the headline's cause, or else the first."""
    headline = chief(cause for cause, _lines in crashes.values())
    return first_traceback(
        {host: crashes[host][1] for host in sorted(crashes, key=lambda host: crashes[host][0] != headline)}
    )


def excerpt(heading: str, lines: Sequence[str]) -> list[str]:
    return ["", f"{heading}:", *(f"    {line}" for line in lines)]
