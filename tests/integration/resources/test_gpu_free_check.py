"""Verifying simulated GPUs that real processes hold."""

import ctypes.util
import os
import signal
import subprocess
import sys

import pytest
from support import ROOT, run_module, wait_for

from plugins.module_utils._base._errors import OpsError
from plugins.module_utils._gpu import _cuda_probe, _gpus, _nvidia_smi
from plugins.module_utils._process._processes import Process, Table

NEW_PIDS = ["unshare", "--pid", "--fork", "--mount-proc"]


@pytest.fixture
def hold(gpus, spawn):
    def hold(index, then="", env=None, **options):
        env = {"CUDA_VISIBLE_DEVICES": str(index), **(env or {})}
        return spawn(f"import hold; hold.hold(20000)\n{then}", env=env, **options)

    return hold


def failure(gpus, **options):
    with pytest.raises(OpsError) as caught:
        _gpus.wait_free(gpus, **{"timeout": 0, **options})
    return str(caught.value), caught.value.details.get("gpus")


def pids(gpu):
    return [holder["pid"] for holder in gpu["holders"]]


def children_of(pid):
    return [process.pid for process in Table() if process.stat.ppid == pid]


def test_free_gpus_pass_whatever_the_others_do(hold):
    hold(0)
    result = run_module("gpu_free_check", gpus="3,1")
    assert (result["changed"], result["done"], result["probed"]) == (False, True, False)
    assert [(gpu["index"], gpu["state"], gpu["used_mib"], gpu["holders"]) for gpu in result["gpus"]] == [
        (3, "free", 0, []),
        (1, "free", 0, []),
    ]
    assert [gpu["used_mib"] for gpu in _gpus.read(None)] == [20000, 0, 0, 0]
    assert [gpu["index"] for gpu in _gpus.read(result["gpus"][0]["uuid"])] == [3]


def test_holders_are_named_and_left_running(hold, managed):
    by_hand, job = hold(1), hold(1, env=managed())
    result = run_module("gpu_free_check", timeout=0.1)
    assert result["failed"]
    assert [gpu["state"] for gpu in result["gpus"]] == ["free", "busy", "free", "free"]
    assert "GPU 1 is busy, with 40000 MiB in use" in result["msg"]
    assert f"pid {by_hand.pid} (root) holds 20000 MiB, {sys.executable} -S" in result["msg"]
    assert f"pid {job.pid} (root, job train of t1) holds 20000 MiB" in result["msg"]
    assert {holder["pid"]: holder.get("job") for holder in result["gpus"][1]["holders"]} == {
        by_hand.pid: None,
        job.pid: "train",
    }
    assert (by_hand.poll(), job.poll()) == (None, None)


def test_a_forked_child_is_named_for_its_dead_parent(hold):
    hold(0)
    parent = hold(2, then="os.fork() or signal.pause()")
    (child,) = children_of(parent.pid)
    parent.kill()
    parent.wait()
    message, (gpu,) = failure(2)
    assert pids(gpu) == [child]
    assert f"lists pid {parent.pid}, dead or hidden" in message
    assert f"pid {child} (root) has the device open" in message
    os.kill(child, signal.SIGKILL)
    assert _gpus.wait_free(2)["done"]


def test_a_holder_without_its_main_thread_is_named(gpus, start):
    code = (
        "import ctypes, hold, signal, threading; hold.hold()\n"
        "threading.Thread(target=signal.pause).start(); ctypes.CDLL(None).pthread_exit(None)"
    )
    holder = start(sys.executable, "-c", code, env={"PYTHONPATH": str(ROOT / "examples/simulated_gpus")})
    wait_for(lambda: Process.find(holder.pid).stat.state == "Z")
    assert "[No data]" in subprocess.check_output("nvidia-smi", text=True)
    _message, (gpu,) = failure(0)
    assert pids(gpu) == [holder.pid]
    assert "import ctypes" in gpu["holders"][0]["command"]


def test_a_container_s_holder_is_named_from_outside_and_only_counted_from_a_sibling(hold):
    (inner,) = children_of(hold(0, under=NEW_PIDS).pid)
    assert pids(failure(0)[1][0]) == [inner]
    code = "from plugins.module_utils._gpu import _gpus; _gpus.wait_free(0, timeout=0)"
    sibling = subprocess.run([*NEW_PIDS, sys.executable, "-c", code], cwd=ROOT, capture_output=True, check=False)
    assert b"busy, with 20000 MiB in use: no holder can be seen from here" in sibling.stderr


def test_a_pid_of_another_namespace_does_not_blame_its_namesake(gpus, hold, spawn):
    holder, innocent = hold(0), spawn()
    (gpus / "faults/foreign-pid").write_text(str(innocent.pid))
    assert pids(failure(0)[1][0]) == [holder.pid]


def test_the_persistence_daemon_is_no_holder(gpus, start):
    (gpus / "faults/display").write_text("900")
    code = f"import os; os.set_inheritable(os.open('{gpus}/nvidia100', os.O_PATH), True)\n"
    daemon = start(sys.executable, "-c", code + "os.execvp('sleep', ['nvidia-persistenced', '600'])")
    wait_for(lambda: Process.find(daemon.pid).argv[:1] == ["nvidia-persistenced"])
    assert pids(failure(0)[1][0]) == []


def test_it_waits_for_memory_that_comes_back_late(gpus, hold):
    drain = gpus / "faults/drain"
    drain.write_text("3600")
    holder = hold(0)
    holder.kill()
    holder.wait()
    early = _gpus.wait_free(0, wait=0.1)
    assert (early["done"], early["gpus"][0]["state"]) == (False, "busy")
    assert "is busy" in failure(0, timeout=0.1, wait=5)[0]
    drain.write_text("1.5")
    assert _gpus.wait_free(0)["gpus"][0]["used_mib"] == 0


