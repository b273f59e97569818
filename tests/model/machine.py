"""The steps of a user's day, each with what must hold after it."""

from collections import Counter

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from .expectations import REFUSAL, Diary
from .world import JOBS, Code, Fault

HOST = st.integers(0, 5)
LIMIT = st.sampled_from([None, None, None, 1, 2, 3, 4, 5, 6])
FAULT = st.tuples(st.sampled_from(["killed", "killed", "full"]), HOST, st.sampled_from([n / 24 for n in range(25)]))
SKEW = st.sampled_from([0, -86400, -20, 20, 86400])
SELDOM = st.tuples(st.integers(0, 3), FAULT).map(lambda drawn: drawn[1] if drawn[0] == 3 else None)

KEPT = {
    "unless_worse": ("better", "same"),
    "if_better": ("better",),
    "always": ("better", "same", "worse", "inconclusive"),
    "never": (),
}


class GoingBack(RuleBasedStateMachine):
    make_world = None
    tally: Counter

    def __init__(self):
        super().__init__()
        self.world = self.make_world()
        self.everyone = list(self.world.hosts)
        self.diary = Diary()
        self.job, self.versions = JOBS[0], 0
        self.code = None
        """The last code that was written and does not crash."""
        self.has_unfinished_play = False
        self.staged = {}
        """By host and job, where the user can know it."""
        self.speeds = {}

    @invariant()
    def no_save_is_lost(self):
        self.world.assert_no_save_is_lost()

    def teardown(self):
        self.tally.update(self.world.tally)
        self.world.close()

    @initialize(limit=LIMIT)
    def first_pivots(self, limit):
        self.pivot(limit=None)
        self.pivot(limit)

    @rule(canary=LIMIT, then_everywhere=st.booleans(), limit=LIMIT, seconds=SKEW)
    def change_and_undo(self, canary, then_everywhere, limit, seconds):
        self._pivot(self._new_code(self.job), self._hosts(canary))
        self.change_controllers(seconds)
        if then_everywhere:
            self.pivot_the_same_code(None)
        self.rollback(limit, None)

    @rule(limit=LIMIT)
    def pivot(self, limit):
        self._pivot(self._new_code(self.job), self._hosts(limit))

    @precondition(lambda self: self.code.job == self.job)
    @rule(limit=LIMIT)
    def pivot_the_same_code(self, limit):
        self.world.write(self.code)
        self._pivot(self.code, self._hosts(limit))

    @rule(limit=LIMIT, fault=FAULT)
    def pivot_with_a_fault(self, limit, fault):
        self._pivot(self._new_code(self.job), self._hosts(limit), fault)

    @rule(limit=LIMIT, victim=HOST, fault=SELDOM)
    def pivot_that_crashes(self, limit, victim, fault):
        hosts, before = self._hosts(limit), self._running()
        was_well, was_disturbed = self._are_well(hosts), dict(self.diary.disturbed)
        code = self._new_code(self.job, crashes_on=hosts[victim % len(hosts)])

        outcome = self._play("pivot", hosts, fault)

        self.tally["pivots that crashed"] += 1
        assert not outcome.ok
        if not fault:
            assert code not in self._running().values()
        if not fault and was_well:
            assert "Rolled back" in outcome.summary["headline"]
            assert self._running() == before
            self.diary.disturbed = was_disturbed
            self.staged.update({(host, before[host].job): before[host] for host in hosts})

    @rule(limit=LIMIT, speed=st.sampled_from([None, 50, 100, 200]), keep=st.sampled_from(list(KEPT)), fault=SELDOM)
    def trial(self, limit, speed, keep, fault):
        self._trial(self._hosts(limit), speed, keep, fault)

    @rule(limit=LIMIT, keep=st.sampled_from(list(KEPT)), fault=FAULT)
    def trial_with_a_fault(self, limit, keep, fault):
        self._trial(self._hosts(limit), 100, keep, fault)

    @rule(fault=SELDOM, back_under=st.sampled_from([None, *JOBS]))
    def switch_jobs(self, fault, back_under):
        self._get_well()
        self.tally["switches of job"] += 1
        old_job, before = self.job, self._running()
        (self.job,) = set(JOBS) - {old_job}
        if not self._pivot(self._new_code(self.job), self.everyone, fault).ok:
            self.job = old_job
        elif back_under:
            self.job = back_under
            assert self._play("rollback", self.everyone).ok
            assert self._running() == before
            self.job = old_job

    @rule(limit=LIMIT, fault=SELDOM)
    def rollback(self, limit, fault):
        hosts, pids = self._hosts(limit), self._pids()
        allowed = self.diary.rollback_may_end_in(hosts)

        outcome = self._play("rollback", hosts, fault)

        result = {host: self._running()[host] for host in hosts} if outcome.ok else REFUSAL
        self.tally["rollbacks that went back" if outcome.ok else "rollbacks refused or cut off"] += 1
        if outcome.ok:
            assert all(self.diary.was_good(host, code) for host, code in result.items())
            restarted = [host for host in hosts if self._pids()[host] != pids[host]]
            self.staged.update({(host, result[host].job): result[host] for host in restarted})
        elif not fault and "FAILED in Stage" in outcome.summary["headline"]:
            assert self._pids() == pids
        if len(self.diary.jobs()) == 1 and (outcome.ok or not fault):
            assert result in allowed, outcome.summary["text"]

    @rule(limit=LIMIT, fault=SELDOM)
    def resume(self, limit, fault):
        hosts, pids = self._hosts(limit), self._pids()
        newest = {host: self.diary.newest(host, self.job, hosts) for host in hosts}
        was_well = self._are_well(hosts) and all(self._running()[host] == newest[host] for host in hosts)

        if self._play("resume", hosts, fault).ok:
            assert {host: self._running()[host] for host in hosts} == newest
        if was_well:
            assert self._pids() == pids

    @rule(limit=LIMIT, fault=SELDOM)
    def stop(self, limit, fault):
        hosts = self._hosts(limit)
        outcome = self._play("stop", hosts, fault)
        assert outcome.ok or fault[0] == "killed", outcome.summary["text"]
        if outcome.ok:
            assert not any(self._running()[host] for host in hosts)

    @precondition(lambda self: not any(self._running().values()) or self._are_well(self.everyone))
    @rule(limit=LIMIT, stop_first=st.booleans())
    def launch(self, limit, stop_first):
        hosts = self._hosts(limit)
        if stop_first:
            self.stop(limit, None)
        staged = {host: self.staged[host, self.job] for host in hosts if (host, self.job) in self.staged}
        if self._play("launch", hosts).ok:
            assert {host: self._running()[host] for host in staged} == staged

    @rule(limit=LIMIT)
    def deploy_and_prune(self, limit):
        hosts, pids, code = self._hosts(limit), self._pids(), self._new_code(self.job)
        assert self._play("deploy", hosts).ok
        assert self._pids() == pids
        self.staged.update({(host, self.job): code for host in hosts})

    @rule(host=HOST, how=st.sampled_from(["crash", "reboot"]), heal=st.booleans())
    def lose_a_run(self, host, how, heal):
        """With its guard. If all was well, heal.yml mends that."""
        self._count(how)
        host, was_well, before = self.everyone[host % len(self.everyone)], self._is_all_well(), self._running()
        self.world.end_guard(host)
        getattr(self.world, how)(host)
        if heal and was_well:
            outcome = self._play("heal", self.everyone)
            gave_way = "superseded" in outcome.summary["text"] and self.has_unfinished_play
            assert gave_way or (outcome.ok and self._running() == before), outcome.summary["text"]

    @rule(host=HOST, ticks=st.integers(0, 5), then=st.sampled_from([None, "stop", "pivot", "rollback"]))
    def crash_under_a_guard(self, host, ticks, then):
        """The guard brings the same code back, unless the user has done something else by then."""
        self._get_well()
        self._count(f"guarded crash, then {then or 'nothing'}")
        expected = self._running()
        self.world.crash(self.everyone[host % len(self.everyone)])
        self.world.pass_time(ticks)
        if then == "stop":
            self.stop(None, None)
        elif then == "pivot":
            self.pivot(None)
        if then and (then != "rollback" or self._play("rollback", self.everyone).ok):
            expected = self._running()
        self.world.settle()
        assert self._running() == expected

    @rule(host=HOST, is_a_shutdown=st.booleans())
    def a_strangers_term(self, host, is_a_shutdown):
        """The job saves and exits with 0. Its guard brings it back, or heal.yml if that has gone too."""
        self._get_well()
        self._count("a stranger's TERM")
        expected = self._running()
        self.world.terminate(self.everyone[host % len(self.everyone)], is_a_shutdown)
        if is_a_shutdown:
            outcome = self._play("heal", self.everyone)
            if "superseded" in outcome.summary["text"] and self.has_unfinished_play:
                return
        self.world.settle()
        assert self._running() == expected

    @rule(host=HOST)
    def start_by_hand_beside_a_guarded_job(self, host):
        """Whatever the guard and heal.yml do about the crash, they leave that program alone."""
        self._get_well()
        self._count("a program started by hand")
        host, pids = self.everyone[host % len(self.everyone)], self._pids()
        self.world.start_by_hand(host)
        self.world.crash(host)
        self.world.settle()
        assert not self._play("heal", self.everyone).ok
        assert self.world.end_by_hand(host)
        assert self._pids() == {**pids, host: None}

    @rule(host=HOST, stop_the_other=st.booleans())
    def heal_one_of_two_jobs(self, host, stop_the_other):
        """The first host has a job of its own for a while."""
        self._get_well()
        self._count("two jobs in one inventory")
        first, *others = self.everyone
        (own_job,) = set(JOBS) - {self.job}
        self.world.of_hosts = {first: {"job_name": own_job}}
        self._pivot(self._new_code(own_job), [first])
        host = self.everyone[host % len(self.everyone)]
        bystanders = others if host == first else [first]
        if stop_the_other:
            assert self._play("stop", bystanders).ok
        expected, pids = self._running(), self._pids()
        self.world.end_guard(host)
        self.world.crash(host)

        outcome = self._play("heal", self.everyone)

        gave_way = "superseded" in outcome.summary["text"] and self.has_unfinished_play
        assert gave_way or (outcome.ok and self._running() == expected), outcome.summary["text"]
        assert all(self._pids()[each] == pids[each] for each in bystanders)
        self.world.of_hosts = {}
        self.pivot(limit=None)

    @rule(limit=LIMIT)
    def heal_after_a_stop(self, limit):
        self.stop(limit, None)
        pids = self._pids()
        assert self._play("heal", self.everyone).ok
        assert self._pids() == pids

    @rule(seconds=SKEW)
    def change_controllers(self, seconds):
        self.tally["changes of clock, not counted as steps"] += 1
        self.world.skew(seconds)

    def _hosts(self, limit):
        return [host for bit, host in enumerate(self.everyone) if (limit or 0) >> bit & 1] or self.everyone

    def _new_code(self, job, crashes_on=None, speed=100):
        self.versions += 1
        code = Code(job, self.versions)
        self.world.write(code, crashes_on, speed)
        self.code, self.speeds[code] = self.code if crashes_on or speed != 100 else code, speed
        return code

    def _processes(self):
        found = {host: self.world.running(host) for host in self.everyone}
        assert all(len(processes) <= 1 for processes in found.values()), f"a job runs twice: {found}"
        return {host: next(iter(processes), None) for host, processes in found.items()}

    def _running(self):
        return {host: process and process.code for host, process in self._processes().items()}

    def _pids(self):
        return {host: process and process.pid for host, process in self._processes().items()}

    def _get_well(self):
        if not (self._is_all_well() and all(map(self.world.is_guarded, self.everyone))):
            self.pivot(limit=None)

    def _is_all_well(self):
        return self._are_well(self.everyone) and {each.job for each in self._running().values()} == {self.job}

    def _are_well(self, hosts):
        """Each runs its last good code, and nothing has been started there since."""
        good, running = self.diary.states(hosts)[-1][1], self._running()
        newest = [[each for each in self.diary.starts.values() if host in each.code][-1:] for host in hosts]
        are_confirmed = all(starts and starts[0].good_on == starts[0].code.keys() for starts in newest)
        return are_confirmed and all(running[host] and running[host] == good.get(host) for host in hosts)

    def _pivot(self, code, hosts, fault=None):
        outcome = self._play("pivot", hosts, fault)
        assert outcome.ok or fault, outcome.summary["text"]
        if outcome.ok:
            assert all(self._running()[host] == code for host in hosts)
            self.staged.update({(host, code.job): code for host in hosts})
        return outcome

    def _trial(self, hosts, speed, keep, fault):
        before, pids = self._running(), self._pids()
        was_well, was_disturbed = self._are_well(hosts), dict(self.diary.disturbed)
        code = self._new_code(self.job, speed=speed)

        outcome = self._play("trial", hosts, fault, trial_keep=keep)

        if fault and not outcome.ok:
            return
        verdict, kept, text = *map(outcome.summary["trial"].get, ("verdict", "kept")), outcome.summary["text"]
        self.tally[f"trials that were {verdict}"] += 1
        assert outcome.ok == (verdict in ("better", "same")), text
        baseline = {self.speeds[before[host]] for host in hosts if was_well and before[host].job == self.job}
        if "there is no baseline, as" in text and keep != "never":  # That one only borrows the GPUs.
            assert self._pids() == pids
            assert not any(baseline), text
            return
        if len(baseline) == 1 and all(baseline):
            ratio = (speed or 0) / baseline.pop()
            assert verdict == ("better" if ratio > 1 else {0: "inconclusive", 1: "same"}.get(ratio, "worse")), text
        assert kept == (verdict in KEPT[keep]), text
        assert all((self._running()[host] == code) == kept for host in hosts), text
        if kept:
            self.diary.disturbed = was_disturbed
            self.staged.update({(host, code.job): code for host in hosts})
        elif was_well:
            assert self._running() == before
            self.diary.disturbed = was_disturbed
            self.staged.update({(host, before[host].job): before[host] for host in hosts})

    def _play(self, playbook, hosts, drawn=None, **variables):
        """Run it, and check what holds for every play."""
        kind, victim, at = drawn or (None, 0, 0)
        fault = drawn and Fault(kind if kind == "killed" else hosts[victim % len(hosts)], at)
        self._count(f"{playbook}, {kind}" if kind else playbook)
        before = self._processes()

        outcome = self.world.play(playbook, self.job, hosts, fault, **variables)

        self.diary.note({host: self.world.records(host) for host in self.everyone})
        after = self._processes()
        assert all(after[host] == before[host] for host in self.everyone if host not in hosts)
        for host in hosts if outcome.ok and playbook != "deploy" else ():
            row, process = outcome.summary["hosts"][host], after[host]
            told = (row["release"], row["pid"]) if row["state"] in ("running", "rolled back") else None
            assert told == (process and (process.release, process.pid)), outcome.summary["text"]
        if playbook in ("pivot", "rollback", "trial") or not outcome.ok:
            self.staged = {key: code for key, code in self.staged.items() if key[0] not in hosts}
        if not outcome.ok or (playbook == "pivot" and hosts == self.everyone):
            self.has_unfinished_play = not outcome.ok
        if playbook == "trial" or (playbook in ("pivot", "launch") and not outcome.ok):
            self.diary.disturbed.update(dict.fromkeys(hosts, self.diary.step))
        return outcome

    def _count(self, what):
        self.tally[what] += 1
        self.tally["steps"] += 1
