# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The program that a run lives under. It is copied into the run's folder, so it imports nothing of the collection.

It reads its orders from standard input, and answers on standard output once the job has started. As a child
subreaper it stays the ancestor of everything that the job starts, and it holds the run's locks, which it inherits,
until the last of them is gone. SIGUSR1 tells it that the coming exit was asked for. No stop sends it SIGTERM, so it
notes that as a stranger's, such as a shutdown's. It also keeps the log's clock.
"""

from __future__ import annotations

import json
import os
import signal
import struct
import sys
import time
from contextlib import suppress

TYPE_CHECKING = False  # Importing typing would keep the GPUs idle for longer.
if TYPE_CHECKING:
    from typing import Any

PR_SET_CHILD_SUBREAPER = 36
POLITE_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGPIPE)
NOTED_SIGNALS = (signal.SIGUSR1, signal.SIGTERM)
AWAITED_SIGNALS = (*NOTED_SIGNALS, signal.SIGCHLD)


def is_a_failure(code: int) -> bool:
    """Of a process that the command has left behind, which a wrapper may well end with a signal."""
    return code != 0 and not {-code, code - 128} & set(POLITE_SIGNALS)


def save(folder: str, status: dict[str, Any]) -> None:
    """Replace status.json. On a full disk, the reserve file makes room for it."""
    path = os.path.join(folder, "status.json")
    for _attempt in range(2):
        try:
            with open(path + ".tmp", "w") as file:
                json.dump(status, file)
            os.replace(path + ".tmp", path)
            return
        except OSError:
            with suppress(OSError):
                os.unlink(os.path.join(folder, "reserve"))


def note_length(folder: str, noted: int) -> int:
    """If the log's length has changed, add it to the clock, with the time of the last write. Returns the length."""
    with suppress(OSError):
        log = os.fstat(2)
        if log.st_size != noted:
            clock = os.open(os.path.join(folder, "clock"), os.O_WRONLY | os.O_CREAT, 0o600)
            try:
                if log.st_size < noted:
                    os.ftruncate(clock, 0)
                mark = struct.pack("<Qd", log.st_size, log.st_mtime)
                os.pwrite(clock, mark, os.fstat(clock).st_size // len(mark) * len(mark))
            finally:
                os.close(clock)
        return log.st_size
    return noted


def start(orders: dict[str, Any]) -> int:
    """Start the job in a session of its own, with every signal at its default and none of our descriptors."""
    failure_out, failure_in = os.pipe()
    pid = os.fork()
    if pid == 0:
        try:
            os.setsid()
            for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}:
                signal.signal(number, signal.SIG_DFL)
            signal.pthread_sigmask(signal.SIG_SETMASK, ())
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            os.dup2(2, 1)
            for lock in orders["locks"]:
                os.close(lock)
            os.chdir(orders["cwd"])
            os.execvpe(orders["argv"][0], orders["argv"], orders["env"])
        except (OSError, ValueError) as error:
            os.write(failure_in, str(error).encode(errors="replace"))
        finally:
            os._exit(127)
    os.close(failure_in)
    with open(failure_out) as pipe:
        failure = pipe.read()
    if failure:
        raise OSError(failure)
    return pid


def reap(folder: str, status: dict[str, Any]) -> None:
    """Wait for every descendant. The exit code is the main process's, negative for a signal.

    If that is 0, a later failure counts instead: a run.sh may end after putting the real job in the background.
    """
    length, due = 0, 0.0
    while True:
        try:
            pid, raw = os.waitpid(-1, os.WNOHANG)
        except ChildProcessError:
            note_length(folder, length)
            return
        # A stop is announced before its first signal, so look for that before recording any exit.
        woken = signal.sigtimedwait(NOTED_SIGNALS, 0) if pid else signal.sigtimedwait(AWAITED_SIGNALS, 1)
        if time.monotonic() >= due:
            length, due = note_length(folder, length), time.monotonic() + 1
        if woken and woken.si_signo == signal.SIGUSR1:
            status.setdefault("stop_requested_at", time.time())
            save(folder, status)
        elif woken and woken.si_signo == signal.SIGTERM:
            status["terminated_at"] = time.time()
            save(folder, status)
        code = -os.WTERMSIG(raw) if os.WIFSIGNALED(raw) else os.WEXITSTATUS(raw)
        failed_later = status["exit"] == 0 and is_a_failure(code)
        if (pid == status["pid"] and status["exit"] is None) or failed_later:
            status.update(exit=code, exited_at=time.time())
            save(folder, status)


def main() -> None:
    import ctypes  # Here, so that the module which only copies this file need not load it.

    folder = os.path.dirname(os.path.abspath(__file__))
    status: dict[str, Any] = {"format": 1, "exit": None}
    signal.pthread_sigmask(signal.SIG_SETMASK, AWAITED_SIGNALS)
    for number in (*POLITE_SIGNALS, signal.SIGQUIT):
        signal.signal(number, signal.SIG_IGN)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        status["pid"] = start(json.load(sys.stdin))
        with open(f"/proc/{status['pid']}/stat", "rb") as stat:
            status["start"] = int(stat.read().rpartition(b")")[2].split()[19])
    except OSError as error:
        print(f"cannot start the job: {error}", file=sys.stderr)
        status.update(pid=0, start=0, exit=127, exited_at=time.time())
    os.umask(0o077)  # The job has kept the login's.
    save(folder, status)
    os.dup2(2, 1)  # Closing the pipe is the answer.
    reap(folder, status)
    save(folder, {**status, "ended_at": time.time()})
    with suppress(OSError):
        os.unlink(os.path.join(folder, "reserve"))


if __name__ == "__main__":
    main()
