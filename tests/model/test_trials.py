"""Trials and sweeps through the real playbooks, on simulated hosts whose log is the variable LOG."""

import json
import random
from collections import Counter
from pathlib import Path

import pytest

from model.simulation import Simulation
from model.world import Code, Fault
from plugins.plugin_utils._calls._action import Action


def logs(*speeds, **env):
    return {"LOG": "".join(f"speed={speed}\n" for speed in (speeds * 3 if len(speeds) == 1 else speeds)), **env}


class Trainers(Simulation):
    """Each start's log comes from ``script``, which gets its arguments and a source of noise."""

    hosts = ("a",)
    script, ends = None, False

    def variables(self, job):
        """As dfops init leaves them."""
        variables = super().variables(job)
        own = {
            name: value for name, value in variables.items() if not name.startswith(("trial_", "job_metrics", "guard"))
        }
        return {**own, "trial_timeout": 0}

    def _supervise(self, run, *rest):
        super()._supervise(run, *rest)
        Path(run.log.path).write_text("".join(self.script(run.spec.args, random.Random(run.number))))
        if self.ends and not run.record["resumed"]:
            self._end(self._host, max(self._runs[self._host]), exit=0)


class User:
    def __init__(self, world):
        self.world = world
        world.write(Code("train", 1))

    def play(self, playbook, fault=None, **variables):
        """Most tests are about what a verdict leads to, so there one run decides, as it did in version 1.1.0."""
        if not isinstance(self.world, Trainers):
            variables = {"trial_repeats": 0, "trial_tolerance": 5, **variables}
        outcome = self.world.play(playbook, "train", self.world.hosts, fault, **variables)
        assert outcome.ok == outcome.summary.get("ok", False)
        return outcome.summary

    def sweep(self, fault=None, more=None, **variants):
        variants = {label: {"args": f"--{label}", "env": env} for label, env in variants.items()}
        return self.play("sweep", fault, sweep_variants=variants, **(more or {}))

    def runs(self, host="a"):
        paths = sorted(self.world.state_dir(host).glob("train/*/runs/0*/run.json"))
        return [json.loads(path.read_text()) for path in paths]

    def started(self):
        """Each run's label, with a + if it became good."""
        return [run["spec"]["label"] + "+" * bool(run.get("good")) for run in self.runs()]

    def pids(self):
        return [process.pid for host in self.world.hosts for process in self.world.running(host)]


@pytest.fixture
def newcomer():
    world = Simulation()
    yield User(world)
    world.close()


@pytest.fixture
def user(newcomer):
    assert newcomer.play("pivot", launch_label="base")["ok"]
    return newcomer


@pytest.fixture
def training():
    world = Trainers()

    def begin(script, ends=False, pivots=True):
        world.script, world.ends = script, ends
        user = User(world)
        assert not pivots or user.play("pivot", launch_label="base")["ok"]
        return user

    yield begin
    world.close()


def jitter(rng, share=0.01):
    return 1 + rng.gauss(0, share)


def test_a_stall_in_every_tenth_step_is_worse_and_the_users_own_run_comes_back(training):
    def script(args, rng):
        rate = 1000 * jitter(rng)
        return (f"step={n} tok/s={rate / (21 if args and n % 10 == 0 else 1):.1f}\n" for n in range(1, 70))

    user = training(script)
    trial = user.play("trial", trial_metric="tok/s", launch_args="--stall")["trial"]

    assert (trial["verdict"], trial["kept"], trial["change_percent"]) == ("worse", False, pytest.approx(-66.7, abs=2))
    first, *between, last = user.runs()
    own = Path(first["log"]).stem.removesuffix("-base")
    repeats = [(run["restored_from"], run["resumed"], run["good"]) for run in between if not run["spec"]["args"]]
    assert set(repeats) == {(own, False, False)}
    assert (last["restored_from"], last["resumed"], last["good"]) == (own, True, True)


@pytest.mark.parametrize(("hold", "verdict"), [("", "worse"), ([], "better")])
def test_a_step_that_is_faster_for_learning_nothing_is_worse(training, hold, verdict):
    def script(args, rng):
        took, level = (30 if args else 100) * jitter(rng), jitter(rng, 0.005)
        yield "step 0: train loss 4.28, val loss 4.27\n"
        for n in range(0, 90, 10):
            yield f"iter {n}: loss {(4.2 if args else 4.2 - n / 40) * level:.4f}, time {took:.2f}ms, mfu 3.10%\n"

    summary = training(script).play("trial", trial_metric="time", launch_args="--no-step", trial_hold=hold)

    assert (summary["trial"]["verdict"], summary["trial"]["kept"]) == (verdict, verdict == "better")
    assert ("worse, with loss 4." in summary["headline"]) == (verdict == "worse")


