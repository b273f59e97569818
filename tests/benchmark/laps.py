"""The pivot against other ways of doing the same lap."""

import os
import random
import shutil
import subprocess
from pathlib import Path

from lab import Lab
from support import ROOT

from .meter import Contender, race, report

HERE = Path(__file__).parent
PEERS = ROOT / ".envs/bench"


class Bench:
    """Lab hosts, and a controller that has the collection installed and no ansible.cfg."""

    def __init__(self, lab, hosts):
        self.lab, self.hosts = lab, hosts
        self.shared = lab.folder / "shared"
        self.shared.mkdir()
        self.shared.chmod(0o777)
        shutil.copy(ROOT / "examples/simulated_gpus/hold.py", self.shared)
        for host in hosts:
            host.disk.bind(self.shared, "/srv/lab")
        for arguments in (["build", ROOT], ["install", "dflash-ops-*.tar.gz"]):
            found = [next(lab.folder.glob(word)) if "*" in str(word) else word for word in arguments]
            command = ["ansible-galaxy", "collection", *found]
            subprocess.run(command, cwd=lab.folder, env=lab.environment, capture_output=True, check=True)
        self._jobs = {}

    def counters(self):
        """Running totals for the first host, or for its node."""
        node = getattr(self.hosts[0], "node", None)
        host = node or self.hosts[0]
        received = Path(f"/proc/{host.init_pid}/net/dev").read_text().partition("eth0:")[2].split()[0]
        return {"calls": host.remote_calls(), "kib": int(received) // 1024, "pct": node.pct_calls() if node else 0}

    def gpu_of(self, name):
        return self._jobs.setdefault(name, len(self._jobs))

    def playbook(self, title, name, playbook, *arguments, restarts=True, env=None, host_vars=None):
        variables = {
            "job_name": name,
            "job_gpus": self.gpu_of(name),
            "deploy_src": self.lab.folder / name,
            "launch_command": f"python3 {name}.py",
            "launch_ready_log": "ready",
            "stop_shm_patterns": [f"{name}_shard_*"],
        }
        inventory = self.lab.inventory({"job": self.hosts}, variables, host_vars=host_vars)
        # Connections stay open between a contender's laps, as they do for someone who pivots often.
        env = {"ANSIBLE_SSH_ARGS": "-C -o ControlMaster=auto -o ControlPersist=3600s", **(env or {})}
        return Contender(self, title, name, ["ansible-playbook", playbook, "-i", inventory, *arguments], restarts, env)

    def typed(self):
        addresses = [host.address for host in self.hosts]
        arguments = [self.lab.ssh_config, self.lab.folder / "typed", str(self.gpu_of("typed")), *addresses]
        return Contender(self, "typed cycle", "typed", [HERE / "typed.sh", *arguments])

    def pivots(self):
        return [
            self.playbook("pivot", "pivot", "dflash.ops.pivot"),
            self.playbook("pivot, nothing to change", "pivot", "dflash.ops.pivot", restarts=False),
            self.playbook("status", "pivot", "dflash.ops.status", restarts=False),
        ]

    def tuned_and_floors(self):
        fast = {"ANSIBLE_PIPELINING": "1", "ANSIBLE_FORKS": "8"}
        mitogen = {
            "PYTHONPATH": str(PEERS),
            "ANSIBLE_STRATEGY_PLUGINS": str(PEERS / "ansible_mitogen/plugins/strategy"),
            "ANSIBLE_STRATEGY": "mitogen_linear",
        }
        pings, raws = (self.lab.playbook([task] * 6) for task in ({"ping": {}}, {"raw": "python3 -c pass"}))
        return [
            self.playbook("stock, pipelining, 8 forks", "tuned", HERE / "stock.yml", env=fast),
            self.playbook("stock, Mitogen", "mitogen", HERE / "stock.yml", env=mitogen),
            self.playbook("six pipelined pings", "floor", pings, restarts=False, env={"ANSIBLE_PIPELINING": "1"}),
            self.playbook("six raw Pythons", "floor", raws, restarts=False),
        ]


def _row(contender, **more):
    figures = {"LAP S": "lap", "READY S": "ready", "IDLE S": "idle"}
    row = {"WAY": contender.title, **{heading: contender.median(figure) for heading, figure in figures.items()}}
    return {**row, "CALLS/HOST": round(contender.median("calls")), "PEAK MIB": contender.memory, **more}


def fleet(count, laps):
    with Lab() as lab:
        bench = Bench(lab, lab.add_hosts([f"h{n}" for n in range(count)], gpus=6))
        typed, stock = bench.typed(), bench.playbook("stock", "stock", HERE / "stock.yml")
        pivot, *looks = bench.pivots()
        if count <= 8:
            contenders = [typed, stock, *bench.tuned_and_floors(), pivot, *looks]
            race(contenders, laps)
        else:
            # Here a lap takes minutes, and only the pivot's growth is in question.
            contenders = [typed, pivot, *looks]
            race([typed, pivot], 1)
            for each in looks:
                each.laps.append(each.lap(watch_memory=True))
    ratios = {"LAP/STOCK": ("lap", stock), "LAP/TYPED": ("lap", typed), "IDLE/TYPED": ("idle", typed)}
    rows = [
        _row(each, **{heading: _ratio(each, other, figure) for heading, (figure, other) in ratios.items()})
        for each in contenders
    ]
    report(f"{count} host{'s' * (count > 1)}", rows)


def _ratio(contender, other, figure):
    ours = contender.median(figure)
    return ours / other.median(figure) if ours and other.laps else None


def trees(laps):
    """A one-line change in trees of source-like files of 20 kB."""
    chance = random.Random(0)
    with Lab() as lab:
        bench = Bench(lab, lab.add_hosts(["h0"], gpus=3))
        contenders = []
        for files in (1, 1000, 10_000):
            contenders.append(bench.playbook(f"tree of {files:,}", f"tree{files}", "dflash.ops.pivot"))
            for number in range(1, files):
                path = contenders[-1].source / f"package{number // 50}" / f"module{number}.py"
                path.parent.mkdir(exist_ok=True)
                path.write_text("".join(f"v{line} = '{chance.randbytes(45).hex()}'\n" for line in range(200)))
        race(contenders, laps)
    report("A one-line change", [_row(each, **{"KIB RECEIVED": round(each.median("kib"))}) for each in contenders])


def container(laps):
    with Lab() as lab:
        bench = Bench(lab, [lab.add_node("pve").add_container(200, privileged=False, gpus=3)])
        theirs = {
            "ansible_connection": "community.proxmox.proxmox_pct_remote",
            "ansible_private_key_file": lab.key,
            "ansible_host_key_checking": False,
        }
        env = {"PYTHONPATH": os.fspath(PEERS)}
        contenders = [
            bench.playbook(
                "stock, community.proxmox", "theirs", HERE / "stock.yml", env=env, host_vars={"ct200": theirs}
            ),
            bench.playbook("stock, dflash.ops.pct", "stock", HERE / "stock.yml"),
            *bench.pivots(),
        ]
        race(contenders, laps)
    report("A container", [_row(each, **{"PCT CALLS": round(each.median("pct"))}) for each in contenders])
