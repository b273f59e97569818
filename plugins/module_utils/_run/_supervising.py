# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Starting one attempt of a recorded run under its supervisor. Callers hold the store's lock."""

from __future__ import annotations

import json
import os
import select
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, Any, Iterator, Sequence, cast

from .._base import _marker, _umask
from .._base._errors import OpsError
from .._base._file_names import for_any_python
from .._base._locks import take_lock
from .._base._results import ATTEMPT_LINE
from .._files import _keeping
from .._process import _supervisor
from .._state import _run_record, _same_name_runs
from .._state._releases import Release
from .._state._run_marker import run_marker
from .._state._runs import Run
from .._state._spec import session_environment
from .._state._store import Store, point
from . import _spares

_ANSWER_SECONDS = 60
_EXIT_SECONDS = 10
_RESERVE_BYTES = 16 << 10


def start_again(run: Run, cold: bool) -> Run:
    """The next attempt. It is the same run, so the hosts of a job go on agreeing on their history."""
    number = run.attempt["number"] + 1
    with ExitStack() as stack:
        lock = stack.enter_context(job_lock(run.store))
        release = Release.open(run.store, run.spec.release) if run.spec.release else None
        files = _keeping.Start(run.store, release, None, run.record["keep_gib"])
        files.keep_for_attempt(run, number, stack)
        equip(run.folder)
        with open(os.open(run.log.path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "w") as log:
            print("\n" + ATTEMPT_LINE.format(number), file=log, flush=True)
            attempt = {**_run_record.attempt(number, time.time(), log.tell()), **files.seen}
        attempt["cold"] = cold and not attempt["sees_a_checkpoint"]
        lent = run.record["lent_seconds"] + (time.time() - run.record["lent_at"] if run.record["lent_at"] else 0)
        times = {"first_ready_at": run.first_ready_at, "lent_seconds": lent, "lent_at": None}
        run.update(attempt=attempt, ready_at=None, stop_requested_at=None, **times)
        with suppress(FileNotFoundError):
            os.unlink(os.path.join(run.folder, "status.json"))
        run.forget_stop()
        run = Run(run.store, run.name)
        supervise(run, [lock, *files.locks])
    return run


@contextmanager
def job_lock(store: Store) -> Iterator[int]:
    """The supervisor inherits it.

    A process that exits loses its memory, and with that its marker, before its files are closed. So the last supervisor
    may hold the lock for a moment after no scan can find it.
    """
    lock = os.open(store.path("job.lock"), os.O_RDWR | os.O_CREAT, 0o600)
    try:
        if not take_lock(lock, _EXIT_SECONDS):
            raise OpsError(f"not started, because a run that cannot be seen from here holds {store.path('job.lock')}")
        yield lock
    finally:
        os.close(lock)


def equip(folder: str) -> None:
    for name, content in (("supervisor.py", _supervisor_source()), ("reserve", " " * _RESERVE_BYTES)):
        with open(os.path.join(folder, name), "w") as file:
            file.write(content)


def _supervisor_source() -> str:
    """From its loader, since on a host it is no file."""
    return str(cast(Any, _supervisor.__loader__).get_source(_supervisor.__name__))


def supervise(run: Run, locks: Sequence[int]) -> None:
    store, spec = run.store, run.as_started
    env, gpus = (
        spec.environment(run.work_folder),
        _same_name_runs.GPUS_ARGUMENT + ",".join(["all"] if spec.gpus is None else spec.gpus),
    )
    marks = {_marker.RUN_VARIABLE: run_marker(run).encode()}
    about = {"DFLASH_JOB": store.job, "DFLASH_HOST": store.host, "DFLASH_RUN": run.id, "DFLASH_LABEL": spec.label}
    if run.record["restored_from"] and not run.record["resumed"]:  # A repeat must not find the saves of its original.
        about["DFLASH_LABEL"] = f"{spec.label}.repeat-{run.id}"
    about["DFLASH_ATTEMPT"] = str(run.attempt["number"])
    if run.guard_settings and run.guard_settings.stall:
        about["PYTHONFAULTHANDLER"] = "1"  # Python then prints its stacks on SIGABRT, even from a stuck C call.
    if run.record["origin"].get("shares_the_host"):  # So each torchrun takes a port of its own.
        about.update(PET_STANDALONE="1", PET_LOCAL_ADDR="127.0.0.1")
    about[_marker.HIDDEN_VARIABLE] = ",".join(spec.env)
    about["DFLASH_RELEASE_DIR"] = run.work_folder or ""
    env.update(_spares.hook(run, env))
    cwd, *argv = map(for_any_python, [spec.folder(run.work_folder), *spec.argv])
    orders = {"argv": argv, "cwd": cwd, "env": {**about, **env, **marks}, "locks": locks}
    with open(os.open(run.log.path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "wb") as log, _umask.of_the_login():
        link = store.path("current.log")
        point(link, os.path.relpath(run.log.path, os.path.dirname(link)))
        supervisor = subprocess.Popen(
            [sys.executable, "-I", "-S", os.path.join(run.folder, "supervisor.py"), gpus],
            cwd="/",
            env={**session_environment(), **marks, _marker.SUPERVISOR_VARIABLE: "1"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            pass_fds=locks,
            start_new_session=True,
        )
    with cast("IO[bytes]", supervisor.stdin) as pipe:
        pipe.write(json.dumps(orders).encode())
    if not select.select([cast("IO[bytes]", supervisor.stdout)], [], [], _ANSWER_SECONDS)[0]:
        raise OpsError(f"the supervisor did not start the job within {_ANSWER_SECONDS} s: see {run.log.path}")
    supervisor.returncode = 0  # It outlives us on purpose, so Popen need not warn of that.
