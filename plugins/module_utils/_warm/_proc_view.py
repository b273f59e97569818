# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What /proc shows of this process. A stop, status, ps and py-spy go by that, so a spare rewrites it for the job.

The kernel shows the memory in which the arguments and the environment arrived. That cannot grow, so a spare is
started with padding at the end of both. Texts are Latin-1 here, which gives every byte back in any locale.
"""

from __future__ import annotations

import ctypes
import os
from typing import Mapping, Sequence

from .._base._marker import SPARE_VARIABLE
from .._process._processes import read

_PR_SET_PDEATHSIG, _PR_SET_NAME, _PR_SET_CHILD_SUBREAPER = 1, 15, 36
_LIBC = ctypes.CDLL(None)


def arguments() -> list[str]:
    return read("/proc/self/cmdline").decode("latin-1").split("\0")[:-1]


def environment() -> dict[str, str]:
    """As it was given, before Python or any .pth file could change it."""
    pairs = (each.partition("=") for each in read("/proc/self/environ").decode("latin-1").split("\0"))
    return {name: value for name, equals, value in pairs if equals}


def as_bytes(variables: Mapping[str, str]) -> dict[bytes, bytes]:
    return {name.encode("latin-1"): value.encode("latin-1") for name, value in variables.items()}


class View:
    """Only the variables from a spare's mark on are rewritten, since a library may hold a pointer to any other."""

    def __init__(self) -> None:
        self._arguments = ctypes.c_void_p.in_dll(_LIBC, "program_invocation_name").value or 0
        self._arguments_room = len(read("/proc/self/cmdline"))
        given = b"\0" + read("/proc/self/environ")
        kept = given.find(f"\0{SPARE_VARIABLE}=".encode())
        self._variables = self._arguments + self._arguments_room + kept
        self._variables_room = 0 if kept < 0 else len(given) - 1 - kept
        for entry in given[kept + 1 :].split(b"\0") if kept >= 0 else ():
            name = entry.partition(b"=")[0]
            if name in os.environb:
                os.environb[name] = os.environb[name]  # The C library now has a copy of its own.

    def has_room(self, words: Sequence[str], variables: Mapping[str, str]) -> bool:
        return len(_packed(words)) <= self._arguments_room and len(_entries(variables)) <= self._variables_room

    def show_arguments(self, words: Sequence[str]) -> None:
        _overwrite(self._arguments, self._arguments_room, _packed(words))

    def show_variables(self, variables: Mapping[str, str]) -> None:
        _overwrite(self._variables, self._variables_room, _entries(variables))


def _packed(words: Sequence[str]) -> bytes:
    return "".join(f"{word}\0" for word in words).encode("latin-1")


def _entries(variables: Mapping[str, str]) -> bytes:
    return _packed([f"{name}={value}" for name, value in variables.items()])


def _overwrite(address: int, room: int, data: bytes) -> None:
    ctypes.memmove(address, data[: room - 1].ljust(room, b"\0"), room)


def show_name(name: str) -> None:
    _LIBC.prctl(_PR_SET_NAME, name.encode("latin-1"), 0, 0, 0)


def die_with_the_parent() -> None:
    _LIBC.prctl(_PR_SET_PDEATHSIG, 9, 0, 0, 0)


def adopt_orphans() -> None:
    _LIBC.prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
