# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""How a Python was started. A spare is started in the same way, and is used only if nothing here differs."""

from __future__ import annotations

import os
import re
import resource
import signal
import sys
from contextlib import suppress
from typing import Any, Dict, Mapping

from .._base import _marker
from .._base._names import CALLER_VARIABLE
from .._base._text import some
from .._process._processes import read, read_link
from . import _proc_view

Conditions = Dict[str, Any]
"""By the words that name each in a reason."""

NAMES_OF_A_RUN = (
    *("DFLASH_RUN", "DFLASH_LABEL", "DFLASH_ATTEMPT", "DFLASH_RESUMED", _marker.RUN_VARIABLE, _marker.WARM_VARIABLE),
    *("MASTER_PORT", "TORCHELASTIC_RUN_ID", "TORCHELASTIC_ERROR_FILE", "TORCHELASTIC_RESTART_COUNT"),
    *("XDG_SESSION_ID", CALLER_VARIABLE),
)
"""Ours, torchrun's and the login's. They differ at every start, so a spare gets them only when it is used."""
_LIMITS = sorted({getattr(resource, name) for name in dir(resource) if name.startswith("RLIMIT_")})
_ENVIRONMENT = "environment"


def of_this_process(variables: Mapping[str, str], leading_lines: list[str]) -> Conditions:
    interpreter = os.stat(sys.executable)
    return {
        "interpreter": [sys.executable, interpreter.st_ino, interpreter.st_mtime_ns, command()],
        "leading lines": leading_lines,
        _ENVIRONMENT: {name: value for name, value in variables.items() if name not in NAMES_OF_A_RUN},
        "folder": os.getcwdb().decode("latin-1"),
        "standard streams": [[_is_seekable(number) for number in range(3)], os.path.sameopenfile(1, 2)],
        "limits": [list(resource.getrlimit(limit)) for limit in _LIMITS],
        "umask": _umask(),
        "CPUs": sorted(os.sched_getaffinity(0)),
        "priority": os.getpriority(os.PRIO_PROCESS, 0),
        "signals": [_ignored_signals(), sorted(map(int, signal.pthread_sigmask(signal.SIG_BLOCK, ())))],
        "session": [os.getsid(0) == os.getpid(), os.getpgid(0) == os.getpid()],
        "user": [os.getuid(), os.getgid(), sorted(os.getgroups())],
        "scheduling": [os.sched_getscheduler(0), _memory_policy()],
        "container": [read_link(f"/proc/self/ns/{kind}") for kind in ("mnt", "net", "pid", "ipc", "user")],
        "cgroup": re.sub(r"session-\w+\.scope", "", os.fsdecode(read("/proc/self/cgroup"))),
    }


def command() -> list[str]:
    """The interpreter, its options, and the script or module."""
    words = _proc_view.arguments()
    return words[: len(words) - len(sys.argv) + 1]


def difference(now: Conditions, before: Conditions) -> str | None:
    ours, theirs = now[_ENVIRONMENT], before[_ENVIRONMENT]
    names = sorted(name for name in {*ours, *theirs} if ours.get(name) != theirs.get(name))
    if names:
        return "the GPUs changed" if "CUDA_VISIBLE_DEVICES" in names else f"the environment changed ({some(names)})"
    return next((f"the {name} changed" for name in now if now[name] != before[name]), None)


def take_on(conditions: Conditions) -> None:
    """Between fork and exec. What cannot be had here shows later, as a difference."""
    leads_session, leads_group = conditions["session"]
    if leads_group:
        os.setsid() if leads_session else os.setpgid(0, 0)
    os.umask(conditions["umask"])
    ignored, blocked = conditions["signals"]
    for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}:
        signal.signal(number, signal.SIG_IGN if number in ignored else signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
    with suppress(OSError):
        os.sched_setaffinity(0, conditions["CPUs"])
    with suppress(OSError):
        os.setpriority(os.PRIO_PROCESS, 0, conditions["priority"])
    set_limits(conditions)


def set_limits(conditions: Conditions) -> None:
    for limit, (soft, hard) in zip(_LIMITS, conditions["limits"]):
        with suppress(OSError, ValueError):
            resource.setrlimit(limit, (soft, hard))


def _is_seekable(descriptor: int) -> bool:
    """Python's streams remember that from their start."""
    with suppress(OSError):
        os.lseek(descriptor, 0, os.SEEK_CUR)
        return True
    return False


def _umask() -> int:
    mask = os.umask(0o077)
    os.umask(mask)
    return mask


def _ignored_signals() -> list[int]:
    return sorted(int(number) for number in signal.valid_signals() if signal.getsignal(number) == signal.SIG_IGN)


def _memory_policy() -> list[str]:
    """As numactl sets it."""
    with suppress(OSError), open("/proc/self/numa_maps", "rb") as file:
        return os.fsdecode(file.readline()).split()[1:2]
    return []
