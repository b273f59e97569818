"""Throw-away SSH hosts and LXC containers, and Ansible to run against them. Use it only under tests/isolate.

Tests take the ``lab`` fixture, and scripts write ``with Lab() as lab``::

    host = lab.add_host("t1")
    play = lab.play("pivot", lab.inventory({"target": [host]}, vars={"job_name": "train"}))
    assert play.rc == 0, play
"""

import contextlib
import itertools
import json
import os
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import yaml
from support import ROOT

from .containers import Node
from .hosts import Host
from .network import Network
from .rootfs import mount, unmount
from .runner import ANSIBLE_BIN, Play

_SSH_CONFIG = """\
Host *
  IdentityFile {key}
  IdentitiesOnly yes
  UserKnownHostsFile {known_hosts}
  StrictHostKeyChecking yes
  KexAlgorithms curve25519-sha256
"""


class Lab:
    def __init__(self):
        assert os.environ.get("DFLASH_TESTS_ISOLATED") == "1", "the lab runs only under tests/isolate"
        self._cleanup = contextlib.ExitStack()
        self._numbers = itertools.count(1)
        self._hosts = []
        # A short path, for the sockets in it. All below it is in memory, so one unmount removes everything.
        self.folder = Path(tempfile.mkdtemp(prefix="lab-", dir="/tmp"))
        self._cleanup.callback(self.folder.rmdir)
        mount("tmpfs", self.folder, "tmpfs", options="mode=755")
        self._cleanup.callback(unmount, self.folder)
        self.network = Network()
        self._cleanup.callback(self.network.close)
        self.home = self.folder / "home"
        self.home.mkdir()
        self.key = self.folder / "key"
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "lab", "-f", self.key], check=True)
        known_hosts = self._write("known_hosts", f"* {self.key.with_suffix('.pub').read_text()}")
        self.ssh_config = self._write("ssh_config", _SSH_CONFIG.format(key=self.key, known_hosts=known_hosts))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    def add_host(self, name, **options):
        """Options: ``user`` (root, trainer or colleague), ``sudo`` (passwordless), ``port``, ``gpus``."""
        return self.add_hosts([name], **options)[0]

    def add_hosts(self, names, **options):
        return self._start([Host(self, name, **options) for name in names])

    def add_node(self, name, **options):
        """A host that is a Proxmox node: see ``Node.add_container``."""
        return self._start([Node(self, name, **options)])[0]

    def inventory(self, groups, vars=None, group_vars=None, host_vars=None):
        """Write an inventory of ``{group: machines}`` and return its path. ``host_vars`` go by a machine's name."""
        children = {
            group: {
                "hosts": {each.name: {**each.vars, **(host_vars or {}).get(each.name, {})} for each in machines},
                "vars": (group_vars or {}).get(group, {}),
            }
            for group, machines in groups.items()
        }
        return self._write_yaml("inventory.yml", {"all": {"vars": vars or {}, "children": children}})

    def playbook(self, tasks, **keywords):
        """Write a playbook that runs these tasks on all hosts, and return its path."""
        return self._write_yaml("playbook.yml", [{"hosts": "all", "gather_facts": False, **keywords, "tasks": tasks}])

    def play(self, playbook, inventory, extra_vars=None, **options):
        """Run a playbook to its end. The arguments are those of ``start_play``."""
        return self.start_play(playbook, inventory, extra_vars, **options).wait()

    def start_play(self, playbook, inventory, extra_vars=None, args=(), forks=None, cwd=None, env=None):
        """Start a playbook of the checkout by its short name, or any other by its path or full name."""
        own = ROOT / "playbooks" / f"{playbook}.yml"
        arguments = [own if own.exists() else playbook, "-i", inventory]
        if extra_vars:
            arguments += ["-e", f"@{self._write_yaml('vars.yml', extra_vars)}"]
        if forks:
            arguments += ["--forks", str(forks)]
        play = Play([*arguments, *args], self._write("play.log", ""), cwd or ROOT, {**self.environment, **(env or {})})
        self._cleanup.callback(play.close)
        return play

    @property
    def environment(self):
        """The controller's environment, with nothing of the caller's own Ansible or SSH set-up."""
        return {
            "PATH": f"{ANSIBLE_BIN}:{os.environ['PATH']}",
            "HOME": str(self.home),
            "ANSIBLE_HOME": str(self.home / ".ansible"),
            "ANSIBLE_SSH_CONTROL_PATH_DIR": str(self.home / "cp"),
            "LANG": "C.UTF-8",
            "PYTHONUNBUFFERED": "1",
        }

    def _start(self, hosts):
        self._hosts += hosts
        for host in self._hosts:
            host.path("/etc/hosts").write_text(self.network.hosts_file())
        for host in hosts:
            self._cleanup.callback(host.stop)
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda host: host.start(), hosts))
        return hosts

    def _write_yaml(self, name, data):
        # The trip through JSON turns paths into strings.
        return self._write(name, yaml.safe_dump(json.loads(json.dumps(data, default=os.fspath)), sort_keys=False))

    def _write(self, name, text):
        path = self.folder / f"{next(self._numbers)}-{name}"
        path.write_text(text)
        return path
