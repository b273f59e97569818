# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Messages between a job's Python, a keeper and its spare, with descriptors. Only one user's processes may talk."""

from __future__ import annotations

import array
import json
import os
import socket
import struct
import zlib
from typing import Any, Sequence

_MOST_BYTES = 1 << 20
_MOST_DESCRIPTORS = 253


def slot_of(program: str, rank: str) -> str:
    """Names the spare of one process of a job."""
    return f"{zlib.crc32(ascii([program, rank]).encode()):08x}"


def address(folder: str, slot: str) -> str:
    """An abstract one, since a path may be too long, or on a file system that has no sockets."""
    status = os.stat(folder)
    return f"\0dflash-ops-spare-{os.getuid()}-{status.st_dev}-{status.st_ino}-{slot}"


def new_socket(descriptor: int | None = None) -> socket.socket:
    return socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET, 0, descriptor)


def is_own_user(peer: socket.socket) -> bool:
    _pid, uid, _gid = struct.unpack("iII", peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
    return bool(uid == os.geteuid())


def send(peer: socket.socket, message: Any, descriptors: Sequence[int] = ()) -> None:
    rights = [(socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", descriptors))] if descriptors else []
    peer.sendmsg([json.dumps(message).encode()], rights, socket.MSG_NOSIGNAL)


def receive(peer: socket.socket) -> tuple[Any, list[int]]:
    """Raises ConnectionError once the other end has gone."""
    data, rights, _flags, _sender = peer.recvmsg(_MOST_BYTES, socket.CMSG_SPACE(4 * _MOST_DESCRIPTORS))
    if not data:
        raise ConnectionError
    return json.loads(data), [each for _level, _kind, packed in rights for each in array.array("i", packed)]
