"""A job that runs, but is stuck or worthless."""

import os
import signal
import sys
import time
from pathlib import Path

from support import run_module, wait_for

from plugins.module_utils._base._guard_settings import GuardSettings
from plugins.module_utils._guard import _events
from plugins.module_utils._guard._cycle import Guard
from plugins.module_utils._guard._symptoms import Symptoms
from plugins.module_utils._process._processes import Table
from plugins.module_utils._state import _guard_notes
from plugins.plugin_utils._reports import _guard_lines

STALL = {"guard_progress": r"step=(\d+)", "guard_stall": 3}


def test_the_same_step_is_a_stall_but_a_save_or_a_silent_rank_is_none(night):
    stuck, saving, silent = night("stuck"), night("saving"), night("silent")
    silent.ask("silent")
    for gpu, job in enumerate((silent, saving, stuck)):
        job.start([gpu], **STALL)
    wait_for(lambda: "step=1 " in saving.log and "step=1 " in stuck.log)
    saving.ask("save")
    sticking = stuck.ask("stick")

    assert stuck.event("stalled")["cause"].startswith(r"no progress for 3 s in /step=(\d+)/, which stays at ")
    time.sleep(1)
    (saving.home / "save").unlink()
    status = stuck.status()
    assert (status["state"], status["run"]["state"]) == ("stalled", "running")
    evidence = Path(status["run"]["guard"]["alarm"]["evidence"])
    wait_for(lambda: "py-spy" in evidence.read_text())
    assert all(part in evidence.read_text() for part in ("loss=1.5", "2, 100 %, 470 W", f"{status['run']['pid']} S "))
    shown = _guard_lines.evidence({"h": stuck.status()["run"]})
    assert all(part in "\n".join(shown) for part in ("From the evidence on h", "loss=1.5", "470 W")) and len(shown) < 40

    sticking.unlink()
    stuck.event("recovered")
    assert (stuck.status()["state"], stuck.events()) == ("running", ["stalled", "recovered"])
    assert saving.events() == silent.events() == []


def test_a_guard_that_was_held_up_looks_for_a_save_before_it_calls_a_stall(night):
    job = night().start(options={"confirm": False})
    wait_for(lambda: "step=1 " in job.log)
    job.ask("save")
    weights = job.home / "weights"
    wait_for(weights.exists)
    symptoms = Symptoms(job.run, GuardSettings(progress=r"step=(\d+)", stall=3), 0)

    def look(now):
        return symptoms.look(now, lambda: job.run.processes(Table()))

    assert (look(0), look(4)) == (None, None)
    for _write in range(3):
        os.truncate(weights, 0)
        wait_for(lambda: weights.stat().st_size)
    assert look(5) is None
    assert look(60)[0] == "stalled"


def test_the_status_shows_an_event_before_anyone_is_told_of_it(night, monkeypatch):
    job = night().start(options={"confirm": False}, guard_limits={"loss": {"max": 2}}, guard_window=3)
    alarms = {}

    def note_alarm(folder, orders):
        alarms.update({order["event"]["event"]: _guard_notes.read(folder)["alarm"] for order in orders})

    monkeypatch.setattr(_events, "dispatch", note_alarm)
    guard = Guard(job.run)
    job.ask("loss", "9")
    wait_for(lambda: guard.tick() and "unhealthy" in alarms)
    job.ask("loss", "1")
    wait_for(lambda: guard.tick() and "recovered" in alarms)

    assert (alarms["unhealthy"]["kind"], alarms["recovered"]) == ("unhealthy", None)


