"""Hosts whose state folders and module logic are real, and whose processes and clocks are make-believe."""

import errno
import itertools
import json
import os
import shutil
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

from ansible.errors import AnsibleConnectionFailure

from plugins.module_utils import _engine
from plugins.module_utils._base import _marker
from plugins.module_utils._guard._cycle import Guard
from plugins.module_utils._process import _killing, _matching, _processes
from plugins.module_utils._state import _journal, _runs
from plugins.plugin_utils._calls._caller import checked

from .interpreter import Play
from .saves import Saves
from .world import BY_HAND, Outcome, Process, World

_HOST_CLOCKS = {"a": 0, "b": 7200, "c": -500}
_CALLS_A_HOST = {"trial": 24, "sweep": 32}


class _Killed(BaseException):
    pass


def _process(run, pid, parent, marks):
    marker = _marker.Marker(run.store.job, run.store.host, run.id, run.store.state_dir, "/")
    marks = {**marks, _marker.RUN_VARIABLE: marker.encode()}
    process = _processes.Process(pid, _processes.Stat("job", "S", parent, pid, pid, 0, 1, 1))
    vars(process).update(argv=["job"], _marks=marks, _status={b"Uid": [os.getuid()]})
    return process


def _attempt(run):
    return run.store.host, run.id, run.attempt["number"]


def _first_in_line(run):
    while run.record["restored_from"] and run.record["resumed"]:
        run = _runs.find(run.store, run.record["restored_from"])
    return run.id


