# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""A restart's steps, as careful as a pivot's. Each change is made under the store's lock, while the run is ours."""

from __future__ import annotations

from contextlib import contextmanager
from typing import Any, Iterable, Iterator, Sequence

from .._base._errors import OpsError
from .._base._guard_settings import GuardSettings
from .._base._results import BY_GUARD, FOR_RESTART
from .._base._text import some
from .._gpu import _gpu_strays
from .._process import _killing, _matching, _signals
from .._process._processes import Process, Table
from .._process._progress import started
from .._run import _open_saves, _readiness, _supervising
from .._run._job_kill import leavings
from .._run._job_stop import Stop
from .._state import _guard_notes, _same_name_runs
from .._state._runs import Run
from . import _evidence

_SLICE = 0.2
_LAST_SECONDS_OF_GRACE = 3


class Overruled(Exception):
    """Someone has stopped or replaced the run, and its guard has nothing more to say."""


class Taken(OpsError):
    """What the run had is someone else's now, so no later attempt may take it."""


def require_ours(run: Run, by: str = BY_GUARD) -> None:
    if not run.is_newest or run.stopped_by not in (None, BY_GUARD, FOR_RESTART, by):
        raise Overruled


@contextmanager
def ours(run: Run, by: str) -> Iterator[None]:
    with run.store.locked():
        require_ours(run, by)
        yield


def _stop_options(run: Run, settings: GuardSettings) -> dict[str, Any]:
    """A guard stops only its own run, and leaves the journal to the plays."""
    own = {
        "name": None,
        "jobs": [run.store.job],
        "only_run": run.id,
        "host": run.store.host,
        "state_dir": run.store.state_dir,
    }
    no_patterns = dict.fromkeys(("programs", "regexes", "users"))
    return {**settings._asdict(), **own, **no_patterns, "gpus": run.spec.gpus, "shm_patterns": run.spec.shm}


class Ending:
    """Stopping what is left of the run, in slices between which a user's stop can have the lock."""

    def __init__(self, run: Run, settings: GuardSettings, by: str, mapped: Sequence[Any], wants_stacks: bool) -> None:
        self._run, self._settings, self._by = run, settings, by
        self._mapped = mapped
        self._wants_stacks = wants_stacks
        self._stop = Stop({**_stop_options(run, settings), "wait": _SLICE}, {})

    def proceed(self) -> bool:
        """True once every process has gone, and its shared memory too."""
        with ours(self._run, self._by):
            if not self._stop.state:
                self._begin()
            is_done = self._stop.kill_and_clean()
            token = _open_saves.token_of_the_stop(self._stop.state.get("token"))
            with self._run.store.best_effort():
                _guard_notes.note_stop(self._run.folder, self._run.attempt["number"], token)
            if is_done:
                return True
            grace_left = self._settings.grace - self._stop.state["processes"]["seconds"]
            if self._wants_stacks and grace_left < _LAST_SECONDS_OF_GRACE:
                self._wants_stacks = False
                _evidence.abort(self._run, self._run.processes(Table()))
        return False

    def _begin(self) -> None:
        run, processes = self._run, self._run.processes(Table())
        with run.store.best_effort():
            run.note_stop(self._by)
        mapped = leavings(processes, self._settings.shm_path)
        self._stop.state["left_by"] = {"files": [*self._mapped, *mapped]}
        if self._wants_stacks:
            self._abort_who_would_not_save(processes)

    def _abort_who_would_not_save(self, processes: Sequence[Process]) -> None:
        """A main process with a handler gets its time to save, and is aborted only in place of the KILL."""
        number = _signals.number(self._settings.signal)
        preview = _killing.stop(*_killing.from_params(_stop_options(self._run, self._settings)), check=True)
        mains = {each["pid"] for each in preview["stopped"] if each["main"]}
        for supervisor in (process for process in processes if process.is_supervisor):
            _signals.send(supervisor, "USR1")
        _evidence.abort(self._run, [each for each in processes if each.pid in mains and not each.catches(number)])


def start(run: Run, settings: GuardSettings, free_since: float, cold: bool, by: str = BY_GUARD) -> Run:
    """Start the next attempt. ``free_since`` is when the last one ended, in seconds since the boot."""
    _prove_free(run, settings)
    with ours(run, by):
        table = Table()
        gpus = _prove_free(run, settings._replace(gpu_timeout=0, cuda_probe=False))
        for job, shared in newcomers(gpus, table, free_since):
            raise Taken(f"{job} has been started on GPU {some(shared)} meanwhile")
        selection = _matching.Selection(settings.programs, settings.regexes, users=settings.users)
        selection = _gpu_strays.sparing(selection, run.spec.gpus, settings.nvidia_smi)
        if copies := _matching.select(table, selection).targets:
            raise Taken(f"a copy has been started by hand: pid {copies[0].pid} ({copies[0].command})")
        _readiness.check_ports_free(run.spec.ready, table)
        return _supervising.start_again(run, cold)


def _prove_free(run: Run, settings: GuardSettings) -> list[dict[str, Any]]:
    stop = Stop({**_stop_options(run, settings), "wait": None}, {})
    try:
        stop.prove_gpus_free()
    except OpsError as error:
        if any(gpu["state"] == "busy" for gpu in error.details.get("gpus", ())):
            raise Taken(str(error)) from None
        raise
    return list(stop.state["gpus"]["gpus"])


def newcomers(
    gpus: Sequence[dict[str, Any]], processes: Iterable[Process], since: float
) -> Iterator[tuple[str, list[str]]]:
    """A job that has only just started holds no memory yet, but its supervisor shows which GPUs it was given."""
    for process in processes:
        if started(process) < since or not _same_name_runs.is_supervisor(process):
            continue
        given = _same_name_runs.gpus_of(process)
        theirs = ["all"] if given is None else given.split(",")
        shared = [str(gpu["index"]) for gpu in gpus if {"all", str(gpu["index"]), gpu["uuid"]} & set(theirs)]
        if shared:
            yield f"the job {process.marker.job}" if process.marker else f"a job of {process.user}", shared
