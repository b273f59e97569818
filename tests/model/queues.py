"""Simulated hosts with two GPUs each, whose queues have the real runner. A test says when that takes a step."""

import time
from contextlib import ExitStack
from types import SimpleNamespace
from unittest import mock

from plugins.module_utils._base import _marker
from plugins.module_utils._process import _matching, _processes
from plugins.module_utils._queue._runner import Runner
from plugins.module_utils._state._queue import RUNNER, Queue
from plugins.module_utils._state._store import Store

from .simulation import Simulation, _process


class QueueSimulation(Simulation):
    def __init__(self):
        super().__init__()
        self.runners = {}
        """By host: its pid, and the runner."""
        self._runners_clock = 1

    def variables(self, job):
        return {**super().variables(job), "job_gpus": [0, 1], "stop_jobs": None, "launch_resume_args": "--resume"}

    def _folders_with_saves(self):
        in_lanes = ("*/*/*/lanes/*/work", "*/*/*/lanes/*/runs/0*/files")
        return [*super()._folders_with_saves(), *(folder for each in in_lanes for folder in self._folder.glob(each))]

    def queue(self, host):
        return Queue(Store("train", host, str(self.state_dir(host))))

    def live(self, host):
        return dict(self._runs[host])

    def end(self, host, pid, code):
        self._end(host, pid, exit=code)

    def reboot(self, host):
        super().reboot(host)
        self.runners.pop(host, None)

    def step(self, host, full_disk=False):
        outer = self._host, self._full
        self.pass_time(1)
        self._host, self._full = host, host if full_disk else self._full
        self._runners_clock += 20
        try:
            with self._make_believe():
                if host in self.runners and self.runners[host][1].tick() is None:
                    del self.runners[host]
        finally:
            self._host, self._full = outer

    def _make_believe(self):
        if time.time == self._time:
            return ExitStack()
        stack = super()._make_believe()
        stand_ins = {
            "_run._arming.spawn": self._spawn,
            "_run._engine_copy.write": lambda *_: None,
            "_state._queue.Queue.has_a_runner": lambda queue: queue.store.host in self.runners,
            "_gpu._nvidia_smi.NvidiaSmi.gpus": lambda smi, **_: self._gpus(smi),
            "_gpu._nvidia_smi.NvidiaSmi.gpus_and_apps": lambda smi, **_: (self._gpus(smi), []),
            "_queue._runner.time": SimpleNamespace(monotonic=lambda: self._runners_clock),
        }
        for name, stand_in in stand_ins.items():
            stack.enter_context(mock.patch(f"plugins.module_utils.{name}", stand_in))
        return stack

    def _gpus(self, smi):
        """They always read free, so only the runner's own care keeps two runs apart."""
        figures = {"name": "GPU", "used_mib": 0, "total_mib": 1, "utilization": 0}
        both = [{"index": n, "uuid": f"GPU-{self._host * 8}-0000-0000-0000-{n:012d}", **figures} for n in (0, 1)]
        return [gpu for gpu in both if smi._selection is None or {str(gpu["index"]), gpu["uuid"]} & {*smi._selection}]

    def _spawn(self, _folder, _program, _marker, note_pid):
        pid = next(self._pids)
        note_pid(pid)
        self.runners[self._host] = pid, Runner(self.queue(self._host).store, pid)

    def _processes(self):
        yield from super()._processes()
        if self._host in self.runners:
            runner = SimpleNamespace(store=self.queue(self._host).store, id=RUNNER)
            yield _process(runner, self.runners[self._host][0], 1, {_marker.SUPERVISOR_VARIABLE: _marker.GUARD})

    def _stop(self, selection, *arguments, **options):
        taken = {process.pid for process in _matching.select(_processes.Table(), selection).supervisors}
        if self._host in self.runners and self.runners[self._host][0] in taken:
            del self.runners[self._host]
        return super()._stop(selection, *arguments, **options)
