"""logs_follow and wait.yml, on more hosts than forks."""

import json
import os
import re
import signal
from pathlib import Path

import pytest
from support import ROOT, require, wait_for

from lab.fleet import Fleet

SECRET = "hf_Zq8xK2mWv7LpR4tY"
STATS = {"ANSIBLE_SHOW_CUSTOM_STATS": "1", "ANSIBLE_CALLBACK_RESULT_FORMAT": "json"}
# It prints what the test puts in ~/say, and runs what it puts in ~/do.
JOB = """
import os, sys, time
print("ready VERSION")
say, do = map(os.path.expanduser, ("~/say", "~/do"))
while True:
    for path, act in ((say, sys.stdout.write), (do, exec)):
        if os.path.exists(path):
            text = open(path, newline="").read()
            os.unlink(path)
            act(text)
            sys.stdout.flush()
    time.sleep(0.05)
"""


class Talkers(Fleet):
    def __init__(self, lab, machines, **variables):
        super().__init__(lab, {"target": machines}, launch_env={"HF_TOKEN": SECRET}, job_gpus=[], **variables)

    @staticmethod
    def code(version):
        return JOB.replace("VERSION", version)

    def watch(self, playbook, **variables):
        inventory = self.lab.inventory(self.groups, self.variables)
        return self.lab.start_play(playbook, inventory, variables, forks=1, env=STATS)


def tell(host, text, file="say"):
    host.write("draft", text).rename(host.path(file))
    wait_for(lambda: not host.path(file).exists())


def shows(play, text):
    wait_for(lambda: text in play.output, f"{text!r} in {play}")


def summary(play):
    (found,) = json.loads(re.search(r"RUN: (.*)", play.wait().output.rpartition("CUSTOM STATS")[2])[1]).values()
    assert found["ok"] == (play.rc == 0) and SECRET[:6] not in play.output
    return found


def controllers():
    """Live processes of ansible-playbook, which its workers and pollers are too."""
    found = []
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            found += [file.parent.name] if b"ansible-playbook" in file.read_bytes() else []
        except OSError:
            continue
    return found


def interrupt(play):
    os.killpg(play.pid, signal.SIGINT)
    assert play.wait().rc != 0 and "Traceback" not in play.output
    wait_for(lambda: not controllers(), "the pollers to end")


@pytest.mark.slow
def test_following_three_hosts_with_one_fork(lab):
    a, b, c = hosts = [*lab.add_hosts(["aaaaa", "bbbbb"]), lab.add_node("pve").add_container(200)]
    fleet = Talkers(lab, hosts)
    fleet.succeed(launch_label="first")
    play = fleet.watch("logs", logs_follow=True)
    for host in hosts:
        shows(play, f"{host.name} | ready v1")

    tell(a, f"before\ntoken={SECRET[:7]}")
    shows(play, "aaaaa | before")
    tell(a, f"{SECRET[7:]} {{{{ 6 * 7 }}}}\n")
    shows(play, "aaaaa | token=<HF_TOKEN> {{ 6 * 7 }}")
    tell(c, "[print(end=f'\\r{n}/2000', flush=True) or time.sleep(0.001) for n in range(2001)]; print()", "do")
    shows(play, "ct200 | 2000/2000")

    b.disconnect()
    shows(play, "bbbbb | ==> cannot be read")
    tell(b, "unheard\n")
    b.reconnect()
    shows(play, "bbbbb | unheard")

    fleet.succeed(version="v2")
    for host in hosts:
        shows(play, f"{host.name} | ready v2")
    pids = fleet.pids()
    interrupt(play)

    assert fleet.pids() == pids and all(pids.values())
    assert SECRET[:6] not in play.output and play.output.count("/2000") <= 4
    assert play.output.count("| ready v1") == play.output.count("| ready v2") == 3
    assert re.search(r"aaaaa \| ==> run \S+, first, stopped.*aaaaa \| ready v2", play.output, re.DOTALL)
    ended = fleet.watch("logs", logs_follow=True, logs_run="first")
    assert {facts["state"] for facts in summary(ended)["hosts"].values()} == {"stopped"}
    assert "bbbbb | unheard" in ended.output and "v2" not in ended.output


