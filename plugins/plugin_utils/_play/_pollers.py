# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Asking all hosts again and again at once, however few forks there are.

A task that held its worker for hours would keep the hosts in the queue from ever being heard. So each host's task
leaves a *poller* behind, a forked process that has the task's connection, and one later task listens to them all.
A poller ends as soon as its listener or the controller has gone. It keeps nothing running on the host.
"""

from __future__ import annotations

import os
import signal
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing import connection
from typing import Any, Iterator, Mapping, NamedTuple

from ...module_utils._base._errors import OpsError
from .._base._board import Topic
from .._calls._action import Action
from .._calls._caller import Caller
from ._host_task import HostTask

# Both in seconds.
_SHORTEST_PAUSE = 0.5
_TICK = 0.5


class Answer(NamedTuple):
    result: dict[str, Any]
    error: OpsError | None = None


def start(task: HostTask, module: str, options: Mapping[str, Any], longest_pause: float) -> None:
    """The module gets back the ``resume`` that it returns, and is called again at once if it has ``more``."""
    path = os.path.join(tempfile.mkdtemp(dir=task.action.board.folder), "answers")
    os.mkfifo(path, 0o600)
    controller = os.getppid()
    if os.fork():
        _pipes(task.action).write(path, task.host)
        return
    try:
        _detach(controller)
        with connection.Connection(os.open(path, os.O_WRONLY), readable=False) as pipe:
            for answer in _poll(task, module, options, longest_pause):
                pipe.send(answer)
    finally:
        os._exit(0)  # The rest of the worker's code is for the worker.


@contextmanager
def listening(action: Action) -> Iterator[Listener]:
    pipes = _pipes(action)
    with ExitStack() as stack:
        hosts = {}
        for host in pipes.names():
            pipe = connection.Connection(os.open(pipes.read(host) or "", os.O_RDONLY), writable=False)
            hosts[stack.enter_context(pipe)] = host
        yield Listener(hosts)


class Listener:
    def __init__(self, hosts: dict[Any, str]) -> None:
        self._hosts = hosts
        self._controller = os.getppid()
        self.hosts = list(hosts.values())

    def hear(self) -> list[tuple[str, Answer]]:
        """The answers that come within a moment, if any."""
        if os.getppid() != self._controller:
            raise OpsError("the controller has been killed")
        return [(self._hosts[pipe], self._receive(pipe)) for pipe in connection.wait(list(self._hosts), _TICK)]

    def _receive(self, pipe: Any) -> Answer:
        try:
            answer: Answer = pipe.recv()
        except (EOFError, OSError):
            del self._hosts[pipe]
            return Answer({}, OpsError("the process that watched it has died on the controller: try again"))
        return answer


def _pipes(action: Action) -> Topic[str]:
    return Topic[str](action.board, "pollers")


def _detach(controller: int) -> None:
    """Whoever reads the play's output must not have to wait for a poller."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in range(3):
        os.dup2(nowhere, descriptor)
    threading.Thread(target=_end_with, args=[controller], daemon=True).start()


def _end_with(pid: int) -> None:
    with suppress(OSError):
        while True:
            os.kill(pid, 0)
            time.sleep(_TICK)
    os._exit(0)


def _poll(task: HostTask, module: str, options: Mapping[str, Any], longest_pause: float) -> Iterator[Answer]:
    """The pauses lengthen for as long as no new line comes."""
    resume, news_at = None, time.monotonic()
    while True:
        answer = _ask(task, module, {**options, "resume": resume})
        yield answer
        resume = answer.result.get("resume", resume)
        if answer.result.get("lines"):
            news_at = time.monotonic()
        if not answer.result.get("more"):
            pause = min(max(_SHORTEST_PAUSE, (time.monotonic() - news_at) / 10), longest_pause)
            time.sleep(longest_pause if answer.error else pause)


def _ask(task: HostTask, module: str, options: Mapping[str, Any]) -> Answer:
    try:
        with task.reaching_host():
            return Answer(Caller(task.action).call(module, options))
    except OpsError as error:
        return Answer({}, error)
