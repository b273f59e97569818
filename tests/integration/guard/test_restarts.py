"""After a crash."""

import json
import os
import subprocess
import sys
import threading
from pathlib import Path

from support import ROOT, run_module, wait_for


def test_a_late_crash_is_cleaned_up_and_resumed_whatever_the_webhook_does(night):
    job = night()
    job.start(guard_restarts=1, guard_notify_command=f"cat >> {job.home}/told", guard_heartbeat_url=job.hook.url)
    wait_for(lambda: "step=3 " in job.log and job.hook.heartbeats)
    hanging = threading.Event()
    job.hook.answers += [hanging, 500]
    job.ask("crash")

    job.event("restarted")
    hanging.set()

    last_step = job.log.partition("Traceback")[0].rpartition("step=")[2].split()[0]
    assert f"ready attempt=2 resumed=1 from={last_step}\n" in job.log
    assert sorted(each.argv[1] for each in job.processes() if each.argv[0] == "sleep") == ["602"]
    assert [path.name for path in Path("/dev/shm").glob("night_train_*")] == ["night_train_2"]
    cause = 'status 1: RuntimeError: late "$(touch pwned)" <!channel> <API_TOKEN>'
    crashed = job.event("crashed")
    assert (crashed["cause"], crashed["host"], crashed["run"]) == (cause, "h", job.run.id)
    assert crashed["text"] == f"train on h crashed: {cause}".replace("<!", "< !")
    assert json.loads((job.home / "told").read_text().splitlines()[0]) == crashed
    assert not (Path.home() / "pwned").exists()
    status = job.status()
    assert (status["state"], status["lingering"], status["run"]["guard"]["state"]) == ("running", [], "watching")
    assert [each["cause"] for each in status["run"]["guard"]["attempts"]] == [f"crashed ({cause})"]
    assert status["run"]["command"].endswith(" --resume")

    job.ask("finish")
    wait_for(lambda: not job.processes())
    job.event("finished")
    assert (job.events(), job.seen()["state"]) == (["crashed", "restarted", "finished"], "finished")


def test_a_crash_loop_ends_at_its_budget_and_a_time_limit_counts_as_finished(night):
    looping = night("loop").start(guard_restarts=1)
    limited = night("limited").start(gpus=[1], guard_restarts=1, launch_time_limit=2)
    looping.ask("crash-at-once")
    looping.ask("crash")

    assert "after 1 restart in a row" in looping.event("gave_up")["cause"]
    wait_for(lambda: not looping.processes() and not limited.processes())

    assert looping.events() == ["crashed", "crashed", "gave_up"]
    seen = looping.seen()
    assert (seen["state"], seen["cause"]) == ("crashed", "RuntimeError: broken from the start")
    assert (seen["guard"]["state"], len(seen["guard"]["attempts"])) == ("gave up", 2)
    assert "time limit of 2 s" in limited.event("finished")["cause"]
    assert (limited.events(), limited.seen()["state"]) == (["finished"], "finished")


def test_nothing_comes_back_after_a_stop_or_onto_a_gpu_that_was_taken(night):
    stopped, held, started = (night(name).start([n], guard_restarts=5) for n, name in enumerate(("a", "b", "c")))
    stopped.ask("crash")
    stopped.await_guard("restarting")
    assert not stopped.stop().get("failed")
    assert (stopped.processes(), stopped.seen()["stopped_by"]) == ([], "user")

    hold = [sys.executable, ROOT / "examples/simulated_gpus/hold.py", "900"]
    with subprocess.Popen(hold, env={**os.environ, "CUDA_VISIBLE_DEVICES": "1"}) as holder:
        try:
            held.ask("crash")
            started.ask("crash")
            started.await_guard("restarting")
            still_importing = night("other")
            run_module("job_start", **still_importing.naming, command="sleep 600", gpus=[2], settle=0)
            assert f"pid {holder.pid} " in held.event("gave_up")["cause"]
        finally:
            holder.kill()

    assert started.event("gave_up")["cause"] == "the job other has been started on GPU 2 meanwhile"
    assert not any("attempt=2" in job.log for job in (stopped, held, started))


