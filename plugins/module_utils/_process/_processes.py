# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Processes as /proc shows them. Any of them may vanish between two reads, which then come back empty."""

from __future__ import annotations

import os
import pwd
import re
from functools import cached_property
from typing import Any, Iterable, Iterator, NamedTuple

from .._base import _marker
from .._base._redaction import OF_THIS_CALL, Redactor
from .._base._text import printable

GPU_DEVICE = re.compile(r"/nvidia([0-9]+)$")
"""Matches a GPU among a process's open files."""
STAND_IN = "dflash-stand-in"
"""The name of a Python that has handed its start to a spare, and only mirrors it."""

_FORKED_WITHOUT_EXEC = 0x00000040
_KERNEL_THREAD = 0x00200000


class Stat(NamedTuple):
    comm: str
    state: str
    ppid: int
    pgid: int
    sid: int
    flags: int
    threads: int
    start: int


def parse_stat(raw: bytes) -> Stat | None:
    """Parse /proc/PID/stat, whose second field may hold spaces, brackets and any other byte."""
    head, _bracket, tail = raw.rpartition(b")")
    fields = tail.split(None, 20)
    try:
        numbers = map(int, (fields[1], fields[2], fields[3], fields[6], fields[17], fields[19]))
        return Stat(os.fsdecode(head.partition(b"(")[2]), fields[0].decode(), *numbers)
    except (IndexError, ValueError):
        return None


def read(path: str) -> bytes:
    """A file under /proc, or nothing if it is gone or forbidden."""
    # Bare system calls, because open() would nearly double the cost of reading thousands of processes.
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except OSError:
        return b""
    try:
        chunks = []
        while chunk := os.read(descriptor, 65536):
            chunks.append(chunk)
        return b"".join(chunks)
    except OSError:
        return b""
    finally:
        os.close(descriptor)


def read_at_once(path: str) -> bytes:
    """The same for stat, cmdline and environ, which a short read is known to have exhausted."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            data = os.read(descriptor, 8192)
        finally:
            os.close(descriptor)
    except OSError:
        return b""
    return data if len(data) < 8192 else read(path)


def read_link(path: str) -> str:
    try:
        return os.readlink(path)
    except OSError:
        return ""


def list_folder(path: str) -> list[str]:
    try:
        return os.listdir(path)
    except OSError:
        return []


class Process:
    """One process at one moment. Everything but its stat line is read on first use."""

    def __init__(self, pid: int, stat: Stat) -> None:
        self.pid = pid
        self.stat = stat

    @classmethod
    def find(cls, pid: int, start: int | None = None) -> Process | None:
        """The live process with this pid, provided that it has the given start time."""
        stat = parse_stat(read_at_once(f"/proc/{pid}/stat"))
        if stat is None or stat.flags & _KERNEL_THREAD or start not in (None, stat.start):
            return None
        # A zombie with threads has lost only its main thread, and still holds its memory.
        return None if stat.state in "ZX" and stat.threads <= 1 else cls(pid, stat)

    def alive(self) -> bool:
        return Process.find(self.pid, self.stat.start) is not None

    @cached_property
    def folder(self) -> str:
        """Where /proc has its details: under a surviving thread if the main thread is dead."""
        base = f"/proc/{self.pid}"
        others = [tid for tid in list_folder(f"{base}/task") if tid != str(self.pid)] if self.stat.state == "Z" else []
        return f"{base}/task/{others[0]}" if others else base

    @cached_property
    def argv(self) -> list[str]:
        raw = read_at_once(f"{self.folder}/cmdline").rstrip(b"\0")
        return os.fsdecode(raw).split("\0") if raw else []

    @cached_property
    def _status(self) -> dict[bytes, list[bytes]]:
        rows = (line.partition(b":") for line in read(f"/proc/{self.pid}/status").split(b"\n"))
        return {key: value.split() for key, _colon, value in rows}

    @property
    def uid(self) -> int:
        """The real uid, or -1 once the process is gone."""
        return int(self._status.get(b"Uid", [b"-1"])[0])

    @property
    def namespace_pids(self) -> list[int]:
        """Its pid in each namespace, from ours inwards."""
        return [int(pid) for pid in self._status.get(b"NSpid", [])] or [self.pid]

    @property
    def is_fork(self) -> bool:
        """Whether it still runs the program of the process that forked it."""
        return bool(self.stat.flags & _FORKED_WITHOUT_EXEC)

    @property
    def tracer(self) -> int:
        """The pid of the debugger or profiler that traces it, or 0."""
        return int(self._status.get(b"TracerPid", [b"0"])[0])

    def handles(self, signum: int) -> bool:
        """Whether it acts on a signal: through a handler, or by blocking it to read it in its own time."""
        return self.catches(signum) or (self._in_mask(b"SigBlk", signum) and not self.ignores(signum))

    def catches(self, signum: int) -> bool:
        return self._in_mask(b"SigCgt", signum)

    def ignores(self, signum: int) -> bool:
        return self._in_mask(b"SigIgn", signum)

    def _in_mask(self, name: bytes, signum: int) -> bool:
        return bool(int(self._status.get(name, [b"0"])[0], 16) >> (signum - 1) & 1)

    @cached_property
    def environment(self) -> dict[str, str]:
        """As it was when the program started."""
        pairs = (entry.partition("=") for entry in os.fsdecode(read(f"{self.folder}/environ")).split("\0"))
        return {name: value for name, equals, value in pairs if equals}

    @cached_property
    def _marks(self) -> dict[str, str]:
        raw = read_at_once(f"{self.folder}/environ")
        if b"DFLASH_OPS_" not in raw:
            return {}
        pairs = (os.fsdecode(entry).partition("=") for entry in raw.split(b"\0") if entry.startswith(b"DFLASH_OPS_"))
        return {name: value for name, _equals, value in pairs}

    @cached_property
    def marker(self) -> _marker.Marker | None:
        return _marker.read(self._marks) if self._marks else None

    @property
    def is_supervisor(self) -> bool:
        return _marker.SUPERVISOR_VARIABLE in self._marks

    @property
    def is_guard(self) -> bool:
        return self._marks.get(_marker.SUPERVISOR_VARIABLE) == _marker.GUARD

    @property
    def spare(self) -> _marker.Spare | None:
        return _marker.read_spare(self._marks)

    @property
    def stands_for(self) -> int | None:
        """If it was a spare, the pid of its stand-in, as both see it. Its forks show the same variable."""
        own, _space, other = self._marks.get(_marker.STANDS_FOR_VARIABLE, "").partition(" ")
        return int(other) if other.isdecimal() and own == str(self.namespace_pids[-1]) else None

    @property
    def cwd(self) -> str:
        return read_link(f"{self.folder}/cwd")

    @property
    def wait_channel(self) -> str:
        """Where in the kernel it sleeps. Empty if it runs, or if that is hidden."""
        channel = read(f"{self.folder}/wchan").decode(errors="replace").strip()
        return "" if channel == "0" else channel

    def open_files(self) -> Iterator[tuple[str, str]]:
        """Each descriptor's path under /proc, and what it links to."""
        for fd in list_folder(f"{self.folder}/fd"):
            path = f"{self.folder}/fd/{fd}"
            yield path, read_link(path)

    @property
    def user(self) -> str:
        try:
            return pwd.getpwuid(self.uid).pw_name
        except KeyError:
            return str(self.uid)

    @property
    def command(self) -> str:
        """Its command line for a result. A managed job may have passed a secret on as an argument."""
        text = Redactor(OF_THIS_CALL)(Redactor(self._hidden_values())(" ".join(self.argv)))
        return printable(text or f"[{self.stat.comm}]")

    def _hidden_values(self) -> dict[str, str]:
        """From its own environment, or from a near ancestor's if it has wiped that."""
        process: Process | None = self
        for _generation in range(8):
            if process and _marker.HIDDEN_VARIABLE in process._marks:
                names = process._marks[_marker.HIDDEN_VARIABLE].split(",")
                return {name: value for name, value in process.environment.items() if name in names}
            process = process and Process.find(process.stat.ppid)
        return {}