def test_each_action_is_taken_and_a_stall_leaves_its_stacks(night):
    stuck = night("stuck").start([0], **STALL, guard_action="restart", guard_restarts=1)
    diverged = night("nan").start([1], guard_limits={"loss": {}}, guard_action="stop", job_nvidia_smi="/missing")
    failing = night("failing").start([2], guard_fail_log=["loss=0\\b"])
    sticking = stuck.ask("stick")
    diverged.ask("loss", "nan")
    failing.ask("loss", "0")

    stuck.event("stalled")
    wait_for(lambda: "Aborted" in stuck.log)
    sticking.unlink()
    stuck.event("restarted")
    assert "in stuck_in_a_collective" in Path(stuck.run.folder, "evidence-1.txt").read_text()
    assert (stuck.status()["state"], stuck.events()) == ("running", ["stalled", "restarted"])

    assert diverged.event("unhealthy")["cause"].startswith("loss is nan or inf in ")
    wait_for(lambda: not diverged.processes())
    status = diverged.status()
    assert (status["state"], status["run"]["state"], status["run"]["stopped_by"]) == ("unhealthy", "stopped", "guard")
    assert "Not available" in Path(diverged.run.folder, "evidence-1.txt").read_text()

    assert "its log matches /loss=0" in failing.event("unhealthy")["cause"]
    assert (failing.seen()["state"], failing.events()) == ("running", ["unhealthy"])


def test_an_alarm_stands_through_a_change_of_other_settings(night):
    stuck, failing = night("stuck").start([0], **STALL), night("failing").start([1], guard_fail_log=["loss=0\\b"])
    wait_for(lambda: "step=1 " in stuck.log)
    stuck.ask("stick")
    failing.ask("loss", "0")
    failing.event("unhealthy")
    failing.ask("loss", "1")
    stuck.event("stalled")

    more = {"guard_action": "stop", "guard_limits": {"loss": {"max": 99}}}
    run_module("job_guard", **stuck.naming, guard=stuck.settings(**STALL, **more))
    run_module("job_guard", **failing.naming, guard=failing.settings(guard_fail_log=["^ready", "loss=0\\b"], **more))
    wait_for(lambda: not stuck.processes() and not failing.processes())

    assert (stuck.events(), failing.events()) == (["stalled"], ["unhealthy"])
    failing.stop()
    [attempt] = failing.seen()["guard"]["attempts"]
    assert attempt["cause"].startswith("unhealthy (its log matches /loss=0") and "guard stopped it" in attempt["cause"]


def test_a_server_that_stops_answering_is_stalled(night):
    job = night()
    command = f"exec {sys.executable} -m http.server --bind 127.0.0.1 8611"
    options = {"ready_url": "http://127.0.0.1:8611/", "gpus": [], "grace": 0}
    guard = job.settings(guard_stall=2, launch_ready_url=options["ready_url"])
    os.kill(
        run_module("job_start", **job.naming, command=command, guard=guard, **options)["run"]["pid"], signal.SIGSTOP
    )

    assert "no answer for 2 s on http://127.0.0.1:8611/" in job.event("stalled")["cause"]


def test_no_trouble_of_the_guard_or_the_log_harms_the_job(night):
    harsh = {**STALL, "guard_action": "stop"}
    jobs = [night(name).start([], **harsh) for name in ("deleted", "replaced", "truncated", "killed")]
    jobs.append(night("regex").start([], **harsh, guard_fail_log=[r"^(.*.*.*.*.*.*.*.*.*.*.*.*.*)*#"]))
    deleted, replaced, truncated, killed, slow = jobs
    pids = [job.seen()["pid"] for job in jobs]
    wait_for(lambda: os.path.exists(f"{replaced.run.folder}/guard.json"))
    os.unlink(deleted.run.log.path)
    os.replace(replaced.ask("new"), replaced.run.log.path)
    os.truncate(truncated.run.log.path, 0)
    os.kill(killed.run.record["guard_pid"], signal.SIGKILL)

    assert "takes too long" in slow.await_guard("down")["why"]

    assert deleted.await_guard("down")["why"].endswith("is gone")
    assert "has been replaced" in replaced.await_guard("down")["why"]
    assert killed.await_guard("down")["why"] == "its process is gone"
    assert (
        run_module("job_guard", **killed.naming, guard=killed.settings(**harsh))["run"]["guard"]["state"] == "watching"
    )
    assert truncated.seen()["guard"]["state"] == "watching"
    assert [(job.seen()["state"], job.seen()["pid"]) for job in jobs] == [("running", pid) for pid in pids]
    assert deleted.hook.events == []