class Simulation(World):
    hosts = tuple(_HOST_CLOCKS)

    def __init__(self):
        self._cleanup = ExitStack()
        self._folder = Path(self._cleanup.enter_context(tempfile.TemporaryDirectory(dir="/dev/shm")))
        super().__init__(self._folder / "source")
        self._runs = {host: {} for host in self.hosts}
        self._guards = {host: {} for host in self.hosts}
        self._guards_clock, self._acting_guard = 0, None
        self._pids = itertools.count(5_000_000, 2)  # Above any real one.
        self._host = self._full = self._fault = None
        self._now, self._skew, self._calls_left = 1.8e9, 0, 0
        self._held = {}
        self.unreachable, self.crashing = set(), set()
        self._by_hand = {host: [] for host in self.hosts}
        self.saves = Saves(self._folders_with_saves, self.tally)

    def _folders_with_saves(self):
        kept = ("data/*", "*/*/*/work", "*/*/*/kept", "*/*/*/runs/0*/files")
        return [folder for pattern in kept for folder in self._folder.glob(pattern)]

    def assert_no_save_is_lost(self):
        self.saves.assert_none_is_lost()

    def close(self):
        for host in self.hosts:
            self.reboot(host)
        self._cleanup.close()

    def state_dir(self, host):
        return self._folder / host

    def skew(self, seconds):
        self._skew = seconds

    def running(self, host):
        releases = {pid: Path(run.release_folder) for pid, run in self._runs[host].items()}
        assert all(release.is_dir() for release in releases.values())
        for pid, run in self._runs[host].items():
            assert Path(run.work_folder, "code").read_text() == (releases[pid] / "code").read_text()
        return [Process(self.code_in(release), release.name, pid) for pid, release in releases.items()]

    def crash(self, host):
        for pid in list(self._runs[host]):
            self._end(host, pid, exit=1)

    def terminate(self, host, everything):
        """A stranger's TERM, on which the job saves and exits with 0. A shutdown sends it to ``everything``."""
        for pid, run in list(self._runs[host].items()):
            with open(run.log.path, "a") as log:
                log.write("" if everything else "step 99/100000\nstep 100/100000\n")
            told = {"terminated_at": self._now + _HOST_CLOCKS[host]} if everything else {}
            self._end(host, pid, exit=0, **told)
        if everything:
            self.end_guard(host)

    def start_by_hand(self, host):
        self._by_hand[host].append(next(self._pids))

    def end_by_hand(self, host):
        """Returns whether it was still there."""
        return bool(self._by_hand[host] and self._by_hand[host].pop())

    def reboot(self, host):
        for pid in self._runs[host]:
            self._held.pop(pid).close()
        self._runs[host].clear()
        self.end_guard(host)

    def is_guarded(self, host):
        return any(guard.run.id == run.id for guard in self._guards[host].values() for run in self._runs[host].values())

    def end_guard(self, host):
        self._guards[host].clear()

    def pass_time(self, ticks):
        with self._make_believe():
            for _ in range(ticks):
                self._tick()

    def settle(self):
        for _ in range(50):
            self.pass_time(2)
            if all(guard.notes["phase"] == "watching" for each in self._guards.values() for guard in each.values()):
                return
        raise AssertionError("a guard never comes to rest")

    def _tick(self):
        self._guards_clock += 10
        for host, guards in self._guards.items():
            for pid, guard in list(guards.items()):
                self._host, self._acting_guard = host, pid
                if not guard.tick():
                    del guards[pid]
        self._host = self._acting_guard = None

    def _start_guard(self, run):
        pid = next(self._pids)
        run.update(guard_pid=pid)
        self._guards[self._host][pid] = Guard(run)

    def _find_guard(self, record, _run_id):
        return next((process for process in self._processes() if process.pid == record.get("guard_pid")), None)

    def play(self, playbook, job, hosts, fault=None, **more):
        self._now += 10
        self._fault, self._calls_left = fault, fault and int(fault.at * _CALLS_A_HOST.get(playbook, 8) * len(hosts))
        variables = {
            **self.variables(job),
            "launch_command": ["true"],
            "launch_settle": 0,
            "job_python": sys.executable,
        }
        variables.update(job_state_dir="state", deploy_shared_paths={"shared": str(self._folder / "data/saves")})
        try:
            with self._make_believe():
                return Outcome(*Play(list(self.hosts), list(hosts), {**variables, **more}, self.of_hosts).run(playbook))
        except _Killed:
            return Outcome(False, {})
        finally:
            self._host = self._full = None
            shutil.rmtree(self._folder / "board", ignore_errors=True)

    def _make_believe(self):
        if time.time == self._time:
            return ExitStack()
        real_table, real_process = _processes.Table.__init__, _processes.Process
        stand_ins = {
            "time.time": self._time,
            "os.fsync": self._fsync,
            "ansible.constants.DEFAULT_LOCAL_TMP": str(self._folder / "board"),
            "ansible.utils.display.Display.display": lambda *_, **__: None,
            "plugins.plugin_utils._calls._cheap_call.call": self._call,
            "plugins.plugin_utils._shipping._provenance.of": lambda *_: {},
            "plugins.module_utils._run._supervising.supervise": self._supervise,
            "plugins.module_utils._run._open_saves.await_end": lambda *_: None,
            "plugins.module_utils._files._saves.SMALL_BYTES": 0,
            "plugins.module_utils._files._shelf._EXIT_SECONDS": 0,
            "plugins.module_utils._run._arming._start": self._start_guard,
            "plugins.module_utils._state._guard_notes.process": self._find_guard,
            "plugins.module_utils._guard._cycle.time": SimpleNamespace(
                time=self._time, monotonic=lambda: self._guards_clock
            ),
            "plugins.module_utils._process._killing.stop": self._stop,
            "plugins.module_utils._process._scope.Scope.is_foreign": lambda *_: False,
            "plugins.module_utils._process._signals.permitted": lambda _process: True,
            "plugins.module_utils._process._scope.Scope.table": lambda *_: _processes.Table(),
            "plugins.module_utils._process._processes.Table.__init__": lambda table, processes=None: real_table(
                table, self._processes() if processes is None else processes
            ),
        }
        stack = ExitStack()
        for name, stand_in in stand_ins.items():
            stack.enter_context(mock.patch(name, stand_in))
        stack.enter_context(mock.patch.object(real_process, "alive", autospec=True, side_effect=self._is_alive))
        return stack

    def _is_alive(self, process):
        return any(each.pid == process.pid for each in self._processes())

    def _time(self):
        self._now += 0.0001
        return self._now + (_HOST_CLOCKS[self._host] if self._host else self._skew)

    def _fsync(self, _descriptor):
        if self._host == self._full:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def kill_at(self, module, nth=1):
        """The controller is killed as it is about to make that call, once."""
        calls = []

        def kill(called, _options):
            calls.append(called)
            if calls.count(module) == nth:
                del self.before_a_call
                raise _Killed

        self.before_a_call = kill

    def before_a_call(self, module, options):
        """For a test that acts in the middle of a play."""

    def ask(self, host, module, **options):
        """A call from outside any play."""
        outer, self._host = self._host, host
        try:
            with self._make_believe():
                naming = {"name": "train", "host": host, "state_dir": str(self.state_dir(host))}
                return _engine.answer(module, checked(module, {**naming, **options}), False)
        finally:
            self._host = outer

    def _call(self, execute, _python, module, options, check):
        if self._fault and self._calls_left == 0:
            if self._fault.what == "killed":
                raise _Killed
            self._full = self._fault.what
        self._calls_left = self._fault and self._calls_left - 1
        if any(guards and not self.is_guarded(host) for host, guards in self._guards.items()):
            self._tick()  # A guard whose job has gone races the play.
        self.before_a_call(module, options)
        if execute.__self__.host in self.unreachable:
            raise AnsibleConnectionFailure("No route to host")
        self._host = execute.__self__.host
        options = {**options, **({"state_dir": str(self.state_dir(self._host))} if "state_dir" in options else {})}
        try:
            with mock.patch.object(_journal, "_CALL_BEGAN", time.time()):
                result = json.loads(json.dumps(_engine.answer(module, json.loads(json.dumps(options)), check)))
        finally:
            self._host = None
        assert "exception" not in result, result["exception"]
        return result

    def _processes(self):
        for pid, run in self._runs.get(self._host, {}).items():
            yield _process(run, pid - 1, 1, {_marker.SUPERVISOR_VARIABLE: "1"})
            yield _process(run, pid, pid - 1, {})
        for pid in self._by_hand.get(self._host, ()):
            process = _processes.Process(pid, _processes.Stat("python3", "S", 1, pid, pid, 0, 1, 1))
            vars(process).update(argv=["python3", BY_HAND], cwd="/", _marks={}, _status={b"Uid": [os.getuid()]})
            yield process
        for pid, guard in self._guards.get(self._host, {}).items():
            yield _process(guard.run, pid, 1, {_marker.SUPERVISOR_VARIABLE: _marker.GUARD})

    def _supervise(self, run, locks):
        pid = next(self._pids)
        is_resumed = bool(run.record["resumed"] or run.attempt["number"] > 1)
        assert (run.as_started.args[-1:] == ["--resume"]) == is_resumed
        with open(run.log.path, "a") as log:
            log.write(run.spec.env.get("LOG") or Path(run.work_folder, "log").read_text())
        Path(run.folder, "status.json").write_text(json.dumps({"format": 1, "pid": pid, "start": 1, "exit": None}))
        peers = {host: each.id for host, runs in self._runs.items() for each in runs.values()}
        self.saves.begin(_attempt(run), _first_in_line(run), Path(run.work_folder), peers)
        self._save(run)
        self._runs[self._host][pid], self._held[pid] = run, ExitStack()
        for lock in locks:
            self._held[pid].callback(os.close, os.dup(lock))
        is_doomed = self._host in (*self.crashing, run.spec.env.get("CRASH_ON"))
        if is_doomed or Path(run.work_folder, f"crash-{self._host}").exists():
            self._end(self._host, pid, exit=1)

    def _stop(self, selection, *_, **__):
        found = _matching.select(_processes.Table(), selection)
        targets = found.targets
        for process in found.supervisors:
            if process.is_guard and process.pid != self._acting_guard:
                del self._guards[self._host][process.pid]
        for process in targets:
            if process.pid in self._by_hand[self._host]:
                self._by_hand[self._host].remove(process.pid)
                continue
            self._save(self._runs[self._host][process.pid])
            self._end(self._host, process.pid, exit=0, stop_requested_at=time.time())
        return {**_killing.nothing_stopped(), "changed": bool(targets), "stopped_count": len(targets)}

    def _save(self, run):
        self._now += 0.01
        clocks = {"own": self._now + _HOST_CLOCKS[run.store.host], "shared": self._now}
        self.saves.save(_attempt(run), Path(run.work_folder), clocks)

    def _end(self, host, pid, **how):
        self._held.pop(pid).close()
        now = self._now + _HOST_CLOCKS[host] + 0.001
        status = {"format": 1, "pid": pid, "start": 1, "exited_at": now, "ended_at": now, **how}
        Path(self._runs[host].pop(pid).folder, "status.json").write_text(json.dumps(status))
