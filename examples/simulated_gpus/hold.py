#!/usr/bin/env python3
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Hold memory on the simulated GPUs of the nvidia-smi beside this file.

`hold.py [MIB]` prints `holding` and waits to be killed. From Python, call `hold(mib)`. Either takes memory on each GPU
in CUDA_VISIBLE_DEVICES (indices or UUIDs), or on all of them if that is not set.
"""

from __future__ import annotations

import fcntl
import os
import signal
import sys


def hold(mib: int = 20000) -> None:
    """As with CUDA, the memory is in use until this process and all its forked children have exited or exec'd."""
    folder = os.environ.get("SIMULATED_GPUS") or "/run/simulated-gpus"
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    with open(f"{folder}/gpus") as file:
        gpus = [line.split() for line in file]
    for index, (uuid, minor) in enumerate(gpus):
        if visible is None or {str(index), uuid} & set(visible.split(",")):
            os.open(f"{folder}/nvidia{minor}", os.O_PATH)
            claim = os.open(f"{folder}/claims/{os.urandom(8).hex()}", os.O_WRONLY | os.O_CREAT)
            os.fchmod(claim, 0o644)
            fcntl.flock(claim, fcntl.LOCK_EX)  # Shared with forked children: it keeps the memory in use.
            fcntl.lockf(claim, fcntl.LOCK_EX)  # Ours alone: it tells our pid to each namespace that can see us.
            os.write(claim, f"{uuid} {mib} {os.getpid()} {os.readlink('/proc/self/ns/pid')}".encode())


if __name__ == "__main__":
    hold(*map(int, sys.argv[1:2]))
    print("holding", flush=True)
    signal.pause()
