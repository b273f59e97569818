# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What each Python of a job does first: it hands its start to a spare and stands in for that, or else goes on cold.

Either way it leaves a note, from which the summary tells which it was, and the next spare is made.
"""

from __future__ import annotations

import json
import os
import resource
import signal
import socket
import sys
from contextlib import suppress
from typing import Any, NoReturn

from .._base import _marker
from .._process import _programs
from .._process._processes import STAND_IN, Process, list_folder, read
from . import _channel, _conditions, _installed, _proc_view
from ._program import Program

_ANSWER_SECONDS = 2
_MEASURES_ITS_CHILD = ("time",)


def start() -> None:
    """Returns only for a cold start, which no failure of ours may hinder."""
    with suppress(Exception):
        if keeper := _hand_over(*json.loads(os.environ[_marker.WARM_VARIABLE])):
            try:
                _stand_in(keeper)
            finally:
                os.kill(os.getpid(), signal.SIGKILL)  # The job runs in the spare, and must not run here too.


def _hand_over(spares: str, notes: str) -> socket.socket | None:
    program, above = Program.of_this_process(), _ancestors()
    if _is_a_helper(above) or not (program.is_module or os.path.isfile(program.name)):
        return None
    rank = os.environ.get("LOCAL_RANK", "")
    slot, keeper = _channel.slot_of(program.name, rank), None
    note: dict[str, Any] = {"program": os.path.basename(program.name), "request": None, "why": _obstacle(above)}
    if not note["why"]:
        lines = program.leading_lines()
        if lines.has_a_library:
            note["request"] = _request(lines.texts)
            keeper, note["why"] = _ask(spares, slot, note["request"])
        else:
            note["why"] = "it begins with no import of a library" + (f", up to {lines.end}" if lines.end else "")
    with suppress(OSError):
        draft = os.path.join(notes, f".{os.getpid()}")
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
            file.write(json.dumps(note).encode())
        os.replace(draft, os.path.join(notes, slot))
    return keeper


def _ancestors() -> list[Process]:
    """Up to the supervisor, or to the keeper of one that was a spare itself."""
    found, process = [], Process.find(os.getppid())
    while process and process.marker and not process.is_supervisor:
        found.append(process)
        process = Process.find(process.stat.ppid)
    return found


def _is_a_helper(above: list[Process]) -> bool:
    """Whether the job's own code has started it, other than as a rank. That may count on being its parent."""
    parent = next((each for each in above if _programs.role(each.argv) != _programs.SHELL), None)
    if parent is None or _programs.role(parent.argv) == _programs.LAUNCHER or not _is_python(parent):
        return False
    return os.environ.get("LOCAL_RANK", "0") == parent.environment.get("LOCAL_RANK", "0")


def _is_python(process: Process) -> bool:
    return os.path.basename(process.argv[0]).startswith("python")


def _obstacle(above: list[Process]) -> str | None:
    for process in above:
        name = os.path.basename(process.argv[0])
        if name in _MEASURES_ITS_CHILD or not (_programs.is_tool(name) or _is_python(process)):
            return f"it runs under {name}, which may watch its process"
    if any(map(os.isatty, range(3))):
        return "it runs in a terminal"
    files = (getattr(module, "__file__", None) for module in list(sys.modules.values()))
    own = [file for file in files if file and not file.startswith(_hook_folder()) and not _installed.is_installed(file)]
    return f"Python has run {os.path.basename(own[0])} before it" if own else None


def _hook_folder() -> str:
    return os.path.abspath(__file__).rsplit("/", 3)[0]


def _request(leading_lines: list[str]) -> dict[str, Any]:
    variables = _proc_view.environment()
    return {
        "conditions": _conditions.of_this_process(variables, leading_lines),
        "names": {name: variables[name] for name in _conditions.NAMES_OF_A_RUN if name in variables},
        "arguments": _proc_view.arguments(),
        "argv": sys.argv,
        "name": read("/proc/self/comm").decode("latin-1").strip(),
        "pid": os.getpid(),
        "descriptors": [number for number in map(int, list_folder("/proc/self/fd")) if _is_inherited(number)],
    }


def _is_inherited(descriptor: int) -> bool:
    with suppress(OSError):
        return os.get_inheritable(descriptor)
    return False


def _ask(spares: str, slot: str, request: dict[str, Any]) -> tuple[socket.socket | None, str | None]:
    """The keeper of a spare that only awaits our word, or else the reason for a cold start."""
    keeper = _channel.new_socket()
    keeper.settimeout(_ANSWER_SECONDS)
    try:
        keeper.connect(_channel.address(spares, slot))
        if not _channel.is_own_user(keeper):
            raise ConnectionRefusedError
        _channel.send(keeper, request, request["descriptors"])
        why, _none = _channel.receive(keeper)
    except ConnectionRefusedError:
        why = read(os.path.join(spares, slot)).decode().partition("\n")[0] or "no spare was waiting"
    except OSError:
        why = "its spare did not answer"
    if why:
        keeper.close()
    return (None, why) if why else (keeper, None)


def _stand_in(keeper: socket.socket) -> NoReturn:
    """Python writes the number of each signal to the keeper, which sends it on. Our death closes that socket."""
    passed_on = signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP, signal.SIGCHLD}
    signal.pthread_sigmask(signal.SIG_BLOCK, passed_on)
    for number in passed_on:
        signal.signal(number, lambda *_signal: None)
    keeper.settimeout(1e9)  # Which also makes its descriptor fit for a signal handler.
    signal.set_wakeup_fd(keeper.fileno(), warn_on_full_buffer=False)
    _proc_view.View().show_arguments([STAND_IN])
    _proc_view.show_name(STAND_IN)
    _channel.send(keeper, "go")
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    (code, has_orphans), _none = _channel.receive(keeper)
    signal.set_wakeup_fd(-1)
    if has_orphans and os.fork() == 0:
        for number in passed_on:
            signal.signal(number, signal.SIG_DFL)
        os.closerange(0, keeper.fileno())
        (code, _more), _none = _channel.receive(keeper)  # So the supervisor lasts as long as they do.
    _exit_with(code)


def _exit_with(code: int) -> NoReturn:
    if code < 0:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(OSError):
            signal.signal(-code, signal.SIG_DFL)
        os.kill(os.getpid(), -code)
    os._exit(code)
