# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""When a run with no ready check is ready: at its first step or metric, once it is idle, or after a long silence."""

from __future__ import annotations

import os
import time
from contextlib import suppress
from typing import Any, Mapping, Sequence

from .._log import _kinds, _quoted_code
from .._log._batches import unless_truncated
from .._log._reader import MOST_NAMES, Point, Reader
from .._process._processes import Process, read
from .._state._runs import Run
from . import _log_reading

IDLE_SECONDS = 5
SILENT_SECONDS = 120
_BUSY_CPU_SECONDS = 0.2
_BUSY_BYTES = 1 << 20
_CHUNK = 256 << 10
_CHUNKS_PER_LOOK = 4
_RANK_COUNTS = (("WORLD_SIZE", "LOCAL_WORLD_SIZE"), ("OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE"))


def is_part_of_a_larger_job(processes: Sequence[Process]) -> bool:
    """Whether its ranks are part of a larger whole, in which none takes a step alone and often only one logs."""
    environments = (process.environment for process in processes)
    return any(env.get(whole, "1") != env.get(local, "1") for env in environments for whole, local in _RANK_COUNTS)


class Signs:
    """``state()`` is what a later call needs to go on."""

    def __init__(self, run: Run, state: Mapping[str, Any]) -> None:
        self._run = run
        self._reader = _log_reading.reader(run)
        self._reader.offset = run.log.start
        if "reader" in state:
            self._reader.resume(state["reader"])
        self._first_values: dict[str, float] = dict(state.get("first_values", {}))
        self._busy_at, self._cpu, self._bytes = state.get("busy", (run.attempt["started_at"], 0, 0))
        self.has_logged = bool(state.get("has_logged"))
        self.doubt: str | None = state.get("doubt")
        """For the summary, if the run counts as ready only because it has lasted."""
        self._is_met = bool(state.get("is_met"))

    def state(self) -> dict[str, Any]:
        found = {"has_logged": self.has_logged, "doubt": self.doubt, "is_met": self._is_met}
        busy = [self._busy_at, self._cpu, self._bytes]
        return {**found, "reader": self._reader.state(), "first_values": self._first_values, "busy": busy}

    def unmet(self, processes: Sequence[Process], peer_logged: bool = False) -> str | None:
        if not self._is_met:
            with suppress(OSError):
                self._read_log()
            follows_a_peer = peer_logged and is_part_of_a_larger_job(processes)
            self._is_met = self.has_logged or follows_a_peer or self._is_idle(processes) or self._has_lasted()
        return None if self._is_met else "its first step or metric"

    def shows_work(self, text: str) -> bool:
        return self._takes(_log_reading.reader(self._run), text)

    def _read_log(self) -> None:
        reader = self._reader
        with open(self._run.log.path, "rb") as file:
            reader.offset = unless_truncated(reader.offset, os.fstat(file.fileno()).st_size)
            for _chunk in range(_CHUNKS_PER_LOOK):
                data, text = _quoted_code.read(file, reader.offset, _CHUNK)
                # An unfinished line counts, as a bar's last state is one. It is read again with its end.
                reader.offset += data.rfind(b"\n") + 1 or (len(data) if len(data) == _CHUNK else 0)
                self.has_logged = self._takes(reader, text)
                if self.has_logged or len(data) < _CHUNK:
                    return

    def _takes(self, reader: Reader, text: str) -> bool:
        """A bar shows step 0 before any work is done."""
        points = reader.take([line for line in text.split("\n") if line])
        return bool(reader.steps.step) or any(self._is_measured(point, reader) for point in points)

    def _is_measured(self, point: Point, reader: Reader) -> bool:
        """Jobs also print their settings, how long they took to load, and the pace of a download."""
        metric = reader.metrics.get(point.name)
        if not metric or metric.kind == _kinds.DURATION or (point.name == metric.unit and "tok" not in point.name):
            return False
        if metric.kind == _kinds.RATE:
            return not metric.unit.endswith("B/s")
        if not _kinds.is_finite(point.value) or point.value.is_integer():
            return metric.kind == _kinds.LOSS and point.name.lower() == "loss"
        if len(self._first_values) < MOST_NAMES:
            self._first_values.setdefault(point.name, point.value)
        varies = metric.count > 2 and self._first_values.get(point.name, point.value) != point.value
        return varies or metric.kind in (_kinds.LOSS, _kinds.SCORE)

    def _is_idle(self, processes: Sequence[Process]) -> bool:
        cpu, moved = sum(map(_cpu_seconds, processes)), sum(map(_bytes_moved, processes))
        has_worked = abs(cpu - self._cpu) > _BUSY_CPU_SECONDS or abs(moved - self._bytes) > _BUSY_BYTES
        if has_worked or any(process.stat.state == "D" for process in processes):
            self._busy_at, self._cpu, self._bytes = time.time(), cpu, moved
        return bool(time.time() >= self._busy_at + IDLE_SECONDS)

    def _has_lasted(self) -> bool:
        """With no check to fail, a job that is still at work when its time is up counts as ready too."""
        age, silence = time.time() - self._run.attempt["started_at"], self._run.log.size_and_age()["log_age_seconds"]
        if min(age, age if silence is None else silence) < SILENT_SECONDS and age < self._run.spec.ready["timeout"]:
            return False
        self.doubt = (
            f"it has worked for {age:.0f} s without logging a step or a metric, and that is all that is known. "
            "To know more, or sooner, set launch_ready_log, launch_ready_port or launch_ready_url"
        )
        return True


def _cpu_seconds(process: Process) -> float:
    """With those of its children that have ended."""
    fields = read(f"/proc/{process.pid}/stat").rpartition(b")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def _bytes_moved(process: Process) -> int:
    return sum(map(int, read(f"/proc/{process.pid}/io").split()[1:4:2]))
