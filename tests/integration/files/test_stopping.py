"""A stop leaves no half-written save and no lock behind, so that the next start works."""

import pytest
from support import wait_for

SLOW_SAVE = """
import os, time
for name in ("model.pt", "optimizer.pt"):
    with open(name, "w") as file:
        print("ready", name)
        while not os.path.exists(f"go-{name}"):
            file.write("."), file.flush(), time.sleep(0.01)
        file.write("whole")
time.sleep(600)
"""


def start_saving(job, prelude="", **options):
    job.deploy({"train.py": prelude + SLOW_SAVE})
    return job.start("1", "exec python3 train.py", **options)


@pytest.mark.parametrize("module", ["job_stop", "process_kill"])
def test_a_save_may_end_first(job, module):
    start_saving(job, resume_args=["--resume"])
    options = {"jobs": ["train"], "grace": 600, **({"gpus": []} if module == "job_stop" else {})}

    result = {}
    for name in ("model.pt", "optimizer.pt"):
        job.await_log(name)
        result = job.call(module, **options, wait=0.1, resume=result.get("resume"))
        assert (result["done"], result["last_line"]) == (False, f"it is saving '{name}'")
        (job.work / f"go-{name}").touch()

    assert job.call(module, **options, resume=result["resume"])["done"]
    assert (job.work / "optimizer.pt").read_text().endswith("whole")


@pytest.mark.parametrize(
    ("prelude", "resume_args", "grace"),
    [
        ("", [], 600),
        ("import signal; signal.signal(15, lambda *_: exit())", ["--resume"], 600),
        ("", ["--resume"], 0.5),
    ],
    ids=["no resume arguments", "a handler", "the grace is over"],
)
def test_otherwise_the_signal_comes(job, prelude, resume_args, grace):
    start_saving(job, prelude, resume_args=resume_args)
    assert job.stop(grace=grace)["processes"]["signal"] == "TERM"
    assert not (job.work / "model.pt").read_text().endswith("whole")


def test_the_lock_of_a_build_that_we_end_is_removed(job):
    """PyTorch's own code takes it. A ninja that only waits stands in for a long build."""
    ninja = "#!/bin/sh\ntest $1 = --version && echo 1.11.1 || { touch ~/building; exec sleep 600; }"
    load = "from torch.utils.cpp_extension import load\nprint('ready')\nload('op', ['op.cpp'])"
    job.deploy({"train.py": load, "op.cpp": "", "ninja": ninja})
    (job.src / "ninja").chmod(0o755)
    job.deploy()
    job.start("1", "mkdir other; touch other/build.ninja; PATH=$PWD:$PATH exec flock other/lock python3 train.py")
    wait_for((job.root / "home/building").exists, timeout=300)
    (lock,) = (job.root / "home").rglob("lock")

    job.stop()

    assert not lock.exists()
    assert (job.work / "other/lock").exists()
