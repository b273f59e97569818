# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Which runs of one job diff.yml compares."""

from __future__ import annotations

from typing import Mapping, Sequence

from ...module_utils._base._errors import OpsError
from ...module_utils._base._names import command
from ...module_utils._base._results import is_entry
from . import _timeline
from ._timeline import Run, Start

_NEWEST = "current"


def choose(candidates: Mapping[str, Sequence[Run]], wanted: Sequence[str]) -> list[str]:
    """One id, or two with the older first, from each host's runs as job_diff finds them, and dated."""
    starts = _timeline.newest_first(candidates)
    if not starts:
        raise OpsError("the job has never been launched here")
    chosen = _by_name(starts, wanted) if wanted else _last_two(starts)
    ids = [_any(start)["id"] for start in reversed(starts) if start in chosen]
    if not chosen[0].keys() & chosen[-1].keys() and not any(is_entry(_any(start)) for start in chosen):
        raise OpsError(f"no selected host has both {ids[0]} and {ids[1]}, and runs are compared where they ran")
    return ids


def _last_two(starts: Sequence[Start]) -> list[Start]:
    """After a canary, what ran before the newest is what ran on its hosts."""
    before = next((start for start in starts[1:] if start.keys() & starts[0].keys()), None)
    if before is None:
        raise OpsError("there is only one run. To compare it with the source, set diff_runs=current")
    return [starts[0], before]


def _by_name(starts: Sequence[Start], wanted: Sequence[str]) -> list[Start]:
    """A run that was started again keeps its label, but its metrics go on from a checkpoint. So it comes last."""
    chosen: list[Start] = []
    for index, name in enumerate(wanted):
        named = [start for start in starts if any(index in run["matches"] for run in start.values())]
        own = [start for start in starts if not is_entry(_any(start))]
        named = own[:1] if name == _NEWEST else sorted(named, key=lambda start: _any(start)["again"])
        if not named:
            raise OpsError(f"no run has the id or label {name!r}: {command('history')} lists the runs")
        others = [start for start in named if start not in chosen]
        if not others:
            raise OpsError(f"{wanted[0]!r} and {name!r} are the same run: {command('history')} lists the runs")
        chosen.append(others[0])
    return chosen


def _any(start: Start) -> Run:
    return next(iter(start.values()))
