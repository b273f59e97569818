# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""A spare's parent. It ends a spare that is of no use, and later carries signals to the job and its exit back.

From the hand-over on it bears the run's marker, and counts as one more supervisor.
"""

from __future__ import annotations

import json
import os
import resource
import select
import signal
import socket
import subprocess
import sys
import tempfile
import time
import zlib
from contextlib import suppress
from typing import Any

from .._base import _marker
from .._base._errors import OpsError
from .._gpu._nvidia_smi import NvidiaSmi
from .._process import _signals
from .._process._processes import Process, Table, read
from .._process._supervisor import POLITE_SIGNALS, is_a_failure
from . import _channel, _conditions, _memory, _proc_view, _spare

_IMPORT_SECONDS = 600
_LOOK_SECONDS = 1
_IMPORTING = "its spare was still importing"
_NO_MEMORY = "the host had no memory to spare"


class _Useless(Exception):
    """Its text is the reason for the next cold start."""


def main() -> None:
    """Leave an orphan at work on each spare, so that none is taken for a part of whatever has started it."""
    orders = json.load(sys.stdin)
    for slot, note in orders["notes"].items():
        if os.fork() == 0:
            os.setsid()
            _Keeper(orders, slot, note).run()
            return


class _Keeper:
    def __init__(self, orders: dict[str, Any], slot: str, note: dict[str, Any]) -> None:
        self._orders, self._slot, self._program, self._earlier = orders, slot, note["program"], note["request"]
        self._reason_file = os.path.join(orders["folder"], slot)
        self._version = str(zlib.crc32(json.dumps(self._earlier["conditions"]["leading lines"]).encode()))
        self._view = _proc_view.View()

    def run(self) -> None:
        if read(self._reason_file).decode() == f"{_spare.HOLDS_A_GPU}\n{self._version}":
            return  # Each try would take that memory from the job for a moment.
        self._view.show_arguments(["dflash-keeper"])
        _proc_view.adopt_orphans()
        try:
            with _channel.new_socket() as door:
                door.bind(_channel.address(self._orders["folder"], self._slot))
                door.listen()
                stand_in = self._keep(door)
            self._note("")
        except (_Useless, OSError) as error:
            self._note(str(error) if isinstance(error, _Useless) else "its spare has died")
            self._end_all()
        else:
            self._mirror(stand_in)

    def _note(self, why: str) -> None:
        with suppress(OSError), open(self._reason_file, "w", errors="replace") as file:
            file.write(f"{' '.join(why.split())}\n{self._version}")

    def _show(self, state: str) -> None:
        self._view.show_variables({_marker.SPARE_VARIABLE: json.dumps([self._orders["folder"], state, self._program])})

    def _keep(self, door: socket.socket) -> socket.socket:
        """Returns the Python that has handed its start over."""
        if _memory.is_short():
            raise _Useless(_NO_MEMORY)
        self._note(_IMPORTING)
        self._show(_marker.IMPORTING)
        self._start()
        if early := self._await(door, _IMPORT_SECONDS, "its spare's imports did not end"):
            _channel.receive(early)
            _channel.send(early, _IMPORTING)
            raise _Useless(_IMPORTING)
        if why := _channel.receive(self._spare)[0] or self._fault():
            raise _Useless(why)
        self._note("its spare has died")
        self._show(_marker.READY)
        idle = self._orders["idle"]
        if stand_in := self._await(door, idle, f"its spare had ended after {idle:g} s without use"):
            return self._hand_over(stand_in)
        raise ConnectionError

    def _start(self) -> None:
        conditions = self._earlier["conditions"]
        executable, _inode, _time, command = conditions["interpreter"]
        seekable, is_one_stream = conditions["standard streams"]
        self._spare, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        marks = {_marker.SPARE_VARIABLE: json.dumps([self._orders["folder"], "", ""])}
        marks[_spare.CHANNEL_VARIABLE] = str(theirs.fileno())
        streams = [subprocess.DEVNULL if each else subprocess.PIPE for each in seekable]

        def prepare() -> None:
            _proc_view.die_with_the_parent()
            _conditions.take_on(conditions)
            # Our sitecustomize lifts this. If Python should ever go on without that, no second job will live long.
            resource.setrlimit(resource.RLIMIT_CPU, (2, resource.getrlimit(resource.RLIMIT_CPU)[1]))

        with theirs:
            self._process = subprocess.Popen(
                [word.encode("latin-1") for word in (*command, _marker.ROOM)],
                executable=executable,
                cwd=conditions["folder"].encode("latin-1"),
                env=_proc_view.as_bytes({**conditions["environment"], **marks, **_marker.PADDING}),
                stdin=streams[0],
                stdout=streams[1],
                stderr=subprocess.STDOUT if is_one_stream else streams[2],
                pass_fds=[theirs.fileno()],
                preexec_fn=prepare,  # noqa: PLW1509 - it has no threads
            )
        folder = self._orders["folder"]
        with tempfile.TemporaryFile("a+b", dir=folder) as out, tempfile.TemporaryFile("a+b", dir=folder) as err:
            _channel.send(self._spare, self._earlier, [out.fileno(), (out if is_one_stream else err).fileno()])

    def _await(self, door: socket.socket, seconds: float, overdue: str) -> socket.socket | None:
        """A job's Python that calls, or None if the spare has something to say."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            ready = select.select([door, self._spare], [], [], _LOOK_SECONDS)[0]
            if self._spare in ready:
                return None
            if ready:
                caller = door.accept()[0]
                if _channel.is_own_user(caller):
                    return caller
                caller.close()
            if _memory.is_short():
                raise _Useless(_NO_MEMORY)
            if not os.path.isdir(self._orders["folder"]):
                break
        raise _Useless(overdue)

    def _fault(self) -> str | None:
        if [each.pid for each in _descendants()] != [self._process.pid]:
            return "its imports start a process"
        with suppress(OpsError):
            _gpus, apps = NvidiaSmi(self._orders["gpus"], self._orders["nvidia_smi"]).gpus_and_apps()
            if any(app.pid == self._process.pid for app in apps):
                return _spare.HOLDS_A_GPU
        return None

    def _hand_over(self, stand_in: socket.socket) -> socket.socket:
        """The job's Python has the last word, so that it and the spare never both run the program."""
        request, descriptors = _channel.receive(stand_in)
        _channel.send(self._spare, request, descriptors)
        for descriptor in descriptors:
            os.close(descriptor)
        if stand_in in select.select([stand_in, self._spare], [], [])[0]:
            raise _Useless("its spare did not answer")
        why, _none = _channel.receive(self._spare)
        _channel.send(stand_in, why)
        if why:
            raise _Useless("")
        _channel.receive(stand_in)
        for number in (*POLITE_SIGNALS, signal.SIGQUIT, signal.SIGUSR1):
            signal.signal(number, signal.SIG_IGN)
        marker = request["names"][_marker.RUN_VARIABLE]
        self._view.show_variables({_marker.RUN_VARIABLE: marker, _marker.SUPERVISOR_VARIABLE: "1"})
        _channel.send(self._spare, "go")
        return stand_in

    def _mirror(self, stand_in: socket.socket) -> None:
        """The job's exit goes back at once. If it has left orphans, theirs follows: the first that has failed."""
        pid, later = self._process.pid, 0
        woken, wake = socket.socketpair()
        wake.setblocking(False)
        signal.signal(signal.SIGCHLD, lambda *_signal: None)
        signal.set_wakeup_fd(wake.fileno(), warn_on_full_buffer=False)
        listened = [woken, stand_in]
        while True:
            exits, has_children = _reap()
            with suppress(OSError):
                if pid in exits:
                    listened = [woken]
                    _channel.send(stand_in, [exits.pop(pid), has_children])
                    exits.clear()
                if listened == [woken]:
                    later = later or next(filter(is_a_failure, exits.values()), 0)
                if not has_children:
                    _channel.send(stand_in, [later, False])
            if not has_children:
                return
            for source in select.select(listened, [], [])[0]:
                numbers = _receive_bytes(source)
                for number in (numbers or [signal.SIGKILL]) if source is stand_in else ():
                    os.kill(pid, number)
                if not numbers:
                    listened.remove(source)

    def _end_all(self) -> None:
        while _reap()[1]:
            for process in _descendants():
                _signals.send(process, "KILL")
            time.sleep(0.01)


def _receive_bytes(source: socket.socket) -> bytes:
    with suppress(OSError):
        return source.recv(256)
    return b""


def _descendants() -> list[Process]:
    table = Table()
    return [each for each in table if any(parent.pid == os.getpid() for parent in table.ancestors(each))]


def _reap() -> tuple[dict[int, int], bool]:
    """The exit code of each child that has ended, and whether any is left."""
    exits: dict[int, int] = {}
    while True:
        try:
            pid, status = os.waitpid(-1, os.WNOHANG)
        except ChildProcessError:
            return exits, False
        if not pid:
            return exits, True
        exits[pid] = -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