@pytest.mark.parametrize(
    "metric", [{"trial_metric": "it/s"}, {"trial_metric": "r", "job_metrics": {"r": r"([\d.]+)(?:it/s|s/it)"}}]
)
def test_a_bar_that_turns_to_seconds_a_step_is_worse(training, metric):
    def script(args, _rng):
        return (f"\r 1%|#| {n}/500 [00:02<00:09,  {'2.50s/it' if args else '1.25it/s'}]" for n in range(1, 70))

    trial = training(script).play("trial", **metric, launch_args="--slow")["trial"]
    assert (trial["verdict"], trial["change_percent"]) == ("worse", pytest.approx(-68))


def test_one_final_value_is_enough(training):
    def script(args, rng):
        yield from (f"\rstep={n} loss=2.9 tok/s=1,501,200" for n in range(1, 5))
        yield f"\nval_bpb:    {(1.005 if args else 0.9979) * jitter(rng, 0.0001):.6f}\nseconds: 300.1\n"

    trial = training(script, ends=True).play("trial", trial_metric="val_bpb", launch_args="--other")["trial"]
    assert (trial["verdict"], trial["kept"]) == ("worse", False)


def test_a_window_does_not_wait_for_a_loss_that_comes_at_the_end(training):
    user = training(lambda _args, _rng: [*(f"step={n} tok/s=100\n" for n in range(1, 70)), "loss: 2\n"], ends=True)
    assert user.play("trial", trial_metric="tok/s")["trial"]["hold"] == []
    assert user.play("trial", trial_metric="tok/s", trial_by="final")["trial"]["hold"] == ["loss"]


def test_a_skipped_step_is_only_a_note(training):
    def script(args, rng):
        rate = (2000 if args else 1000) * jitter(rng)
        return (f"step {n} tok/s: {rate:.0f} grad_norm: {'nan' if args and n == 30 else 3.9}\n" for n in range(1, 70))

    summary = training(script).play("trial", trial_metric="tok/s", launch_args="--fp16")
    assert (summary["trial"]["verdict"], summary["trial"]["kept"]) == ("better", True)
    assert "Note: grad_norm was nan or inf once" in summary["text"]


def test_a_dead_run_is_not_kept_for_its_loss_of_zero(training):
    def script(args, _rng):
        return [f"{{'loss': '{0 if args else 2.5}', 'grad_norm': '{'nan' if args else 1.2}'}}\n"] * 70

    trial = training(script).play("trial", trial_metric="loss", launch_args="--fp16")["trial"]
    assert (trial["kept"], trial["problem"]) == (False, "on a, grad_norm is nan or inf in 20 of its last 20 values")


def learning_rates(args, rng):
    early, final = {"--high": (3.5, 3.0), "--low": (5.0, 1.0)}.get("".join(args), (4.0, 2.0))
    return (f"step={n} loss={(early if n < 100 else final) * jitter(rng, 0.002):.4f}\n" for n in range(1, 200))


@pytest.mark.parametrize(
    ("by", "has_baseline", "winner"), [("window", True, "high"), ("final", True, "low"), ("final", False, "low")]
)
def test_a_sweep_by_its_final_values_trains_no_variant_twice(training, by, has_baseline, winner):
    user = training(learning_rates, ends=True, pivots=has_baseline)

    summary = user.sweep(more={"trial_metric": "loss", "trial_by": by}, low={}, high={}, plain={})

    assert (summary["ok"], summary["sweep"]["winner"], summary["sweep"]["kept"]) == (True, winner, True)
    assert summary["sweep"]["variants"][0]["verdict"] == ("better" if has_baseline else "measured")
    assert (summary["hosts"]["a"]["state"], summary["hosts"]["a"]["label"]) == ("finished", winner)
    started = Counter(user.started())
    assert (started[f"{winner}+"], started[winner]) == (1, 0)


