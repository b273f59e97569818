# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""A Proxmox container's processes, as its node sees them. Nothing here runs inside the container."""

from __future__ import annotations

import fcntl
import os
import re
import stat
from contextlib import ExitStack, suppress
from functools import cached_property
from typing import Any, Collection, Iterator, Mapping

from .._base._errors import OpsError
from .._base._text import printable
from .._gpu import _gpu_choice, _gpu_strays
from .._process import _killing
from .._process._processes import Process, Table, read, read_link
from .._process._scope import Scope
from . import _pct

_NS_GET_PARENT = 0xB702
_LARGEST_PASSWD = 1 << 20


def stop(params: Mapping[str, Any], check: bool) -> dict[str, Any]:
    """The result of proxmox_pct_kill."""
    vmid = _pct.parse_vmid(params["vmid"])
    selection, policy = _killing.from_params(params)
    if not any(map(str.isdigit, _gpu_choice.parse(params.get("gpus")) or ())):  # A container's indices are its own.
        selection = _gpu_strays.sparing(selection, params.get("gpus"), None)
    status = _pct.status(vmid)
    init = Process.find(status.pid) if status.pid else None
    if init is None:
        message = f"Container {vmid} is stopped, so nothing runs in it."
        return {**_killing.nothing_stopped(), "container": "stopped", "msg": message}
    container = Container(vmid, init)
    if _is_frozen(init):
        cause = f" and locked for {printable(status.lock)}" if status.lock else ""
        raise OpsError(
            f"Container {vmid} is frozen{cause}, so its processes cannot act on a signal. Nothing was signalled. "
            f"Try again once that has finished, or thaw it with: lxc-unfreeze -n {vmid}"
        )
    result = _killing.stop(selection, policy, check, params["wait"], params["resume"], scope=container)
    return {**result, "container": "running"}


def container_of(pid: int) -> int | None:
    """The id of the container that a process of this node runs in, if any."""
    outermost = list(_namespaces(pid))[-2:-1]
    if not outermost:
        return None
    # A process that entered by nsenter keeps the node's cgroup, so the namespace's init is asked instead.
    inits = (process for process in Table() if _namespace_of(process.pid) in outermost)
    init = next((process for process in inits if process.namespace_pids[-1] == 1), None)
    match = init and re.search(rb"/(\d+)/ns\b", read(f"/proc/{init.pid}/cgroup"))
    return int(match[1]) if match else None


class Container(Scope):
    """The pid namespace of a container's init, and those nested in it. Users and paths are the container's own."""

    def __init__(self, vmid: int, init: Process) -> None:
        super().__init__(init.pid)
        self._init = init
        self._is_inside: dict[str, bool] = {}
        self._vmid = vmid
        self._depth = len(init.namespace_pids) - 1
        self._link = _namespace_of(init.pid)
        self._uid_map = [tuple(map(int, line.split())) for line in read(f"/proc/{init.pid}/uid_map").splitlines()]
        if not self._link:
            raise OpsError(
                f"The processes of container {vmid} cannot be read. Connect to the node as root or use become."
            )
        if not self._depth or not init.alive():
            raise OpsError(
                f"Pid {init.pid} is no longer the init of container {vmid}. Try again once it has restarted."
            )

    @property
    def own_uid(self) -> int:
        return self.uid_of("0")

    def _namespace(self) -> str:
        return self._link

    def table(self, settled: Collection[int] = ()) -> Table:
        self._is_inside.clear()  # A namespace's number is used again once it has ended.
        table = super().table(settled)
        return table if self._init.alive() else Table(())

    def _contains(self, pid: int) -> bool:
        link = _namespace_of(pid)
        if link not in self._is_inside:
            namespaces = list(_namespaces(pid))
            if namespaces[:1] != [link]:  # It has gone, which says nothing about its neighbours.
                return False
            self._is_inside[link] = self._link in namespaces
        return self._is_inside[link]

    def is_foreign(self, process: Process) -> bool:
        return False

    def uid_of(self, user: str) -> int:
        inner = int(user) if user.isdecimal() else self._accounts.get(user, -1)
        for inside, outside, count in self._uid_map:
            if inside <= inner < inside + count:
                return outside + inner - inside
        raise OpsError(f"There is no user {user!r} in container {self._vmid}. Correct the list of users.")

    def aliases(self, path: str) -> list[str]:
        return [f"/root{path[1:]}"] if path.startswith("~/") else []

    def describe(self, table: Table, process: Process) -> dict[str, Any]:
        inner = process.namespace_pids[self._depth :]
        pids = {"pid": inner[0] if inner else None, "node_pid": process.pid}
        return {**table.describe(process), **pids, "user": self._user(process.uid)}

    def _user(self, uid: int) -> str:
        for inside, outside, count in self._uid_map:
            if outside <= uid < outside + count:
                inner = inside + uid - outside
                return printable(next((name for name, each in self._accounts.items() if each == inner), str(inner)))
        return f"{uid} of the node"

    @cached_property
    def _accounts(self) -> dict[str, int]:
        rows = re.findall(r"^([^:\n]+):[^:\n]*:([0-9]{1,10}):", _read_passwd(self.init), re.MULTILINE)
        return {"root": 0, **{name: int(uid) for name, uid in rows}}


def _read_passwd(init: int) -> str:
    """The container's /etc/passwd if it is a plain file. A link there would lead to the node's files."""
    with suppress(OSError), ExitStack() as stack:
        folder = os.open(f"/proc/{init}/root/etc", os.O_PATH | os.O_DIRECTORY | os.O_NOFOLLOW)
        stack.callback(os.close, folder)
        entry = os.open("passwd", os.O_PATH | os.O_NOFOLLOW, dir_fd=folder)
        stack.callback(os.close, entry)
        if stat.S_ISREG(os.fstat(entry).st_mode):
            with open(f"/proc/self/fd/{entry}", encoding="utf-8", errors="replace") as file:
                return file.read(_LARGEST_PASSWD)
    return ""


def _namespace_of(pid: int) -> str:
    return read_link(f"/proc/{pid}/ns/pid")


def _namespaces(pid: int) -> Iterator[str]:
    """A process's pid namespace and those around it, out to ours."""
    with suppress(OSError), ExitStack() as stack:
        descriptor = os.open(f"/proc/{pid}/ns/pid", os.O_RDONLY)
        while True:
            stack.callback(os.close, descriptor)
            yield f"pid:[{os.fstat(descriptor).st_ino}]"
            descriptor = fcntl.ioctl(descriptor, _NS_GET_PARENT)


def _is_frozen(init: Process) -> bool:
    for line in os.fsdecode(read(f"/proc/{init.pid}/cgroup")).splitlines():
        _number, controllers, path = line.split(":", 2)
        if controllers == "freezer" and read(f"/sys/fs/cgroup/freezer{path}/freezer.state").startswith(b"FR"):
            return True
        events = (read(f"/sys/fs/cgroup{mount}{path}/cgroup.events") for mount in ("", "/unified"))
        if not controllers and any(b"frozen 1" in text for text in events):
            return True
    return False
