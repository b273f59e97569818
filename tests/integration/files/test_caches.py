"""Caches that go by a file's real path and time hit after an edit and after a rollback, with the real libraries."""

import importlib.util

import pytest
from support import require

JOB = """
import datasets, kernels_of_mine, prepare
data = datasets.load_dataset("text", data_files="corpus.txt")["train"].map(lambda row: prepare.tokenize(row))
kernels_of_mine.twice(1.0)
print("numba hits:", sum(kernels_of_mine.twice.stats.cache_hits.values()), "data:", data.cache_files)
"""
CODE = {
    "train.py": JOB,
    "corpus.txt": "a b\nc\n",
    "prepare.py": "def tokenize(row):\n    print('MAPPING')\n    return {'words': row['text'].split()}\n",
    "kernels_of_mine.py": "import numba\n@numba.njit(cache=True)\ndef twice(x):\n    return 2 * x\n",
}


@pytest.mark.slow
def test_datasets_and_numba_hit(job, monkeypatch):
    require(all(map(importlib.util.find_spec, ("datasets", "numba"))), "they are not installed: use make pytest")
    monkeypatch.setenv("HF_DATASETS_OFFLINE", "1")
    monkeypatch.setenv("HF_HOME", str(job.root / "home/hf"))
    job.deploy(CODE)
    job.start("1", "python3 train.py || exit")
    assert "MAPPING" in job.log() and "numba hits: 0" in job.log()
    data = job.log().partition("data:")[2]

    job.deploy({"train.py": f"{JOB}# An edit.\n"})
    for run, options in (("2", {}), ("3", {"from_run": "1"})):
        job.restart(run, "python3 train.py || exit", **options)
        assert "MAPPING" not in job.log() and "Generating" not in job.log()
        assert f"numba hits: 1 data:{data}" in job.log()
