"""A real runner with real entries, on simulated GPUs."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from local_queue import SIMULATOR, LocalQueue
from support import wait_for
from webhook import Webhook

from plugins.module_utils._process._processes import Process, Table
from plugins.module_utils._run import _spares
from plugins.module_utils._state import _runs


@pytest.fixture
def job(tmp_path):
    with LocalQueue(tmp_path) as job:
        yield job


def problems(report):
    return {entry["label"]: entry["problem"] for entry in report["unranked"]}


def values(report):
    return [(row["label"], row["value"]) for ranking in report["rankings"] for row in ranking["rows"]]


def test_one_that_crashes_turns_to_nan_or_stalls_loses_and_the_end_names_the_best(job):
    for what in ("hold-nan", "hold-stuck", "silent-stuck"):
        job.events.ask(what)
    variants = {"oom": "--crash late", "nan": "--loss nan", "stuck": "", "fair": "--loss 2.5", "good": "--loss 1.5"}
    with Webhook() as hook:
        job.sweep(variants, submit_gpus=1, trial_timeout=3, guard_notify_url=hook.url)
        report = job.await_state("empty")
        event = hook.first("queue_finished")

    assert values(report) == [("good", 1.5), ("fair", 2.5)]
    found = problems(report)
    assert "out of memory" in found["oom"] and "nan" in found["nan"] and found["stuck"].startswith("stalled")
    assert event["best"]["label"] == "good" and "2 finished and 3 failed" in event["text"]
    assert hook.url not in str(report)
    status = job.play("status")["hosts"]["h"]
    assert (status["state"], status["queue"]["state"]) == ("never ran", "empty")
    assert "has never run here" in job.play("rollback", ok=False)["text"]
    assert "no good run has that label" in job.play("rollback", ok=False, rollback_to="oom")["text"]


@pytest.mark.parametrize(
    "limit", [{"trial_metric": "loss", "trial_warmup": 1, "trial_samples": 3}, {"launch_time_limit": 0.1}]
)
def test_it_is_stopped_with_its_save_once_it_has_its_values_or_its_time_is_up(job, limit):
    job.events.ask("hold")
    job.play("submit", launch_label="wide", **limit)
    assert values(job.await_state("empty")) == [("wide", 1.0)]
    (run,) = job.play("history")["runs"]
    assert run["outcome"] == "finished"
    assert Path(run["files"]["path"], "checkpoint").read_text().startswith("wide ")


@pytest.mark.slow
def test_three_early_failures_pause_it_and_give_the_borrowed_run_back(job):
    job.events.ask("hold-train")
    job.play("pivot", launch_label="train", guard_restarts=1)
    with Webhook() as hook:
        variants = {**dict.fromkeys("abc", "--crash early"), "d": ""}
        job.sweep(variants, submit_borrow=True, guard_notify_url=hook.url)
        assert "broken from the start" in hook.first("queue_paused")["cause"]
    assert job.await_state("paused")["counts"]["waiting"] == 1
    status = job.play("status", ok=False)["hosts"]["h"]
    assert (status["state"], status["guard"]["state"]) == ("running", "watching")
    job.play("heal")
    assert job.standing()["state"] == "paused"

    assert "the queue goes on" in job.play("resume")["headline"]
    assert values(job.await_state("empty")) == [("d", 1.0)]
    assert job.events.labels("start") == ["train", "train", "d", "train"]


def test_the_time_for_which_a_run_is_borrowed_does_not_count_towards_its_limit(job):
    job.events.ask("hold-train")
    hold = job.events.ask("hold-wide")
    job.play("pivot", launch_label="train", launch_time_limit=3600)
    job.play("submit", launch_label="wide", submit_borrow=True)
    job.events.await_count("start", 2)
    with job.store.locked():  # As if two hours had passed since.
        run = _runs.current(job.store)
        run.update(**{key: run.record[key] - 7200 for key in ("ready_at", "lent_at")})
    job.play("cancel", cancel_all=True)
    hold.unlink()
    job.await_state("empty")

    run = _runs.current(job.store)
    assert job.events.labels("start") == ["train", "wide", "train"]
    assert run.has_run_for(0.01) and not run.has_run_for(3600)


@pytest.mark.slow
@pytest.mark.timeout(600)
def test_entries_under_torchrun_do_not_meet_at_one_port(job):
    joined = "import torch.distributed\ntorch.distributed.init_process_group('gloo')\n"
    script = job.source / "train.py"
    script.write_text(joined + script.read_text())
    command = [sys.executable, "-m", "torch.distributed.run", "--master-port=29511", "train.py"]
    hold = job.events.ask("hold")

    job.sweep({"a": "--loss 1", "b": "--loss 2"}, submit_gpus=1, launch_command=command)

    wait_for(lambda: len(job.events.of("start")) == 2 or job.play("queue")["counts"]["failed"], timeout=300)
    hold.unlink()
    assert values(job.await_state("empty")) == [("a", 1.0), ("b", 2.0)] and overlapped(job)


def test_an_entry_that_has_crashed_while_no_runner_watched_runs_again(job):
    hold = job.events.ask("hold")
    job.play("submit", launch_label="unseen")
    job.events.await_count("start", 1)
    (run,) = _runs.in_lanes(job.store)
    os.kill(job.queue.runner_pid, 9)
    os.kill(run.observe(run.processes(Table()))["pid"], 9)
    wait_for(lambda: not run.processes(Table()))
    hold.unlink()

    job.play("heal")

    assert values(job.await_state("empty")) == [("unseen", 1.0)] and len(job.events.of("start")) == 2


def test_it_leaves_a_strangers_gpu_alone_and_waits_for_it(job):
    holder = [sys.executable, SIMULATOR / "hold.py"]
    with subprocess.Popen(holder, env={**job.env, "CUDA_VISIBLE_DEVICES": "0"}, stdout=subprocess.PIPE) as stranger:
        try:
            stranger.stdout.readline()
            job.play("submit", launch_label="one", submit_gpus=1)
            job.play("submit", launch_label="both")
            job.events.await_count("end", 1)
            assert f"GPU 0 is busy: pid {stranger.pid}" in job.await_state("waiting")["hosts"]["h"]["why"]
            assert stranger.poll() is None
        finally:
            stranger.kill()
    job.await_state("empty")
    assert [(label, gpus) for label, _host, gpus, *_ in job.events.of("start")] == [("one", "1"), ("both", "all")]


@pytest.mark.slow
def test_it_waits_through_a_guards_restart_of_the_jobs_own_run(job):
    hold = job.events.ask("hold-train")
    pid = job.play("pivot", launch_label="train", guard_restarts=1, launch_resume_args="")["hosts"]["h"]["pid"]
    job.play("submit", launch_label="later")
    assert "own run has not ended" in job.await_state("waiting")["text"]
    os.kill(pid, 9)
    job.events.await_count("start", 2)
    assert job.standing()["state"] == "waiting"
    hold.unlink()
    job.await_state("empty")
    assert job.events.labels("start") == ["train", "train", "later"]


def test_an_entry_sees_shared_paths_and_what_stays_but_not_the_files_of_the_jobs_own_run(job):
    job.variables["deploy_shared_paths"] = ["data"]
    job.play("pivot", launch_label="train")
    work = Path(job.store.path("work"))
    wait_for((work / "checkpoint").exists)
    (work / "data/set").write_text("shared")
    (work / "env").mkdir()
    (work / "env/pyvenv.cfg").write_text("stays")
    job.sweep({"a": "--reads data/set", "b": "--reads env/pyvenv.cfg", "c": "--reads checkpoint"})
    report = job.await_state("empty")
    assert [label for label, _value in sorted(values(report))] == ["a", "b"] and "FileNotFound" in problems(report)["c"]
    assert (work / "checkpoint").read_text().startswith("train ")

    assert job.play("rollback", rollback_to="b")["hosts"]["h"]["label"] == "b"
    assert "read stays\nresumed b from 3" in Path(job.store.path("current.log")).read_text()
    assert not (work / "env").is_symlink()


def test_a_deploy_does_not_prune_the_code_of_an_entry_that_waits(job):
    hold = job.events.ask("hold")
    job.play("submit", launch_label="first")
    for name in ("second", "only deployed"):
        (job.source / "name").write_text(name)
        job.play(
            "submit" if name == "second" else "deploy", launch_label=name, launch_args="--reads name", deploy_keep=0
        )
    hold.unlink()
    assert job.await_state("empty")["counts"]["finished"] == 2
    assert job.play("logs", logs_run="second", logs_grep="^read")["text"].count("read second") == 1


def overlapped(job):
    return max(float(each[-1]) for each in job.events.of("start")) < min(
        float(each[-1]) for each in job.events.of("end")
    )


@pytest.mark.parametrize("how", ["shared path", "argument"])
def test_entries_that_would_save_in_one_place_run_one_at_a_time(job, how):
    place = job.folder / "out"
    if how == "shared path":
        job.variables["deploy_shared_paths"] = {"out": str(place)}
    else:
        job.variables["launch_command"] += [f"--out={place}"]
    hold = job.events.ask("hold")

    job.sweep({"a": "--loss 1", "b": "--loss 2"}, submit_gpus=1)

    wait_for(lambda: f"one at a time, since they save in {place}" in (job.standing()["why"] or ""))
    hold.unlink()
    assert values(job.await_state("empty")) == [("a", 1.0), ("b", 2.0)] and not overlapped(job)


def test_entries_that_only_read_a_common_place_or_save_under_their_labels_run_side_by_side(job):
    (job.folder / "models").mkdir()
    (job.folder / "models/base.pt").write_text("pretrained")
    hold = job.events.ask("hold")
    job.sweep(dict.fromkeys("ab", f"--reads {job.folder}/models/base.pt"), submit_gpus=1)
    job.events.await_count("start", 2)
    job.play("cancel", cancel_all=True)

    command = f"{sys.executable} -S train.py --out out/$DFLASH_LABEL"
    job.sweep(dict.fromkeys("cd", ""), submit_gpus=1, launch_command=command, deploy_shared_paths=["out"])

    job.events.await_count("start", 4)
    hold.unlink()
    assert sorted(job.events.labels("start")) == ["a", "b", "c", "d"]


def test_a_run_is_not_borrowed_for_an_entry_that_would_save_over_its_checkpoint(job):
    job.variables["launch_command"] += ["--out", str(job.folder / "out")]
    job.events.ask("hold")
    job.play("pivot", launch_label="training")

    refusal = job.play("submit", ok=False, submit_borrow=True)

    assert f"both save in {job.folder}/out" in refusal["text"]
    assert job.standing()["state"] == "empty" and not job.events.of("term")


def test_an_entry_starts_warm_and_no_spare_outlasts_the_queue(job):
    script = job.source / "train.py"
    script.write_text(f"import yaml\n{script.read_text()}")
    job.variables.update(launch_command=[sys.executable, "train.py"], launch_warm=True)
    first = job.events.ask("hold-a")
    job.events.ask("hold-b")
    job.sweep({"a": "", "b": ""})
    (spare,) = wait_for(lambda: [each for each in _spares.listing(job.store, Table()) if each["state"] == "ready"])

    first.unlink()

    job.events.await_count("start", 2)
    assert Process.find(spare["pid"]).environment["DFLASH_LABEL"] == "b"
    wait_for(lambda: _spares.listing(job.store, Table()))
    job.play("cancel", cancel_all=True)
    job.await_state("empty")
    assert not [each for each in Table() if each.spare and each.spare.folder.startswith(job.store.folder)]
