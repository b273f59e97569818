# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""A spare: the job's own command, held up in sitecustomize. It runs the leading lines, and waits for the next start.

It then returns, and Python runs the program as always. So ``__main__``, tracebacks and the exit are Python's own.
"""

from __future__ import annotations

import ctypes
import fcntl
import os
import sys
from contextlib import contextmanager, suppress
from typing import Any, Iterator, NoReturn

from .._base import _marker
from .._process._processes import list_folder, read
from . import _channel, _conditions, _proc_view
from ._inputs import Inputs
from ._leading_lines import LeadingLines, Line
from ._program import Program

CHANNEL_VARIABLE = "DFLASH_OPS_CHANNEL"
TITLE = "dflash-spare"
HOLDS_A_GPU = "its imports take GPU memory"
_HIGH = 200
"""Our descriptors keep out of the way of the job's."""
_OOM_SCORE = "/proc/self/oom_score_adj"


def start() -> None:
    """Returns only once this process is the job."""
    _Spare().run()


class _Spare:
    def __init__(self) -> None:
        self._keeper = _channel.new_socket(_moved_up(int(os.environ[CHANNEL_VARIABLE])))
        self._program = Program.of_this_process()
        self._view = _proc_view.View()
        self._printed: dict[int, int] = {}
        """The files that stand in for standard output and error."""

    def run(self) -> None:
        earlier, printed = _channel.receive(self._keeper)
        _conditions.set_limits(earlier["conditions"])
        lines = self._program.leading_lines()
        variables = _proc_view.environment()
        for name in (_marker.SPARE_VARIABLE, CHANNEL_VARIABLE, *_marker.PADDING):
            del variables[name], os.environ[name]
        conditions = _conditions.of_this_process(variables, lines.texts)
        self._view.show_arguments([TITLE])
        self._printed = dict(zip((1, 2), map(_moved_up, printed)))
        for number, file in self._printed.items():
            os.dup2(file, number)
        sys.argv[:] = earlier["argv"]
        with _first_to_be_killed():
            with _low_priority():
                inputs = self._run(lines)
            _channel.send(self._keeper, HOLDS_A_GPU if _has_a_cuda_context() else inputs.missed(earlier["names"]))
            request, descriptors = _channel.receive(self._keeper)
        descriptors = list(map(_moved_up, descriptors))
        marks = {**request["names"], _marker.STANDS_FOR_VARIABLE: f"{os.getpid()} {request['pid']}"}
        difference = _conditions.difference(request["conditions"], conditions)
        if why := difference or inputs.missed(request["names"]) or inputs.change(request["argv"]):
            self._refuse(why)
        if not self._view.has_room(request["arguments"], marks):
            self._refuse("its arguments are too long")
        if taken := _open_descriptors().intersection(request["descriptors"]) - {0, 1, 2}:
            self._refuse(f"an import has opened descriptor {min(taken)}, which the command passes on")
        os.chdir(conditions["folder"].encode("latin-1"))  # It may have been made anew.
        inputs.hand_over(request["argv"])
        self._become(request, marks)
        _channel.send(self._keeper, None)
        _channel.receive(self._keeper)
        self._take(dict(zip(request["descriptors"], descriptors)))
        self._keeper.close()

    def _refuse(self, why: str) -> NoReturn:
        _channel.send(self._keeper, why)
        os._exit(0)

    def _run(self, lines: LeadingLines) -> Inputs:
        """Each with its own file and line, which warnings go by. The program will run them all again."""
        inputs, folder = Inputs(lines.files, self._refuse), os.getcwd()
        scopes: dict[str, dict[str, Any]] = {}

        def run(line: Line) -> None:
            inputs.expected = code = line.compiled()
            exec(code, scopes.setdefault(line.path, {"__name__": line.module}))

        try:
            with self._program.on_the_path(), inputs.recorded():
                for line in lines.lines:
                    run(line)
        except BaseException as error:
            self._refuse(f"its spare's imports failed ({type(error).__name__}: {str(error).strip()[:200]})")
        variables = dict(os.environ)
        for line in lines.lines:
            if not line.is_import:
                run(line)
        if os.environ != variables or os.getcwd() != folder:
            self._refuse("an import changes the folder, or a variable that the leading lines set")
        return inputs

    def _become(self, request: dict[str, Any], marks: dict[str, str]) -> None:
        os.environb.update(_proc_view.as_bytes(request["names"]))
        if hasattr(sys, "orig_argv"):
            sys.orig_argv[:] = [os.fsdecode(word.encode("latin-1")) for word in request["arguments"]]
        self._view.show_arguments(request["arguments"])
        self._view.show_variables(marks)
        _proc_view.show_name(request["name"])

    def _take(self, descriptors: dict[int, int]) -> None:
        """A library may have copied a standard stream."""
        own = {*self._printed.values(), *descriptors.values(), self._keeper.fileno(), 0, 1, 2}
        for other in _open_descriptors() - own:
            for number, file in self._printed.items():
                if os.path.sameopenfile(other, file):
                    os.dup2(descriptors[number], other, os.get_inheritable(other))
        for number, descriptor in descriptors.items():
            os.dup2(descriptor, number)
            os.close(descriptor)
        if os.path.sameopenfile(self._printed[1], self._printed[2]):
            os.close(self._printed.pop(2))
        for number, file in self._printed.items():
            with suppress(OSError), open(file, "rb") as printed, open(number, "wb", closefd=False) as stream:
                printed.seek(0)
                stream.write(printed.read())


def _moved_up(descriptor: int) -> int:
    moved = fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, _HIGH)
    os.close(descriptor)
    return moved


def _open_descriptors() -> set[int]:
    """The listing has one of its own."""
    return {int(name) for name in list_folder("/proc/self/fd") if os.path.lexists(f"/proc/self/fd/{name}")}


@contextmanager
def _first_to_be_killed() -> Iterator[None]:
    """If memory runs out."""

    def write(score: bytes) -> None:
        with suppress(OSError), open(_OOM_SCORE, "wb") as file:
            file.write(score)

    usual = read(_OOM_SCORE)
    write(b"1000")
    yield
    write(usual)


@contextmanager
def _low_priority() -> Iterator[None]:
    """As low as this user can come back from. Without root, that is a batch process, which preempts no other."""
    usual, policy = os.getpriority(os.PRIO_PROCESS, 0), os.sched_getscheduler(0)
    with suppress(OSError):
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    with suppress(OSError):
        os.setpriority(os.PRIO_PROCESS, 0, usual - 1)
        os.setpriority(os.PRIO_PROCESS, 0, 19)
    yield
    for thread in map(int, list_folder("/proc/self/task")):
        with suppress(ProcessLookupError):
            os.setpriority(os.PRIO_PROCESS, thread, usual)
            if os.sched_getscheduler(thread) != policy:
                os.sched_setscheduler(thread, policy, os.sched_param(0))


def _has_a_cuda_context() -> bool:
    """The driver's own answer, which also holds in a container where nvidia-smi lists no process."""
    if b"/libcuda.so" not in read("/proc/self/maps"):
        return False
    cuda, count, flags, active = ctypes.CDLL("libcuda.so.1"), ctypes.c_int(), ctypes.c_uint(), ctypes.c_int()
    cuda.cuDeviceGetCount(ctypes.byref(count))  # It leaves 0 before cuInit.
    for device in range(count.value):
        cuda.cuDevicePrimaryCtxGetState(device, ctypes.byref(flags), ctypes.byref(active))
        if active.value:
            return True
    return False
