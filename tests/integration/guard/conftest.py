"""A real job under a real guard, through the modules."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT, run_module, wait_for
from webhook import Webhook

from plugins.module_utils._base._redaction import seal
from plugins.module_utils._process._processes import Table
from plugins.module_utils._state import _runs
from plugins.module_utils._state._store import Store
from plugins.plugin_utils._settings import _guard
from plugins.plugin_utils._settings._variables import Settings

SIMULATOR = ROOT / "examples/simulated_gpus"


class Night:
    secret = "hunter2hunter2"

    def __init__(self, folder, name, hook):
        self.name, self.hook, self.home = name, hook, folder / name
        self.home.mkdir()
        self.naming = {"name": name, "host": "h", "state_dir": str(folder / "state")}

    def settings(self, **variables):
        defaults = {"guard_notify_url": self.hook.url, "job_metrics": {"loss": r"loss=(\S+)"}, "stop_gpu_timeout": 1}
        return _guard.sealed(Settings({**defaults, **variables}.get))

    def start(self, gpus=(0,), options=None, **variables):
        started = run_module(
            "job_start",
            **self.naming,
            command=[sys.executable, "-S", str(ROOT / "tests/lab/night.py")],
            resume_args=["--resume"],
            env=seal({"NIGHT": str(self.home), "PYTHONPATH": str(SIMULATOR), "API_TOKEN": self.secret}),
            gpus=list(gpus),
            ready_log="^ready",
            shm_patterns=[f"night_{self.name}_*"],
            guard=self.settings(**variables),
            **(options or {}),
        )
        assert not started.get("failed") and not started["hints"], started
        return self

    def start_script(self, script, options=None, **variables):
        """Of bash, with no GPU. It finds its home folder in $NIGHT."""
        guard = self.settings(**variables) if variables else None
        options = {"ready_log": "^ready", "env": seal({"NIGHT": str(self.home)}), **(options or {})}
        started = run_module("job_start", **self.naming, command=script, gpus=[], guard=guard, **options)
        assert not started.get("failed"), started
        return self

    def stop(self):
        return run_module("job_stop", **self.naming, jobs=[self.name], gpus=[], shm_patterns=[f"night_{self.name}_*"])

    def ask(self, what, text=""):
        (self.home / "asking").write_text(text)
        return (self.home / "asking").rename(self.home / what)

    @property
    def run(self):
        return _runs.current(Store.of(self.naming))

    @property
    def log(self):
        return Path(self.run.log.path).read_text()

    def seen(self):
        return self.run.observe(self.run.processes(Table()))

    def status(self):
        return run_module("job_info", **self.naming, status=True, gpus=[])["status"]

    def await_guard(self, state):
        return wait_for(lambda: (guard := self.seen()["guard"])["state"] == state and guard, f"a guard that is {state}")

    def processes(self):
        return [process for process in Table() if process.marker and process.marker.job == self.name]

    def event(self, name):
        return self.hook.first(name, job=self.name)

    def events(self):
        return self.hook.names(job=self.name)


@pytest.fixture
def night(tmp_path, monkeypatch):
    """Makes jobs, so that one test can let several wait side by side."""
    monkeypatch.setenv("SIMULATED_GPUS", str(tmp_path / "gpus"))
    monkeypatch.setenv("PATH", f"{SIMULATOR}:{Path(sys.executable).parent}:{os.environ['PATH']}")
    subprocess.run([SIMULATOR / "nvidia-smi", "--simulate", "4"], check=True)
    jobs = []
    with Webhook() as hook:
        yield lambda name="train": jobs.append(Night(tmp_path, name, hook)) or jobs[-1]
        for job in jobs:
            job.stop()