def test_a_baseline_that_is_too_short_is_measured_first(training):
    user = training(lambda _args, _rng: ["step=1 tok/s=100\n"])
    user.world.script = lambda args, _rng: (f"step={n} tok/s={50 if args else 100}\n" for n in range(1, 70))

    trial = user.play("trial", trial_metric="tok/s", launch_args="--slow", launch_label="new")["trial"]

    assert (trial["verdict"], trial["baseline"]["value"], user.started()[:3]) == (
        "worse",
        100,
        ["base+", "base", "new"],
    )


def test_a_baseline_that_cannot_be_measured_comes_back_before_the_change_has_run(training):
    user = training(lambda _args, _rng: ["step=1 tok/s=100\n"])
    summary = user.play("trial", trial_metric="tok/s", launch_label="new", trial_keep="always")
    assert "the baseline could not be measured: on a, tok/s got to step 1" in summary["headline"]
    assert (summary["outcome"], user.started()) == ("brought_back", ["base+", "base", "base+"])


def test_the_first_run_of_a_job_is_only_measured(newcomer):
    first = newcomer.play("trial", launch_label="first")
    assert (first["ok"], first["trial"]["verdict"], first["trial"]["value"]) == (True, "measured", 100)
    assert newcomer.started() == ["first+"]


def test_without_a_baseline_only_borrowing_stops_another_job(newcomer):
    assert newcomer.world.play("pivot", "serve", newcomer.world.hosts).ok
    pids = newcomer.pids()
    assert "there is no baseline, as the job has no good run" in newcomer.play("trial")["text"]
    assert newcomer.pids() == pids

    borrowed = newcomer.play("trial", trial_keep="never")["trial"]

    assert (borrowed["verdict"], borrowed["value"], borrowed["kept"]) == ("measured", 100, False)


def test_checking_a_sweep_takes_as_many_calls_for_fifty_variants_as_for_one(user, monkeypatch):
    monkeypatch.setattr(Action, "check_mode", True)
    tasks, outcome = Counter(), Action.outcome
    for count in (1, 50):
        monkeypatch.setattr(Action, "outcome", lambda action, count=count: tasks.update([count]) or outcome(action))
        assert "Would try v0" in user.sweep(**{f"v{number}": {} for number in range(count)})["text"]
    assert tasks[1] == tasks[50]


def test_a_worse_trial_on_idle_hosts_needs_no_attention_unless_it_stays(user):
    user.play("stop")
    discarded = user.play("trial", launch_env=logs(50))
    assert (discarded["trial"]["verdict"], discarded["outcome"], user.pids()) == ("worse", "brought_back", [])

    assert user.play("trial", launch_env=logs(50), trial_keep="always")["outcome"] == "needs_attention"


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"trial_metric": ""}, "choose a metric with --metric or trial_metric. The baseline has logged: speed 100"),
        ({"trial_baseline": "typo"}, "no run has the id or label 'typo'"),
        ({"trial_metric": "loss"}, "has logged no loss"),
        (
            {"trial_metric": "n", "trial_goal": "", "job_metrics": {"n": "=(.+)"}},
            "does not say whether higher or lower",
        ),
        ({"trial_hold": "loss"}, "trial_hold: the baseline has no loss"),
        ({"pivot_approved": "0123"}, "not what was approved"),
    ],
)
def test_a_trial_that_cannot_work_stops_nothing(user, variables, message):
    pids = user.pids()
    assert message in user.play("trial", **variables)["text"]
    assert user.pids() == pids


def test_a_resumed_run_is_no_repeat(user):
    first = user.play("trial", trial_keep="never")
    assert (first["ok"], first["trial"]["kept"]) == (True, False)
    assert len(user.play("trial", launch_label="again")["trial"]["baseline"]["runs"]) == 2
    assert user.started() == ["base+", "", "base+", "again+"]


def test_a_repeat_of_the_baseline_that_crashes_leaves_the_repeats_to_the_change(user, monkeypatch):
    supervise = user.world._supervise

    def crash_repeats(run, *rest):
        supervise(run, *rest)
        if run.record["restored_from"] and not run.record["resumed"]:
            user.world.crash("a")

    monkeypatch.setattr(user.world, "_supervise", crash_repeats)
    summary = user.play("trial", launch_env=logs(200), launch_label="new", trial_repeats=6, trial_tolerance="")
    assert (summary["ok"], summary["trial"]["verdict"], user.started()) == (
        True,
        "better",
        ["base+", "new", "base", "new+"],
    )


