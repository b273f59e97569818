# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Both ends of a call that lasts, and in which the controller and the host talk. It runs over the call's own streams.

The host begins with ``HELLO``, since a login may print anything before. Each frame then has a kind and a length.
"""

from __future__ import annotations

import fcntl
import json
import os
import struct
from contextlib import contextmanager, suppress
from typing import Any, Iterator

from ._errors import OpsError

HELLO = b"\ndflash.ops listens\n"
MESSAGE, DATA, ERRORS, _END = b"m", b"d", b"e", b"."
BLOCK = 1 << 20
_LONGEST = 32 << 20
_HEAD = struct.Struct(">cI")
_F_SETPIPE_SZ = 1031


class Ended(Exception):
    """The other end has gone, or has nothing more to say. The call's result tells why."""


def write_all(descriptor: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(descriptor, rest) :]


class Wire:
    """It reads no further than a frame, so ``select`` on it tells whether another has come."""

    def __init__(self, incoming: int, outgoing: int) -> None:
        self._incoming, self._outgoing = incoming, outgoing
        for descriptor in (incoming, outgoing):
            os.set_blocking(descriptor, True)
            with suppress(OSError):
                fcntl.fcntl(descriptor, _F_SETPIPE_SZ, BLOCK)

    def fileno(self) -> int:
        return self._incoming

    def send(self, kind: bytes, data: bytes = b"") -> None:
        try:
            write_all(self._outgoing, _HEAD.pack(kind, len(data)) + data)
        except ConnectionError:
            raise Ended from None

    def receive(self) -> tuple[bytes, bytes]:
        kind, length = _HEAD.unpack(self._read(_HEAD.size))
        if kind not in (MESSAGE, DATA, ERRORS) or length > _LONGEST:
            raise Ended
        return kind, self._read(length)

    def say(self, message: Any) -> None:
        self.send(MESSAGE, json.dumps(message).encode())

    def hear(self) -> Any:
        return json.loads(self.receive()[1])

    def _read(self, length: int) -> bytes:
        """Into one buffer. ``os.read`` would shrink a large one for each short piece, which fragments the heap."""
        rest = whole = memoryview(bytearray(length))
        while rest:
            if not (count := os.readv(self._incoming, [rest])):
                raise Ended
            rest = rest[count:]
        return bytes(whole)


@contextmanager
def to_the_controller() -> Iterator[Wire]:
    """The call's result follows on the same stream."""
    wire = Wire(0, 1)
    write_all(1, HELLO)
    try:
        yield wire
    except Ended:
        raise OpsError("the controller has gone") from None
    finally:
        with suppress(Ended):
            wire.send(_END)
