# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The names of what libraries leave in /dev/shm when they are killed. None of it is of use to a later program."""

from __future__ import annotations

import os
import re
import time
from contextlib import suppress
from typing import Iterable, Iterator

from .._process._processes import Process, list_folder
from .._process._progress import now, started
from ._shm_globs import SHM

_PREFIXES = (
    *("sem.mp-", "sem.loky-", "psm_", "torch_", "nccl-", "cuda.shm."),
    *("sgl_shm_", "sglang_loads_", "multi_tokenizer_args_"),
)
_MAPPED_FILES = re.compile(r"vllm_offload_.*\.mmap(\.[0-9]+)?|(vllm_ec|sglang_host_pool)_.*\.mmap")
_WITH_A_PID = re.compile(r"sgl_shm_.+_([0-9]+)_[0-9a-f]+|multi_tokenizer_args_([0-9]+)|sem\.loky-([0-9]+)-.+")
_CLOCK_TICK = 0.01
"""Seconds by which a file's time may lag."""


def is_known(name: str) -> bool:
    return name.startswith(_PREFIXES) or bool(_MAPPED_FILES.fullmatch(name))


def named_after(processes: Iterable[Process], top: str) -> Iterator[tuple[int, str]]:
    """The inode and path of each entry that one of these processes made, by the pid in its name, its owner and its age.

    SGLang closes some entries once it has written them, so that nothing else ties them to the job.
    """
    names = [match for match in map(_WITH_A_PID.fullmatch, list_folder(top + SHM)) if match]
    by_pid = {str(process.namespace_pids[-1]): process for process in processes} if names else {}
    booted = time.time() - now()
    for name in names:
        if maker := by_pid.get("".join(name.groups(""))):
            with suppress(OSError):
                status = os.lstat(f"{top}{SHM}/{name[0]}")
                if status.st_uid == maker.uid and status.st_mtime >= booted + started(maker) - _CLOCK_TICK:
                    yield status.st_ino, f"{SHM}/{name[0]}"
