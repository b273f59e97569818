"""Trials and a sweep of a real trainer on a real NVIDIA GPU, which must be idle, through the local connection."""

import re
from pathlib import Path

import pytest
from gpu.machine import ON_CPU, Machine, needs_a_gpu_or_the_cpu
from support import wait_for

pytestmark = needs_a_gpu_or_the_cpu


@pytest.fixture
def play(tmp_path):
    """Runs a playbook beside a baseline that has just been started, and stops the job afterwards."""
    machine = Machine(
        tmp_path,
        deploy_src=Path(__file__).with_name("trainer.py"),
        deploy_shared_paths=["checkpoints"],
        launch_command="python3 trainer.py",
        launch_label="base",
        launch_resume_args="--resume",
        launch_ready_log="^step=",
        trial_metric="tok/s",
        trial_warmup=5,
        trial_samples=20,
    )
    try:
        machine.play("pivot")
        wait_for(lambda: "step=26 " in machine.log.read_text(), timeout=60)
        yield machine.play
    finally:
        machine.play("stop")


@pytest.mark.timeout(600)
def test_five_trials_of_the_same_code_give_at_most_one_change_and_a_slower_model_is_worse(play, tmp_path):
    same = [play("trial", ok=None, trial_keep="always")["trial"] for _ in range(5)]
    print("The same code:", [(each["verdict"], each["change_percent"], each["repeats"]) for each in same])
    assert [each["verdict"] for each in same].count("same") >= 4
    assert all(each["hold"] == ["loss"] and each["problem"] is None for each in same)

    log = tmp_path / "state/train/gpu/current.log"
    old_log = log.resolve()
    slower = play("trial", ok=None, launch_label="deep", launch_args="--layers 12")["trial"]
    assert (slower["verdict"], slower["kept"], slower["change_percent"] < -20) == ("worse", False, True)
    saved_at = int(re.search(r"^saved at (\d+)$", old_log.read_text(), re.MULTILINE)[1])
    assert saved_at >= 25
    assert f"resumed from {saved_at}\nstep={saved_at + 1} " in log.read_text()
    assert play("history")["ok"]


@pytest.mark.timeout(600)
def test_a_sweep_goes_on_past_a_variant_that_runs_out_of_memory(play):
    batches = {"small": 4, "large": 1024 if ON_CPU else 8192, "huge": 1 << 34, "medium": 32}
    variants = {label: {"args": f"--batch {size}"} for label, size in batches.items()}
    sweep = play("sweep", ok=None, sweep_variants=variants, trial_repeats=0, trial_tolerance=5, trial_hold=[])
    ranked = sweep["sweep"]["variants"]
    assert [variant["label"] for variant in ranked] == ["large", "medium", "small", "huge"]
    assert re.search("out of memory|can't allocate memory", ranked[-1]["problem"])
    assert (sweep["sweep"]["winner"], sweep["sweep"]["kept"]) == ("large", True)
    assert (sweep["hosts"]["gpu"]["state"], sweep["hosts"]["gpu"]["label"]) == ("running", "large")
