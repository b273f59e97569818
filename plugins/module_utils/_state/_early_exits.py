# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Whether a run that has exited with 0, unasked, has finished. Servers and trainers also do that when they have not."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from typing import Any, Mapping, NamedTuple

from .._log._batches import batches, unless_truncated
from .._log._logs import Log
from .._log._reader import Reader
from ._spec import Spec

INTERRUPTED = "it was interrupted"
LONGEST_SAVE = 900
"""Seconds after a TERM in which an exit counts as its effect."""
_END_BYTES = 16 << 10
_LAST_LINES = 20
_ON_PURPOSE = re.compile(r"early stop|stop\w* early|Signaling Trainer to stop", re.IGNORECASE)


class _Position(NamedTuple):
    step: int
    total: int
    is_at_its_end: bool


def cause(spec: Spec, log: Log, status: Mapping[str, Any]) -> str | None:
    """None if it has finished."""
    was_terminated = status.get("terminated_at", 0) > status["ended_at"] - LONGEST_SAVE
    if spec.ready["port"] or spec.ready["url"]:
        if was_terminated:
            return f"{INTERRUPTED} by a TERM"
        return log.cause() or "it has a ready port or URL, and ended unasked"
    position = None
    with suppress(OSError):
        position = _position(log)
    if position and position.is_at_its_end:
        return None
    at = f" at step {position.step} of {position.total}" if position else ""
    return f"{INTERRUPTED}{' by a TERM' * was_terminated}{at}" if was_terminated or position else None


def _position(log: Log) -> _Position | None:
    """None if the log shows no total. A job that logs every so many steps need not log its last."""
    size = os.stat(log.path).st_size
    first = unless_truncated(log.start, size)
    start = max(first, size - _END_BYTES)
    lines = [line for batch, _offset in batches(log.path, start) for line in batch][start > first :]
    reader, steps = Reader(log.path), []
    for line in lines:
        reader.take([line])
        steps += [reader.steps.step] if reader.steps.step else []
    if not steps or not reader.steps.total:
        return None
    interval = max((later - earlier for earlier, later in zip(steps, steps[1:])), default=0) or steps[-1]
    if reader.steps.total - steps[-1] <= interval or any(map(_ON_PURPOSE.search, lines[-_LAST_LINES:])):
        return _Position(steps[-1], reader.steps.total, True)
    reader = Reader(log.path)
    reader.skim()  # The end alone may show another bar than the training's.
    step, total = reader.steps.step, reader.steps.total
    return _Position(step, total, total - step <= interval) if step and total else None
