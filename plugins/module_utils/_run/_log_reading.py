# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""A run's log with its clock, for the one reader of its numbers."""

from __future__ import annotations

import os
from typing import Collection

from .._base._results import Progress
from .._log import _clock, _kinds
from .._log._patterns import Patterns
from .._log._reader import Reader
from .._state._runs import Run


def clock(run: Run) -> str:
    return os.path.join(run.folder, _clock.NAME)


def reader(run: Run, patterns: Patterns | None = None, wanted: Collection[str] = ()) -> Reader:
    return Reader(run.log.path, clock(run), patterns, wanted, run.redact)


def progress(run: Run, patterns: Patterns, is_live: bool, wanted: Collection[str] = ()) -> Progress:
    """How far the run has got, from a bounded part of its log."""
    found = reader(run, patterns, wanted)
    found.skim(growing=is_live)
    step, total, rate = found.steps.step, found.steps.total, found.rate
    has_an_end = is_live and step is not None and total is not None and step <= total
    latest = found.latest()
    if rate and _kinds.SPEED in found.metrics and found.metrics[_kinds.SPEED].unit == "step/s":
        latest[_kinds.SPEED] = rate
    return Progress(
        step=step,
        total=total,
        speed=rate,
        seconds_left=round(((total or 0) - (step or 0)) / rate, 1) if has_an_end and rate else None,
        metrics={
            name: {"last": latest[name], "unit": each.unit, "kind": each.kind, "count": each.count}
            for name, each in found.metrics.items()
        },
    )
