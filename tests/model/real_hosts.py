"""Lab hosts with real processes, under a real ansible-playbook."""

import json
import re
import time
from contextlib import ExitStack

from lab import Lab
from lab.probes import published
from support import wait_for

from .world import BY_HAND, Code, Outcome, Process, World

_JOB = """test -e crash-$DFLASH_HOST && exit 1
echo $DFLASH_RUN-$DFLASH_ATTEMPT >ckpt.pt && echo saved $DFLASH_RUN-$DFLASH_ATTEMPT
cat log; echo ready "$@"; exec sleep $((1000 * 100))"""
_TASKS = {"pivot": 11, "trial": 23}
"""About how many tasks a good play shows before its summary."""
_SKEWED_CLOCK = """
import os, time
real = time.time
time.time = lambda: real() + float(os.environ["CLOCK_SKEW"])
"""


class RealHosts(World):
    hosts = ("a", "b")

    def __init__(self):
        self._cleanup = ExitStack()
        self._lab = self._cleanup.enter_context(Lab())
        super().__init__(self._lab.folder / "source")
        self._machines = dict(zip(self.hosts, self._lab.add_hosts(self.hosts, gpus=0), strict=True))
        (self._lab.home / "sitecustomize.py").write_text(_SKEWED_CLOCK)
        self._skew = 0

    def close(self):
        self._cleanup.close()

    def state_dir(self, host):
        return self._machines[host].path("dflash-ops")

    def skew(self, seconds):
        self._skew = seconds

    def running(self, host):
        machine, found = self._machines[host], []
        for pid in machine.pids("sleep 100000"):
            marker = json.loads(re.search("DFLASH_OPS_RUN=(.*?)\0", machine.read(f"/proc/{pid}/environ"))[1])
            (record,) = self.state_dir(host).glob(f"*/*/runs/*_{marker['run']}/run.json")
            code = machine.run(f"cat /proc/{pid}/cwd/code").stdout
            found.append(Process(Code(*json.loads(code)), json.loads(record.read_text())["spec"]["release"], pid))
        return found

    def assert_no_save_is_lost(self):
        for state in map(self.state_dir, self.hosts):
            logs = "".join(path.read_text() for path in state.glob("*/*/logs/*.log"))
            kept = {path.read_text() for path in state.rglob("ckpt.pt")}
            assert kept.issuperset(re.findall(r"^saved (.*\n)", logs, re.MULTILINE))

    def crash(self, host):
        for process in self.running(host):
            self._machines[host].run(f"kill -9 {process.pid}")
        wait_for(lambda: not self._machines[host].pids("supervisor.py"))

    def terminate(self, host, everything):
        machine = self._machines[host]
        if everything:
            self.end_guard(host)
        pids = [*(machine.pids("supervisor.py") if everything else ()), *(each.pid for each in self.running(host))]
        machine.run(f"kill {' '.join(map(str, pids))}")
        wait_for(lambda: not set(pids) & set(machine.pids("")))

    def start_by_hand(self, host):
        self._machines[host].write(BY_HAND, "import time; time.sleep(9999)")
        self._machines[host].spawn(f"exec python3 {BY_HAND}")
        wait_for(lambda: self._machines[host].pids(f"python3 {BY_HAND}"))

    def end_by_hand(self, host):
        pids = self._machines[host].pids(f"python3 {BY_HAND}")
        for pid in pids:
            self._machines[host].run(f"kill -9 {pid}")
        return bool(pids)

    def is_guarded(self, host):
        return bool(self._machines[host].pids("guard.zip guard"))

    def end_guard(self, host):
        for pid in self._machines[host].pids("guard.zip guard"):
            self._machines[host].run(f"kill -9 {pid}", check=False)

    def pass_time(self, ticks):
        time.sleep(ticks)

    def settle(self):
        wait_for(lambda: all(self.running(host) or not self.is_guarded(host) for host in self.hosts), timeout=400)
        time.sleep(2)  # For the guard to see that the new attempt is ready.

    def reboot(self, host):
        self._machines[host].restart()

    def play(self, playbook, job, hosts, fault=None, **more):
        job_settings = {"launch_command": _JOB, "launch_ready_log": "^ready"}
        for host, machine in self._machines.items():
            machine.vars["job_name"] = self.of_hosts.get(host, {}).get("job_name", job)
        inventory = self._lab.inventory(
            {"job": self._machines.values()}, {**self.variables(job), **job_settings, **more}
        )
        env = {"PYTHONPATH": str(self._lab.home), "CLOCK_SKEW": str(self._skew), "ANSIBLE_SHOW_CUSTOM_STATS": "1"}
        env["ANSIBLE_CALLBACK_RESULT_FORMAT"] = "json"
        play = self._lab.start_play(playbook, inventory, args=["--limit", ",".join(hosts)], env=env)
        if fault:
            tasks = _TASKS.get(playbook, _TASKS["pivot"])
            wait_for(lambda: play.output.count("\nTASK [") > fault.at * tasks or "RECAP" in play.output, timeout=300)
            if fault.what == "killed":
                return self._kill(play)
            self._machines[fault.what].fill_disk()
        play.wait()
        if fault:
            self._machines[fault.what].free_disk()
        return Outcome(play.rc == 0, published(play))

    def _kill(self, play):
        """Its workers carry on. The model has to see where they end, so wait until no host has a call under way."""
        play.kill()
        quiet_since = time.monotonic()
        while time.monotonic() < quiet_since + 2:
            if any(machine.pids("sys.stdin.buffer.read") for machine in self._machines.values()):
                quiet_since = time.monotonic()
            time.sleep(0.02)
        return Outcome(False, {})
