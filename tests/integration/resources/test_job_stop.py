"""The three parts of job_stop, in one call or over several."""

import pytest
from support import run_module

from plugins.module_utils._base import _marker

HOLD = "import hold; hold.hold(20000)"


@pytest.fixture
def options(gpus, spawn, shm, tmp_path):
    """For a managed job that holds GPU 0 and has left a shard."""
    (shm / "shard").touch()
    naming = {"name": "train", "host": "t1", "state_dir": str(tmp_path / "state")}
    marker = _marker.Marker("train", "t1", "run-1", naming["state_dir"], "/")
    spawn(HOLD, env={_marker.RUN_VARIABLE: marker.encode(), "CUDA_VISIBLE_DEVICES": "0"})
    return {**naming, "jobs": ["train"], "shm_patterns": [f"{shm}/shard"]}


def test_it_goes_on_over_several_calls_until_the_gpus_are_free(options, spawn, shm):
    stranger = spawn(HOLD, env={"CUDA_VISIBLE_DEVICES": "1"})
    result = run_module("job_stop", **options, wait=0)
    while not result["gpus"]:
        result = run_module("job_stop", **options, wait=0, resume=result["resume"])
    assert (result["done"], [gpu["state"] for gpu in result["gpus"][:2]]) == (False, ["free", "busy"])

    stranger.kill()
    result = run_module("job_stop", **options, resume=result["resume"])

    assert (result["done"], result["changed"], result["processes"]["stopped_count"]) == (True, True, 1)
    assert result["shm"]["removed"] == [f"{shm}/shard"]


def test_a_busy_gpu_fails_it_with_all_three_reports(options, spawn):
    stranger = spawn(HOLD, env={"CUDA_VISIBLE_DEVICES": "1"})

    result = run_module("job_stop", **options, gpus=[1], gpu_timeout=0)

    assert (result["failed"], result["changed"], result["done"]) == (True, True, False)
    assert (result["processes"]["stopped_count"], result["shm"]["removed_count"]) == (1, 1)
    assert [holder["pid"] for holder in result["gpus"][0]["holders"]] == [stranger.pid]
