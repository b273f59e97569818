"""The pivot against other ways of doing the same lap."""

import os
import random
import shutil
import statistics
import subprocess
from pathlib import Path

import distribution
import released
from lab import Lab
from lab.network import round_trip
from support import ROOT

from .meter import Contender, race, report

HERE = Path(__file__).parent
PEERS = ROOT / ".envs/bench"
FAR_SECONDS = 0.05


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
        return {"calls": host.remote_calls(), "kib": int(received) / 1024, "pct": node.pct_calls() if node else 0}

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
        """The release's and the working tree's."""
        home = self.lab.folder / "released-home"
        released.install(home, released.VERSION_1_1_0)
        return [
            self.playbook(
                "pivot, last release", "released", "dflash.ops.pivot", env=released.play_options(home)["env"]
            ),
            self.playbook("pivot", "pivot", "dflash.ops.pivot"),
        ]

    def looks(self):
        return [
            self.playbook("pivot, nothing to change", "pivot", "dflash.ops.pivot", restarts=False),
            self.playbook("status", "pivot", "dflash.ops.status", restarts=False),
        ]

    def stock_and_floors(self):
        """Plain stock comes first."""
        fast = {"ANSIBLE_PIPELINING": "1", "ANSIBLE_FORKS": "8"}
        mitogen = {
            "PYTHONPATH": str(PEERS),
            "ANSIBLE_STRATEGY_PLUGINS": str(PEERS / "ansible_mitogen/plugins/strategy"),
            "ANSIBLE_STRATEGY": "mitogen_linear",
        }
        pings, raws = (self.lab.playbook([task] * 6) for task in ({"ping": {}}, {"raw": "python3 -c pass"}))
        return [
            self.playbook("stock", "stock", HERE / "stock.yml"),
            self.playbook("stock, pipelining, 8 forks", "tuned", HERE / "stock.yml", env=fast),
            self.playbook("stock, Mitogen", "mitogen", HERE / "stock.yml", env=mitogen),
            self.playbook("six pipelined pings", "floor", pings, restarts=False, env={"ANSIBLE_PIPELINING": "1"}),
            self.playbook("six raw Pythons", "floor", raws, restarts=False),
        ]

    def stock_in_a_container(self):
        theirs = {
            "ansible_connection": "community.proxmox.proxmox_pct_remote",
            "ansible_private_key_file": self.lab.key,
            "ansible_host_key_checking": False,
        }
        env, host_vars = {"PYTHONPATH": os.fspath(PEERS)}, {host.name: theirs for host in self.hosts}
        return [
            self.playbook("stock, community.proxmox", "theirs", HERE / "stock.yml", env=env, host_vars=host_vars),
            self.playbook("stock, dflash.ops.pct", "stock", HERE / "stock.yml"),
        ]


def _row(contender, old=None, stock=None, typed=None):
    """The table leaves out a column that is empty throughout, such as a ratio to someone who did not run."""

    def ratio(figure, other):
        ours = contender.median(figure)
        return ours / other.median(figure) if ours and other else None

    return {
        "WAY": contender.title,
        "LAP S": contender.median("lap"),
        "CPU S": contender.median("cpu"),
        "READY S": contender.median("ready"),
        "IDLE S": contender.median("idle"),
        "CALLS/HOST": round(contender.median("calls")),
        "PCT CALLS": round(contender.median("pct")),
        "KIB/CALL": f"{contender.median('kib/call'):.1f}",
        "PEAK MIB": contender.memory,
        "LAP/RELEASE": ratio("lap", old),
        "LAP/STOCK": ratio("lap", stock),
        "LAP/TYPED": ratio("lap", typed),
        "IDLE/TYPED": ratio("idle", typed),
    }


def fleet(count, laps, ours_only):
    with Lab() as lab:
        bench = Bench(lab, lab.add_hosts([f"h{n}" for n in range(count)], gpus=7))
        typed, (old, pivot) = bench.typed(), bench.pivots()
        peers = [] if ours_only or count > 8 else bench.stock_and_floors()
        looks = [] if ours_only else bench.looks()
        contenders = [typed, *peers, old, pivot, *looks]
        if count <= 8:
            race(contenders, laps, seldom=peers)
        else:
            # Here a lap takes minutes, and only the pivot's growth is in question.
            race([typed, old, pivot], 1)
            for each in looks:
                each.laps.append(each.lap(watch_memory=True))
    stock = peers[0] if peers else None
    report(f"{count} host{'s' * (count > 1)}", [_row(each, old, stock, typed) for each in contenders])


def command(laps):
    """What dfops adds. Its own time is also taken alone, with nothing as Ansible, since laps differ by more."""
    with Lab() as lab:
        bench = Bench(lab, lab.add_hosts(["h0"], gpus=3))
        commands = distribution.pip_install(distribution.wheel(lab.folder), lab.folder)
        plain, short = (bench.playbook(name, name, "dflash.ops.pivot") for name in ("ansible", "dfops"))
        plain.command[0] = commands / "ansible-playbook"
        short.command[:2] = [commands / "dfops", "pivot"]
        race([plain, short], laps)
        lines = len((lab.folder / "bench.log").read_text().splitlines())
        (commands / "ansible-playbook").unlink()
        (commands / "ansible-playbook").symlink_to(shutil.which("true"))
        alone = Contender(bench, "dfops alone", "dfops", [*short.command, "--syntax-check"], restarts=False)
        race([alone], 5 * laps)
    rows = [
        {"WAY": each.title, "LAP S": each.median("lap"), "CPU S": each.median("cpu")} for each in (plain, short, alone)
    ]
    rows[1].update({"ADDS S": short.median("lap") - plain.median("lap"), "LINES": lines})
    report("The command", rows)


def far(laps):
    with Lab() as lab:
        host = lab.add_host("h0", gpus=3)
        lab.network.move_away(host.address, FAR_SECONDS)
        bench = Bench(lab, [host])
        typed, (old, pivot) = bench.typed(), bench.pivots()
        contenders = [typed, old, pivot]
        race(contenders, laps)
        seconds = statistics.median(round_trip(host.address, host.port) for _ in range(9))
    report(
        f"1 host, with a round trip of {seconds * 1000:.1f} ms", [_row(each, old, typed=typed) for each in contenders]
    )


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
    report("A one-line change", [{**_row(each), "KIB RECEIVED": round(each.median("kib"))} for each in contenders])


def container(laps, ours_only):
    with Lab() as lab:
        bench = Bench(lab, [lab.add_node("pve", version=8).add_container(200, privileged=False, gpus=4)])
        old, pivot = bench.pivots()
        peers, looks = ([], []) if ours_only else (bench.stock_in_a_container(), bench.looks())
        contenders = [*peers, old, pivot, *looks]
        race(contenders, laps, seldom=peers)
    report("A container", [_row(each, old) for each in contenders])
