"""A detached sweep of a real trainer on a real NVIDIA GPU, which must be idle, through the local connection.

DFLASH_TRIALS_ON_CPU=1 runs the same on the CPU, which checks this test and proves nothing of a GPU.
"""

import itertools
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT, wait_for

ON_CPU = bool(os.environ.get("DFLASH_TRIALS_ON_CPU"))
pytestmark = pytest.mark.skipif(not (ON_CPU or os.path.exists("/dev/nvidiactl")), reason="there is no NVIDIA GPU here")


@pytest.fixture
def play(tmp_path):
    """Runs a playbook that must succeed, and stops the job afterwards."""
    variables = {
        "ansible_connection": "local",
        "ansible_python_interpreter": sys.executable,
        "job_name": "train",
        "job_state_dir": str(tmp_path / "state"),
        "job_python": sys.executable,
        "job_gpus": [] if ON_CPU else 0,
        "deploy_src": str(Path(__file__).with_name("trainer.py")),
        "launch_command": "mkdir -p checkpoints && python3 trainer.py",
        "launch_resume_args": "--resume",
        "summary_json": str(tmp_path / "summary.json"),
        "trial_metric": "tok/s",
        "trial_warmup": 5,
        "trial_samples": 20,
    }
    (tmp_path / "hosts.json").write_text(json.dumps({"all": {"hosts": {"gpu": variables}}}))
    env = {**os.environ, "XDG_CACHE_HOME": str(tmp_path / "cache")}

    def play(playbook, **more):
        command = [sys.executable, "-m", "ansible", "playbook", f"playbooks/{playbook}.yml"]
        command += ["-i", tmp_path / "hosts.json", "-e", json.dumps(more)]
        done = subprocess.run(
            command, cwd=ROOT, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stdout + done.stderr
        summary = json.loads((tmp_path / "summary.json").read_text())
        print(summary["text"], end="\n\n")
        return summary

    try:
        yield play
    finally:
        play("stop")


@pytest.mark.timeout(300)
def test_a_detached_sweep_ranks_the_variants_beside_one_that_runs_out_of_memory(play, tmp_path):
    batches = {"small": 4, "large": 1024 if ON_CPU else 8192, "huge": 1 << 34, "medium": 32}
    variants = {label: {"args": f"--batch {size}"} for label, size in batches.items()}
    assert play("sweep", sweep_variants=variants, sweep_detach=True)["entry_count"] == len(variants)

    result = play("wait", wait_queue=True, wait_timeout=200)

    (ranking,), (lost,) = result["rankings"], result["unranked"]
    assert [row["label"] for row in ranking["rows"]] == ["large", "medium", "small"]
    assert lost["label"] == "huge" and re.search("out of memory|can't allocate memory", lost["problem"])
    runs = play("history")["runs"]
    gaps = [after["started_at"] - run["started_at"] - run["seconds"] for run, after in itertools.pairwise(runs)]
    print("Seconds from each entry's end or stop to the next start:", [round(gap, 2) for gap in gaps])

    winner = play("rollback", rollback_to="large")["hosts"]["gpu"]
    saved = re.search(
        r"^saved at (\d+)$", next(tmp_path.glob("state/*/*/logs/*-2-large.log")).read_text(), re.MULTILINE
    )
    wait_for(lambda: f"resumed from {saved[1]}\nstep={int(saved[1]) + 1} " in Path(winner["log"]).read_text())
