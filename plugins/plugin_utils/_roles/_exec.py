# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The controller's end of ``exec`` and ``shell``."""

from __future__ import annotations

import json
import os
import select
import termios
import tty
from contextlib import contextmanager
from functools import partial
from typing import Any, Callable, Iterator, Mapping

from ansible.utils.display import Display

from ...module_utils._base._errors import OpsError
from ...module_utils._base._text import printable
from ...module_utils._base._wire import DATA, ERRORS, Wire, write_all
from .._play._host_task import HostTask
from .._play._reading_notes import amending
from . import _talking

_STREAMS = "DFLASH_OPS_STREAMS"
"""dfops lends its own streams in this variable, since Ansible gives a task none."""
_TICK = 0.2
_LONGEST_LINE = 64 << 10
_READER_GONE = 141

Show = Callable[[bytes], None]


def run(task: HostTask, options: Mapping[str, Any]) -> dict[str, Any]:
    """job_exec. A shell opens on the first host."""
    lent, hosts = json.loads(os.environ.get(_STREAMS, "{}")), list(_talking.everyone(task))
    with amending(task.action) as reading:
        if not options.get("command") and "terminal" not in lent:
            reading["refusal"] = "exec_command is not set"
        elif "terminal" not in lent or task.host == hosts[0]:
            options = {**options, **_todays_settings(task)}
            try:
                if "terminal" in lent:
                    terminal = {"name": lent["terminal"], "size": list(os.get_terminal_size(lent["input"]))}
                    done = _talking.call(task, "job_exec", {**options, "terminal": terminal}, partial(_converse, lent))
                else:
                    done = _talking.call(task, "job_exec", options, partial(_listen, _outlets(task.host, hosts, lent)))
            except BrokenPipeError:  # As with head.
                done = {"status": _READER_GONE, "hints": []}
            reading["done"] = done
            reading["hints"] += done["hints"]
            return {"changed": True}
    return {}


def _todays_settings(task: HostTask) -> dict[str, Any]:
    """For a job that has not run yet."""
    settings = task.action.settings
    options = {name: settings[f"job_{name}"] for name in ("python", "gpus", "login_env")}
    return {**options, "chdir": settings["launch_chdir"], "has_code": bool(settings["deploy_src"])}


def _outlets(host: str, hosts: list[str], lent: Mapping[str, Any]) -> dict[bytes, Show]:
    """Under dfops, one host's output goes as it is. Otherwise it goes in whole lines, after the host's name."""
    if not lent:
        return {kind: _in_lines(host, _display) for kind in (DATA, ERRORS)}
    direct = {DATA: partial(write_all, lent["output"]), ERRORS: partial(write_all, lent["errors"])}
    return {kind: _in_lines(host, show) if hosts[1:] else show for kind, show in direct.items()}


def _display(lines: bytes) -> None:
    for line in lines.splitlines():
        Display().display(printable(line.decode(errors="replace"), _LONGEST_LINE))


def _in_lines(host: str, show: Show) -> Show:
    """A progress bar shows only its last state. No data stands for the end."""
    begun = b""

    def add(data: bytes) -> None:
        nonlocal begun
        *lines, rest = (begun + data).split(b"\n")
        begun = rest[rest.rfind(b"\r", 0, -1) + 1 :]
        if begun and (not data or len(begun) > _LONGEST_LINE):
            lines, begun = [*lines, begun], b""
        if lines:
            show(b"".join(b"%s: %s\n" % (host.encode(), line.rstrip(b"\r").rpartition(b"\r")[2]) for line in lines))

    return add


def _listen(outlets: Mapping[bytes, Show], wire: Wire) -> None:
    controller = os.getppid()
    try:
        while True:
            _talking.require_controller(controller)
            if select.select([wire], [], [], _TICK)[0]:
                kind, data = wire.receive()
                outlets[kind](data)
    finally:
        for show in outlets.values():
            show(b"")


def _converse(lent: Mapping[str, Any], wire: Wire) -> None:
    controller, keyboard, size = os.getppid(), lent["input"], None
    with _raw(keyboard):
        while True:
            _talking.require_controller(controller)
            if size != (size := list(os.get_terminal_size(keyboard))):
                wire.say(size)
            ready = select.select([wire, keyboard], [], [], _TICK)[0]
            if wire in ready:
                write_all(lent["output"], wire.receive()[1])
            if keyboard in ready:
                if not (typed := os.read(keyboard, 4096)):
                    raise OpsError("the terminal has gone")
                wire.send(DATA, typed)


@contextmanager
def _raw(terminal: int) -> Iterator[None]:
    before = termios.tcgetattr(terminal)
    tty.setraw(terminal, termios.TCSANOW)
    try:
        yield
    finally:
        termios.tcsetattr(terminal, termios.TCSADRAIN, before)
