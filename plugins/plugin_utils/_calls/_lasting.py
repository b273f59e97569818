# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""A call in which the controller and the host talk over a wire, while it lasts.

Ansible gathers all of a command's output in memory. So it only logs in and becomes, and we then use its pipes.
"""

from __future__ import annotations

import os
import re
from contextlib import suppress
from typing import Any, Callable

from ansible.errors import AnsibleError

from ...module_utils._base._errors import OpsError
from ...module_utils._base._wire import BLOCK, HELLO, Ended, Wire, write_all
from ._action import Action

Talk = Callable[[Wire], None]
_NOTHING_TO_DO = b"pass\n"
"""Is what a host gets from a connection that we cannot take over."""
_COMPRESSION = r"(?<!\S)-C(?!\S)"


class _Abandoned(BaseException):
    """Carries our own failure past Ansible, which would otherwise read on, or try the command again."""


def execute(action: Action, talk: Talk, command: str, request: bytes) -> tuple[int, str, str]:
    """As ``action.execute``. ``talk`` is called at most once, when the host has greeted."""
    printed: list[bytes] = []

    def take_over(process: Any) -> None:
        try:
            if any(HELLO in each for each in printed):
                raise OpsError("the connection was lost")
            printed.append(_converse(process, request, talk))
        except Exception as error:
            process.stdout.close()
            raise _Abandoned(error) from None
        finally:
            process.stdin.close()

    try:
        with action.instead_of_input(_NOTHING_TO_DO, take_over):
            code, stdout, stderr = action.execute(command, _NOTHING_TO_DO)
    except _Abandoned as abandoned:
        raise abandoned.args[0] from None
    if not printed and code == 0:
        raise OpsError(f"the connection {action.connection.transport} cannot stream. Use ssh, local or dflash.ops.pct")
    return code, b"".join(printed).decode(errors="replace") + stdout, stderr


def _converse(process: Any, request: bytes, talk: Talk) -> bytes:
    """Returns what the host printed before and after the talk, the call's result among it."""
    incoming, outgoing = process.stdout.fileno(), process.stdin.fileno()
    wire, printed = Wire(incoming, outgoing), bytearray()
    with suppress(BrokenPipeError):
        write_all(outgoing, request)
    while not printed.endswith(HELLO) and (byte := os.read(incoming, 1)):
        printed += byte
    if printed.endswith(HELLO):
        with suppress(Ended):
            talk(wire)
    process.stdin.close()
    while block := os.read(incoming, BLOCK):
        printed += block
    os.set_blocking(incoming, False)
    return bytes(printed)


def without_compression(action: Action) -> None:
    """Ansible's default -C would take most of the time. A shared connection has it already, so this gets its own."""
    with suppress(KeyError, AnsibleError):
        arguments = action.connection.get_option("ssh_args") or ""
        if re.search(_COMPRESSION, arguments):
            action.connection.set_option("ssh_args", re.sub(_COMPRESSION, "-S none", arguments))
