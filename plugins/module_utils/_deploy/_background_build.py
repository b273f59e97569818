# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Building an environment in a process of its own, so that calls stay short and several pivots can wait for one build.

Beside the environment, ``.log`` has the output of the step under way, and ``.failure`` says why there is no result.
Whoever waits touches ``.lock``, and a build that nobody waits for is given up.
"""

from __future__ import annotations

import fcntl
import os
import re
import signal
import subprocess
import time
from contextlib import suppress
from functools import partial
from typing import Any, Mapping, Sequence

from .._base import _disk
from .._base._errors import OpsError, describe
from .._base._redaction import OF_THIS_CALL, Redactor
from .._base._text import printable, size
from .._state import _environments
from .._state._spec import WHOLE, is_whole
from .._state._store import write_record
from ._installing import Installation, Recipe

_POLL_SECONDS = 0.05
_ABANDONED_SECONDS = 120
_SPARE_BYTES = 256 << 20
_LOG_BYTES = 256 << 10
_TAIL_LINES = 20
_ERROR = re.compile(r"(?:ERROR|error|\N{MULTIPLICATION SIGN})[: ]")
_EXCEPTION = re.compile(r"\b\w+Error: ")


def start(recipe: Recipe, path: str, env: Mapping[str, str], lock: int) -> None:
    """The build inherits the lock, and no descriptor of the connection."""
    _note(path, "The build was cut off, as by a restart of the host or a lack of memory")
    with open(f"{path}.log", "w"):
        pass
    if child := os.fork():
        os.waitpid(child, 0)
        return
    try:
        os.setsid()
        if not os.fork():
            os.chdir("/")
            lock = os.dup2(fcntl.fcntl(lock, fcntl.F_DUPFD, 4), 3)
            nothing = os.open(os.devnull, os.O_RDWR)
            for stream in range(3):
                os.dup2(nothing, stream)
            for name in os.listdir("/proc/self/fd"):
                os.closerange(max(int(name), 4), int(name) + 1)
            _build(recipe, path, env, lock)
    finally:
        os._exit(0)


def _build(recipe: Recipe, path: str, env: Mapping[str, str], lock: int) -> None:
    earlier = _environments.record(path)
    try:
        _environments.erase(path)
        record = Installation(recipe, path, earlier, partial(_run, path, env, lock)).carry_out()
        write_record(f"{path}.json", record)
        with open(os.path.join(path, WHOLE), "w"):
            pass
        for ending in ("failure", "log"):
            os.unlink(f"{path}.{ending}")
    except Exception as error:
        _environments.erase(path)
        again = f"It was to get the versions that it had before: to get others, edit {recipe.files.file}. "
        _note(path, again * bool(earlier) + (describe(error) if isinstance(error, OSError) else str(error)))
    finally:
        fcntl.flock(lock, fcntl.LOCK_UN)  # A compiler's daemon may have inherited it.


def _note(path: str, failure: str) -> None:
    with open(f"{path}.failure", "w", encoding="utf-8", errors="replace") as file:
        file.write(failure)


def _run(path: str, env: Mapping[str, str], lock: int, argv: Sequence[str], folder: str) -> str:
    """The installer holds the lock too, so that if the build is killed, no other begins while that still writes."""
    with open(f"{path}.log", "wb") as log:
        child = subprocess.Popen(
            argv, cwd=folder, env=env, stdout=log, stderr=log, pass_fds=[lock], start_new_session=True
        )
    try:
        while child.poll() is None:
            time.sleep(_POLL_SECONDS)
            if time.time() - os.stat(f"{path}.lock").st_mtime > _ABANDONED_SECONDS:
                raise OpsError(f"It was given up, since no deploy had waited for it for {_ABANDONED_SECONDS} s")
            disk = _disk.space(os.path.dirname(path))
            if disk.free < min(_SPARE_BYTES, disk.total // 10):
                raise OpsError(
                    f"It was stopped, since only {size(disk.free)} of the disk was left for the running job. "
                    "Free some, or move job_state_dir"
                )
    finally:
        with suppress(OSError):
            os.killpg(child.pid, signal.SIGKILL)
        child.wait()
    if child.returncode:
        raise OpsError(f"The installer exited with status {child.returncode}")
    return _output(path).strip().rpartition("\n")[2]


def _output(path: str) -> str:
    with suppress(FileNotFoundError), open(f"{path}.log", "rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _LOG_BYTES))
        return file.read().decode(errors="replace")
    return ""


def wait(path: str, seconds: float, redact: Redactor) -> str | None:
    """What the build is doing, or None once it is over. Raises its failure."""
    deadline = time.monotonic() + seconds
    while True:
        time.sleep(_POLL_SECONDS)
        with _environments.locked(path, fcntl.LOCK_SH) as lock:
            os.utime(f"{path}.lock")
            if lock is not None:
                if not is_whole(path) and os.path.exists(f"{path}.failure"):
                    raise _failure(path, redact)
                return None
        if time.monotonic() > deadline:
            return printable((_lines(path, redact) or ["installing"])[-1], 120)


def await_build(params: Mapping[str, Any], _check: bool) -> dict[str, Any]:
    """The private call job_build."""
    return {"changed": False, "doing": wait(params["path"], params["wait"], Redactor(OF_THIS_CALL))}


def _lines(path: str, redact: Redactor) -> list[str]:
    """Only whole ones, since half a password would not be known for one."""
    return list(filter(None, map(str.strip, redact(_output(path).rpartition("\n")[0]).splitlines())))


def _failure(path: str, redact: Redactor) -> OpsError:
    with open(f"{path}.failure", encoding="utf-8") as file:
        why = printable(redact(file.read()), 600)
    lines = _lines(path, redact)
    if re.search(r"status -?\d+$", why) and lines:
        first = next((index for index, line in enumerate(lines) if _ERROR.match(line)), len(lines) - 1)
        cause = printable(" ".join(lines[first:]), 600)
        raised = [line for line in lines[first:] if _EXCEPTION.search(line)][-1:]  # By a package's own build.
        why = " ".join([f"{why}:", cause, *(printable(line) for line in raised if line not in cause)])
    tail = [printable(line) for line in lines[-_TAIL_LINES:]]
    return OpsError(f"deploy_requirements cannot be installed. {why}", tail=tail)
