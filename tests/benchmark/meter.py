"""Timing one lap, and printing what was measured."""

import fcntl
import itertools
import resource
import statistics
import subprocess
import threading
import time
from pathlib import Path

from plugins.module_utils._process._processes import Table, read
from plugins.plugin_utils._base._table import table

JOB = Path(__file__).with_name("job.py").read_text()


class Contender:
    """One way of restarting a job of its own name. ``command`` takes it from one version to the next."""

    def __init__(self, bench, title, name, command, restarts=True, env=None):
        self.bench, self.title, self.name, self.command, self.restarts = bench, title, name, command, restarts
        self.env = {**bench.lab.environment, **(env or {})}
        self.source = bench.lab.folder / name
        self.source.mkdir(exist_ok=True)
        self.laps = []
        self.memory = None
        self.before_lap = lambda: None
        self._versions = itertools.count()
        self._version = None

    def lap(self, watch_memory=False):
        exits = {}
        self.before_lap()
        if self.restarts:
            for host in self.bench.hosts if self._version else ():
                threading.Thread(target=_await_exit, args=(self._mark(host), host.name, exits), daemon=True).start()
            self._version = f"v{next(self._versions)}"
            (self.source / f"{self.name}.py").write_text(JOB.replace('"VERSION"', repr(self._version)))
        counters, cpu = self.bench.counters(), _cpu_seconds()
        log = self.bench.lab.folder / "bench.log"
        with log.open("w") as output:
            began = time.time()
            process = subprocess.Popen(
                self.command, cwd=log.parent, env=self.env, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )
            while watch_memory and process.poll() is None:
                sampled = time.process_time()
                self.memory = max(self.memory or 0, _tree_memory(process.pid))
                time.sleep(10 * (time.process_time() - sampled))
            assert process.wait() == 0, log.read_text()
        figures = {"lap": time.time() - began, "cpu": _cpu_seconds() - cpu}
        figures.update({name: count - counters[name] for name, count in self.bench.counters().items()})
        figures["kib/call"] = figures["kib"] / max(figures["calls"], 1)
        if exits:
            times = {host.name: [*map(float, self._mark(host).read_text().split())] for host in self.bench.hosts}
            figures["idle"] = statistics.median(times[name][0] - exits[name] for name in times)
            figures["ready"] = max(ready for _started, ready in times.values()) - began
        return figures

    def median(self, figure):
        return statistics.median(lap[figure] for lap in self.laps) if figure in self.laps[0] else None

    def _mark(self, host):
        return self.bench.shared / f"{self.name}-{host.name}-{self._version}"


def race(contenders, laps, seldom=()):
    """A lap each to warm up, in which memory is sampled, and then the timed laps in turn.

    Those in ``seldom`` take only every third turn.
    """
    for contender in contenders:
        contender.lap(watch_memory=True)
    for turn in range(laps):
        for contender in contenders:
            if turn % 3 == 0 or contender not in seldom:
                contender.laps.append(contender.lap())


def report(title, rows):
    cells = [{key: f"{value:.2f}" if isinstance(value, float) else value for key, value in row.items()} for row in rows]
    print(f"\n{title}\n" + "\n".join(table(cells)), flush=True)


def _cpu_seconds():
    """Of the commands that have ended: the controller's share, which other work on the machine hardly changes."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _await_exit(mark, name, exits):
    with mark.open() as file:
        fcntl.flock(file, fcntl.LOCK_SH)
        exits[name] = time.time()


def _tree_memory(pid):
    """The proportional set size of a process and its descendants, in MiB."""
    processes = Table()
    family = [one for one in processes if pid in (one.pid, *(parent.pid for parent in processes.ancestors(one)))]
    sizes = (read(f"/proc/{one.pid}/smaps_rollup").partition(b"\nPss:")[2].split() for one in family)
    return sum(int(words[0]) for words in sizes if words) // 1024
