"""This machine as the one host of a GPU test, through the local connection.

DFLASH_TRIALS_ON_CPU=1 runs the trials and the queue on the CPU, which checks those tests and proves nothing of a GPU.
"""

import json
import os
import subprocess
import sys
import time

import pytest
from support import ROOT

HAS_A_GPU = os.path.exists("/dev/nvidiactl")
ON_CPU = bool(os.environ.get("DFLASH_TRIALS_ON_CPU"))
needs_a_gpu = pytest.mark.skipif(not HAS_A_GPU, reason="there is no NVIDIA GPU here")
needs_a_gpu_or_the_cpu = pytest.mark.skipif(not (HAS_A_GPU or ON_CPU), reason="there is no NVIDIA GPU here")


class Machine:
    def __init__(self, folder, **settings):
        self.folder, self.log = folder, folder / "state/train/gpu/current.log"
        variables = {
            "ansible_connection": "local",
            "ansible_python_interpreter": sys.executable,
            "job_name": "train",
            "job_state_dir": folder / "state",
            "job_python": sys.executable,
            "job_gpus": [] if ON_CPU else 0,
            "summary_json": folder / "summary.json",
            **settings,
        }
        (folder / "hosts.json").write_text(json.dumps({"all": {"hosts": {"gpu": variables}}}, default=os.fspath))

    def play(self, playbook, ok=True, **extra):
        """Its summary. The exit code must agree."""
        file = self.folder / "summary.json"
        file.unlink(missing_ok=True)
        command = [sys.executable, "-m", "ansible", "playbook", f"playbooks/{playbook}.yml"]
        command += ["-i", self.folder / "hosts.json", "-e", json.dumps(extra)]
        env = {**os.environ, "XDG_CACHE_HOME": self.folder / "cache"}
        done = subprocess.run(
            command, cwd=ROOT, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
        )
        assert file.exists(), done.stdout + done.stderr
        summary = json.loads(file.read_text())
        print(summary["text"], end="\n\n")
        assert done.returncode == (0 if summary["ok"] else 2), done.stdout + done.stderr
        assert ok in (None, summary["ok"])
        return summary


def between_typed_runs():
    time.sleep(2)
    subprocess.run(["nvidia-smi"], stdout=subprocess.DEVNULL, check=True)
