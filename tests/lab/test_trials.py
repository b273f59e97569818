"""Trials and sweeps on real hosts. tests/model/test_trials.py has the other cases, on simulated ones."""

import re
import signal
import time

import pytest
import yaml
from support import wait_for

from lab.command import Dfops
from lab.fleet import Fleet
from lab.probes import SHOW_STATS, published
from lab.test_docs import blocks

TRIAL = {
    "job_metrics": {"tok_s": r"tok/s=(\S+)"},
    "trial_metric": "tok_s",
    "trial_goal": "higher",
    "trial_warmup": 1,
    "trial_samples": 3,
    "trial_repeats": 0,
    "trial_tolerance": 5,
    "launch_env": {"SPEED": 100},
    "launch_resume_args": "--resume",
}
SECRET = "hf_0123456789abcdefghij"
MANUALS_JOB = """
import argparse, itertools, os, time
parser = argparse.ArgumentParser()
parser.add_argument("--batch", type=int, default=16)
batch = parser.parse_known_args()[0].batch
print("ready", os.environ.get("HF_TOKEN"))
for step in itertools.count(1):
    if batch > 64 and step == 30:
        raise MemoryError("out of memory with " + os.environ["HF_TOKEN"])
    print(f"step={step} loss={1 / step} tok/s={batch * 100}")
    time.sleep(0.02 if step < 100 else 1)
"""
COUNTING_JOB = """
import sys, time
for step in range(1, 90001):
    stalls = "--stall" in sys.argv and step % 10 == 0
    print(f"step={step}/90000 loss={1 / step:.5f} tok/s={1000 / (21 if stalls else 1):.4f}")
    time.sleep(0.1 * (step > 90))
"""
# It has logged all its values by the time that it is ready, so no verdict depends on the machine's speed.
STEADY_JOB = """
import os, signal
for _ in range(4):
    print("tok/s=" + os.environ["SPEED"])
print("ready")
signal.pause()
"""


def play(fleet, playbook, args=(), forks=None, **variables):
    inventory = fleet.lab.inventory(fleet.groups, fleet.variables)
    return fleet.lab.play(playbook, inventory, variables, args=args, forks=forks, env=SHOW_STATS)


def await_baseline(fleet, values=4):
    host = fleet.hosts[0]
    wait_for(lambda: host.read(f"dflash-ops/train/{host.name}/current.log").count("tok/s=") >= values)


def steady_fleet(lab, size):
    fleet = Fleet.of(lab, size, **TRIAL, launch_command=["python3", "train.py"])
    (fleet.source / "train.py").write_text(STEADY_JOB)
    fleet.succeed()
    return fleet


def assert_running(fleet, command, speed):
    for host in fleet.hosts:
        (pid,) = host.pids("python3 train.py")
        assert host.run(f"cat /proc/{pid}/cmdline").stdout.split("\0")[:-1] == command.split()
        assert f"SPEED={speed}" in host.run(f"cat /proc/{pid}/environ").stdout.split("\0")


def test_a_worse_trial_makes_way_for_the_run_before_it(lab):
    fleet = steady_fleet(lab, 2)

    trial = play(fleet, "trial", launch_env={"SPEED": 50})

    summary = published(trial)
    facts = summary["trial"]
    assert (trial.rc, summary["outcome"]) == (2, "brought_back")
    assert (facts["verdict"], facts["value"], facts["change_percent"], facts["kept"]) == ("worse", 50, -50, False)
    assert (facts["baseline"]["value"], facts["baseline"]["hosts"]) == (100, ["t1", "t2"])
    assert_running(fleet, "python3 train.py --resume", 100)