class Table:
    """Every live process that we can see, with its ancestry."""

    def __init__(self, processes: Iterable[Process] | None = None) -> None:
        if processes is None:
            processes = filter(None, (Process.find(int(name)) for name in os.listdir("/proc") if name.isdigit()))
        self.by_pid = {process.pid: process for process in processes}
        self._places: dict[int, Process] = {}
        self._replace_stand_ins()
        self._children: dict[int, list[Process]] = {}
        for process in self:
            if parent := self._parent(process):
                self._children.setdefault(parent.pid, []).append(process)

    def _replace_stand_ins(self) -> None:
        """A spare that has become the job takes its stand-in's place, so that the tree is that of a cold start."""
        stand_ins = {(each.marker, each.namespace_pids[-1]): each for each in self if each.stat.comm == STAND_IN}
        for process in list(self) if stand_ins else ():
            if stand_in := stand_ins.get((process.marker, process.stands_for or 0)):
                self._places[process.pid] = self.by_pid.pop(stand_in.pid)

    def __iter__(self) -> Iterator[Process]:
        return iter(self.by_pid.values())

    def _parent(self, process: Process) -> Process | None:
        """A younger process with the parent's pid has only inherited the number."""
        place = self._places.get(process.pid, process)
        parent = self.by_pid.get(place.stat.ppid)
        return parent if parent and parent.stat.start <= place.stat.start else None

    def children(self, process: Process) -> list[Process]:
        return self._children.get(process.pid, [])

    def ancestors(self, process: Process) -> Iterator[Process]:
        """Its parent first."""
        seen = {process.pid}
        parent = self._parent(process)
        while parent and parent.pid not in seen:
            seen.add(parent.pid)
            yield parent
            parent = self._parent(parent)

    def run_of(self, process: Process) -> _marker.Marker | None:
        """The managed run it belongs to: by its own marker, or by its nearest ancestor's if it wiped its own."""
        return process.marker or next((parent.marker for parent in self.ancestors(process) if parent.marker), None)

    def serves_a_guard(self, process: Process) -> bool:
        """Whether it is a run's guard, or something that the guard runs for its own use."""
        return next((each.is_guard for each in (process, *self.ancestors(process)) if each.marker), False)

    def describe(self, process: Process) -> dict[str, Any]:
        """The fields by which results name a process."""
        run = self.run_of(process)
        managed = {"job": run.job, "host": run.host, "run": run.run} if run else {}
        return {"pid": process.pid, "user": process.user, "command": process.command, **managed}
