"""Stop and verify on a real NVIDIA GPU, which must be idle, with the real nvidia-smi and PyTorch."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from gpu.machine import needs_a_gpu
from support import ROOT, run_module, wait_for

from plugins.module_utils._gpu import _cuda_probe, _gpus
from plugins.module_utils._process._processes import Process

pytestmark = needs_a_gpu

JOB = """
import ctypes, os, signal, threading, time, torch
memory = torch.ones(4 << 30, dtype=torch.uint8, device="cuda")
torch.cuda.synchronize()
"""


def reading():
    return _gpus.read(0)[0]


@pytest.fixture
def start():
    """Start a job on GPU 0. It prints a line when it is ready."""
    children = []
    env = {**os.environ, "CUDA_VISIBLE_DEVICES": run_module("gpu_free_check", gpus=0)["gpus"][0]["uuid"]}

    def start(*arguments):
        command = [sys.executable, "-u", *arguments]
        children.append(subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True, start_new_session=True))
        return children[-1]

    yield start
    for child in children:
        with suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
        child.communicate()


@pytest.fixture
def job(start, tmp_path):
    def job(code):
        (tmp_path / "gpu_job.py").write_text(JOB + code)
        child = start(tmp_path / "gpu_job.py")
        return child, int(child.stdout.readline())

    return job


def busy():
    result = run_module("gpu_free_check", gpus=0, timeout=0)
    print(result.get("msg"))
    assert result["gpus"][0]["state"] == "busy"
    return result["gpus"][0]["holders"]


def stop_and_find_free(program="gpu_job.py", **options):
    result = run_module("process_kill", programs=[program], **options)
    (gpu,) = _gpus.wait_free(0, timeout=0)["gpus"]
    print(f"stopped in {result['seconds']} s, leaving {gpu['used_mib']} MiB in use")
    return [process["pid"] for process in result["stopped"]]


def test_a_forked_child_holds_its_dead_parent_s_memory(job):
    parent, child = job("if os.fork() == 0: print(os.getpid())\ntime.sleep(600)")
    parent.kill()
    parent.wait()
    assert [(holder["pid"], holder["used_mib"]) for holder in busy()] == [(child, None)]
    assert stop_and_find_free() == [child]


def test_a_process_without_its_main_thread_holds_memory(job):
    _child, pid = job(
        "threading.Thread(target=time.sleep, args=[600]).start()\n"
        "print(os.getpid())\nctypes.CDLL(None).pthread_exit(None)"
    )
    wait_for(lambda: Process.find(pid).stat.state == "Z")
    (holder,) = busy()
    assert (holder["pid"], Path(holder["command"]).name) == (pid, "gpu_job.py")
    assert stop_and_find_free(grace=2) == [pid]


def test_a_stop_returns_only_when_pinned_memory_is_back(job):
    _child, pid = job(
        "pinned = torch.empty(16 << 30, dtype=torch.uint8, pin_memory=True)\nprint(os.getpid())\ntime.sleep(600)"
    )
    (holder,) = busy()
    assert holder["pid"] == pid
    assert holder["used_mib"] > 4096
    assert stop_and_find_free(signal="KILL") == [pid]


def test_the_probe_passes_and_leaves_no_memory():
    before = run_module("gpu_free_check", gpus=0)["gpus"][0]
    result = run_module("gpu_free_check", gpus=before["uuid"], cuda_probe=True)
    print(f"probed in {result['seconds']} s")
    assert (result["done"], result["probed"]) == (True, True)
    assert reading()["used_mib"] == before["used_mib"]


def test_a_gpu_that_does_not_exist_fails_the_check_and_the_probe():
    absent = "GPU-00000000-1111-2222-3333-444444444444"
    for gpus in ("99", "0,99", absent):
        assert "There is no GPU" in run_module("gpu_free_check", gpus=gpus)["msg"]
    assert _cuda_probe.failures([reading()["uuid"], absent]) == {absent: "cuInit returned CUDA_ERROR_NO_DEVICE (100)"}


def test_the_example_job_trains_with_cuda(start):
    job = start(ROOT / "examples/pipeline/train_dflash_pipeline.py", "--role", "all", "--lr", "0.5")
    log = "".join(job.stdout.readline() for _line in range(12))
    print(log)
    assert "drafter uses CUDA" in log
    assert float(log.rpartition("loss=")[2].split()[0]) < 0.1
    assert [holder["pid"] for holder in busy()] == [job.pid]
    assert stop_and_find_free("train_dflash_pipeline.py") == [job.pid]
    assert "checkpoint saved" in job.stdout.read()
    assert run_module("shm_clean", patterns=["dflash_shard_*"])["changed"]
