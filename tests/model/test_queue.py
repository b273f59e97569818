"""Seeded sequences of a day with a queue. Its runner takes steps between any two calls of a user's play."""

import os
import random
from collections import Counter

import pytest

from model.queues import QueueSimulation
from model.world import Code, Fault
from plugins.module_utils._base._redaction import seal, unseal

STEPS = 30
SEEDS = range(int(os.environ.get("DFLASH_MODEL_SEED", "0")), 1 << 30)[
    : int(os.environ.get("DFLASH_MODEL_STEPS", "90")) // STEPS
]
HOST = "a"
FOR_AN_ENTRY = {"trial_by": "final", "trial_timeout": 1e9}


class Day:
    def __init__(self, world, seed):
        self.world, self.random, self.version = world, random.Random(seed), 0
        self.submitted, self.cancelled, self.exits = set(), set(), Counter()
        self.finished = set()
        """The job's own runs that have ended by themselves, perhaps just as the queue began to borrow them."""
        self.is_users = False
        """Whether a user has taken the GPUs from the queue, and not yet given them back."""
        self.has_one_gpu = False
        """Whether the job's own run comes from such an entry, which a trial on both GPUs cannot repeat."""
        self._last_submit = None
        world.before_a_call = self._meanwhile

    def _meanwhile(self, module, options):
        if module == "job_submit":
            self._last_submit = options
        self._run_on(self.random.choice((0, 0, 1, 3)))
        if module in ("gpu_free_check", "job_start") and self._last_submit and self.random.random() < 0.2:
            self._a_colleague_submits()

    def _a_colleague_submits(self):
        options, order = self._last_submit, unseal(self._last_submit["order"])
        entry = {**order["entries"][0], "id": f"colleague-{len(self.submitted)}"}
        given = {name: value for name, value in options.items() if name not in ("host", "state_dir")}
        order = seal({**order, "entries": [entry], "borrow": False})
        if not self.world.ask(HOST, "job_submit", **{**given, "order": order}).get("failed"):
            self.submitted.add(entry["id"])

    def _run_on(self, steps, full_disk=False):
        for _ in range(steps):
            self.world.step(HOST, full_disk)
            self.check()

    def play(self, playbook, fault=None, **variables):
        return self.world.play(playbook, "train", [HOST], fault, **variables)

    def live(self, entries):
        return {pid: run for pid, run in self.world.live(HOST).items() if ("entry" in run.record["origin"]) == entries}

    def check(self):
        entries, own = self.live(entries=True).values(), self.live(entries=False)
        gpus = [gpu for run in self.world.live(HOST).values() for gpu in run.spec.gpus]
        assert len(gpus) == len(set(gpus)) and len(own) <= 1 and not (own and entries)
        assert len({run.record["origin"]["entry"] for run in entries}) == len(entries)
        assert not (self.is_users and entries)
        assert self.submitted <= self.ids("waiting") | self.ids("ended")
        self.world.running(HOST)  # It checks that each run has its own code, in a release that is still there.

    def ids(self, where):
        return {entry["id"] for _name, entry in self.world.queue(HOST).entries(where)}

    def edit(self):
        self.version += 1
        self.world.write(Code("train", self.version))

    def submit(self):
        self.edit()
        choose = self.random.choice
        options = {
            "submit_gpus": choose((1, 1, 2)),
            "submit_repeat": choose((1, 3)),
            "submit_borrow": choose((True, False)),
        }
        outcome = self.play("submit", launch_label=f"e{self.version}", **options, **FOR_AN_ENTRY)
        assert outcome.ok, outcome.summary["text"]
        self.submitted.update(entry["id"] for entry in outcome.summary["entries"])

    def an_entry_ends(self):
        for pid, run in list(self.live(entries=True).items())[:1]:
            self.exits[run.record["origin"]["entry"]] += 1
            self.world.end(HOST, pid, self.random.choice((0, 0, 1)))

    def its_own_run_ends(self):
        for pid, run in self.live(entries=False).items():
            self.finished.add(run.id)
            self.world.end(HOST, pid, 0)

    def time_passes(self):
        self._run_on(4)

    def the_disk_is_full(self):
        self._run_on(3, full_disk=True)

    def the_runner_is_killed(self):
        self.world.runners.pop(HOST, None)
        self._status_tells()

    def reboot(self):
        self.world.reboot(HOST)
        self._status_tells()

    def _status_tells(self):
        queue = self.world.queue(HOST)
        if queue.names("waiting") and not queue.pause:
            status = self.play("status")
            assert not status.ok and "lost its runner" in status.summary["text"]

    def cancel(self):
        if waiting := sorted(self.ids("waiting")):
            cancelled = self.play("cancel", cancel_entries=[self.random.choice(waiting)]).summary["entries"]
            self.cancelled.update(entry["id"] for entry in cancelled)
            self.is_users &= self.world.queue(HOST).has_work

    def _takes_the_gpus(self, playbook, **variables):
        outcome = self.play(playbook, **variables)
        assert outcome.ok, outcome.summary["text"]
        assert not self.live(entries=True)
        self.is_users = self.world.queue(HOST).has_given_way
        for run in self.live(entries=False).values():
            self.has_one_gpu = len(run.spec.gpus) == 1
        return outcome

    def pivot(self):
        self.edit()
        self._takes_the_gpus("pivot")
        self._run_on(3)
        assert [process.code.version for process in self.world.running(HOST)] == [self.version]

    def stop(self):
        before = self.ids("waiting")
        self.world.before_a_call = lambda *_: self._run_on(self.random.choice((0, 1, 3)))
        self._takes_the_gpus("stop")
        self.world.before_a_call = self._meanwhile
        assert not self.world.live(HOST) and (self.is_users or not before & self.ids("waiting"))

    def trial(self):
        self.edit()
        options = {"trial_keep": "always", "trial_repeats": 0, "trial_tolerance": 5}
        if self.has_one_gpu:
            summary = self.play("trial", **options).summary
            assert summary["outcome"] == "refused" and "it had other GPUs" in summary["text"], summary["text"]
        else:
            self._takes_the_gpus("trial", **options)

    def roll_back_to_an_entry(self):
        ended = [entry for _name, entry in self.world.queue(HOST).entries("ended")]
        if sound := [entry for entry in ended if entry.get("result") and not entry["result"]["problem"]]:
            label = self.random.choice(sound)["spec"]["label"]
            outcome = self._takes_the_gpus("rollback", rollback_to=label, pivot_force=True)
            assert [process.code.version for process in self.world.running(HOST)] == [int(label[1:])], outcome

    def a_pivot_is_killed(self):
        self.edit()
        self.play("pivot", Fault("killed", self.random.random()))
        self.pivot()

    def heal(self):
        self.play("heal")

    def resume(self):
        self.is_users = False
        self.play("resume")

    def end(self):
        """However the day went, a resume gets every entry run."""
        self.world.before_a_call = lambda *_: None
        queue = self.world.queue(HOST)
        for _round in range(200):
            borrowed = queue.borrowed
            if not queue.has_work and not self.world.runners:
                break
            if not self.world.runners:
                self.resume()
            self.an_entry_ends()
            if not (queue.may_borrow or borrowed):
                self.its_own_run_ends()
            self._run_on(3)
            if borrowed and not queue.borrowed and borrowed.is_newest:
                assert {run.id for run in self.live(entries=False).values()} == {borrowed.id} - self.finished
        assert not self.ids("waiting") and not self.world.runners and not self.live(entries=True), queue.notes
        assert {entry["id"] for _name, entry in queue.entries("ended") if "result" not in entry} == self.cancelled
        assert all(self.exits[name] for name, entry in queue.entries("ended") if "result" in entry)
        self.world.assert_no_save_is_lost()


USUAL = ("submit", "an_entry_ends", "time_passes", "resume")
RARE = (
    *("pivot", "stop", "trial", "roll_back_to_an_entry", "a_pivot_is_killed", "cancel", "heal"),
    *("its_own_run_ends", "the_runner_is_killed", "reboot", "the_disk_is_full"),
)


@pytest.mark.parametrize("seed", SEEDS)
def test_no_entry_is_lost_or_runs_twice_and_the_user_always_wins(seed):
    world = QueueSimulation()
    try:
        day = Day(world, seed)
        for step in ("submit", *day.random.choices([*USUAL * 3, *RARE], k=STEPS), "end"):
            print(step)
            getattr(day, step)()
            day.check()
    finally:
        world.close()
