"""A source and a host's home in one temporary folder, with the controller's and the host's code between them."""

import json
import os
import sys
from pathlib import Path

import pytest

from plugins.module_utils._base import _options
from plugins.module_utils._deploy import _launch_checks, _staging
from plugins.module_utils._state import _releases, _request
from plugins.module_utils._state._store import Store
from plugins.plugin_utils._shipping import _delivery, _source

SPEC = _options.spec("job_check")
DEFAULTS = {
    **{name: option.get("default") for name, option in SPEC.items()},
    **{"name": "train", "gpus": [], "links": {}, "check_command": None, "check_timeout": 60, "keep": 10},
    **{"requirements": None, "system_packages": False},
}


class Site:
    def __init__(self, folder):
        self.src = folder / "src"
        self.home = folder / "home"
        self.src.mkdir()
        self.home.mkdir()
        self.store = Store("train", "localhost", str(self.home / "dflash-ops"))
        self.releases = Path(self.store.path("releases"))

    def write(self, name, content="", mode=0o644):
        path = self.src / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        path.chmod(mode)
        return path

    def stage(self, check=False, shared=None, exclude=(), send=None, **options):
        def call(more):
            return json.loads(json.dumps(_staging.stage({**DEFAULTS, **options, **more}, check)))

        def append(data, path):
            with open(path, "ab") as file:
                file.write(data)

        source = _source.scan(str(self.src), exclude, shared or {}, 1024, 100_000)
        return _delivery.deliver(source, call, send or append, check)

    def check(self, check=False, **options):
        return _launch_checks.check_host({**DEFAULTS, **options}, check)

    def version(self, number, **options):
        """Stage another version of the code, and return its release."""
        self.write("train.py", f"version = {number}\n")
        return self.stage(**options)["release"]

    def record_run(self, run_id, release, good=True, job="train", replaced=()):
        store = self.store.sibling(job)
        store.create()
        folder = store.path("runs", f"{len(store.names_in('runs')) + 1:06d}_{run_id}")
        os.mkdir(folder)
        spec = _request.spec_of({**DEFAULTS, "command": "true"})._replace(release=release)
        record = {"started_at": 1.0, "spec": spec._asdict(), "log": "x.log", "origin": {}, "replaced": list(replaced)}
        Path(folder, "run.json").write_text(json.dumps({**record, "good": good, "format": 1}))
        return Path(folder, "run.json")

    def kept(self):
        return set(_releases.names(self.store))

    @staticmethod
    def listing(folder):
        """Each path under a folder, with its link's target, or its mode and content."""
        return {
            str(path.relative_to(folder)): os.readlink(path)
            if path.is_symlink()
            else (path.stat().st_mode, path.is_file() and path.read_bytes())
            for path in Path(folder).rglob("*")
        }


@pytest.fixture
def site(tmp_path, monkeypatch):
    site = Site(tmp_path)
    monkeypatch.setenv("HOME", str(site.home))
    monkeypatch.setenv("PATH", f"{os.path.dirname(sys.executable)}:/usr/bin:/bin")
    return site
