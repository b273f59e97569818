"""Real trainers come back from a rejected trial at the step that they had saved."""

import importlib.util
import re
import sys

import pytest
from support import ROOT, require, wait_for

from lab.project import Project
from lab.test_recipes import compile_once

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1200)]

OVERWRITING = """
import os, signal, sys, time, torch
stopping = []
signal.signal(signal.SIGTERM, lambda *_: stopping.append(True))
state = torch.load("out/ckpt.pt") if "--resume" in sys.argv else {"step": 0, "weights": torch.zeros(1 << 20)}
while not stopping and "--help" not in sys.argv:
    state["step"] += 1
    print(f"step={state['step']} loss=1.5")
    os.makedirs("out", exist_ok=True)
    torch.save(state, "out/ckpt.pt")
    time.sleep(0.05)
print(f"stopping at step {state['step']}")
"""
TRAINER = "--output_dir out --logging_steps 1 --save_steps 10 --save_total_limit 1"


@pytest.mark.parametrize("shared", [False, True], ids=["own", "shared"])
@pytest.mark.parametrize("library", ["torch", "transformers"])
def test_a_rejected_trial_leaves_the_saved_step(lab, library, shared):
    require(importlib.util.find_spec(library), f"{library} is not installed: use make pytest")
    script, step = ROOT / "examples/trainer/train_gpt2.py", r"\| ([1-9]\d*)/100000"
    if library == "torch":
        script, step = lab.folder / "overwriting.py", r"step=(\d+)"
        script.write_text(OVERWRITING)
    compile_once(script)
    settings = {"job_python": "~/venv/bin/python", "launch_resume_args": "--resume", "launch_ready_log": "loss"}
    project = Project(lab, script, **settings, launch_args=TRAINER, deploy_shared_paths=["out"] * shared)
    project.host.run(f"ln -s {sys.prefix} venv")
    project.run("pivot")
    log = (project.state() / "current.log").resolve()
    wait_for(lambda: max(map(int, re.findall(step, log.read_text())), default=0) > 25, timeout=300)

    with (project.folder / "train.py").open("a") as file:
        file.write("# A change.\n")
    short = ["-e", "trial_warmup=1", "-e", "trial_samples=12", "-e", "trial_repeats=2"]
    project.run("trial", "--metric", "loss", "--keep", "never", *short, code=4)

    saved = int(re.findall(r"(?:stopping|saved its checkpoint) at step (\d+)", log.read_text())[-1])
    assert int(wait_for(lambda: re.search(step, project.log()))[1]) == saved + 1 > 25
