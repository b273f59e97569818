# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What the runner's pieces of work share. Each is a generator, which yields the seconds until it wants to go on."""

from __future__ import annotations

from contextlib import contextmanager
from typing import Any, Iterator, Sequence

from .._base import _disk
from .._base._errors import OpsError, describe
from .._base._guard_settings import GuardSettings, from_record
from .._base._results import BY_QUEUE
from .._base._text import printable, size
from .._guard import _events
from .._guard._periodic_checks import low_mark
from .._guard._restart import Ending, Overruled
from .._state._queue import ABOUT_THE_DISK, Entry, Queue
from .._state._runs import Run

# Both in seconds.
TICK = 1.0
_BETWEEN_SLICES = 0.05
"""In which a user's stop can have the lock."""


@contextmanager
def ours(queue: Queue) -> Iterator[None]:
    """Every change is made under the job's lock, and only while no user has stopped the job."""
    with queue.store.locked():
        if queue.has_given_way:
            raise Overruled
        yield


def settings_of(entry: Entry | None) -> GuardSettings:
    return (from_record(entry["guard"]) if entry else None) or GuardSettings()


def stop(run: Run, settings: GuardSettings, mapped: Sequence[Any] = ()) -> Iterator[float]:
    ending = Ending(run, settings, BY_QUEUE, mapped, wants_stacks=False)
    while not ending.proceed():
        yield _BETWEEN_SLICES


def tell(queue: Queue, event: str, cause: str | None, **about: Any) -> None:
    if entry := queue.newest():
        orders = _events.orders_of_the_job(queue.store, entry["spec"]["env"], settings_of(entry), event, cause, about)
        _events.dispatch(queue.folder, orders)


def pause(queue: Queue, why: str) -> None:
    """Entries that run go on."""
    with ours(queue):
        if queue.pause:
            return
        queue.set_pause(printable(why, 600))
    tell(queue, "queue_paused", why)


def pause_if_short_of_space(queue: Queue, entry: Entry) -> bool:
    for folder in (queue.store.path("logs"), *entry["storage"]):
        try:
            free, total = _disk.space(folder)
        except FileNotFoundError:  # The start makes it.
            continue
        if free < low_mark(total):
            pause(queue, f"{ABOUT_THE_DISK} nearly full, with {size(free)} left for {folder}")
            return True
    return False


def reason(error: OpsError | OSError) -> str:
    return printable(describe(error) if isinstance(error, OSError) else str(error), 600)
