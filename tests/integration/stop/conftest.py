"""A folder to run real jobs in, and an end to all of them afterwards."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

import pytest
from support import ROOT, wait_for

from plugins.module_utils._base import _marker
from plugins.module_utils._process import _killing
from plugins.module_utils._process._escalation import Policy
from plugins.module_utils._process._matching import Selection
from plugins.module_utils._process._processes import Process, Table

PRELUDE = """\
import os, signal, sys, time

def note(name, text=""):
    with open(f"{name}.{os.getpid()}.tmp", "w") as file:
        file.write(str(text))
    os.rename(file.name, name)

def ready(name=None):
    note(name or (sys.argv[1:] or ["ready"])[0], os.getpid())

def idle():
    while True:
        time.sleep(0.05)

def until(name):
    while not os.path.exists(name):
        time.sleep(0.01)

def on(number, action):
    signal.signal(number, lambda *_: action())

def save():
    note("saving")
    until("go")
    print("saved", flush=True)
    note("saved")
    os._exit(0)
"""
SCRIPTS = {
    "train.py": "ready(); idle()",
    "stubborn.py": "signal.signal(signal.SIGTERM, signal.SIG_IGN); ready(); idle()",
    "saver.py": "on(signal.SIGTERM, save); ready(); idle()",
}


class Yard:
    """Scripts note their pid in a file once they are ready. ``saver.py`` saves on TERM until there is a file ``go``."""

    def __init__(self, folder):
        self.folder = folder
        self._children = []
        for name, body in SCRIPTS.items():
            self.script(name, body)

    def script(self, name, body):
        prelude = PRELUDE if name.endswith(".py") else ""
        (self.folder / name).write_text(prelude + textwrap.dedent(body) + "\n")

    def start(self, command, **options):
        """Start an argv, or a shell command line, in a session of its own."""
        argv = ["bash", "-c", command] if isinstance(command, str) else command
        defaults = {"stdin": subprocess.DEVNULL, "env": self.environment, "start_new_session": True}
        self._children.append(subprocess.Popen(argv, cwd=self.folder, **{**defaults, **options}))
        return self._children[-1]

    def launch(self, command, job="dflash", host="gpu1", **options):
        """Start a managed run under the real supervisor, which is returned. Its ``status`` is a path."""
        run = Path(tempfile.mkdtemp(dir=self.folder))
        run.chmod(0o777)
        shutil.copy(ROOT / "plugins/module_utils/_process/_supervisor.py", run / "supervisor.py")
        marker = _marker.Marker(job, host, run.name, str(self.folder), str(self.folder))
        env = {**self.environment, _marker.RUN_VARIABLE: marker.encode(), "SPT_NOENV": "1"}
        python = "/usr/bin/python3" if "user" in options else sys.executable
        with open(run / "lock", "w") as lock:
            supervisor = self.start(
                [python, "-I", "-S", run / "supervisor.py"],
                env={**env, _marker.SUPERVISOR_VARIABLE: "1"},
                stdin=subprocess.PIPE,
                pass_fds=[lock.fileno()],
                **options,
            )
            argv = ["bash", "-o", "pipefail", "-c", command]
            orders = {"argv": argv, "env": env, "cwd": str(self.folder), "locks": [lock.fileno()]}
        with supervisor.stdin as pipe:
            pipe.write(json.dumps(orders).encode())
        supervisor.status = run / "status.json"
        return supervisor

    @property
    def environment(self):
        return {**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}

    def has(self, name):
        return (self.folder / name).exists()

    def read(self, name):
        wait_for(lambda: self.has(name), name)
        return (self.folder / name).read_text()

    def touch(self, name):
        (self.folder / name).touch()

    def pid(self, name="ready"):
        return int(self.read(name))

    def living(self):
        """The pids of everything that runs in the folder."""
        return {process.pid for process in Table() if process.cwd == str(self.folder)}

    def state(self, pid):
        process = Process.find(pid)
        return process and process.stat.state

    def stop(self, *scripts, check=False, wait=None, resume=None, remember=None, **options):
        """Stop scripts of this folder. The default grace is so long that a test which used it up would time out."""
        policy = {"grace": 1000, **{name: options.pop(name) for name in Policy._fields if name in options}}
        programs = [f"{self.folder}/{name}" for name in scripts]
        selection = Selection(**{"programs": programs, "state_dir": str(self.folder), **options})
        token = json.loads(json.dumps(resume))
        return _killing.stop(selection, Policy(**policy), check, wait, token, remember)

    def clear(self):
        def kill_all():
            pids = self.living()
            for pid in pids:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            return not pids

        for child in self._children:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
        wait_for(kill_all, "the test's processes to end")
        for child in self._children:
            child.wait()


@pytest.fixture
def yard():
    # Not tmp_path, which other users cannot enter.
    with tempfile.TemporaryDirectory(prefix="yard") as name:
        os.chmod(name, 0o777)
        yard = Yard(Path(name).resolve())
        yield yard
        yard.clear()
