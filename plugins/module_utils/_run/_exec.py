# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The host's end of ``exec`` and ``shell``. The command carries no run's marker, and ends when the controller goes."""

from __future__ import annotations

import codecs
import fcntl
import json
import math
import os
import pwd
import select
import signal
import struct
import subprocess
import termios
import time
from contextlib import contextmanager, suppress
from typing import Any, Iterator, Mapping

from .._base import _redaction, _umask, _wire
from .._base._errors import OpsError
from .._base._file_names import from_disk, on_disk
from .._base._redaction import Redactor
from .._base._wire import DATA, ERRORS, Wire
from .._files import _keeping, _listing, _work
from .._files._staying import Staying, mark_of
from .._gpu import _gpu_choice
from .._log._new_lines import BROKEN_OFF_AFTER
from .._process._processes import Table
from .._state import _releases, _runs
from .._state._spec import Spec
from .._state._store import WORK, Store
from ._reporting import _chosen

_PIECE = 64 << 10
_TICK, _GRACE_SECONDS = 0.1, 5
_CANNOT_RUN, _NOT_FOUND = 126, 127


def run_command(params: Mapping[str, Any], check: bool) -> dict[str, Any]:
    """The call job_exec. ``terminal`` has the name and size of the user's, for a shell."""
    store = Store.of(params)
    run = next(iter(_chosen(store, "current", 1)), None)
    spec, code_folder = (run.spec, run.work_folder) if run else _before_the_first_run(store, params, check)
    command = params["command"] or [pwd.getpwuid(os.geteuid()).pw_shell or "/bin/sh"]
    spec, folder = spec._replace(command=command, args=[]), spec.folder(code_folder)
    result = {"changed": True, "run": run and run.id, "folder": folder, "status": None, "hints": store.warnings}
    if check:
        return result
    if not os.path.isdir(folder):
        raise OpsError(f"the job's folder {folder} does not exist")
    about = {"DFLASH_JOB": store.job, "DFLASH_HOST": store.host, "DFLASH_RELEASE_DIR": code_folder or ""}
    env = {**about, **spec.environment(code_folder), "PWD": folder}
    env.update({"TERM": params["terminal"]["name"]} if params["terminal"] else {})
    options = {"cwd": folder, "env": {name: on_disk(value) for name, value in env.items()}, "start_new_session": True}
    redact = Redactor.of_all([spec.env, _redaction.OF_THIS_CALL])
    with _what_it_writes_stays(store, code_folder), _wire.to_the_controller() as wire, _umask.of_the_login():
        if params["terminal"]:
            code = _on_a_terminal(wire, spec.argv, options, params["terminal"]["size"])
        else:
            code = _through_pipes(wire, spec.argv, options, redact)
    return {**result, "status": code if code >= 0 else 128 - code}


def _before_the_first_run(store: Store, params: Mapping[str, Any], check: bool) -> tuple[Spec, str | None]:
    """With today's settings, and with the code that a deploy has staged, if any."""
    spec = Spec("", [], _redaction.unseal(params["env"]), {}, None, None, None, "", {}, 0, [])
    spec = spec._replace(chdir=params["chdir"], python=params["python"], login_env=params["login_env"])
    spec = _releases.spec_to_start(store, spec._replace(gpus=_gpu_choice.parse(params["gpus"])), None)
    if not (spec.release or params["has_code"]):
        return spec, None
    if not check:
        store.create()
        os.makedirs(store.path(WORK), exist_ok=True)
        with store.locked():
            if spec.release and not _runs.names(store):
                _keeping.Start(store, _releases.require(store, spec.release), None, 0).switch_code()
    return spec, store.path(WORK)


@contextmanager
def _what_it_writes_stays(store: Store, folder: str | None) -> Iterator[None]:
    """Only while nothing runs can it be told from the job's. A run's file that it changes remains the run's."""
    idle = folder == store.path(WORK) and _idle_since(store)
    if not idle:
        yield
        return
    before = _output(store)
    try:
        yield
    finally:
        with store.best_effort(), store.locked():
            if idle == _idle_since(store):
                new = _output(store) - before - set(map(on_disk, _work.code_in(store)))
                Staying(store).add({from_disk(path): mark_of(os.lstat(f"{folder}/{path}")) for path in new})


