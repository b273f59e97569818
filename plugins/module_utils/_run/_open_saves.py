# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Letting a save end before the first signal, where that signal would end the job at once and its resume would fail."""

from __future__ import annotations

import math
import os
import re
import stat
import time
from contextlib import suppress
from typing import Any, Iterator, Mapping

from .._files import _saves
from .._process import _killing, _signal_targets, _signals
from .._process._processes import Process, Table, read
from .._state import _runs
from .._state._runs import Run
from .._state._store import Store

_TOKEN = "saving_since"
_MOST_LOOKED_AT = 5000
# All in seconds.
_POLL = 0.01
_BETWEEN_FILES = 1
_ABANDONED = 10


def token_of_the_stop(resume: Any) -> Any:
    """``resume``, unless it is from here."""
    return None if isinstance(resume, dict) and _TOKEN in resume else resume


def await_end(store: Store, params: Mapping[str, Any]) -> dict[str, Any] | None:
    """None once the signal may go. Otherwise ``wait`` is over, and this is the result of an unfinished stop."""
    stores = [store.sibling(job) for job in params["jobs"] or ()]
    newest = (run for each in stores for run in (_runs.current(each), *_runs.in_lanes(each)))
    runs = [run for run in newest if run and run.resume_args and params.get("only_run") in (None, run.id)]
    if not runs or token_of_the_stop(params["resume"]) or not params["grace"]:
        return None
    table, signum = Table(), _signals.number(_signals.parse(params["signal"]))
    exposed = {run: processes for run in runs if (processes := _without_a_handler(run, table, signum))}
    processes = [process for each in exposed.values() for process in each]
    began = time.monotonic()
    since = (params["resume"] or {}).get(_TOKEN, began)
    since = min(since, began) if isinstance(since, float) else began
    leave = began + (math.inf if params["wait"] is None else params["wait"])
    active_at = began if params["resume"] or any(map(_has_just_saved, exposed)) else -math.inf
    closed: set[str] = set()
    last: set[str] = set()
    while (now := time.monotonic()) < since + params["grace"]:
        saving = {os.path.basename(path): process for process in processes for path in saves_of(process)}
        # Where one save follows another with no pause, any moment between two files has to do.
        is_relentless = now > since + params["grace"] / 2 or closed & saving.keys()
        active_at = -math.inf if is_relentless else now if saving else active_at
        closed, last = closed | (last - saving.keys()), set(saving)
        if not saving and now > active_at + _BETWEEN_FILES:
            break
        if saving and now >= leave:
            name, process = saving.popitem()
            waiting = {"waiting_for": [table.describe(process)], "last_line": f"it is saving {name!a}"}
            return {**_killing.nothing_stopped(), **waiting, "done": False, "resume": {_TOKEN: since}}
        time.sleep(_POLL)
    return None


def _without_a_handler(run: Run, table: Table, signum: int) -> list[Process]:
    """All of the run's processes, if the signal would kill a main one."""
    processes = [process for process in run.processes(table) if not process.is_supervisor]
    mains = _signal_targets.cast(table, processes, signum).mains
    return processes if any(process.pid in mains and not process.handles(signum) for process in processes) else []


def _has_just_saved(run: Run) -> bool:
    """It may be between two files of one save."""
    from .._files import _places, _run_files  # Most stops do not get here.

    elsewhere = (
        _places.listing(place, _MOST_LOOKED_AT) for place in (*_places.storage_of(run), *_places.named(run, ()))
    )
    listings, recently = [_run_files.listing_of(run, _MOST_LOOKED_AT), *elsewhere], time.time() - _BETWEEN_FILES
    return any(
        file.written_at > recently and _saves.is_checkpoint(path)
        for each in listings
        for path, file in each.files.items()
    )


def saves_of(process: Process) -> Iterator[str]:
    """The files that it is writing from their start, and that are checkpoints by their names, or else large."""
    for descriptor, path in process.open_files():
        if path.startswith("/") and not _saves.is_log(path):
            with suppress(OSError):
                found = re.search(rb"flags:\s*(\d+)", read(descriptor.replace("/fd/", "/fdinfo/")))
                flags, file = int(found[1], 8) if found else 0, os.stat(descriptor)
                is_written = flags & (os.O_WRONLY | os.O_RDWR) and not flags & os.O_APPEND
                is_large = flags & os.O_WRONLY and file.st_size > _saves.SMALL_BYTES
                is_fresh = stat.S_ISREG(file.st_mode) and time.time() - file.st_mtime < _ABANDONED
                if is_written and is_fresh and (is_large or _saves.is_checkpoint(path)):
                    yield path
