"""Trials and a sweep of a real trainer on a real NVIDIA GPU, which must be idle, through the local connection.

DFLASH_TRIALS_ON_CPU=1 runs the same on the CPU, which checks this test and proves nothing of a GPU.
"""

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
    """Runs a playbook beside a baseline that has just been started, and stops the job afterwards."""
    variables = {
        "ansible_connection": "local",
        "ansible_python_interpreter": sys.executable,
        "job_name": "train",
        "job_state_dir": str(tmp_path / "state"),
        "job_python": sys.executable,
        "job_gpus": [] if ON_CPU else 0,
        "deploy_src": str(Path(__file__).with_name("trainer.py")),
        "deploy_shared_paths": ["checkpoints"],
        "launch_command": "python3 trainer.py",
        "launch_label": "base",
        "launch_resume_args": "--resume",
        "launch_ready_log": "^step=",
        "trial_metric": "tok/s",
        "trial_warmup": 5,
        "trial_samples": 20,
    }
    (tmp_path / "hosts.json").write_text(json.dumps({"all": {"hosts": {"gpu": variables}}}))
    log = tmp_path / "state/train/gpu/current.log"
    env = {**os.environ, "ANSIBLE_SHOW_CUSTOM_STATS": "1", "ANSIBLE_CALLBACK_RESULT_FORMAT": "json"}
    env["XDG_CACHE_HOME"] = str(tmp_path / "cache")

    def play(playbook, **more):
        command = [sys.executable, "-m", "ansible", "playbook", f"playbooks/{playbook}.yml"]
        command += ["-i", tmp_path / "hosts.json", "-e", json.dumps(more)]
        done = subprocess.run(
            command, cwd=ROOT, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
        )
        stats = re.search(r"^\s*RUN: (.*)$", done.stdout, re.MULTILINE)
        assert stats, done.stdout + done.stderr
        summary = json.loads(stats[1])["dflash_ops_summary"]
        print(summary["text"], end="\n\n")
        assert done.returncode == (0 if summary["ok"] else 2)
        return summary

    try:
        assert play("pivot")["ok"]
        wait_for(lambda: "step=26 " in log.read_text(), timeout=60)
        yield play
    finally:
        stopped = play("stop")
    assert stopped["ok"]


@pytest.mark.timeout(600)
def test_five_trials_of_the_same_code_give_at_most_one_change_and_a_slower_model_is_worse(play, tmp_path):
    same = [play("trial", trial_keep="always")["trial"] for _ in range(5)]
    print("The same code:", [(each["verdict"], each["change_percent"], each["repeats"]) for each in same])
    assert [each["verdict"] for each in same].count("same") >= 4
    assert all(each["hold"] == ["loss"] and each["problem"] is None for each in same)

    log = tmp_path / "state/train/gpu/current.log"
    old_log = log.resolve()
    slower = play("trial", launch_label="deep", launch_args="--layers 12")["trial"]
    assert (slower["verdict"], slower["kept"], slower["change_percent"] < -20) == ("worse", False, True)
    saved_at = int(re.search(r"^saved at (\d+)$", old_log.read_text(), re.MULTILINE)[1])
    assert saved_at >= 25
    assert f"resumed from {saved_at}\nstep={saved_at + 1} " in log.read_text()
    assert play("history")["ok"]


@pytest.mark.timeout(600)
def test_a_sweep_goes_on_past_a_variant_that_runs_out_of_memory(play):
    batches = {"small": 4, "large": 1024 if ON_CPU else 8192, "huge": 1 << 34, "medium": 32}
    variants = {label: {"args": f"--batch {size}"} for label, size in batches.items()}
    sweep = play("sweep", sweep_variants=variants, trial_repeats=0, trial_tolerance=5, trial_hold=[])
    ranked = sweep["sweep"]["variants"]
    assert [variant["label"] for variant in ranked] == ["large", "medium", "small", "huge"]
    assert re.search("out of memory|can't allocate memory", ranked[-1]["problem"])
    assert (sweep["sweep"]["winner"], sweep["sweep"]["kept"]) == ("large", True)
    assert (sweep["hosts"]["gpu"]["state"], sweep["hosts"]["gpu"]["label"]) == ("running", "large")
