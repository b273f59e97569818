"""The cause of a crash under the real torchrun, with two ranks."""

import os
import re
import subprocess
import sys
from importlib.util import find_spec

import pytest
from support import require

from plugins.module_utils._base._redaction import Redactor
from plugins.module_utils._log._logs import Log

TRAINER = """
import faulthandler, os, resource, sys, traceback
import torch, torch.distributed as dist
from torch.distributed.elastic.multiprocessing.errors import record

def fail(*_):
    raise ValueError("the real cause")

def main():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    dist.init_process_group("gloo")
    try:
        import flash_attention_that_is_missing
    except ImportError:
        traceback.print_exc()
    for step in range(10):
        dist.all_reduce(torch.ones(1))
        print("step", step, flush=True)
    dist.barrier()
    if dist.get_rank() == 1:
        exec(sys.argv[1])
    dist.all_reduce(torch.ones(1))

(record(main) if "recorded" in sys.argv[1] else main)()
"""
TORCHRUN = "--nnodes 1 --nproc-per-node 2 --rdzv-backend c10d --rdzv-endpoint 127.0.0.1:0 --local-addr 127.0.0.1"
# Gloo's threads sometimes abort a Python that is exiting.
REAL = r"ValueError: the real cause(; rank 1 was killed by signal 6 \(SIGABRT\))?"


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("os.kill(os.getpid(), 9)", r"rank 1 was killed by signal 9 \(SIGKILL\)"),
        slow("list(torch.utils.data.DataLoader([1], num_workers=1, collate_fn=fail))", REAL),
        slow("fail()", REAL),
        slow("fail('recorded')", REAL),
        slow("os.abort()", r"rank 1 was killed by signal 6 \(SIGABRT\)"),
        slow("faulthandler.enable(); os.abort()", r"Fatal Python error: Aborted, in <module> .*; rank 1 .* 6 .*"),
    ],
    ids=["kill", "loader", "exception", "recorded", "abort", "faulthandler"],
)
def test_the_rank_that_failed_is_the_cause(tmp_path, fault, cause):
    require(find_spec("torch"), "torch is not installed")
    (tmp_path / "train.py").write_text(TRAINER)
    command = [sys.executable, "-m", "torch.distributed.run", *TORCHRUN.split(), "train.py", fault]
    env = {**os.environ, "GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    with (tmp_path / "log").open("w") as output:
        assert subprocess.call(command, cwd=tmp_path, env=env, stdout=output, stderr=output) == 1

    log = Log(str(tmp_path / "log"), Redactor({}))

    assert re.fullmatch(cause, log.cause()), (tmp_path / "log").read_text()
    assert re.search(f"{REAL}|exitcode +: -[69]", log.traceback()[-1])
