"""A job whose modules run in this process, with real processes under them."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import wait_for

from plugins.module_utils import _engine
from plugins.module_utils._base._errors import OpsError
from plugins.plugin_utils._calls._caller import checked
from plugins.plugin_utils._shipping import _delivery, _source


def write(folder, files):
    """None removes a file."""
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            path.unlink()
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())


def contents(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in Path(folder).rglob("*") if path.is_file()}


class Job:
    write, contents = staticmethod(write), staticmethod(contents)

    def __init__(self, folder, host="h", name="train"):
        self.root, self.src = folder, folder / "src"
        self.src.mkdir(exist_ok=True)
        self.naming = {"name": name, "host": host, "state_dir": str(folder / "state")}
        self.state = folder / "state" / name / host
        self.work = self.state / "work"

    def call(self, module, check=False, **options):
        result = _engine.answer(module, json.loads(json.dumps(checked(module, {**self.naming, **options}))), check)
        assert "exception" not in result, result["exception"]
        if result.get("failed"):
            raise OpsError.of_result(result)
        return {**result, "hints": result.get("hints", [])}

    def deploy(self, files=(), shared=(), check=False, **options):
        write(self.src, dict(files))
        source = _source.scan(str(self.src), (), dict(shared), 1024, 100_000)

        def append(data, path):
            with open(path, "ab") as file:
                file.write(data)

        def call(more):
            return self.call("job_release", check, gpus=[], **options, **more)

        return _delivery.deliver(source, call, append, check)

    def start(self, run, command="true", **options):
        """The command runs, and the job then idles."""
        ready = {"command": f"{command}\necho; echo ready; exec sleep 600 #", "ready_log": "^ready"}
        return self.call("job_start", run=run, gpus=[], **{**ready, **options})

    def stop(self, **options):
        return self.call("job_stop", jobs=[self.naming["name"]], gpus=[], **options)

    def restart(self, run, command="true", **options):
        self.stop()
        return self.start(run, command, **options)

    def files_of(self, run):
        return self.call("job_info", run=run)["runs"][0]["files"]

    def saved_by(self, run):
        return contents(self.files_of(run)["path"])

    def log(self):
        return (self.state / "current.log").read_text()

    def await_log(self, text):
        wait_for(lambda: text in self.log(), text, timeout=300)


@pytest.fixture
def jobs(tmp_path, monkeypatch):
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PATH", f"{os.path.dirname(sys.executable)}:/usr/bin:/bin")
    made = []

    def make(folder=tmp_path, **naming):
        made.append(Job(folder, **naming))
        return made[-1]

    yield make
    for job in made:
        job.stop(grace=0)


@pytest.fixture
def job(jobs):
    return jobs()


@pytest.fixture
def disk(tmp_path):
    """Mounts a file system of its own."""
    mounted = []

    def mount(kind, size):
        mounted.append(folder := tmp_path / f"disk-{len(mounted)}")
        folder.mkdir()
        if kind == "tmpfs":
            subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", folder], check=True)
        else:
            image = f"{folder}.img"
            subprocess.run(f"truncate -s {size} {image} && /sbin/mkfs.{kind} -q {image}", shell=True, check=True)
            if subprocess.run(["mount", "-o", "loop", image, folder], check=False).returncode:
                mounted.pop()
                pytest.skip(f"this kernel cannot mount an image of {kind}")
        return folder

    yield mount
    for folder in mounted:
        subprocess.run(["umount", "--lazy", folder], check=True)
