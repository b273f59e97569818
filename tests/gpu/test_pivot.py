"""A whole pivot on a real NVIDIA GPU, which must be idle, through the local connection."""

import os
import re
import subprocess
import sys

from gpu.machine import Machine, needs_a_gpu

from plugins.module_utils._gpu import _gpus

pytestmark = needs_a_gpu

JOB = """
import time, torch
memory = torch.ones({gib} << 30, dtype=torch.uint8, device="cuda")
pinned = torch.empty(8 << 30, dtype=torch.uint8, pin_memory=True)
torch.cuda.synchronize()
print("ready with {gib} GiB", flush=True)
time.sleep(600)
"""


def test_a_job_with_gpu_and_pinned_memory_is_pivoted_and_rolled_back(tmp_path):
    script = tmp_path / "gpu_trainer.py"
    machine = Machine(
        tmp_path,
        deploy_src=script,
        stop_programs=[script],
        stop_cuda_probe=True,
        launch_command="python3 gpu_trainer.py",
        launch_ready_log="^ready",
    )

    def pivot(gib, ok=True):
        script.write_text(JOB.format(gib=gib))
        return machine.play("pivot", ok)["text"]

    def used_gib():
        return _gpus.read(0)[0]["used_mib"] // 1024

    script.write_text(JOB.format(gib=2))
    env = {**os.environ, "CUDA_VISIBLE_DEVICES": _gpus.read(0)[0]["uuid"]}
    by_hand = subprocess.Popen([sys.executable, script], env=env, stdout=subprocess.PIPE)
    try:
        assert by_hand.stdout.readline().startswith(b"ready")
        assert re.search(r"gpu +running +1 by TERM .* 0: \d{1,3}/\d+", pivot(4))
        assert (by_hand.poll(), used_gib()) == (-15, 4)

        pivot(6)
        assert used_gib() == 6

        assert "OutOfMemoryError" in pivot(4000, ok=False)
        assert "ready with 6 GiB" in machine.log.read_text()
        assert re.search(r"gpu +running", machine.play("status")["text"])
    finally:
        by_hand.kill()
        machine.play("stop")
    assert used_gib() == 0
