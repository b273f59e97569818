"""Jobs that run under the supervisor."""

import json
import os
import signal

from support import wait_for

NOBODY = 65534


def test_a_job_goes_with_all_its_strays_and_is_recorded_as_stopped(yard):
    supervisor = yard.launch("(setsid env -i /usr/bin/python3 train.py daemon &); python saver.py | tee log")
    trainer, daemon = yard.pid(), yard.pid("daemon")
    yard.touch("go")
    os.kill(supervisor.pid, signal.SIGSTOP)
    wait_for(lambda: yard.state(supervisor.pid) == "T")

    result = yard.stop(jobs=["dflash"], host="gpu1")

    assert supervisor.poll() == 0 and not yard.living()
    assert "stop_requested_at" in json.loads(supervisor.status.read_text())
    assert yard.read("log") == "saved\n"
    assert {entry["pid"] for entry in result["stopped"] if entry["main"]} == {trainer, daemon}
    assert {entry["job"] for entry in result["stopped"]} == {"dflash"}
    assert supervisor.pid not in [entry["pid"] for entry in result["stopped"]]


def test_a_job_is_found_without_its_supervisor(yard):
    supervisor = yard.launch("setsid python train.py worker & python train.py")
    yard.pid()
    yard.pid("worker")
    supervisor.kill()
    supervisor.wait()

    assert yard.stop(jobs=["dflash"])["changed"]
    assert not yard.living()


def test_other_runs_of_the_same_script_are_spared(yard):
    yard.launch("python train.py drafter", host="drafter1")
    target = yard.launch("python train.py target", host="target1")
    evaluation = yard.launch("python train.py eval", job="eval", host="drafter1")
    yard.start("python train.py manual")
    pids = {name: yard.pid(name) for name in ("drafter", "target", "eval", "manual")}

    assert not yard.stop(jobs=["dflash"], state_dir="/elsewhere")["changed"]
    result = yard.stop("train.py", jobs=["dflash"], host="drafter1")

    assert yard.living() == {target.pid, pids["target"], evaluation.pid, pids["eval"]}
    spared = {entry["pid"]: entry["reason"] for entry in result["spared"]}
    assert "job dflash of host target1" in spared[pids["target"]]
    assert "job eval of host drafter1" in spared[pids["eval"]]


def test_everything_under_the_supervisor_goes_whoever_owns_it(yard):
    yard.launch(f"setpriv --reuid {NOBODY} /usr/bin/python3 train.py")
    yard.pid()

    assert yard.stop(jobs=["dflash"])["stopped"][0]["user"] == "nobody"
    assert not yard.living()


def test_another_users_job_of_the_same_name_is_spared(yard):
    supervisor = yard.launch("/usr/bin/python3 train.py", user=NOBODY)
    trainer = yard.pid()

    result = yard.stop(jobs=["dflash"])

    assert not result["changed"] and [entry["pid"] for entry in result["spared"]] == [trainer]
    assert yard.living() == {supervisor.pid, trainer}


def test_a_supervisor_that_lingers_is_killed_and_what_held_it_is_spared(yard):
    other = json.dumps({"job": "other", "host": "gpu1", "run": "1", "state_dir": "/", "home": "/", "shm": []})
    supervisor = yard.launch(f"DFLASH_OPS_RUN='{other}' setsid python train.py nested & exec python train.py")
    _trainer, nested = yard.pid(), yard.pid("nested")

    assert yard.stop(jobs=["dflash"])["signal"] == "TERM"
    assert supervisor.poll() == -signal.SIGKILL
    assert yard.living() == {nested}


DAEMON = """
def end():
    note(f"{name} was told")
    time.sleep(0.3)
    if name == "gcs_server" or not os.path.exists("gcs_server was told"):
        os._exit(0)

name = sys.argv[1]
with open("/proc/self/comm", "w") as file:
    file.write(name)
on(signal.SIGTERM, end); ready(); idle()
"""


def test_rays_daemons_outlast_the_driver_and_end_in_their_order(yard):
    daemon = "ray/core/src/ray/daemon.py"
    (yard.folder / daemon).parent.mkdir(parents=True)
    yard.script(daemon, DAEMON)
    yard.launch(f"(python {daemon} gcs_server & python {daemon} raylet &) && python saver.py")
    driver, _server, _node = map(yard.pid, ("ready", "gcs_server", "raylet"))

    begun = yard.stop(jobs=["dflash"], wait=0)
    yard.read("saving")
    assert not yard.has("raylet was told")
    yard.touch("go")
    stopped = yard.stop(jobs=["dflash"], resume=begun["resume"])["stopped"]

    assert [each["pid"] for each in stopped if each["main"]] == [driver]
    assert {each["signal"] for each in stopped} == {"TERM"}
