"""Starting, awaiting and stopping real runs through the modules."""

import fcntl
import json
import os
import re
import signal
import socket
import stat
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from support import run_module, wait_for

from plugins.module_utils._base import _locks
from plugins.module_utils._base._errors import OpsError
from plugins.module_utils._base._options import spec
from plugins.module_utils._base._redaction import seal
from plugins.module_utils._process._processes import Process, Table
from plugins.module_utils._run import _launching, _supervising
from plugins.module_utils._state import _runs
from plugins.module_utils._state._store import Store

SERVER = f"exec {sys.executable} -m http.server --bind 127.0.0.1"


class Job:
    def __init__(self, folder):
        self.naming = {"name": "train", "host": "h", "state_dir": str(folder)}
        self.folder = folder / "train" / "h"

    def start(self, command, **options):
        return run_module("job_start", **self.naming, **{"command": command, "settle": 0, **options})

    def wait(self, **options):
        return run_module("job_wait", **self.naming, **options)

    def stop(self, **options):
        return run_module("job_stop", **self.naming, jobs=["train"], gpus=[], **options)

    def kill(self, **options):
        """The stop's first step, as a pivot takes it."""
        return run_module("process_kill", **self.naming, jobs=["train"], **options)

    def claim(self, pivot, age=0):
        return run_module("job_check", **self.naming, gpus=[], pivot=pivot, pivot_age=age)

    def newest(self):
        return run_module("job_info", **self.naming)["runs"][0]

    def supervisor(self):
        return next(
            (process for process in Table() if process.is_supervisor and str(self.folder) in " ".join(process.argv)),
            None,
        )


@pytest.fixture
def job(tmp_path):
    job = Job(tmp_path)
    yield job
    assert job.stop(grace=0)["done"]


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def test_an_old_log_never_counts(job):
    assert job.start("echo ready; sleep 600", ready_log="ready")["done"]
    job.stop()
    result = job.start("printf 'load 10%%\\rload 90%%'; sleep 600", ready_log="ready", ready_timeout=1)
    assert "not ready within 1 s" in result["msg"]
    assert result["tail"] == ["load 90%"]


def test_a_resumed_run_that_skips_its_ready_line_is_told_why(job):
    command = 'echo "step=${1:-1}"; sleep 600; : "$@"'
    first = job.start(command, ready_log=r"step=1\b", ready_timeout=3, resume_args=["50"])["run"]
    job.stop()
    result = job.start(None, from_run=first["id"])
    assert "launch_ready_log that matches any step" in result["msg"]
    assert result["tail"] == ["step=50"]


def test_a_ready_line_is_found_across_calls_and_far_into_the_log(job, tmp_path):
    command = (
        f"yes noise | head -n 7000000; printf rea; until test -e {tmp_path}/go; do sleep .02; done; echo dy; sleep 600"
    )
    result = job.start(command, ready_log="^ready$", wait=0)
    while result["last_line"] != "rea" or result["resume"]["offset"] < 39 << 20:
        result = job.wait(wait=0.1, resume=result["resume"])
    (tmp_path / "go").touch()
    assert job.wait(resume=result["resume"])["run"]["state"] == "running"


@pytest.mark.parametrize("check", ["ready_port", "ready_url"])
def test_someone_elses_listener_is_named_before_the_start_and_never_counts_after_it(job, port, check):
    ready = {check: port if check == "ready_port" else f"http://localhost:{port}/"}
    with socket.create_server(("127.0.0.1", port)):
        assert f"port {port} is taken by pid {os.getpid()}" in job.start("sleep 600", **ready)["msg"]
    assert not job.supervisor()
    job.start("sleep 600", wait=0, **ready)
    with socket.create_server(("127.0.0.1", port)):
        assert job.wait(wait=0)["waiting_for"] == f"port {port}, on which another process listens"


def test_all_checks_must_hold(job, port, tmp_path):
    url = f"http://127.0.0.1:{port}/health"
    job.start(f"{SERVER} {port}", chdir=str(tmp_path), ready_port=port, ready_log="Serving", ready_url=url, wait=0)
    wait_for(lambda: job.wait(wait=0)["waiting_for"] == f"{url} (HTTP 404)")
    (tmp_path / "health").touch()
    assert job.wait()["run"]["good"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("false | cat", "(status 1)"),
        ("sleep 600 & kill -9 $$", "(signal SIGKILL)"),
        ("(sleep 0.3; exit 3) &", "(status 3)"),
        (["/no/such/program"], "(status 127)"),
        ("true", "ended with status 0 before it was ready"),
    ],
)
def test_a_crash_fails_at_once(job, command, message):
    assert message in job.start(command, ready_log="ready", ready_timeout=3000)["msg"]