def test_memory_that_stays_counted_gets_the_remedy_and_a_live_holder_does_not(gpus, hold):
    (gpus / "faults/drain").write_text("3600")
    holder = hold(0)
    assert "processes_only" not in failure(0)[0]
    holder.kill()
    holder.wait()
    assert "(GH200, GB200), turn on processes_only (the variable stop_gpu_processes_only)" in failure(0)[0]
    assert _gpus.wait_free(0, timeout=0, processes_only=True)["done"]


def test_a_display_and_an_mps_server_fit_in_the_allowance(gpus):
    (gpus / "faults/display").touch()
    (gpus / "faults/mps").touch()
    assert _gpus.wait_free(0, timeout=0)["gpus"][0]["used_mib"] == 330
    assert "busy, with 330 MiB in use: no holder" in failure(0, max_used_mib=100)[0]


def test_a_small_process_fits_in_it_unless_it_is_a_job_or_has_only_just_come(gpus, spawn, managed):
    spawn("import hold; hold.hold(176)", {"CUDA_VISIBLE_DEVICES": "0"})
    spawn("import hold; hold.hold(176)", {"CUDA_VISIBLE_DEVICES": "1", **managed()})
    assert _gpus.wait_free(0, timeout=0)["done"]
    for gpu, options in ((0, {"max_used_mib": 100}), (0, {"already_waited": 3600}), (1, {})):
        assert "holds 176 MiB" in failure(gpu, **options)[0]


@pytest.mark.parametrize("word", ["[N/A]", "[Insufficient Permissions]"])
def test_unreadable_memory_is_unknown_unless_processes_decide(gpus, hold, word):
    (gpus / "faults/unreadable").write_text(word)
    holder = hold(1)
    message, (gpu,) = failure(0)
    assert (gpu["state"], gpu["used_mib"]) == ("unknown", None)
    assert "turn on processes_only" in message
    assert _gpus.wait_free(0, timeout=0, processes_only=True)["done"]
    assert pids(failure(1, processes_only=True)[1][0]) == [holder.pid]


def test_a_gpu_that_does_not_exist_fails_at_once(gpus):
    assert "There is no GPU 4, 5 on this host: nvidia-smi shows 0, 1, 2, 3." in failure("3-5", timeout=3600)[0]
    assert "twice" in failure([0, _gpus.read(0)[0]["uuid"]])[0]


def test_a_failing_nvidia_smi_is_quoted(gpus):
    (gpus / "faults/mismatch").touch()
    with pytest.raises(OpsError, match='status 18: "Failed to initialize NVML: Driver/library version mismatch'):
        _gpus.read(None)


def test_a_missing_or_silent_nvidia_smi_fails_unless_there_are_no_gpus():
    assert "Cannot run /missing/nvidia-smi" in run_module("gpu_free_check", nvidia_smi="/missing/nvidia-smi")["msg"]
    assert "lists no GPU" in failure(None, nvidia_smi="true")[0]
    assert run_module("gpu_free_check", gpus=[], cuda_probe=True, nvidia_smi="/missing/nvidia-smi")["done"]
    assert _gpus.read([], "/missing/nvidia-smi") == []


def test_a_hung_nvidia_smi_is_ended(gpus, monkeypatch):
    (gpus / "faults/hang").touch()
    monkeypatch.setattr(_nvidia_smi, "TIMEOUT", 0.5)
    before = children_of(os.getpid())
    assert "no answer in 0.5 s" in failure(None)[0]
    assert children_of(os.getpid()) == before


def test_an_nvidia_smi_that_outlasts_kill_is_left_behind(gpus, monkeypatch, tmp_path):
    """What keeps the pipe open here is in a session of its own, where the KILL does not reach it."""
    program = tmp_path / "nvidia-smi"
    program.write_text(f"#!/bin/sh\nsetsid sleep 600 &\necho $! >{tmp_path}/pid\nwait\n")
    program.chmod(0o755)
    monkeypatch.setattr(_nvidia_smi, "TIMEOUT", 1)
    with pytest.raises(OpsError, match="no answer"):
        _gpus.read(None, str(program))
    os.kill(int((tmp_path / "pid").read_text()), signal.SIGKILL)


@pytest.mark.parametrize(
    ("options", "why"),
    [({"timeout": -1}, "0 or more"), ({"max_used_mib": -1}, "0 or more"), ({"timeout": "nan"}, "a number, not nan")],
)
def test_impossible_limits_are_refused(options, why):
    assert f"must be {why}" in run_module("gpu_free_check", gpus=[], **options)["msg"]


def test_a_gpu_that_cuda_cannot_use_fails_the_probe_except_in_check_mode(gpus):
    result = run_module("gpu_free_check", gpus="0,1", cuda_probe=True)
    cause = "cuInit returned" if ctypes.util.find_library("cuda") else "libcuda.so.1: cannot open"
    assert f"GPU 1 reads free, but the CUDA probe failed: {cause}" in result["msg"]
    assert [gpu["state"] for gpu in result["gpus"]] == ["unknown", "unknown"]
    checked = run_module("gpu_free_check", check=True, cuda_probe=True)
    assert (checked["done"], checked["probed"]) == (True, False)


def test_a_hung_probe_is_ended(gpus, monkeypatch, tmp_path):
    """The loader blocks on a library that is a named pipe."""
    os.mkfifo(tmp_path / "libcuda.so.1")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    monkeypatch.setattr(_cuda_probe, "TIMEOUT", 1)
    before = children_of(os.getpid())
    assert "the CUDA probe failed: no answer in 1 s" in failure("0,1", cuda_probe=True)[0]
    assert children_of(os.getpid()) == before
