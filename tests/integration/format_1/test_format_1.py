"""State and a live job as format 1 leaves them. state.json is from a real pivot, and must never be edited."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from support import run_module

FROZEN = Path(__file__).with_name("state.json").read_text()


@pytest.fixture
def state(tmp_path):
    frozen = json.loads(FROZEN.replace('"/root', f'"{tmp_path}'))
    folder = tmp_path / "dflash-ops/train/h"
    for name, content in frozen["files"].items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))
    release = frozen["files"]["staged.json"]["release"]
    for name, (_size, changed_at, mode) in frozen["files"][f"releases/{release}.json"]["stamps"].items():
        os.chmod(folder / "releases" / release / name, mode)
        os.utime(folder / "releases" / release / name, ns=(changed_at, changed_at))
    return frozen["marker"], release


def test_its_job_is_seen_stopped_and_brought_back(state, tmp_path):
    marker, release = state

    def call(module, **options):
        result = run_module(module, name="train", host="h", env={"HOME": str(tmp_path)}, **options)
        assert not result.get("failed"), result
        assert not result["hints"]
        return result

    supervised = {"DFLASH_OPS_RUN": json.dumps(marker), "DFLASH_OPS_SUPERVISOR": "1"}
    with subprocess.Popen(["sh", "-c", "env -u DFLASH_OPS_SUPERVISOR sleep 600; true"], env=supervised):
        try:
            (run,) = call("job_info", metrics={"loss": "loss=([0-9.]+)"})["runs"]
        finally:
            stopped = call("job_stop", jobs=["train"], gpus=[])["processes"]["stopped"]
    assert (run["id"], run["state"], run["label"], run["release"], run["good"]) == (
        marker["run"],
        "running",
        "first",
        release,
        True,
    )
    assert run["metrics"]["loss"]["last"] == 0.5
    assert [process["command"] for process in stopped] == ["sleep 600"]

    (tmp_path / "old").mkdir()
    assert not call("job_set_aside", paths=["old"])["changed"]
    assert call("job_check", gpus=[])["release"] == release
    try:
        again = call("job_start", from_run=marker["run"])["run"]
        assert Path(again["log"]).read_text() == "ready loss=0.5 ['--old'] 0.1\n"
        assert (tmp_path / "train.py").resolve() == tmp_path / "dflash-ops/train/h/work/train.py"
    finally:
        call("job_stop", jobs=["train"], gpus=[])