def test_a_job_must_stay_up_while_it_settles(job):
    assert "crashed" in job.start("echo ready; sleep 0.5; false", ready_log="ready", settle=3000)["msg"]


def test_a_job_that_its_wrapper_put_in_the_background_runs_and_is_stopped(job):
    assert job.start("setsid env -i sleep 600 & echo ready", ready_log="ready")["run"]["state"] == "running"
    assert [each["command"] for each in job.stop()["processes"]["stopped"]] == ["sleep 600"]
    assert job.newest()["state"] == "stopped"


def test_a_job_never_runs_twice_even_without_its_supervisor(job):
    pid = job.start("sleep 600")["run"]["pid"]
    supervisor = job.supervisor()
    os.kill(supervisor.pid, signal.SIGKILL)
    wait_for(lambda: not supervisor.alive())

    again = job.start("sleep 600")
    assert (again["changed"], again["run"]["pid"]) == (False, pid)
    assert "already running" in job.start("sleep 601")["msg"]
    os.kill(pid, signal.SIGKILL)
    wait_for(lambda: not Process.find(pid))
    assert job.newest()["state"] == "lost"


def test_the_job_gets_its_arguments_as_text_and_a_clean_process(job):
    words = ["$(touch pwned)", "a b", "{{ x }}", ";"]
    run = job.start("printf '<%s>' \"$@\"; exec sleep 600", args=words)["run"]
    log, proc = Path(run["log"]), Path(f"/proc/{run['pid']}")
    wait_for(lambda: (proc / "comm").read_text() == "sleep\n")

    assert log.read_text() == "".join(f"<{word}>" for word in words)
    wait_for(lambda: sorted(os.listdir(proc / "fd")) == ["0", "1", "2"], "only the standard descriptors")
    # Signals 32 and 33 are the C library's, and no program can reset them.
    masks = re.findall(r"Sig(?:Blk|Ign):\t(\w+)", (proc / "status").read_text())
    assert [int(mask, 16) & ~(0b11 << 31) for mask in masks] == [0, 0]
    assert os.getsid(run["pid"]) == run["pid"]
    assert {stat.S_IMODE(path.stat().st_mode) for path in (log, *job.folder.glob("runs/*/run.json"))} == {0o600}


def test_the_later_of_two_pivots_wins_whichever_arrives_first(job):
    assert not job.claim("2").get("failed")
    assert job.claim("1", age=60)["kind"] == "superseded"
    assert job.start("sleep 600", pivot="1")["kind"] == "superseded"
    assert job.start("sleep 600", pivot="2")["changed"]
    assert job.kill(pivot="1")["kind"] == "superseded"
    assert job.newest()["state"] == "running"


def test_stage_leaves_a_pivot_that_is_under_way_alone_until_its_own_stop(job):
    job.claim("1")
    job.kill(pivot="1")
    assert job.claim("2")["pivot"] == "1"
    assert job.start("sleep 600", pivot="1", confirm=False)["changed"]
    assert job.kill(pivot="2", pivot_age=0)["changed"]
    assert job.start("sleep 600", pivot="1")["kind"] == "superseded"


def test_a_takeover_reports_runs_that_the_other_pivot_can_no_longer_mark_good(job):
    job.claim("1")
    job.kill(pivot="1")
    job.start("sleep 600", pivot="1", confirm=False)
    options = {**job.naming, "jobs": [job.naming["name"]], "take_over": True}
    assert "needs pivot" in run_module("job_check", **options)["msg"]

    seen = run_module("job_check", **options, pivot="2")

    assert seen["pivot"] == "2"
    assert [(run["state"], run["good"]) for run in seen["runs"]] == [("running", False)]
    assert run_module("job_wait", **job.naming, pivot="1")["kind"] == "superseded"


def test_a_value_passed_on_as_an_argument_is_in_no_result(job):
    command = """env -i sh -c 'echo ready; while :; do sleep 600; done' "$HF_TOKEN"; true"""
    job.start(command, env=seal({"HF_TOKEN": "hf_secret"}), ready_log="ready")

    unfinished = job.stop(wait=0, signal="CONT")
    wait_for(lambda: job.newest()["stopping"])
    results = json.dumps([unfinished, job.start("sleep 600"), job.stop(grace=0, resume=unfinished["resume"])])

    assert "done <HF_TOKEN>" in results
    assert "hf_secret" not in results


