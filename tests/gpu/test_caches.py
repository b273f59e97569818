"""An edit or a rollback builds nothing again on a real GPU. With -s, it prints the times beside the typed cycle's."""

import json
import os
import re
import shutil
import signal
import statistics
import subprocess
import sys
import time

import pytest
from gpu.machine import between_typed_runs, needs_a_gpu
from support import ROOT, wait_for

pytestmark = needs_a_gpu

KERNEL = """
#include <torch/extension.h>
__global__ void twice_kernel(float* x, int n) { int i = blockIdx.x * 256 + threadIdx.x; if (i < n) x[i] *= 2; }
void twice(torch::Tensor x) { twice_kernel<<<(x.numel() + 255) / 256, 256>>>(x.data_ptr<float>(), x.numel()); }
PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("twice", &twice); }
"""
JOB = """
import time, torch
from torch.utils.cpp_extension import load
op = load("op", ["op.cu"])
layer = torch.nn.TransformerEncoderLayer(256, 4, batch_first=True)
model = torch.nn.TransformerEncoder(layer, 6).cuda()
compiled, optimizer = torch.compile(model), torch.optim.AdamW(model.parameters())
for step in range(1, 10**6):
    batch = torch.randn(8, 128, 256, device="cuda")
    op.twice(batch)
    compiled(batch).square().mean().backward()
    optimizer.step()
    print(f"step={step} at={time.time()}", flush=True)
    time.sleep(0.1)
"""
LAPS = 5


def first_step_at(log):
    return float(wait_for(lambda: re.search(r"step=1 at=(\S+)\n", log.read_text()), timeout=400)[1])


@pytest.mark.timeout(900)
def test_an_extension_and_compiled_code_are_built_once(tmp_path):
    source, by_hand, caches = tmp_path / "source", tmp_path / "by-hand", tmp_path / "caches"
    source.mkdir()
    (source / "op.cu").write_text(KERNEL)
    (source / "train.py").write_text(JOB)
    shutil.copytree(source, by_hand)

    def env(way):
        folders = {"TORCH_EXTENSIONS_DIR": caches / way / "ops", "TORCHINDUCTOR_CACHE_DIR": caches / way / "inductor"}
        return {**os.environ, **folders, "HOME": tmp_path, "PYTHONPATH": f"{ROOT}/src:{os.environ.get('PYTHONPATH')}"}

    def dfops(*words):
        began = time.time()
        subprocess.run([sys.executable, "-m", "dfops", *words], cwd=source, env=env("ours"), check=True)
        return began

    def lap(*words):
        began = dfops(*words)
        run = json.loads(max(tmp_path.glob("dflash-ops/*/*/runs/0*/run.json")).read_text())
        print(f"the job was started after {run['started_at'] - began:.2f} s")
        return first_step_at(next(tmp_path.glob("dflash-ops/*/*/current.log"))) - began

    def start_by_hand():
        with (tmp_path / "log").open("w") as log:
            command = [sys.executable, "train.py"]
            return subprocess.Popen(command, cwd=by_hand, env=env("typed"), stdout=log, start_new_session=True)

    def end(process):
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def builds():
        return {
            path: path.stat().st_mtime_ns for path in (caches / "ours").rglob("*") if path.suffix in (".so", ".cubin")
        }

    dfops("init", "localhost", "train.py")
    with (source / "dfops.yml").open("a") as file:
        file.write(f"    job_python: {sys.executable}\n    launch_ready_log: step=\n")
    theirs, ours, typed = [], [], None
    try:
        dfops("pivot", "-e", "launch_ready_log=^", "-e", "launch_settle=0")
        typed = start_by_hand()  # The first builds take minutes, so they run side by side.
        first_step_at(next(tmp_path.glob("dflash-ops/*/*/current.log")))
        first_step_at(tmp_path / "log")
        built = builds()
        end(typed)
        dfops("stop")
        typed = start_by_hand()
        first_step_at(tmp_path / "log")
        for number in range(LAPS):
            began = time.time()
            (by_hand / "train.py").write_text(f"{JOB}# {number}\n")
            end(typed)
            between_typed_runs()
            typed = start_by_hand()
            theirs.append(first_step_at(tmp_path / "log") - began)
        end(typed)
        dfops("resume")
        for number in range(LAPS):
            (source / "train.py").write_text(f"{JOB}# {number}\n")
            ours.append(lap("pivot"))
        back = lap("rollback")
    finally:
        if typed and typed.returncode is None:
            end(typed)
        dfops("stop")

    ratio = statistics.median(ours) / statistics.median(theirs)
    print(f"typed {theirs}, pivot {ours}, rollback {back}, ratio of medians {ratio:.2f}")
    assert any(path.name == "op.so" for path in built)
    assert builds() == built
