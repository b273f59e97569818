"""From an edit to the first step of a GPT-2, warm and typed. With -s it prints the times, which it does not judge."""

import json
import os
import re
import shutil
import signal
import statistics
import subprocess
import sys
import time
from contextlib import suppress

import pytest
from gpu.machine import between_typed_runs, needs_a_gpu
from support import ROOT, wait_for

pytestmark = needs_a_gpu

JOB = """
import os, sys, time
import torch
from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainerCallback, TrainingArguments, set_seed

class Clock(TrainerCallback):
    def on_log(self, args, state, control, logs, **_):
        print(f"step={state.global_step} at={time.time()} main={MAIN} bits={float(logs['loss']).hex()}", flush=True)
        time.sleep(0.1)

MAIN = time.time()
print(f"pid={os.getpid()}", flush=True)
set_seed(1)
with torch.device("cuda"):
    model = GPT2LMHeadModel(GPT2Config())
rows = [{"input_ids": row, "labels": row} for row in torch.randint(50257, (4096, 256))]
quiet = dict(report_to=[], disable_tqdm=True, save_strategy="no", logging_steps=1, ddp_find_unused_parameters=False)
options = TrainingArguments("out", max_steps=10**6, bf16=True, torch_compile="compile" in sys.argv, **quiet)
Trainer(model, options, train_dataset=rows, callbacks=[Clock()]).train()
"""
WRAPPER = '#!/bin/bash\nexport TOKENIZERS_PARALLELISM=false\npython3 train.py "$@"\necho "the job has ended"\n'
WAYS = {
    "wrapper": ("bash run.sh", 1),
    "torchrun": ("torchrun --standalone --nproc-per-node 1 train.py", 2),
    "compile": ("python3 train.py compile", 1),
}
LAPS = int(os.environ.get("DFLASH_LAPS", "3"))


def first_step(log):
    """When it came, when the imports were over, and the bits of its loss."""
    found = wait_for(
        lambda: re.search(r"step=1 at=(\S+) main=(\S+) bits=(\S+)\n|Traceback", log.read_text()), timeout=400
    )
    assert found[1], log.read_text()
    return float(found[1]), float(found[2]), found[3]


@pytest.mark.timeout(900)
@pytest.mark.parametrize("way", WAYS)
def test_a_warm_start_gives_the_typed_starts_loss(tmp_path, way):
    command, pythons = WAYS[way]
    source, by_hand = tmp_path / "source", tmp_path / "by-hand"
    source.mkdir()
    (source / "train.py").write_text(JOB)
    (source / "run.sh").write_text(WRAPPER)
    shutil.copytree(source, by_hand)
    env = {**os.environ, "HOME": str(tmp_path), "PYTHONPATH": f"{ROOT}/src:{os.environ.get('PYTHONPATH')}"}

    def dfops(*words, timed_from=None):
        call, said = [sys.executable, "-m", "dfops", *words], ""
        with subprocess.Popen(call, cwd=source, env=env, stdout=subprocess.PIPE, text=True) as process:
            for line in process.stdout:
                said += line
                if timed_from and line.endswith(" ...\n"):
                    print(f"{line.split()[0]} at {time.time() - timed_from:.2f} s", end=", ")
        assert process.returncode == 0, said
        return said

    def spares():
        return re.findall(r"pid (\d+), ready", dfops("status"))

    def start_by_hand():
        with (tmp_path / "log").open("w") as log:
            return subprocess.Popen(
                command.split(), cwd=by_hand, env=env, stdout=log, stderr=log, start_new_session=True
            )

    def end(process):
        """torchrun gives a rank a session of its own, so the job says what its pid is."""
        for pid in re.findall(r"^pid=(\d+)", (tmp_path / "log").read_text(), re.MULTILINE):
            with suppress(ProcessLookupError):
                os.kill(int(pid), signal.SIGKILL)
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    typed, theirs, ours, losses = start_by_hand(), [], [], set()
    try:
        first_step(tmp_path / "log")
        for number in range(LAPS):
            began = time.time()
            (by_hand / "train.py").write_text(f"{JOB}# {number}\n")
            end(typed)
            between_typed_runs()
            typed = start_by_hand()
            at, main, loss = first_step(tmp_path / "log")
            print(f"\ntyped: imports over at {main - began:.2f} s, first step at {at - began:.2f} s")
            theirs.append(at - began)
            losses.add(loss)
    finally:
        end(typed)

    dfops("init", "localhost", "--", *command.split())
    with (source / "dfops.yml").open("a") as file:
        file.write(f"    job_python: {sys.executable}\n    launch_warm: true\n")
    try:
        assert "cold start" in dfops("pivot")
        for number in range(LAPS):
            wait_for(lambda: len(spares()) == pythons, timeout=90)
            began = time.time()
            (source / "train.py").write_text(f"{JOB}# {number}\n")
            said = dfops("pivot", timed_from=began)
            assert "warm start" in said and "cold start" not in said, said
            at, main, loss = first_step(next(tmp_path.glob("dflash-ops/*/*/current.log")))
            started = json.loads(max(tmp_path.glob("dflash-ops/*/*/runs/0*/run.json")).read_text())["started_at"]
            times = f"started at {started - began:.2f} s, imports over at {main - began:.2f} s"
            print(f"warm: {times}, first step at {at - began:.2f} s")
            ours.append(at - began)
            losses.add(loss)
    finally:
        dfops("stop")

    print(f"{way}: typed {statistics.median(theirs):.2f} s, warm {statistics.median(ours):.2f} s")
    print(f"{way}: ratio {statistics.median(ours) / statistics.median(theirs):.2f}")
    assert len(losses) == 1