def test_output_on_a_shared_disk_is_set_aside_by_one_host_only(job, tmp_path):
    output = tmp_path / "output"
    for host, moves in (("first", 1), ("added later", 0)):
        output.write_text(host)
        assert len(run_module("job_set_aside", **{**job.naming, "host": host}, paths=[str(output)])["moved"]) == moves
    assert output.read_text() == "added later"


def test_a_failed_rollback_can_put_the_output_aside_again(job, tmp_path):
    output = tmp_path / "output"

    def move(**options):
        assert run_module("job_set_aside", **job.naming, **options)["changed"]

    output.write_text("worthless")
    move(paths=[str(output)])
    output.write_text("good")
    move(state="returned", since="0")
    assert output.read_text() == "worthless"
    move(state="aside_again")
    assert output.read_text() == "good"
    assert sorted(path.read_text()[:4] for path in tmp_path.glob("output.*")) == ["Was:", "wort"]


def test_an_old_claim_from_a_fast_clock_locks_nobody_out(job):
    job.claim("9999")
    journal = json.loads((job.folder / "journal.json").read_text())
    (job.folder / "journal.json").write_text(json.dumps({**journal, "claimed_at": journal["claimed_at"] - 600}))
    assert not job.claim("1").get("failed")


def test_a_stop_that_was_cut_off_still_finds_the_orphans_and_their_shared_memory(job, tmp_path):
    (tmp_path / "by_hand.py").write_text(
        "import mmap, os, signal, time\n"
        "with open('/dev/shm/torch_left', 'w+b') as file:\n"
        "    file.truncate(4096); memory = mmap.mmap(file.fileno(), 0)\n"
        "if not os.fork():\n"
        "    signal.signal(signal.SIGTERM, signal.SIG_IGN); print(os.getpid(), flush=True)\n"
        "    os.execv('/bin/sleep', ['renamed-worker', '600'])\n"
        "time.sleep(600)\n"
    )
    with subprocess.Popen([sys.executable, tmp_path / "by_hand.py"], stdout=subprocess.PIPE) as main:
        worker = int(main.stdout.readline())
        assert not job.stop(programs=["by_hand.py"], wait=0)["done"]

    result = job.stop(programs=["by_hand.py"])

    assert not Process.find(worker)
    assert result["shm"]["removed"] == ["/dev/shm/torch_left"]


def test_a_good_run_stays_good_if_a_play_awaits_its_next_attempt(job):
    os.kill(job.start("exec sleep 600")["run"]["pid"], signal.SIGKILL)
    wait_for(lambda: not job.supervisor())
    _supervising.start_again(_runs.current(Store.of(job.naming)), cold=False)

    assert job.wait(confirm=False)["run"]["good"]


def start_by_a_guard(job):
    _supervising.start_again(_runs.current(Store.of(job.naming)), cold=False)


def start_by_a_play(job):
    defaults = {name: option.get("default") for name, option in spec("job_start").items()}
    _launching.start({**defaults, **job.naming, "command": "sleep 600", "gpus": [], "settle": 0}, check=False)


@pytest.fixture
def unseen_holder(job):
    """The job's lock, held after its run has ended by what bears no marker, as by a supervisor that is exiting."""
    job.start("sleep 600")
    job.stop()
    with open(job.folder / "job.lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield lock


@pytest.mark.parametrize("start", [start_by_a_guard, start_by_a_play])
def test_a_start_waits_for_a_supervisor_that_is_exiting(job, unseen_holder, monkeypatch, start):
    exits_while_awaited = SimpleNamespace(monotonic=time.monotonic, sleep=lambda _seconds: unseen_holder.close())
    monkeypatch.setattr(_locks, "time", exits_while_awaited)
    start(job)
    assert unseen_holder.closed and job.newest()["state"] == "running"


@pytest.mark.parametrize("start", [start_by_a_guard, start_by_a_play])
def test_nothing_starts_while_the_lock_stays_held(job, unseen_holder, monkeypatch, start):
    monkeypatch.setattr(_supervising, "_EXIT_SECONDS", 0.1)
    with pytest.raises(OpsError, match="a run that cannot be seen from here holds"):
        start(job)
    assert not job.supervisor()


def test_a_secret_in_the_ready_url_is_hidden(job, port):
    url = f"http://127.0.0.1:{port}/missing?key=hunter2hunter2"
    job.start(f"{SERVER} {port}", env=seal({"API_KEY": "hunter2hunter2"}), ready_url=url, wait=0)

    waiting_for = wait_for(lambda: "http:" in (text := job.wait(wait=0)["waiting_for"]) and text)

    assert "?key=<API_KEY> " in waiting_for
