"""Every fault at every moment of a queue that borrows a training. A sample runs, or with ``make faults`` all."""

import itertools
import os

import pytest
from support import wait_for

from lab.queues import Experiments

MOMENTS = ("borrowing", "running", "returning")
FAULTS = ("runner_killed", "reboot", "disk_full", "cancel", "pivot", "stop")
EVERY = list(itertools.product(MOMENTS, FAULTS))
SAMPLE = [("running", "reboot"), ("borrowing", "runner_killed"), ("running", "disk_full"), ("returning", "pivot")]
ENTRIES = ["a", "b", "c"]


def state(job, code=0):
    return job.summary("queue", code=code)["hosts"].popitem()[1]["state"]


@pytest.mark.slow
@pytest.mark.timeout(300)
@pytest.mark.parametrize(("moment", "fault"), EVERY if os.environ.get("DFLASH_FAULTS") == "all" else SAMPLE)
def test_every_entry_ends_once_and_the_training_or_the_users_run_has_the_gpus(lab, moment, fault):
    variants = {label: {"args": "--steps 1"} for label in ENTRIES}
    job = Experiments(lab, "t1", launch_resume_args="--resume", sweep_variants=variants)
    host, events = job.host, job.events
    for label in ("train", "mine"):
        events.ask(f"hold-{label}")
    job.run("pivot", "-l", "train")
    hold = events.ask({"borrowing": "slow-save-train", "running": "hold", "returning": "slow-start-train"}[moment])
    job.run("sweep", "--detach", "--gpus", "1", "--borrow")
    events.await_count(*{"borrowing": ("term", 1), "running": ("start", 3), "returning": ("start", 5)}[moment])

    if fault in ("pivot", "stop"):
        play = job.start(fault, *(["-l", "mine"] if fault == "pivot" else []))
        wait_for((job.state() / "queue/paused").is_symlink, "the stop to begin")
        if moment != "running":
            hold.unlink()
        assert play.wait() == 0, play.stdout.read()
        assert state(job) == ("empty" if (moment, fault) == ("returning", "pivot") else "paused")
        assert len(host.pids("supervisor.py")) == (fault == "pivot")
        assert not host.pids("queue/guard.zip") and not host.pids("/lanes/")
    elif fault == "cancel":
        job.run("cancel", "--all")
    elif fault == "disk_full":
        host.fill_disk()
    else:
        host.restart() if fault == "reboot" else host.run(f"kill -9 {host.pids('queue/guard.zip')[0]}")
        assert "lost its runner" in job.run("status", code=1)
    hold.unlink(missing_ok=True)

    if fault == "disk_full":
        if moment != "returning":
            wait_for((job.state() / "queue/paused").is_symlink, "the pause")
        host.free_disk()
    if fault == "pivot":
        (events.folder / "hold-mine").unlink()
    if fault != "cancel":
        job.run("heal" if fault in ("reboot", "runner_killed") else "resume")
    counts = job.summary("wait", "--queue", "--give-up", "120")["counts"]

    assert not events.of("TWICE")
    assert counts["cancelled" if fault == "cancel" and moment != "returning" else "finished"] == len(ENTRIES)
    own = job.summary("status")["hosts"].popitem()[1]
    assert own["label"] == "mine" if fault == "pivot" else (own["label"], own["state"]) == ("train", "running")
    if (moment, fault) not in (("borrowing", "reboot"), ("borrowing", "disk_full")):  # These cost it its save.
        assert fault == "pivot" or "resumed train from" in job.log()
        assert events.labels("term").count("train") == events.labels("saved").count("train")


@pytest.mark.slow
def test_a_stop_on_a_full_disk_still_keeps_heal_away(lab):
    job = Experiments(lab, "t1")
    job.events.ask("slow-start-a")
    job.run("submit", "-l", "a")
    job.events.await_count("start", 1)
    job.host.fill_disk()
    job.run("stop", "-e", "stop_grace=0")
    job.host.free_disk()
    job.run("heal")
    assert state(job) == "paused" and not job.of_ours()
