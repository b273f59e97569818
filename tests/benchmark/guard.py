"""What a guard costs beside a job that logs a lot."""

import os
import sys
import tempfile
import time
from pathlib import Path

from support import run_module

from plugins.module_utils._state import _runs
from plugins.module_utils._state._store import Store
from plugins.plugin_utils._settings import _guard
from plugins.plugin_utils._settings._variables import Settings

from .meter import report

SECONDS, WARM_UP = 60, 5
JOB = """
import itertools, sys, time
began, rate = time.time(), int(sys.argv[1])
for step in itertools.count():
    print(f"step={step} loss={1 + 1 / (step + 1):.4f} tok/s=131072.5 lr=3.0e-04 grad_norm=1.25 memory=61.2GiB")
    if step % 10 == 0:
        time.sleep(max(began + step / rate - time.time(), 0))
"""
VARIABLES = {
    "guard_restarts": 3,
    "guard_progress": r"step=(\d+)",
    "guard_stall": 600,
    "guard_fail_log": ["CUDA error"],
    "guard_limits": {"loss": {"max": 20}, "tok/s": {"min": 50}},
}


def _usage(pid):
    """Seconds of CPU, its children's too, and resident MB now and at most."""
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]
    status = Path(f"/proc/{pid}/status").read_text()
    sizes = (int(status.partition(name)[2].split()[0]) * 1024 / 1e6 for name in ("VmRSS:", "VmHWM:"))
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK"), *sizes


def cost():
    with tempfile.TemporaryDirectory() as folder:
        jobs = {rate: {"name": f"rate{rate}", "host": "h", "state_dir": folder} for rate in (100, 1000)}
        guard = _guard.sealed(Settings(VARIABLES.get))
        for rate, job in jobs.items():
            run_module("job_start", **job, command=[sys.executable, "-c", JOB, rate], gpus=[], settle=0, guard=guard)
        guards = {rate: _runs.current(Store.of(job)).record["guard_pid"] for rate, job in jobs.items()}
        time.sleep(WARM_UP)
        before = {rate: _usage(pid) for rate, pid in guards.items()}
        time.sleep(SECONDS)
        after = {rate: _usage(pid) for rate, pid in guards.items()}
        for job in jobs.values():
            run_module("job_stop", **job, jobs=[job["name"]], gpus=[])
    rows = [
        {
            "LINES/S": rate,
            "% OF A CORE": (after[rate][0] - before[rate][0]) / SECONDS * 100,
            "MB AT FIRST": before[rate][1],
            "MB AT THE END": after[rate][1],
            "PEAK MB": after[rate][2],
        }
        for rate in jobs
    ]
    report(f"The guard, over {SECONDS} s", rows)