def test_a_named_baseline_keeps_small_losses_from_adding_up(user):
    assert user.play("trial", launch_env=logs(96))["trial"]["verdict"] == "same"
    assert user.play("trial", launch_env=logs(93), trial_baseline="base")["trial"]["verdict"] == "worse"
    assert user.play("trial", launch_env=logs(93))["trial"]["verdict"] == "same"


@pytest.mark.parametrize("env", [logs(200, 200, 200, "nan"), logs(200, 200), logs(200, CRASH_ON="c")])
def test_a_run_that_went_wrong_is_not_kept_however_fast(user, env):
    summary = user.play("trial", launch_env=env, launch_label="new")
    assert (summary["ok"], summary["trial"]["verdict"], summary["trial"]["kept"]) == (False, "inconclusive", False)
    assert user.started() == ["base+", "new", "base+"]
    assert user.runs()[1]["verdict"] == "inconclusive"


@pytest.mark.parametrize(("playbook", "last"), [("resume", "base+"), ("rollback", "base+"), ("pivot", "new+")])
def test_after_a_trial_that_was_never_judged(user, playbook, last):
    new = {"launch_label": "new", "launch_env": logs(200)}
    user.world.kill_at("job_verdict")
    user.play("trial", **new)
    assert (user.started(), user.runs()[1].get("verdict")) == (["base+", "new"], None)
    assert user.play(playbook, **(new if playbook == "pivot" else {}))["ok"]
    assert user.started()[-1] == last


def test_a_sweep_goes_on_past_failures_and_ends_on_the_winner(user):
    summary = user.sweep(slow=logs(50), fast=logs(200), oom=logs(900, CRASH_ON="b"), nan=logs(900, 900, "nan"))

    ranking = [(each["label"], each["verdict"]) for each in summary["sweep"]["variants"]]
    assert ranking == [("fast", "better"), ("slow", "worse"), ("oom", "inconclusive"), ("nan", "inconclusive")]
    assert (summary["ok"], summary["sweep"]["winner"], summary["sweep"]["kept"]) == (True, "fast", True)
    assert user.started() == ["base+", "slow", "fast", "oom", "nan", "fast+"]
    assert user.runs()[-1]["spec"]["args"] == ["--fast"]
    assert summary["text"].splitlines()[-4].split() == ["1", "fast", "200", "+100.0%", "better", "-"]
    assert user.play("rollback")["ok"]
    assert user.started()[-1] == "base+"


@pytest.mark.parametrize(
    ("speed", "keep", "winner", "end"),
    [
        (200, "unless_worse", "b", ["b+"]),
        (200, "never", "b", ["b", "base+"]),
        (60, "unless_worse", None, ["b", "base+"]),
    ],
)
def test_a_sweep_ends_on_its_last_variant_or_on_what_ran_before(user, speed, keep, winner, end):
    summary = user.sweep(more={"trial_keep": keep}, a=logs(50), b=logs(speed))
    assert (summary["ok"], summary["sweep"]["winner"]) == (bool(winner), winner)
    assert user.started() == ["base+", "a", *end]


def test_a_bad_variant_is_found_before_anything_is_stopped(user):
    summary = user.sweep(good=logs(200), bad={"PATH": "$PATH:/opt"})
    assert "the variant bad: " in summary["text"]
    assert user.started() == ["base+"]


def test_only_the_rerun_of_an_interrupted_sweep_skips_what_was_measured(user):
    variants = {"a": logs(300), "b": logs(200), "c": logs(50)}
    user.sweep(Fault("killed", 0.52), **variants)
    assert user.started() == ["base+", "a", "b"]

    summary = user.sweep(**variants)["sweep"]

    assert (summary["winner"], [each["reused"] for each in summary["variants"]]) == ("a", [True, False, False])
    assert user.started()[3:] == ["b", "c", "a+"]
    assert not any(each["reused"] for each in user.sweep(**variants)["sweep"]["variants"])


def test_a_full_disk_ends_a_sweep_at_once(user):
    summary = user.sweep(Fault("c", 0.3), a=logs(300), b=logs(200), c=logs(50))
    assert (summary["ok"], summary["sweep"]["winner"]) == (False, None)
    assert "No space left on device" in summary["text"]
    assert user.started() == ["base+", "a", "base+"]
