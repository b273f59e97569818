# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Giving a run its guard's settings, and starting that guard. Callers hold the store's lock."""

from __future__ import annotations

import os
import sys
import time
from typing import Any, Callable, Mapping

from .._base import _marker, _umask
from .._base._guard_settings import SWITCHES
from .._base._names import command
from .._base._results import LIVE
from .._state import _guard_notes
from .._state._run_marker import run_marker
from .._state._runs import Run
from .._state._spec import session_environment

ENGINE = "guard.zip"


def configure(run: Run, settings: Mapping[str, Any], seen: Mapping[str, Any], check: bool = False) -> bool:
    """Change them on a run that goes on, and bring back a guard that is down. Returns whether anything changed."""
    if not run.record["can_be_guarded"]:
        if settings:
            run.store.warn("this run was started by an older dflash.ops, and cannot be guarded until its next start")
        return False
    if seen["state"] == "finished":
        return False
    differs, goes_on = _compare(run, settings), seen["state"] in LIVE and not seen["stopping"]
    if check:
        return differs or (goes_on and _lacks_its_guard(run))
    if differs:
        run.update(guard=settings, guard_set_at=time.time())
    return (goes_on and arm(run)) or differs


def _compare(run: Run, settings: Mapping[str, Any]) -> bool:
    """Whether they differ from the run's. A setting that only an earlier command's -e had is not lost in silence."""
    had = run.record["guard"] or {}
    if lost := [variable for name, variable in SWITCHES.items() if had.get(name) and not settings.get(name)]:
        run.store.warn(f"the run loses what today's settings lack: {', '.join(lost)}")
    return had != settings


def _lacks_its_guard(run: Run) -> bool:
    return bool(run.good and run.record["guard"] and not _guard_notes.process(run.record, run.id))


def arm(run: Run) -> bool:
    """Only a good run is guarded, so that a guard never fights a rollback. No failure here may cost the job."""
    if not _lacks_its_guard(run):
        return False
    with run.store.best_effort():
        run.forget_stop()
        _start(run)
        return True
    run.store.warn(f"the guard could not be started: fix the cause, and run {command('guard')}")
    return False


def _start(run: Run) -> None:
    from . import _engine_copy  # For a guarded run alone.

    if not os.path.exists(engine := os.path.join(run.folder, ENGINE)):
        _engine_copy.write(engine, "_guard._main")
    spawn(run.folder, "guard", run_marker(run)._replace(shm=()), lambda pid: run.update(guard_pid=pid))


def spawn(folder: str, program: str, marker: _marker.Marker, note_pid: Callable[[int], object]) -> None:
    """From the folder's engine. It bears the job's marker, so every stop ends it, whatever the records say."""
    import subprocess

    marks = {_marker.RUN_VARIABLE: marker.encode(), _marker.SUPERVISOR_VARIABLE: _marker.GUARD}
    with open(os.path.join(folder, _guard_notes.OWN_LOG), "wb") as log, _umask.of_the_login():
        process = subprocess.Popen(
            [sys.executable, "-I", "-S", os.path.join(folder, ENGINE), program],
            cwd="/",
            env={**session_environment(), **marks},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    try:
        note_pid(process.pid)
    except Exception:
        process.kill()
        raise
    process.returncode = 0  # It outlives us on purpose, so Popen need not warn of that.
