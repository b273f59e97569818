"""job_info on real runs."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support import run_module, wait_for

from plugins.module_utils._base._redaction import seal
from plugins.module_utils._process._processes import Table
from plugins.module_utils._state import _runs
from plugins.module_utils._state._store import Store

SECRET = "hf_0123456789"


class Job:
    def __init__(self, folder):
        self.options = {"name": "train", "state_dir": str(folder / "state")}
        self.store = Store.of({**self.options, "host": "localhost"})

    def start(self, command, **options):
        options = {"gpus": [], "settle": 0, "env": seal({"HF_TOKEN": SECRET}), **options}
        return run_module("job_start", **self.options, command=command, **options)["run"]

    def info(self, **options):
        result = run_module("job_info", **self.options, **{"gpus": [], **options})
        assert SECRET not in json.dumps({**result, "invocation": None})
        return result

    def status(self, **options):
        return self.info(status=True, runs=0, **options)["status"]

    def processes(self):
        return [each for group in _runs.processes_by_run(self.store, Table()).values() for each in group]

    def kill(self):
        """Supervisors first, as in a power cut."""
        for process in sorted(self.processes(), key=lambda each: not each.is_supervisor):
            os.kill(process.pid, signal.SIGKILL)
        wait_for(lambda: not self.processes())


@pytest.fixture
def job(tmp_path):
    job = Job(tmp_path)
    yield job
    job.kill()


def test_a_failing_nvidia_smi_hides_nothing_else_and_nothing_is_created(job, tmp_path):
    result = job.info(status=True, gpus="all", nvidia_smi="/bin/false")
    assert (result["status"]["state"], result["status"]["gpus"]) == ("never ran", None)
    assert result["status"]["shm"]["total_bytes"] > 0
    assert "nvidia-smi failed" in result["hints"][0]
    assert not list(tmp_path.iterdir())


def test_a_killed_main_process_is_a_crash_although_a_worker_lingers(job):
    run = job.start("sleep 600 & echo up $HF_TOKEN; exec sleep 601", ready_log="up")
    os.kill(run["pid"], signal.SIGKILL)
    status = wait_for(lambda: (now := job.status())["state"] == "crashed" and now)
    assert (status["run"]["exit"], status["last_line"]) == ("signal SIGKILL", "up <HF_TOKEN>")
    assert status["run"]["cause"] == "the job was killed by signal 9 (SIGKILL)"
    assert [each["command"] for each in status["lingering"]] == ["sleep"]


def test_a_run_that_went_with_its_supervisor_is_lost(job):
    job.start(["sleep", "600"])
    job.kill()
    assert job.status()["state"] == "lost"


@pytest.mark.parametrize(
    ("record", "content", "cause"),
    [("run.json", "{", "is damaged"), ("run.json", '{"format": 99}', "newer"), ("status.json", "", "is damaged")],
)
def test_an_unusable_record_gives_unknown_and_the_live_processes(job, record, content, cause):
    run = job.start(["bash", "-c", "exec -a $HF_TOKEN sleep 600"])
    (path,) = Path(job.store.folder).glob(f"runs/*/{record}")
    path.write_text(content)
    status = job.status()
    assert (status["state"], [each["pid"] for each in status["lingering"]]) == ("unknown", [run["pid"]])
    assert cause in status["error"]
    assert str(path) in status["error"]


def test_a_run_that_nobody_waits_for_is_judged_from_both_ends_of_a_huge_log(job):
    run = job.start(["sleep", "600"], ready_log="step=1", wait=0)
    os.truncate(run["log"], 10**10)
    assert job.status()["run"]["waiting_for"] == "/step=1/ in the log"
    with open(run["log"], "a") as log:
        log.write("step=1")
    status = job.status()
    assert (status["state"], status["run"]["good"]) == ("running", False)
    assert status["last_line"].endswith("step=1")


@pytest.mark.slow
def test_a_slow_ready_regex_fails_the_wait_by_name_and_status_still_answers(job):
    pattern = r"(\w+\s?)+ready$"
    failed = run_module("job_start", **job.options, gpus=[], command=f"echo {'a' * 60}!; sleep 600", ready_log=pattern)
    assert (failed["failed"], f"/{pattern}/ takes too long" in failed["msg"]) == (True, True)
    status = job.status()
    assert (status["state"], status["last_line"]) == ("starting", f"{'a' * 60}!")
    assert f"/{pattern}/ takes too long" in status["run"]["waiting_for"]


def test_the_wait_status_and_history_have_one_cause(job):
    command = [sys.executable, "-c", "import os; raise OSError(os.environ['HF_TOKEN'].encode().hex())"]
    env = seal({"HF_TOKEN": SECRET})
    failed = run_module("job_start", **job.options, gpus=[], command=command, ready_log="up", env=env)
    result = job.info(status=True)
    assert failed["msg"].endswith("(status 1): OSError: <HF_TOKEN>")
    assert result["runs"][0]["cause"] == result["status"]["run"]["cause"] == "OSError: <HF_TOKEN>"
    assert result["status"]["traceback"] == failed["traceback"]


def test_hand_started_matches_are_listed_without_secrets(job):
    job.start(["bash", "-c", "exec -a monitor.py sleep 600"])
    by_hand = subprocess.Popen(["monitor.py", "-c", "read", SECRET, "other-secret"], executable="bash", stdin=-1)
    with by_hand:
        (found,) = job.status(programs=["monitor.py"], env=seal({"KEY": "other-secret"}))["hand_started"]
    assert (found["pid"], found["command"]) == (by_hand.pid, "monitor.py -c read <HF_TOKEN> <KEY>")


def test_status_and_a_wait_go_by_the_trainings_bar_while_an_evaluation_counts_further(job):
    bar = r"\r 1%%|#| %d/%d [00:02<00:09,  4.38it/s]"
    run = job.start(f"printf '{bar}' 141 5000 142 5000 0 600 600 600; echo; echo up; sleep 600", ready_log="up")
    watched = run_module("job_watch", **job.options, run=run["id"], counts=True)
    assert (watched["step"], watched["highest_step"]) == (142, 142)
    assert {"step": 142, "total": 5000}.items() <= job.status()["progress"].items()


def test_the_supervisors_clock_dates_each_line_and_a_log_without_one_still_reads(job, tmp_path):
    go = tmp_path / "go"
    run = job.start(f"echo step=1; until [ -e {go} ]; do sleep 0.02; done; echo step=5 loss=2", ready_log="step")
    clock = wait_for(lambda: [path for path in Path(job.store.folder).glob("runs/*/clock") if path.stat().st_size])[0]
    first = os.stat(run["log"]).st_mtime
    go.touch()
    wait_for(lambda: not job.processes())
    last = os.stat(run["log"]).st_mtime

    (timed,) = job.info(lines=2, find=True)["runs"]
    assert timed["tail_times"] == [round(first, 3), round(last, 3)]
    assert timed["metrics"]["speed"]["last"] == pytest.approx(4 / (last - first))
    clock.unlink()
    (old,) = job.info(lines=2, find=True)["runs"]
    assert (old["tail_times"], list(old["metrics"]), old["step"]) == ([None, None], ["loss"], 5)


def test_status_warns_of_a_limit_on_a_metric_that_the_log_lacks(job):
    job.start("echo loss=1; sleep 600", ready_log="loss", confirm=False, guard=seal({"limits": {"los": {"max": 2}}}))
    assert job.info(status=True)["hints"] == ["guard_limits names los, but so far the log has only loss"]


def test_runs_by_id_and_label_and_no_stand_in_for_a_damaged_one(job):
    for name, label in (("a", "fast"), ("b", "fast"), ("c", "slow")):
        job.start(f"echo {name}", run=name, label=label)
        wait_for(lambda: not job.processes())
    for wanted, tails in {"a": [["a"]], "fast": [["b"]], "current": [["c"]], "none": []}.items():
        assert [run["tail"] for run in job.info(run=wanted, lines=5)["runs"]] == tails
    Path(job.store.path("runs", "000003_c", "run.json")).write_text("")
    assert "is damaged" in job.info(run="current")["msg"]
