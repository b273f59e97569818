"""Trials that are cut off or lose the network, waits beside them, and runs that strangers end. On simulated hosts."""

import time

import pytest
from ansible.errors import AnsibleConnectionFailure

from model.simulation import Simulation
from model.world import Code
from plugins.module_utils._run import _milestones
from plugins.plugin_utils._reports import _status_report
from plugins.plugin_utils._roles import _trial


class OneHost(Simulation):
    hosts = ("a",)

    def run(self, playbook, speed=None, **variables):
        if speed:
            self.write(Code("train", speed), speed=speed)
        return self.play(playbook, "train", self.hosts, trial_repeats=0, trial_tolerance=5, **variables).summary

    def status(self):
        status = self.ask("a", "job_info", status=True, gpus=[])["status"]
        return _status_report.present({"a": {**status, "job": "train"}}, False)


@pytest.fixture
def world():
    world = OneHost()
    assert world.run("pivot", speed=100)["ok"]
    yield world
    world.close()


@pytest.mark.parametrize(("module", "nth", "state"), [("job_start", 1, "stopped"), ("job_measure", 2, "running")])
def test_status_fails_from_a_trials_stop_until_the_old_run_is_back(world, module, nth, state):
    world.kill_at(module, nth)
    world.run("trial", speed=50)
    status = world.status()
    assert status.data["hosts"]["a"]["state"] == state and "resume.yml" in status.problems["a"]
    assert world.run("resume")["ok"]
    assert (world.status().problems, world.running("a")[0].code.version) == ({}, 100)


@pytest.mark.parametrize("module", ["job_measure", "job_verdict"])
def test_a_trial_outlasts_a_drop_of_the_network(world, monkeypatch, module):
    drops = [AnsibleConnectionFailure("Connection reset")] * 3

    def drop(called, options):
        if called == module and options.get("run") and drops:
            raise drops.pop()

    world.before_a_call = drop
    monkeypatch.setattr(_trial, "_RETRY_EVERY", 0, raising=False)
    assert (world.run("trial", speed=200)["trial"]["verdict"], drops) == ("better", [])


def test_a_trial_reads_the_log_once_more_after_its_machine_has_slept(world):
    call, slept = world._call, []

    def sleep_after_the_first_look(execute, python, module, options, check):
        result = call(execute, python, module, {**options, "wait": 0} if module == "job_measure" else options, check)
        if module == "job_measure" and options.get("run") and not slept:
            slept.append(module)
            world._now += 7200
            with open(result["run"]["log"], "a") as log:
                log.write("speed=200\n" * 3)
        return result

    world._now = time.time()  # A wait takes its start from the real clock.
    world._call = sleep_after_the_first_look
    world.write(Code("train", 2), speed=None)
    summary = world.run("trial", trial_timeout=900)
    assert summary["trial"]["verdict"] == "better", summary["text"]


@pytest.mark.parametrize("begins", ["before", "during"])
@pytest.mark.parametrize("speed", [50, 200])
def test_a_wait_follows_the_run_that_comes_back(world, begins, speed):
    answers, first = [], []

    def look(module="job_measure", options=None):
        is_on_trial = module == "job_measure" and (options or {}).get("run")
        if first or begins == "before" or is_on_trial:
            first.append(first[0] if first else world.ask("a", "job_info")["runs"][0]["id"])
            resume = answers[-1]["resume"] if answers else None
            answers.append(world.ask("a", "job_watch", run=first[0], any_run=True, resume=resume))

    world.before_a_call = look
    world.run("trial", speed=speed)
    look()

    *meanwhile, last = ["paused" if each["paused"] else each["run"]["state"] for each in answers]
    assert "paused" in meanwhile and "stopped" not in meanwhile
    if (begins, speed) == ("before", 200):
        assert last == "stopped"
    else:
        assert (last, answers[-1]["run"]["pid"]) == ("running", world.running("a")[0].pid)


def test_a_wait_gives_up_on_a_trial_that_has_gone(world, monkeypatch):
    run = world.ask("a", "job_info")["runs"][0]["id"]
    world.kill_at("job_measure", 2)
    world.run("trial", speed=50)
    assert world.ask("a", "job_watch", run=run)["paused"]
    monkeypatch.setattr(_milestones, "_PLAY_IS_GONE_AFTER", -1e12)
    answer = world.ask("a", "job_watch", run=run)
    assert (answer["paused"], answer["run"]["state"]) == (False, "stopped")


def test_resume_names_force_for_a_run_that_seems_to_have_finished(world):
    world._end("a", world.running("a")[0].pid, exit=0)
    assert "use resume.yml -e pivot_force=true" in world.run("resume")["text"]
    assert world.run("resume", pivot_force=True)["ok"] and world.running("a")
