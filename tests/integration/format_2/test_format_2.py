"""State as format 2 leaves it. state.json is from two real pivots and a queued entry, and must never be edited."""

import json
import os
import shutil
from pathlib import Path

import pytest
from support import run_module

from plugins.module_utils._queue import _managing

STATE_DIR = Path("/dev/shm/format-2")
"""The records name it in full."""
FOLDER = STATE_DIR / "train/h"
NAMING = {"name": "train", "host": "h", "state_dir": str(STATE_DIR)}


def call(module, **options):
    result = run_module(module, **NAMING, **options)
    assert not result.get("failed"), result
    return result


@pytest.fixture(autouse=True)
def state():
    for name, entry in json.loads(Path(__file__).with_name("state.json").read_text()).items():
        path = FOLDER / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if "link" in entry:
            path.symlink_to(entry["link"])
        else:
            path.write_bytes(entry["latin-1"].encode("latin-1"))
            path.chmod(entry["mode"])
        os.utime(path, ns=(entry["changed_at"],) * 2, follow_symlinks=False)
    yield
    call("job_stop", jobs=["train"], gpus=[])
    shutil.rmtree(STATE_DIR)


@pytest.mark.parametrize("label", ["first", "second"])
def test_a_run_comes_back_with_its_files(label):
    runs = {run["label"]: run for run in call("job_info", runs=9)["runs"]}
    assert (runs[label]["state"], runs[label]["good"]) == ("finished", True)

    again = call("job_start", from_run=runs[label]["id"])["run"]

    assert Path(again["log"]).read_text() == f"step=1 loss=0.5 from {label} 0.1\n"
    assert {"first", "second", "entry"} <= {path.read_text() for path in FOLDER.rglob("ckpt.pt")}


def test_the_queue_has_its_result():
    (entry,) = _managing.read({**NAMING, "once_at_rest": False, "ended": True}, False)["ended"]
    assert (entry["label"], entry["result"]["metrics"]["loss"]) == ("entry", 0.5)
