# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""A log on its way to the controller, in compressed pieces that a module's result can carry."""

from __future__ import annotations

import base64
import zlib
from typing import Any, Iterator, Mapping

from .._base._errors import OpsError

_BLOCK = 1 << 20
_MOST_PACKED = 4 << 20
_MOST_UNPACKED = 256 << 20


def read_piece(params: Mapping[str, Any], _check: bool) -> dict[str, Any]:
    """The module log_fetch."""
    if None in (params["path"], params["start"], params["end"]) or not 0 <= params["start"] < 1 << 62:
        raise OpsError("log_fetch needs a path, a start and an end")
    return pack(params["path"], params["start"], params["end"])


def pack(path: str, start: int, end: int) -> dict[str, Any]:
    """As much of this range as one piece holds."""
    packer, packed = zlib.compressobj(1), bytearray()
    end = min(end, start + _MOST_UNPACKED)
    with open(path, "rb") as file:
        file.seek(start)
        while len(packed) < _MOST_PACKED and (block := file.read(min(_BLOCK, max(end - file.tell(), 0)))):
            packed += packer.compress(block)
    return {"changed": False, "piece": base64.b64encode(packed + packer.flush()).decode()}


def unpack(piece: str) -> Iterator[bytes]:
    unpacker, packed = zlib.decompressobj(), base64.b64decode(piece)
    while block := unpacker.decompress(packed, _BLOCK):
        packed = unpacker.unconsumed_tail
        yield block
