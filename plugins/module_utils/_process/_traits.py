# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What /proc shows of the part that a process plays in its job, whatever it is called."""

from __future__ import annotations

import os
import re
from signal import SIGABRT, SIGBUS, SIGFPE

from . import _programs
from ._processes import GPU_DEVICE, Process

SET_BY_LAUNCHERS = ("TORCHELASTIC_RUN_ID", "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID")
_RANK_VARIABLES = ("RANK", "LOCAL_RANK", "HOROVOD_RANK", *SET_BY_LAUNCHERS)
_RAY = r"(?:^|/)ray/(?:core/src/ray|_private|dashboard|autoscaler)/|^ray(?:::|-dashboard|\.util\.client)"
_CHANNEL = re.compile(r"pipe:|socket:|/dev/(pts/)?ptmx")


def uses_gpu(process: Process) -> bool:
    return any(GPU_DEVICE.search(target) for _link, target in process.open_files())


def rank_given(parent: Process, process: Process) -> dict[str, str]:
    """The rank variables that a process started with and this ancestor did not, unless a title hides the latter's."""
    own, inherited = process.environment, parent.environment
    if not inherited:
        return {}
    return {name: own[name] for name in _RANK_VARIABLES if name in own and own[name] != inherited.get(name)}


def is_helper(process: Process) -> bool:
    """Whether it is a part of its parent's program: a fork, a child of multiprocessing, or a worker with a title."""
    argv = process.argv
    has_title = len(argv) == 1 and re.search("[: ]", argv[0]) is not None
    return process.is_fork or has_title or any(word.startswith("from multiprocessing.") for word in argv)


def is_ray_daemon(process: Process) -> bool:
    """Whether it is a part of a Ray cluster. The driver needs that, with all its workers, in order to save."""
    return "ray" in " ".join(process.argv) and any(re.search(_RAY, each) for each in _programs.runs(process.argv, ""))


def is_loader(process: Process) -> bool:
    """Whether it is a worker of PyTorch's DataLoader, whose handler for TERM only ends it.

    Before 2.4 it has no name of its own, but handles faults as no crash reporter does: without SIGABRT.
    """
    if process.stat.comm == "pt_data_worker":
        return True
    return process.catches(SIGBUS) and process.catches(SIGFPE) and not process.catches(SIGABRT) and is_helper(process)


def was_told_to_run(parent: Process, process: Process) -> bool:
    """Whether the parent's command line ends with this one's, as in ``perf record -- python train.py``."""
    words = process.argv
    if words[1:] and (words[1].startswith("./") or os.path.basename(words[1])[:15] == process.stat.comm):
        words = words[1:]  # The interpreter may come from the script's first line.
    tail = parent.argv[1:][-len(words) :]
    if not words or len(tail) < len(words) or runs_the_same(parent, process):
        return False
    return tail[1:] == words[1:] and os.path.basename(tail[0]) == os.path.basename(words[0])


def runs_the_same(one: Process, other: Process) -> bool:
    first, second = ([program.name for program in _programs.programs(each.argv, "")][-1:] for each in (one, other))
    return first == second


def waits_for_a_child(process: Process) -> bool:
    return process.wait_channel.startswith(("do_wait", "kernel_wait"))


def may_serve_others(process: Process) -> bool:
    """Whether it has a pipe, socket or terminal of its own, whose other end could block if it were suspended."""
    return any(int(os.path.basename(link)) > 2 and _CHANNEL.match(target) for link, target in process.open_files())
