"""Hosts with trainer.py on them, and what a test asks about them."""

import re
import shutil
from pathlib import Path

from support import ROOT, wait_for

TRAINER = Path(__file__).with_name("trainer.py").read_text()


class Fleet:
    def __init__(self, lab, groups, **variables):
        self.lab = lab
        self.groups = groups
        self.hosts = [host for hosts in groups.values() for host in hosts]
        self.shared = lab.folder / "shared"
        self.shared.mkdir()
        self.shared.chmod(0o777)
        (self.shared / "events").touch()
        (self.shared / "events").chmod(0o666)
        shutil.copy(ROOT / "examples/simulated_gpus/hold.py", self.shared)
        for host in self.hosts:
            host.disk.bind(self.shared, "/srv/lab")
        self.source = lab.folder / "source"
        self.source.mkdir()
        self.variables = {
            "job_name": "train",
            "deploy_src": self.source,
            "deploy_shared_paths": ["checkpoints"],
            "launch_command": "python3 train.py",
            "launch_ready_log": "^ready",
            "stop_programs": ["train.py"],
            "stop_shm_patterns": ["dflash_shard_*"],
            "pivot_order": list(groups) if len(groups) > 1 else [],
            **variables,
        }
        self.write("v1")

    @classmethod
    def of(cls, lab, targets, drafters=0, **variables):
        groups = {"target": lab.add_hosts([f"t{n}" for n in range(1, targets + 1)])}
        if drafters:
            groups["drafter"] = lab.add_hosts([f"d{n}" for n in range(1, drafters + 1)])
        return cls(lab, groups, **variables)

    @staticmethod
    def code(version):
        return TRAINER.replace('"VERSION"', repr(version))

    def write(self, version):
        (self.source / "train.py").write_text(self.code(version))

    def start(self, playbook="pivot", version=None, forks=None, args=(), **extra_vars):
        if version:
            self.write(version)
        inventory = self.lab.inventory(self.groups, self.variables)
        return self.lab.start_play(playbook, inventory, extra_vars, args=args, forks=forks)

    def play(self, *arguments, **options):
        return self.start(*arguments, **options).wait()

    def succeed(self, *arguments, **options):
        play = self.play(*arguments, **options)
        assert play.rc == 0, play
        return play

    def fail(self, *arguments, **options):
        play = self.play(*arguments, **options)
        assert play.rc not in (0, None), play
        return play

    def ask(self, what):
        """Such as ``hold-ready-v2`` or ``crash-start-v2-t1``. Returns the file, whose removal takes it back."""
        (self.shared / what).touch()
        return self.shared / what

    def events(self):
        return [tuple(line.split()) for line in (self.shared / "events").read_text().splitlines()]

    def await_event(self, *event):
        wait_for(lambda: event in self.events(), event, timeout=180)

    def positions(self, version, what, hosts=None):
        names = [host.name for host in hosts or self.hosts]
        return [n for n, event in enumerate(self.events()) if event[1:] == (version, what) and event[0] in names]

    def pids(self):
        return {host.name: host.pids("train.py") for host in self.hosts}

    def running(self):
        """The version that is ready on each host, by the job's own account, or None."""
        assert not [event for event in self.events() if event[2] == "TWICE"]
        last = {host: (version, what) for host, version, what in self.events() if what != "check"}
        alive = {name for name, pids in self.pids().items() if pids}
        return {
            host.name: last[host.name][0] if host.name in alive and last[host.name][1] == "ready" else None
            for host in self.hosts
        }

    def all_run(self, version):
        return self.running() == {host.name: version for host in self.hosts}


def row(play, host):
    """A host's line in the summary."""
    return re.search(rf"^HOST +STATE.*?^({re.escape(host)} .*?)$", play.output, re.MULTILINE | re.DOTALL)[1]


def state_of(host, job="train"):
    return f"{host.home}/dflash-ops/{job}/{host.name}"