def test_with_nothing_but_init_the_numbers_are_found_shown_and_judged(lab):
    host, project = lab.add_host("gpu-1"), lab.folder / "code"
    project.mkdir()
    (project / "train.py").write_text(COUNTING_JOB)
    dfops = Dfops(lab, project)
    dfops.env["ANSIBLE_SSH_COMMON_ARGS"] = f"-F {lab.ssh_config}"
    dfops.env["ANSIBLE_SSH_EXTRA_ARGS"] = f"-o HostName={host.address}"
    dfops.run("init", "gpu-1", "train.py")

    assert "measured tok/s 1000, and no baseline. Kept" in dfops.run("trial", "--metric", "tok/s")
    pids = host.pids("train.py")
    assert re.search(r"has logged: .*loss 0\.\d+, tok/s 1000, speed \d", dfops.run("trial", code=2))
    status = dfops.summary("status")["hosts"]["gpu-1"]
    assert (status["total"], status["metrics"]["tok/s"], host.pids("train.py")) == (90000, 1000, pids)
    assert status["seconds_left"] == pytest.approx((90000 - status["step"]) / status["speed"], abs=0.1)
    found = dfops.summary("logs", "--grep", "step=.0/", "-n", "2")["hosts"]["gpu-1"]
    assert (found["matches"], [line["text"][:7] for line in found["lines"]]) == (9, ["step=80", "step=90"])
    assert all(0 < time.time() - line["at"] < 600 for line in found["lines"])

    trial = dfops.run("trial", "--metric", "tok/s", "-e", "launch_settle=0", "--", "--stall", code=4)

    assert "worse, with tok/s 333.33 against 1000 (-66.7%). What ran before is back" in trial
    history = dfops.run("history")
    assert re.search(r"\(trial: worse, not kept\) +333.33 -66.7%", history)
    assert re.search(r"\(repeat\) +1000 ~\+0.0%", history) and max(map(len, history.splitlines())) <= 120


@pytest.mark.slow
def test_a_job_that_sleeps_ten_times_as_long_has_a_worse_speed(lab):
    script = "for step in $(seq 9999); do echo step $step; sleep $PAUSE; done"
    fleet = Fleet.of(lab, 1, launch_command=script, launch_ready_log="step", trial_metric="speed", trial_samples=10)
    fleet.succeed(launch_env={"PAUSE": 0.05})
    facts = published(play(fleet, "trial", launch_env={"PAUSE": 0.5}))["trial"]
    assert (facts["verdict"], facts["goal"], facts["value"] <= 2.1) == ("worse", "higher", True)


@pytest.mark.slow
def test_a_sweep_with_no_baseline_ranks_whole_runs_and_trains_its_winner_once(lab):
    script = "echo ready; echo $DFLASH_LABEL >> /srv/lab/trained; [ $DFLASH_GROUP_RANK = 1 ] || echo val_bpb: $END"
    fleet = Fleet.of(lab, 2, launch_command=script, trial_metric="val_bpb", trial_by="final")
    sweep = play(fleet, "sweep", sweep_variants={"a": {"env": {"END": 1.0}}, "b": {"env": {"END": 3.0}}})
    assert (sweep.rc, published(sweep)["sweep"]["winner"]) == (0, "a")
    assert (fleet.shared / "trained").read_text().split() == ["a", "a", "b", "b"]
    assert [run["good"] for run in published(play(fleet, "history"))["runs"]] == [True, False]


def test_a_sweep_ends_on_its_best_variant(lab):
    fleet = steady_fleet(lab, 1)
    variants = {"fast": {"args": "--fast", "env": {"SPEED": 200}}, "slow": {"env": {"SPEED": 50}}}

    sweep = play(fleet, "sweep", sweep_variants=variants)

    facts = published(sweep)["sweep"]
    assert (sweep.rc, facts["winner"], facts["kept"]) == (0, "fast", True)
    ranked = [(each["label"], each["value"], each["verdict"]) for each in facts["variants"]]
    assert ranked == [("fast", 200, "better"), ("slow", 50, "worse")]
    assert_running(fleet, "python3 train.py --fast", 200)


@pytest.mark.slow
def test_eight_hosts_lend_their_gpus_and_get_them_back(lab):
    fleet = Fleet.of(lab, 5, 3, **TRIAL)
    fleet.succeed(forks=5)
    await_baseline(fleet)
    fleet.write("v2")
    held = fleet.ask("hold-values-v2")
    inventory = lab.inventory(fleet.groups, fleet.variables)

    trial = lab.start_play(
        "trial", inventory, {"trial_keep": "never", "launch_env": {"SPEED": 150}}, forks=5, env=SHOW_STATS
    )
    wait_for(lambda: "waiting for tok_s: value 0 of 4" in trial.output, timeout=180)
    assert fleet.all_run("v2")
    held.unlink()

    assert trial.wait().rc == 0
    facts = published(trial)["trial"]
    assert (facts["verdict"], facts["value"], facts["kept"]) == ("better", 150, False)
    assert facts["baseline"]["hosts"] == ["t1", "d1"]
    assert fleet.all_run("v1")
    for host in fleet.hosts:
        assert "ready v1 args=['--resume']" in host.read(f"dflash-ops/train/{host.name}/current.log")
        assert host.run("ls /dev/shm").stdout == "dflash_shard_v1\n"
    assert "stopped (trial: better, not kept)" in fleet.succeed("history").output


