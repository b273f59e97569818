"""When a run is ready, and what it imports, with nothing set."""

import os
import signal

import pytest
from support import wait_for

from plugins.module_utils._base._errors import OpsError
from plugins.module_utils._process._processes import Process
from plugins.module_utils._run import _hints, _signs_of_work, _waiting

SPIN = "\nwhile :; do :; done"
TRACEBACK = """\
[rank0]: Traceback (most recent call last):
[rank0]:   File "train.py", line 3, in <module>
[rank0]:     log(step=1, loss=0.5)
[rank0]: ValueError: loss=1.5
"""
RICH = "╭─── Traceback (most recent call last) ───╮\n│ ❱ 3 log(loss=0.5) │\n╰───╯\nValueError: no\n"
WARNING = "train.py:3: UserWarning: old\n  log(loss=0.5)\n"


def start(job, log, then="\nexec sleep 600", **options):
    """Returns once the job has written its log."""
    job.deploy({"log": log})
    job.call("job_start", gpus=[], command=f"until [ -e go ]; do sleep 0.01; done; cat log{then}", wait=0, **options)
    (job.work / "go").touch()
    job.await_log(log.replace("\r", "\n"))


@pytest.fixture
def never_idle(monkeypatch):
    monkeypatch.setattr(_signs_of_work, "IDLE_SECONDS", 3600)


@pytest.mark.parametrize(
    ("log", "counts"),
    [
        ("iter 10: loss 2.5, time 12ms\n", True),
        ("{'loss': '2.31', 'grad_norm': '1.2'}\n", True),
        ("\r  1%| | 1/100 [00:01<01:39,  1.00it/s]", True),
        ("err=0.5\nerr=0.4\nerr=0.3\n", True),
        (f"{TRACEBACK}step=1\n", True),
        ("\r  0%| | 0/100 [00:00<?, ?it/s]", False),
        ("lr = 0.001\nmax_steps = 100\nnumber of parameters: 0.80M\nload time: 1.5 s\n" * 4, False),
        (
            "Map: 50%| | 250/500 [00:01<00:01, 250.5 examples/s]\nmodel.bin: 5%| | 1M/20M [00:01<00:19, 1.2MB/s]\n",
            False,
        ),
        *((quote, False) for quote in (TRACEBACK, RICH, WARNING)),
    ],
)
def test_only_a_step_or_a_measurement_counts(job, never_idle, log, counts):
    start(job, log)
    assert (job.call("job_wait", wait=0).get("waiting_for") != "its first step or metric") == counts


def test_an_idle_job_is_ready_and_a_busy_one_only_after_a_long_silence(jobs, monkeypatch):
    idle, busy = jobs(name="idle"), jobs(name="busy")
    start(idle, "listening\n")
    start(busy, "importing\n", SPIN)
    assert idle.call("job_wait")["hints"] == []
    assert not busy.call("job_wait", wait=0.5)["done"]

    monkeypatch.setattr(_signs_of_work, "SILENT_SECONDS", 1)
    assert "that is all that is known" in busy.call("job_wait")["hints"][0]


@pytest.mark.parametrize("quote", [TRACEBACK, RICH, WARNING])
def test_quoted_code_is_no_ready_line_even_if_it_comes_in_pieces(job, quote):
    first, rest = quote.split("\n", 1)
    start(job, f"{first}\n", ready_log="loss=")
    resume = job.call("job_wait", wait=0)["resume"]
    with (job.state / "current.log").open("a") as log:
        log.write(rest)
    assert not job.call("job_wait", wait=0, resume=resume)["done"]


def test_a_traceback_after_the_ready_line_is_given_time_to_end_the_job(job, monkeypatch):
    start(job, f"ready\n{TRACEBACK}", ready_log="^ready")
    assert "after its traceback" in job.call("job_wait", wait=0)["waiting_for"]
    monkeypatch.setattr(_waiting, "_EXIT_SECONDS", 0)
    assert job.call("job_wait")["done"]


def test_a_crash_just_after_the_run_was_found_ready_fails_it(job, monkeypatch):
    def crash(_run, processes):
        os.kill(next(each.pid for each in processes if each.stat.comm == "sleep"), signal.SIGKILL)
        wait_for(lambda: not any(map(Process.alive, processes)))

    job.deploy({"log": ""})
    job.call("job_start", gpus=[], command=["sleep", "600"], settle=0, confirm=False)
    monkeypatch.setattr(_hints, "about_namesakes", crash)

    with pytest.raises(OpsError, match="crashed") as error:
        job.call("job_wait")

    assert not error.value.details["run"]["good"]


def test_a_wait_in_vain_names_conda_run_inside_a_wrapper(job):
    job.deploy({"run": "echo begun; sleep 600; true\n"})
    job.call("job_start", gpus=[], command="exec -a conda bash run", ready_log="never", ready_timeout=3, wait=0)
    job.await_log("begun")
    with pytest.raises(OpsError, match=r"not ready within.*--no-capture-output"):
        job.call("job_wait")


@pytest.mark.parametrize(
    ("files", "roots"),
    [
        (["pyproject.toml", "src/lm/__init__.py"], ["/src", ""]),
        (["pyproject.toml", "src/__init__.py"], [""]),
        (["src/datasets.py"], [""]),
    ],
)
def test_the_shipped_code_leads_the_import_path(job, monkeypatch, files, roots):
    monkeypatch.setenv("PYTHONPATH", "/old")
    job.deploy(dict.fromkeys(files, ""))
    job.start("one", "echo $PYTHONPATH")
    assert job.log().split()[0].split(":") == [*(f"{job.work}{root}" for root in roots), "/old"]
