# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Stopping the job's own run for the queue, and bringing it back as a guard's restart would: as its next attempt."""

from __future__ import annotations

import time
from contextlib import suppress
from typing import Iterator

from .._base import _disk
from .._base._errors import OpsError
from .._base._guard_settings import GuardSettings
from .._base._results import BY_QUEUE, LIVE
from .._guard import _events, _restart
from .._process import _progress
from .._process._processes import Table
from .._run import _arming, _spares, _waiting
from .._state._queue import Queue
from .._state._runs import Run
from . import _steps

_A_LOOK = dict.fromkeys(("pivot", "pivot_job", "peer_logged", "peer_saved", "confirm"), None)


def borrow(queue: Queue, run: Run) -> Iterator[float]:
    """The debt is noted first, so that any later runner pays it."""
    with _steps.ours(queue):
        queue.note(borrowed=run.name, why=None)
        with run.store.best_effort():
            run.update(lent_at=run.record["lent_at"] or time.time())
    yield from _steps.stop(run, _settings(queue, run))


def give_back(queue: Queue, run: Run) -> Iterator[float]:
    try:
        yield from _resume(queue, run)
    except (OpsError, OSError) as error:
        if _disk.space(queue.folder).is_full:
            raise  # The runner tries again.
        why = f"it could not be brought back after the queue: {_steps.reason(error)}"
        with suppress(OpsError), _steps.ours(queue):
            run.update(failure=why)
        _events.dispatch(queue.folder, _events.orders(run, _steps.settings_of(queue.newest()), "gave_up", why))
    with _steps.ours(queue):
        queue.note(borrowed=None, turn_after=None)


def _resume(queue: Queue, run: Run) -> Iterator[float]:
    """An earlier runner may have got anywhere in this, or in the stop."""
    settings, seen = _settings(queue, run), run.observe(run.processes(Table()))
    if seen["state"] == "finished":
        return
    if seen["state"] not in LIVE or seen["stopped_by"]:
        yield from _steps.stop(run, settings)
        _restart.start(run, settings, _progress.now(), cold=False, by=BY_QUEUE)
    look = {"done": False}
    while not look["done"]:
        yield _steps.TICK
        run = Run(run.store, run.name)
        look = _waiting.wait(run, {**_A_LOOK, "wait": 0, "resume": look.get("resume")})
    with _restart.ours(run, BY_QUEUE):
        _arming.arm(run)
        _spares.make(run)


def _settings(queue: Queue, run: Run) -> GuardSettings:
    return run.guard_settings or _steps.settings_of(queue.newest())._replace(grace=run.spec.grace)