@pytest.mark.slow
def test_a_killed_trial_was_never_judged_and_a_silent_hosts_crash_ends_one(lab):
    hooks = {name: lab.folder / f"{name}.yml" for name in ("pivot_after_ready", "pivot_on_failure")}
    for name, file in hooks.items():
        file.write_text(f"- ansible.builtin.debug: {{msg: ran {name}}}")
    fleet = Fleet.of(lab, 2, **TRIAL)
    fleet.succeed()
    await_baseline(fleet)
    fleet.ask("hold-values-v2")
    killed = fleet.start("trial", version="v2")
    wait_for(lambda: "waiting for tok_s" in killed.output, timeout=120)
    killed.kill()
    assert "it is a trial that was never judged" in fleet.fail("status").output

    again = fleet.start("trial", **hooks)
    wait_for(lambda: "waiting for tok_s" in again.output, timeout=120)
    fleet.ask("crash-later-v2-t2")

    assert again.wait().rc == 2
    assert "Trial of train: inconclusive. FAILED in Measure. Rolled back. Cause: RuntimeError: v2 is" in again.output
    assert all(f"ran {name}" in again.output for name in hooks)
    assert fleet.all_run("v1")


@pytest.mark.slow
def test_the_manuals_trial_and_sweep(lab):
    fleet = Fleet.of(lab, 1, trial_metric="tok/s", **yaml.safe_load("".join(blocks("docs/trials.md"))))
    fleet.variables["sweep_variants"]["b128"]["env"]["HF_TOKEN"] = SECRET
    (fleet.source / "train.py").write_text(MANUALS_JOB)
    fleet.succeed()
    await_baseline(fleet, 60)
    pids = fleet.pids()
    checked = fleet.succeed("sweep", args=["--check"]).output
    assert "would restart" in checked and re.search(r"Would try .*b64", checked)
    assert fleet.pids() == pids

    worse = play(fleet, "trial", launch_args="--batch 8")
    assert worse.rc == 2
    assert "Trial of train: worse, with tok/s 800 against 1600 (-50.0%). What ran before is back" in worse.output

    sweep = play(fleet, "sweep", args=["-vvv"])
    assert (sweep.rc, published(sweep)["sweep"]["winner"]) == (0, "b64")
    assert re.search(r"^- +b128 .* inconclusive .*MemoryError: out of memory with <HF_TOKEN>", sweep.output, re.M)
    assert SECRET not in sweep.output
    assert fleet.hosts[0].pids("python3 train.py --batch 64")

    first, second = (published(play(fleet, "history"))["runs"] for _ in range(2))
    assert [run["metrics"] for run in first[:-1]] == [run["metrics"] for run in second[:-1]]
    verdicts = {run["label"]: run["verdict"] for run in second if run["verdict"]}
    assert verdicts == {"": "worse", "b32": "better", "b64": "better", "b128": "inconclusive"}


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP], ids=lambda number: number.name)
def test_an_interrupted_trial_says_what_runs_and_a_wait_outlasts_it(lab, number):
    fleet = Fleet.of(lab, 1, **TRIAL)
    dfops = Dfops.of(fleet)
    dfops.run("pivot")
    await_baseline(fleet)
    wait = dfops.start("wait")
    assert "waiting for the run's end" in next(line for line in wait.stdout if "waiting" in line)
    fleet.write("v2")
    fleet.ask("hold-values-v2")
    trial = dfops.start("trial", "-l", "loser")
    next(line for line in trial.stdout if "waiting for tok_s" in line)

    trial.send_signal(number)

    said = trial.communicate()[0]
    assert re.search(r"^t1 +running +loser ", said, re.MULTILINE) and said.endswith("use: dfops resume\n"), said
    assert trial.returncode == 128 + number
    dfops.run("status", code=1)
    dfops.run("resume")
    assert wait.poll() is None
    fleet.ask("finish-v1")
    assert "the run has finished" in wait.communicate()[0] and wait.returncode == 0


@pytest.mark.slow
def test_a_trial_outlasts_the_loss_of_its_connection(lab):
    fleet = Fleet.of(lab, 1, **TRIAL)
    fleet.succeed()
    await_baseline(fleet)
    fleet.ask("hold-values-v2")
    trial = fleet.start("trial", version="v2", launch_env={"SPEED": 200})
    wait_for(lambda: "waiting for tok_s" in trial.output, timeout=120)
    fleet.hosts[0].disconnect()
    wait_for(lambda: "is tried again" in trial.output or "RECAP" in trial.output)
    (fleet.shared / "hold-values-v2").unlink()
    fleet.hosts[0].reconnect()

    assert trial.wait().rc == 0 and "Trial of train: better" in trial.output
