"""The switch of code and files is cut at every change that it makes to the disk, and one rerun finishes it."""

import builtins
import contextlib
import errno
import itertools
import os
import shutil

import pytest

from plugins.module_utils._base._errors import OpsError
from plugins.module_utils._run import _supervising, _waiting

CHANGES = ("rename", "replace", "unlink", "rmdir", "mkdir", "link", "symlink", "sendfile", "fsync", "utime", "chmod")
OLD = {"train.py": "old", "same.py": "same", "out/.keep": "", "pkg/gone.py": "old", "shape": "a file"}
NEW = {"train.py": "new", "same.py": "same", "out/.keep": "", "added/a.py": "new", "shape/a": "a folder"}


def saves(run):
    own = dict.fromkeys(("out/ckpt.pt", f"steps/{run}/model.pt", "same.py"), run)
    return own, {"ckpt.pt": run, f"checkpoint-{run}/model.pt": run}


class Cut:
    """From the nth change on, a killed process makes none at all. A full disk still renames and removes."""

    def __init__(self, monkeypatch, at, kind):
        self.left, self.kind = at, kind
        for module, name in (*((os, name) for name in CHANGES), (builtins, "open")):
            monkeypatch.setattr(module, name, self._cut(name, getattr(module, name)))

    def _cut(self, name, real):
        def change(*args, **options):
            is_reading = name == "open" and set((*args, "r")[1]) <= set("rb")
            if not is_reading and not (self.kind == "full" and name in ("unlink", "rmdir", "utime", "chmod")):
                self.left -= 1
                if self.left < 0:
                    raise KeyboardInterrupt if self.kind == "killed" else OSError(errno.ENOSPC, "No space left")
            return real(*args, **options)

        return change


@pytest.mark.parametrize("kind", ["killed", "full"])
@pytest.mark.parametrize("then", ["again", pytest.param("forward", marks=pytest.mark.slow)])
def test_one_rerun_finishes_a_way_back_that_was_cut(jobs, disk, monkeypatch, kind, then):
    monkeypatch.setattr(_supervising, "supervise", lambda *_: None)
    monkeypatch.setattr(_waiting, "wait", lambda *_: {"notes": []})
    volume = disk("tmpfs", "100m")
    for at in itertools.count():
        (volume / str(at)).mkdir()
        job = jobs(volume / str(at))
        data = job.root / "ck"
        for run, code in (("1", OLD), ("2", NEW)):
            shutil.rmtree(job.src)
            job.deploy(code, {"ck": str(data)})
            job.start(run)
            for folder, files in zip((job.work, data), saves(run), strict=True):
                job.write(folder, files)

        with monkeypatch.context() as patch, contextlib.suppress(KeyboardInterrupt, OpsError):
            cut = Cut(patch, at, kind)
            job.start("3", from_run="1")
        run, code = ("1", OLD) if then == "again" else ("2", NEW)
        job.start("4", from_run=run)

        own, shared = saves(run)
        assert job.contents(job.work) == {**code, **own}, at
        assert job.contents(data) == shared, at
        assert [job.saved_by(each) for each in "12"] == [saves(each)[0] for each in "12"], at
        kept = [job.contents(state) for state in job.root.glob(".ck.*/*-before-*") if state.is_dir()]
        assert saves("1")[1] in kept and {**saves("1")[1], **saves("2")[1]} in kept, at
        if cut.left >= 0:
            break
    assert at > 50