@pytest.mark.slow
def test_every_ending_of_a_wait(lab):
    a, b = hosts = lab.add_hosts(["a", "b"])
    fleet = Talkers(lab, hosts, job_step=r"step=(\d+)")
    assert summary(fleet.watch("wait"))["ending"] == "no_run"
    fleet.succeed()

    play = fleet.watch("wait", wait_for_step=20)
    shows(play, "waiting for step 20")
    interrupt(play)
    tell(b, f"step=10\nsaved {SECRET}\nstep=20\nstep=30\n")
    found = summary(fleet.watch("wait", wait_for_step=20))
    assert (found["ending"], found["ok"], found["hosts"]["b"]["step"]) == ("step", True, 30)

    found = summary(fleet.watch("wait", wait_for_log="^saved", wait_on="all", wait_timeout=0))
    assert (found["ending"], found["ok"], found["hosts"]["b"]["line"]) == ("timeout", False, "saved <HF_TOKEN>")
    assert found["outcome"] == "refused"
    assert summary(fleet.watch("wait", wait_for_seconds=found["hosts"]["a"]["seconds"] + 4))["ending"] == "time"
    assert summary(fleet.watch("wait", wait_for_step=30, job_step="[]"))["ending"] == "step"

    play = fleet.watch("wait", summary_json=lab.folder / "out.json")
    shows(play, "waiting for the run's end")
    tell(b, "1 / 0", "do")
    found = summary(play)
    assert json.loads((lab.folder / "out.json").read_text())["outcome"] == "needs_attention"
    assert (found["ending"], found["ok"], found["hosts"]["a"]["state"]) == ("crashed", False, "running")
    assert found["headline"] == "Wait for train: CRASHED on b. Cause: ZeroDivisionError: division by zero"

    fleet.succeed("resume")
    play = fleet.watch("wait")
    for host in (a, b):
        tell(host, "sys.exit(0)", "do")
    found = summary(play)
    assert (found["ending"], found["ok"]) == ("finished", True)


@pytest.mark.slow
def test_following_and_waiting_go_on_through_a_restart(lab):
    host = lab.add_host("a")
    fleet = Talkers(lab, [host], guard_restarts=1, guard_fail_log=["loss=nan"])
    fleet.succeed()
    following, waiting = fleet.watch("logs", logs_follow=True), fleet.watch("wait")
    shows(following, "a | ready v1")
    shows(waiting, "waiting for the run's end")

    tell(host, "1 / 0", "do")
    wait_for(lambda: following.output.count("a | ready v1") == 2)
    wait_for(lambda: re.search(r"restarting.*running", following.output, re.DOTALL))
    assert following.output.count("a | ZeroDivisionError") == 1 and "Wait for train" not in waiting.output
    following.close()
    tell(host, "loss=nan\n")
    found = summary(waiting)
    assert (found["ending"], found["ok"]) == ("unhealthy", False)

    tell(host, "1 / 0", "do")
    found = summary(fleet.watch("wait"))
    assert (found["ending"], found["ok"]) == ("gave_up", False)

    fleet.succeed("resume")
    fleet.succeed("clear", stop_jobs="train")
    assert summary(fleet.watch("wait"))["ending"] == "stopped"


@pytest.mark.parametrize("core", ["2.15", "2.22"])
def test_no_poller_outlives_its_controller(lab, monkeypatch, core):
    ansible = ROOT / f".envs/core-{core}/bin"
    require(ansible.exists(), "`make pytest` installs this version")
    monkeypatch.setattr("lab.runner.ANSIBLE_BIN", ansible)
    fleet = Talkers(lab, lab.add_hosts(["a", "b"]))
    fleet.succeed()

    timed = fleet.watch("logs", logs_follow=True, logs_follow_seconds=0).wait()
    assert timed.rc == 0 and timed.output.count("ready v1") == 2
    play = fleet.watch("logs", logs_follow=True)
    shows(play, "b | ready v1")
    interrupt(play)
    play = fleet.watch("wait")
    shows(play, "waiting for the run's end")
    play.kill()

    wait_for(lambda: not controllers(), "the pollers to end")
    assert all(fleet.pids().values())