def _idle_since(store: Store) -> list[object]:
    """Changes with every start. It is empty while the job runs."""
    run = _runs.current(store)
    return [] if _runs.processes_by_run(store, Table()) else [run and (run.name, run.attempt["number"])]


def _output(store: Store) -> set[str]:
    work = _work.Work(store)
    found = _listing.read(work.folder, map(on_disk, work.output), math.inf)
    return {*found.files, *found.folders}


@contextmanager
def _ended_with_us(process: subprocess.Popen[bytes], first: int) -> Iterator[None]:
    try:
        yield
    finally:
        if process.poll() is None:
            os.killpg(process.pid, first)
            with suppress(subprocess.TimeoutExpired):
                process.wait(_GRACE_SECONDS)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def _through_pipes(wire: Wire, argv: list[str], options: Mapping[str, Any], redact: Redactor) -> int:
    pipes = {kind: os.pipe() for kind in (DATA, ERRORS)}
    try:
        process = subprocess.Popen(
            argv, stdin=subprocess.DEVNULL, stdout=pipes[DATA][1], stderr=pipes[ERRORS][1], **options
        )
    except OSError as error:
        wire.send(ERRORS, os.fsencode(redact(f"{argv[0]}: {error.strerror}\n")))
        return _NOT_FOUND if isinstance(error, FileNotFoundError) else _CANNOT_RUN
    streams = {reading: _Stream(wire, kind, redact) for kind, (reading, _writing) in pipes.items()}
    with _ended_with_us(process, signal.SIGTERM):
        is_over = False
        while not is_over:  # What it leaves in the background may hold the pipes, so one more read is the last.
            is_over = process.poll() is not None
            ready = select.select([wire.fileno(), *streams], [], [], 0 if is_over else _TICK)[0]
            if wire.fileno() in ready:
                wire.receive()
            for descriptor, stream in streams.items():
                stream.add(os.read(descriptor, _wire.BLOCK) if descriptor in ready else b"", is_over)
    return process.returncode


class _Stream:
    """Sends output without its secrets. It waits for a line's end, since one may be split between two reads."""

    def __init__(self, wire: Wire, kind: bytes, redact: Redactor) -> None:
        self._wire, self._kind, self._redact = wire, kind, redact
        self._decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
        self._held, self._sent_at = "", time.monotonic()

    def add(self, data: bytes, is_last: bool) -> None:
        if not self._held:
            self._sent_at = time.monotonic()
        text = self._held + self._decoder.decode(data, is_last)
        end = max(text.rfind("\n"), text.rfind("\r")) + 1
        if len(text) - end > _PIECE or time.monotonic() - self._sent_at > BROKEN_OFF_AFTER:
            end = len(text)
        redacted = self._redact(text if is_last else text[:end])
        shown = redacted if is_last else self._redact.settled(redacted)
        self._held = redacted[len(shown) :] + text[end:]
        if shown:
            self._sent_at = time.monotonic()
            self._wire.send(self._kind, shown.encode(errors="surrogateescape"))


def _on_a_terminal(wire: Wire, argv: list[str], options: Mapping[str, Any], size: list[int]) -> int:
    ours, its = os.openpty()
    _resize(ours, size)
    process = subprocess.Popen(
        argv,
        stdin=its,
        stdout=its,
        stderr=its,
        **options,
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),  # noqa: PLW1509 - there is no other thread
    )
    os.set_blocking(ours, False)
    with _ended_with_us(process, signal.SIGHUP):
        typed, last_read_at = b"", math.inf
        while time.monotonic() < last_read_at:
            if process.poll() is not None:
                last_read_at = min(last_read_at, time.monotonic() + _TICK)
            readable, writable, _none = select.select([wire.fileno(), ours], [ours] * bool(typed), [], _TICK)
            if wire.fileno() in readable:
                kind, data = wire.receive()
                if kind == DATA:
                    typed += data
                else:
                    _resize(ours, json.loads(data))
            with suppress(BlockingIOError):
                while ours in readable and (shown := os.read(ours, _PIECE)):
                    wire.send(DATA, shown)
                    if process.returncode is None:
                        break
            with suppress(BlockingIOError):
                typed = typed[os.write(ours, typed) :] if writable else typed
    return process.returncode


def _resize(descriptor: int, size: list[int]) -> None:
    columns, lines = size
    fcntl.ioctl(descriptor, termios.TIOCSWINSZ, struct.pack("HHHH", lines, columns, 0, 0))
