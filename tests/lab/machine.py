"""What a test can do on any lab machine, be it an SSH host or a container."""

import contextlib
import shlex
import subprocess
import tempfile
from pathlib import Path

from support import ROOT, wait_for

from .rootfs import home_of

NVIDIA_SMI = ROOT / "examples/simulated_gpus/nvidia-smi"
GPU_FOLDER = "/run/simulated-gpus"
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


class Machine:
    """Subclasses give ``_proc``, the machine's /proc, and ``_enter()``, a command that runs its arguments inside."""

    def __init__(self, name, disk, user, gpus):
        self.name = name
        self.disk = disk
        self.user = user
        self.home = home_of(user)
        self.gpus = gpus
        self._proc = None
        disk.write("/usr/bin/nvidia-smi", NVIDIA_SMI.read_bytes(), 0o755)

    def __repr__(self):
        return f"<{type(self).__name__} {self.name}>"

    def run(self, shell_text, user=None, check=True):
        """Run bash in the home of the login user, or of ``user``. What it puts in the background lives on."""
        user = user or self.user
        command = [
            *self._enter(),
            *("setpriv", "--reuid", user, "--regid", user, "--init-groups"),
            *("env", "-i", "-C", home_of(user), f"HOME={home_of(user)}", f"USER={user}", f"PATH={PATH}"),
            *("LANG=C.UTF-8", "setsid", "--wait", "bash", "--norc", "-c", shell_text),
        ]
        # Files, because a background process would hold pipes open.
        with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
            code = subprocess.call(command, stdin=subprocess.DEVNULL, stdout=out, stderr=err)
            out.seek(0)
            err.seek(0)
            done = subprocess.CompletedProcess(shell_text, code, out.read(), err.read())
        assert not (check and code), f"on {self.name}: {done}"
        return done

    def spawn(self, shell_text, user=None):
        """Start a command as ``nohup ... &`` at a prompt does, and return its pid inside."""
        line = f"set -m; nohup bash --norc -c {shlex.quote(shell_text)} >/dev/null 2>&1 & echo $!"
        pid = int(self.run(line, user).stdout)

        def started():
            status, command = self._read_process(pid)
            return not status or "State:\tS" in status or (command and "bash --norc -c" not in command)

        wait_for(started, f"{shell_text} to start")
        return pid

    def pids(self, substring):
        """Live processes with that text in their command line. A node's list leaves out those of its containers."""
        found = []
        for entry in self._proc.glob("[0-9]*"):
            status, command = self._read_process(entry.name)
            if command and substring in command and f"NSpid:\t{entry.name}\n" in status:
                found.append(int(entry.name))
        return sorted(found)

    def path(self, inside):
        """A path on the machine, absolute or from the home folder, for use by the test."""
        return self.disk.path(Path(self.home, inside))

    def read(self, inside):
        """A file's text. Unlike ``path()``, this follows a link."""
        return self.run(f"cat {shlex.quote(str(Path(self.home, inside)))}", "root").stdout

    def write(self, inside, content, mode=0o644, user=None):
        """Write text or bytes, making folders as needed, all owned by the login user or ``user``."""
        return self.disk.write(Path(self.home, inside), content, mode, user or self.user)

    def fill_disk(self):
        """Leave no block or inode free, even for root. /tmp, /run and /dev/shm are not on that disk."""
        self.disk.fill()

    def free_disk(self):
        self.disk.free()

    def _read_process(self, pid):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            status, command = ((self._proc / str(pid) / name).read_bytes() for name in ("status", "cmdline"))
            return status.decode(errors="replace"), command.replace(b"\0", b" ").decode(errors="replace")
        return "", ""

    def _simulate_gpus(self):
        if self.gpus:
            self.run(f"nvidia-smi --simulate {self.gpus}", "root")
