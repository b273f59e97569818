"""docs/recipes.md as it is printed, with the real frameworks on the CPU."""

import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass

import pytest
import yaml
from support import ROOT, require, wait_for

from lab.fleet import row, state_of
from lab.test_docs import blocks


@dataclass
class Job:
    library: str
    script: str
    mistake: tuple[str, str]
    cause: str
    step: str  # How the library's own count of steps shows in the log.


BAD_SHAPE = ("Linear(4, 1)", "Linear(5, 1)"), "RuntimeError: mat1 and mat2 shapes cannot be multiplied"
BAD_TOKEN = ("vocab_size=64", "vocab_size=8"), "IndexError: index out of range in self"
GPT2 = Job("transformers", "trainer/train_gpt2.py", *BAD_TOKEN, r"\| ([1-9]\d*)/100000")
JOBS = {
    "trainer": GPT2,
    "lightning": Job("lightning", "lightning/train_line.py", *BAD_SHAPE, r"[ \[]step=(\d+)"),
    "ddp": Job("torch", "torchrun/train_ddp.py", *BAD_SHAPE, r" step=(\d+)"),
    "accelerate": GPT2,
}


class Recipe:
    """A recipe's inventory, on lab hosts that have the tests' own environment as ~/venv, and one /shared."""

    def __init__(self, lab, group):
        (text,) = (block for block in blocks("docs/recipes.md") if block.startswith(f"{group}:"))
        settings = yaml.safe_load(text)[group]
        self.lab = lab
        self.variables = settings["vars"]
        self.hosts = lab.add_hosts(settings["hosts"])
        (lab.folder / "shared/gpt2").mkdir(parents=True)
        for host in self.hosts:
            host.disk.bind(lab.folder / "shared", "/shared")
            host.run(f"ln -s {sys.prefix} venv")
        (lab.home / "hosts.yml").write_text(text)
        shutil.copytree(ROOT / "examples", lab.home / "examples")
        self._addresses = ["-i", lab.inventory({"lab": self.hosts})]

    def play(self, playbook, succeeds=True, **variables):
        config = {"ANSIBLE_CONFIG": str(ROOT / "ansible.cfg")}
        play = self.lab.play(playbook, "hosts.yml", variables, args=self._addresses, cwd=self.lab.home, env=config)
        assert (play.rc == 0) == succeeds, play
        return play

    def log(self):
        """The path of the newest run's log, on the first host."""
        host = self.hosts[0]
        return host.run(f"readlink -f {state_of(host, self.variables['job_name'])}/current.log").stdout.strip()

    def numbers(self, regex, log=None):
        return [int(number) for number in re.findall(regex, self.hosts[0].read(log or self.log()))]


def compile_once(script):
    """Lab hosts cannot keep bytecode, and without it every rank of every start compiles its imports."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    subprocess.run([sys.executable, script, "--help"], env=environment, check=True, capture_output=True)


def is_second_rank(host, pid):
    return {"RANK=1", "LOCAL_RANK=1"} & set(host.read(f"/proc/{pid}/environ").split("\0"))


def headline(play):
    return re.search(r"^\w+ of \w+: .*", play.output, re.MULTILINE)[0]


@pytest.mark.slow
@pytest.mark.timeout(1200)
@pytest.mark.parametrize("group", JOBS)
def test_a_trainer_goes_on_from_its_saved_step(lab, group):
    job = JOBS[group]
    require(importlib.util.find_spec(job.library), f"{job.library} is not installed: use make pytest")
    recipe = Recipe(lab, group)
    script = lab.home / "examples" / job.script
    compile_once(script)
    code = script.read_text()

    def saved_step(log):
        return recipe.numbers(r"(?:stopping|saved its checkpoint) at step (\d+)", log)[-1]

    def first_step():
        return wait_for(lambda: recipe.numbers(job.step))[0]

    recipe.play("pivot", launch_label="first")
    assert first_step() == 1

    # Code that crashes in its first step is rolled back at once.
    log = recipe.log()
    script.write_text(code.replace(*job.mistake))
    crash = recipe.play("pivot", succeeds=False, launch_label="broken")
    assert f"Rolled back. Cause: {job.cause}" in headline(crash)
    assert first_step() == saved_step(log) + 1

    log = recipe.log()
    script.write_text(code)
    second = recipe.play("pivot", launch_label="second")
    assert all(re.search(r"running +\d+ by (TERM|USR1)", row(second, host.name)) for host in recipe.hosts)
    assert first_step() == 1

    # A rank dies between two of the saves that come every 10 steps.
    victim = recipe.hosts[-1]
    rank = min(pid for pid in victim.pids(script.name) if is_second_rank(victim, pid))
    wait_for(lambda: (step := recipe.numbers(job.step)[-1]) > 10 and 2 <= step % 10 <= 4)
    victim.run(f"kill -KILL {rank}")
    wait_for(lambda: not any(host.pids(script.name) for host in recipe.hosts), "the other rank to end", 120)
    reached = recipe.numbers(job.step)[-1]
    assert "Cause: rank 1 was killed by signal 9" in headline(recipe.play("status", succeeds=False))
    recipe.play("resume")
    assert first_step() == reached // 10 * 10 + 1

    recipe.play("rollback")
    assert first_step() == saved_step(log) + 1

    recipe.play("history", history_json=lab.home / "history.json", job_metrics={})
    runs = json.loads((lab.home / "history.json").read_text())["runs"]
    assert [run["label"] for run in runs] == ["first", "broken", "first", "second", "second", "first"]
    assert all(runs[0]["metrics"][name]["median"] > 0 for name in ("loss", "speed"))
    assert runs[3]["step"] == reached

    recipe.play("stop")
    assert not any(host.pids(script.name) or host.run("ls /dev/shm").stdout for host in recipe.hosts)


@pytest.mark.slow
def test_the_servers_settings_are_accepted(lab):
    """vLLM itself is not run. Python's HTTP server answers in its place, after a line in vLLM's format."""
    recipe = Recipe(lab, "serve")
    recipe.hosts[0].write("health", "ok")
    line = "Engine 000: Avg prompt throughput: 9.5 tokens/s, Avg generation throughput: 812.5 tokens/s, Running: 3 reqs"

    missing = recipe.play("pivot", succeeds=False)
    assert "FAILED in Stage" in headline(missing) and "vllm" in missing.output

    recipe.play("pivot", launch_command=f"echo '{line}'; python -m http.server --bind 127.0.0.1 8000")
    assert '"GET /health HTTP/1.1" 200' in recipe.hosts[0].read(recipe.log())
    assert re.search(r"running.* 812\.5", recipe.play("history").output)