def test_only_a_good_run_is_guarded_and_its_settings_change_with_no_restart(night):
    job = night().start(options={"confirm": False}, guard_restarts=1)
    pid = job.seen()["pid"]
    assert (job.seen()["guard"]["state"], [each for each in job.processes() if each.is_guard]) == ("waiting", [])
    run_module("job_wait", **job.naming)
    job.await_guard("watching")

    settings = job.settings(guard_limits={"loss": {"max": 1}})
    assert [run_module("job_guard", **job.naming, guard=settings)["changed"] for _ in range(2)] == [True, False]
    assert "over its max of 1" in job.event("unhealthy")["cause"]

    ended = run_module("job_guard", **job.naming)
    assert ended["changed"] and ended["hints"][0].endswith("lack: guard_limits, guard_notify_url")
    wait_for(lambda: not any(each.is_guard for each in job.processes()))
    assert (job.status()["state"], job.seen()["guard"]["state"], job.seen()["pid"]) == ("running", "off", pid)


def test_a_failure_that_a_play_saw_is_over_once_the_guard_has_restarted_the_job(night):
    job = night().start(guard_restarts=1)
    job.ask("crash")
    job.await_guard("restarting")
    assert run_module("job_wait", **job.naming)["failed"]
    assert job.seen()["failure"]

    job.event("restarted")

    assert (job.seen()["state"], job.seen()["failure"]) == ("running", None)


def test_a_guard_that_cannot_clean_up_gives_up_and_says_why(night):
    job = night().start(guard_restarts=1)
    job.await_guard("watching")
    lock = Path(job.run.store.path("lock"))
    lock.unlink()
    lock.mkdir()
    job.ask("crash")

    cause = job.event("gave_up")["cause"]

    lock.rmdir()
    assert cause == f"it could not be stopped: Is a directory: {lock}"


def test_a_match_that_was_started_by_hand_on_another_gpu_is_no_obstacle(night):
    job = night().start(guard_restarts=1, stop_programs=["hold.py"])
    hold = [sys.executable, ROOT / "examples/simulated_gpus/hold.py", "900"]
    with subprocess.Popen(hold, env={**os.environ, "CUDA_VISIBLE_DEVICES": "1"}) as neighbour:
        try:
            wait_for(lambda: run_module("gpu_free_check", gpus=[1], wait=0)["gpus"][0]["state"] == "busy")
            job.ask("crash")
            wait_for(lambda: len(job.events()) > 1)
            assert (job.events(), neighbour.poll()) == (["crashed", "restarted"], None)
        finally:
            neighbour.kill()


def test_check_mode_says_what_the_real_change_of_a_guard_does(night):
    job = night().start_script("echo ready; until test -e $NIGHT/finish; do sleep 0.1; done")

    def both(**options):
        results = [run_module("job_guard", check=check, **job.naming, **options) for check in (True, False)]
        ((changed, hints),) = {(each.get("changed"), each.get("msg") or " ".join(each["hints"])) for each in results}
        return changed, hints

    assert both()[1].startswith("nothing is guarded, as no guard_* variable is set")
    assert both(test=True)[1].startswith("there is nothing to test")
    assert both(guard=job.settings()) == (True, "")
    os.kill(job.run.record["guard_pid"], 9)
    job.await_guard("down")
    assert both(guard=job.settings()) == (True, "")
    job.ask("finish")
    wait_for(lambda: not job.processes())
    assert both(guard=job.settings(guard_restarts=1)) == (False, "nothing is guarded, as the run is finished")


def test_a_guard_that_names_a_stranger_hides_the_jobs_secrets(night):
    job = night().start(guard_restarts=1, stop_programs=["by_hand.py"])
    (job.home / "by_hand.py").write_text("import time; time.sleep(600)")
    with subprocess.Popen([sys.executable, "by_hand.py", job.secret], cwd=job.home) as copy:
        try:
            job.ask("crash")
            cause = job.event("gave_up")["cause"]
        finally:
            copy.kill()

    assert cause.endswith("by_hand.py <API_TOKEN>)")
    assert job.seen()["guard"]["why"] == cause
