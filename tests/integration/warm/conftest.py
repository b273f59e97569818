"""A job with launch_warm, in a virtual environment that has one small library."""

import json
import os
import sys
from pathlib import Path

import pytest
from support import run_module, wait_for

from plugins.module_utils._process._processes import Table

LIBRARY = """
import os, sys
IMPORTED_IN = os.getpid()
SETTING = os.environ.get("HEAVY_SETTING")
os.environ["HEAVY_WAS_HERE"] = "1"
print("heavy says hello")
print("heavy warns", file=sys.stderr)
"""


class Job:
    def __init__(self, folder, python=sys.executable):
        self.naming = {"name": "train", "host": "h", "state_dir": str(folder / "state")}
        self.code = folder / "code"
        self.code.mkdir()
        os.spawnv(os.P_WAIT, python, [python, "-m", "venv", "--without-pip", folder / "venv"])
        self.python = folder / "venv/bin/python"
        (self.packages,) = folder.glob("venv/lib/*/site-packages")
        self.install("heavy.py", LIBRARY)
        self.options = {"command": "python train.py", "chdir": str(self.code), "python": str(self.python), "gpus": []}

    def install(self, name, text):
        _write(self.packages / name, text)

    def write(self, name, text):
        _write(self.code / name, text)

    def start(self, **options):
        """Returns what the summary says of the start."""
        given = {**self.naming, **self.options, "warm": True, "ready_log": "^ready", **options}
        self.run = (result := run_module("job_start", **given)).get("run")
        assert not result.get("failed"), result
        return "; ".join(note for note in result["notes"] if note.startswith(("warm", "cold")))

    def kill(self, **options):
        """As a pivot does."""
        result = run_module("process_kill", **self.naming, jobs=["train"], keeps_spares=True, **options)
        run_module("shm_clean", **self.naming, patterns=[], left_by=result["left_by"])
        return result

    def restart(self, **options):
        self.kill()
        return self.start(**options)

    def warm_up(self, spares=1, **options):
        said = self.start(**options)
        self.await_spares(spares)
        return said

    def await_spares(self, count=1):
        wait_for(lambda: [each["state"] for each in self.status()["spares"]] == ["ready"] * count, timeout=100)

    def await_no_spare(self):
        wait_for(lambda: not self.spare_processes())

    def spare_processes(self):
        return [each for each in Table() if each.spare and each.spare.folder.startswith(self.naming["state_dir"])]

    def stop(self):
        return run_module("job_stop", **self.naming, jobs=["train"], gpus=[], grace=0)

    def status(self):
        return run_module("job_info", **self.naming, status=True, gpus=[])["status"]

    def await_end(self):
        return wait_for(lambda: (run := self.status()["run"])["state"] not in ("running", "starting") and run)

    @property
    def log(self):
        return Path(self.naming["state_dir"], "train/h/current.log").read_text()

    def said(self):
        """The JSON after each "ready" in the log."""
        return [json.loads(line[5:]) for line in self.log.splitlines() if line.startswith("ready ")]


def _write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


@pytest.fixture
def job(request, tmp_path):
    job = Job(tmp_path, getattr(request, "param", sys.executable))
    yield job
    assert job.stop()["done"]
    assert not job.spare_processes()
