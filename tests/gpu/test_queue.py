"""A detached sweep of a real trainer on a real NVIDIA GPU, which must be idle, through the local connection."""

import itertools
import re
from pathlib import Path

import pytest
from gpu.machine import ON_CPU, Machine, needs_a_gpu_or_the_cpu
from support import wait_for

pytestmark = needs_a_gpu_or_the_cpu


@pytest.fixture
def play(tmp_path):
    """Runs a playbook that must succeed, and stops the job afterwards."""
    machine = Machine(
        tmp_path,
        deploy_src=Path(__file__).with_name("trainer.py"),
        launch_command="mkdir -p checkpoints && python3 trainer.py",
        launch_resume_args="--resume",
        trial_metric="tok/s",
        trial_warmup=5,
        trial_samples=20,
    )
    yield machine.play
    machine.play("stop")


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
