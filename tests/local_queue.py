"""A real queue on this machine. The playbooks run in the model's interpreter, and each call in a process of its own."""

import json
import os
import shutil
import subprocess
import sys
from unittest import mock

from lab.queues import Events
from model.interpreter import Play
from support import ROOT, wait_for

from plugins.module_utils._process._processes import Table
from plugins.module_utils._state._queue import Queue
from plugins.module_utils._state._store import Store

SIMULATOR = ROOT / "examples/simulated_gpus"
_CALL = """
import json, sys
from plugins.module_utils import _engine
print(json.dumps(_engine.answer(*json.load(sys.stdin))))
"""


class LocalQueue:
    def __init__(self, folder, gpus=2, **variables):
        self.folder, self.events, self.source = folder, Events(folder / "shared"), folder / "source"
        self.source.mkdir()
        shutil.copy(ROOT / "tests/lab/experiment.py", self.source / "train.py")
        self.env = {**os.environ, "SIMULATED_GPUS": str(folder / "gpus"), "EXPERIMENTS": str(self.events.folder)}
        self.env["PATH"] = f"{SIMULATOR}:{os.path.dirname(sys.executable)}:{os.environ['PATH']}"
        subprocess.run([SIMULATOR / "nvidia-smi", "--simulate", str(gpus)], env=self.env, check=True)
        self.store = Store("train", "h", str(folder / "state"))
        self.queue = Queue(self.store)
        self.variables = {
            "job_name": "train",
            "job_state_dir": self.store.state_dir,
            "deploy_src": str(self.source),
            "launch_command": [sys.executable, "-S", "train.py"],
            "launch_resume_args": "--resume",
            **variables,
        }

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.play("stop", job_gpus=[])

    def _call(self, _execute, _python, module, options, check):
        given = json.dumps([module, options, check])
        done = subprocess.run(
            [sys.executable, "-S", "-c", _CALL], input=given, cwd=ROOT, env=self.env, stdout=-1, text=True, check=True
        )
        result = json.loads(done.stdout)
        assert "exception" not in result, result["exception"]
        return result

    def play(self, playbook, ok=True, **variables):
        with (
            mock.patch("plugins.plugin_utils._calls._cheap_call.call", self._call),
            mock.patch("ansible.constants.DEFAULT_LOCAL_TMP", str(self.folder / "board")),
        ):
            is_ok, summary = Play(["h"], ["h"], {**self.variables, **variables}, {}).run(playbook)
        assert is_ok == ok, summary["text"]
        return summary

    def sweep(self, variants, **variables):
        variants = {label: {"args": args} for label, args in variants.items()}
        return self.play("sweep", sweep_detach=True, sweep_variants=variants, **variables)

    def standing(self):
        return self.queue.standing(Table())

    def await_state(self, state):
        """Returns the queue's report."""
        log = self.store.path("queue", "guard.log")
        wait_for(lambda: os.path.getsize(log) or self.standing()["state"] == state, f"a queue that is {state}")
        with open(log) as file:
            assert not file.read()
        standing = self.standing()
        return self.play("queue", ok=state != "down" and (not standing["pause"] or standing["has_given_way"]))
