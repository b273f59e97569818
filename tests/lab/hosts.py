"""A host with a real sshd, in namespaces of its own."""

import os
import signal
import socket
import subprocess
import uuid
from pathlib import Path

from support import wait_for

from .machine import Machine
from .network import ip
from .rootfs import INIT, RootFs

_NAMESPACES = ("--pid", "--mount", "--net", "--ipc", "--uts")
_SSHD_CONFIG = """\
ListenAddress 0.0.0.0:{port}
HostKey /etc/ssh/lab_key
AuthorizedKeysFile /etc/ssh/lab_key.pub
PasswordAuthentication no
AcceptEnv LANG LC_*
LogLevel VERBOSE
MaxStartups 100
Subsystem sftp internal-sftp
"""


class Host(Machine):
    # The second proc is for containers: the kernel lets them mount one only where another is fully visible.
    BOOT = """
        mount -t proc proc proc
        mount --bind run/boot_id proc/sys/kernel/random/boot_id
        mount --mkdir -t proc proc run/.proc
        mount -t sysfs sysfs sys
    """

    def __init__(self, lab, name, user="root", port=22, gpus=2, sudo=False):
        super().__init__(name, RootFs(lab.folder / "hosts" / name), user, gpus)
        self.lab = lab
        self.port = port
        self.address = lab.network.register(name)
        self.vars = {
            "ansible_host": self.address,
            "ansible_port": port,
            "ansible_user": user,
            "ansible_python_interpreter": "/usr/bin/python3",
            "ansible_ssh_common_args": f"-F {lab.ssh_config}",
        }
        self.init_pid = None
        self._unshare = None
        self._sshd_log = lab.folder / f"sshd-{name}.log"
        self._sshd_log.touch()
        self.disk.write("/etc/hosts", lab.network.hosts_file())
        self.disk.write("/etc/nsswitch.conf", "hosts: files\n")
        self.disk.write("/etc/ssh/sshd_config", _SSHD_CONFIG.format(port=port))
        self.disk.write("/etc/ssh/lab_key", lab.key.read_bytes(), 0o600)
        self.disk.write("/etc/ssh/lab_key.pub", lab.key.with_suffix(".pub").read_bytes())
        self.disk.write("/etc/sudoers", f"root{f', {user}' if sudo else ''} ALL=(ALL:ALL) NOPASSWD: ALL\n", 0o440)

    def start(self):
        self.disk.write("/run/boot_id", f"{uuid.uuid4()}\n")
        self.disk.mkdir("/run/sshd")
        script = f"{self.BOOT}\n hostname $0; pivot_root . .; umount -l .; cd /; echo up; exec {INIT} >/dev/null"
        self._unshare = subprocess.Popen(
            ["unshare", *_NAMESPACES, "--kill-child", "--propagation", "slave", "sh", "-ec", script, self.name],
            cwd=self.disk.folder,
            env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        with self._unshare.stdout as output:
            assert output.readline() == b"up\n", f"{self.name} did not boot"
        self.init_pid = int(subprocess.check_output(["pgrep", "-P", str(self._unshare.pid)]))
        self._proc = Path(f"/proc/{self.init_pid}/root/proc")
        wait_for(lambda: (self._proc / "1/comm").read_text() == "init\n", f"the init of {self.name}")
        self.lab.network.plug(self.address, self.init_pid)
        self.reconnect()
        self._simulate_gpus()

    def stop(self):
        """Cut the power: every process dies."""
        if self.init_pid:
            os.kill(self.init_pid, signal.SIGKILL)
            self._unshare.wait()
            self.init_pid = None

    def restart(self):
        """Reboot, with a new boot id and empty /dev/shm, /tmp and /run. The disk is kept."""
        with open(f"/proc/{self.init_pid}/ns/net") as network:
            # Unplugged only after the stop, so that peers see their connections close.
            self.stop()
            ip("link delete eth0", namespace=f"/proc/{os.getpid()}/fd/{network.fileno()}")
        self.disk.clear_volatile()
        self.start()

    def disconnect(self):
        """End sshd and its open connections. Jobs, and their traffic to other hosts, carry on."""
        wait_for(lambda: self.run("pkill -9 --ns 1 --nslist pid -r D,R,S '^sshd'", "root", check=False).returncode)

    def reconnect(self):
        starts = self._count_in_log("Server listening")
        with self._sshd_log.open("a") as log:
            command = [*self._enter(), "setsid", "--fork", "/usr/sbin/sshd", "-D", "-e"]
            subprocess.run(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, check=True)
        wait_for(lambda: self._count_in_log("Server listening") > starts, f"sshd on {self.name}")

    def unplug(self):
        """Pull the cable. Unlike after ``disconnect()``, open connections are not closed: they only fall silent."""
        ip("link set eth0 down", namespace=f"/proc/{self.init_pid}/ns/net")

    def plug_in(self):
        ip("link set eth0 up", namespace=f"/proc/{self.init_pid}/ns/net")
        wait_for(self._answers, f"{self.name} to answer")

    def remote_calls(self):
        """How many commands and file transfers sshd has served."""
        return self._count_in_log("Starting session:")

    def logins(self):
        """How many connections those came over."""
        return self._count_in_log("Accepted publickey")

    def _answers(self):
        with socket.socket() as probe:
            return probe.connect_ex((self.address, self.port)) == 0

    def _count_in_log(self, text):
        return self._sshd_log.read_text().count(text)

    def _enter(self):
        return ["nsenter", "--target", str(self.init_pid), *_NAMESPACES]
