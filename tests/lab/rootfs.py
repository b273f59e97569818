"""The file system of a lab machine: a disk in memory, with this machine's /usr and /etc as copy-on-write layers."""

import ctypes
import os
import shutil
import stat
import sys
from pathlib import Path

from support import ROOT

USERS = {"root": 0, "trainer": 1000, "colleague": 1001}
# Ignoring SIGCHLD makes the kernel reap orphans, so this init needs no child that a test's pattern could match.
INIT = "/usr/bin/env --ignore-signal=CHLD /sbin/init infinity"

_PYTHON = Path(os.environ.get("DFLASH_LAB_PYTHON") or "/usr/bin/python3").resolve()
_DEVICES = {"null": (1, 3), "zero": (1, 5), "full": (1, 7), "random": (1, 8), "urandom": (1, 9), "tty": (5, 0)}
_DEVICE_LINKS = {
    "fd": "/proc/self/fd",
    "stdin": "fd/0",
    "stdout": "fd/1",
    "stderr": "fd/2",
    "ptmx": "pts/ptmx",
}
_VOLATILE = {"dev/shm": "1777", "tmp": "1777", "run": "755"}
_MS_RDONLY, _MS_REMOUNT, _MS_BIND, _MS_SHARED, _MNT_DETACH = 1, 32, 4096, 1 << 20, 2
_libc = ctypes.CDLL(None, use_errno=True)


def mount(source, target, kind="", flags=0, options=""):
    """The system call, since a host takes a dozen mounts and a test takes eight hosts."""
    if _libc.mount(os.fsencode(source), bytes(target), kind.encode(), ctypes.c_ulong(flags), options.encode()):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), str(target))


def unmount(target):
    if _libc.umount2(bytes(target), _MNT_DETACH):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), str(target))


def home_of(user):
    return "/root" if user == "root" else f"/home/{user}"


class RootFs:
    """``first_uid`` is what the machine's root is outside it: not 0 for an unprivileged container."""

    def __init__(self, folder, first_uid=0):
        self.folder = folder
        self.first_uid = first_uid
        folder.mkdir(parents=True)
        self._mount_tmpfs("", "755")
        # Shared, so that what is mounted here later also appears in the running machine.
        mount("", folder, flags=_MS_SHARED)
        for name in ("proc", "sys", "var/log", "var/tmp", "dev/pts", *_VOLATILE):
            self.mkdir(name)
        self.path("var/tmp").chmod(0o1777)
        self._add_system()
        self._add_devices()
        self._add_users()
        for name, mode in _VOLATILE.items():
            self._mount_tmpfs(name, mode)
        self._add_tools()

    def path(self, inside):
        """A path of the machine as seen from outside. Links are followed as they are inside, but for the last part."""
        *parents, last = Path("/", inside).parts[1:] or [""]
        found = self.folder
        for part in parents:
            found /= part
            while found.is_symlink():
                found = self.path(found.parent.relative_to(self.folder) / found.readlink())
        return found / last

    def mkdir(self, inside, user="root"):
        folder = self.path(inside)
        if not os.path.lexists(folder):
            self.mkdir(Path(inside).parent, user)
            folder.mkdir()
            self.give(inside, user, 0o755)
        return folder

    def write(self, inside, content, mode=0o644, user="root"):
        self.mkdir(Path(inside).parent, user)
        file = self.path(inside)
        file.unlink(missing_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        self.give(inside, user, mode)
        return file

    def give(self, inside, user, mode):
        owner = self.first_uid + USERS[user]
        os.chown(self.path(inside), owner, owner)
        self.path(inside).chmod(mode)

    def bind(self, source, inside):
        mount(source, self.mkdir(inside), flags=_MS_BIND)

    def clear_volatile(self):
        for name, mode in _VOLATILE.items():
            unmount(self.path(name))
            self._mount_tmpfs(name, mode)
        self._add_tools()

    def fill(self):
        """Shrink the disk to the blocks and inodes in use."""
        disk = os.statvfs(self.folder)
        self._resize((disk.f_blocks - disk.f_bfree) * disk.f_frsize, disk.f_files - disk.f_ffree)

    def free(self):
        self._resize("50%", "1m")

    def _resize(self, size, inodes):
        mount("", self.folder, flags=_MS_REMOUNT, options=f"size={size},nr_inodes={inodes}")

    def _mount_tmpfs(self, inside, mode):
        mount("tmpfs", self.path(inside), "tmpfs", options=f"mode={mode},uid={self.first_uid},gid={self.first_uid}")

    def _add_system(self):
        for name in ("usr", "etc", "bin", "sbin", "lib", "lib64"):
            real = Path("/", name)
            if real.is_symlink():
                self.path(name).symlink_to(real.readlink())
            elif real.exists():
                upper, work = self.mkdir(f".layers/{name}/upper"), self.mkdir(f".layers/{name}/work")
                options = f"lowerdir={real},upperdir={upper},workdir={work}"
                mount("overlay", self.mkdir(name), "overlay", options=options)
        self.write("/sbin/init", Path(shutil.which("sleep")).read_bytes(), 0o755)
        self.path("/usr/bin/python3").unlink(missing_ok=True)
        self.path("/usr/bin/python3").symlink_to(_PYTHON)

    def _add_devices(self):
        for name, numbers in _DEVICES.items():
            os.mknod(self.path(f"dev/{name}"), stat.S_IFCHR, os.makedev(*numbers))
            self.give(f"dev/{name}", "root", 0o666)
        for name, target in _DEVICE_LINKS.items():
            self.path(f"dev/{name}").symlink_to(target)
        mount("devpts", self.path("dev/pts"), "devpts", options="newinstance,ptmxmode=666")

    def _add_users(self):
        accounts = {**USERS, "sshd": 101, "nobody": 65534}
        for file, line in {
            "passwd": "{name}:x:{uid}:{uid}::{home}:/bin/bash\n",
            "group": "{name}:x:{uid}:\n",
            "shadow": "{name}:*:::::::\n",
        }.items():
            lines = (line.format(name=name, uid=uid, home=home_of(name)) for name, uid in accounts.items())
            self.write(f"/etc/{file}", "".join(lines))
        self.mkdir("/home")
        for user in USERS:
            self.mkdir(home_of(user), user)

    def _add_tools(self):
        """Keep the checkout and the Pythons at their paths, read-only, wherever they are."""
        for folder in sorted({ROOT, Path(sys.prefix), Path(sys.base_prefix), _PYTHON.parent.parent}):
            if not (self.path(folder).exists() and any(self.path(folder).iterdir())):
                self.bind(folder, folder)
                mount("", self.path(folder), flags=_MS_REMOUNT | _MS_BIND | _MS_RDONLY)
