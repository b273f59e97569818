"""Ordinary sequences of plays, each with the one state in which it must end."""

import pytest

from model.real_hosts import RealHosts
from model.simulation import Simulation
from model.world import Code, Fault


class User:
    def __init__(self, world):
        self.world, self.everyone = world, list(world.hosts)
        self.first = self.everyone[:1]

    def pivot(self, version, hosts=None, job="train", crashes_on=None, fault=None):
        self.world.write(Code(job, version), crashes_on)
        outcome = self.world.play("pivot", job, hosts or self.everyone, fault)
        assert outcome.ok == (not crashes_on and not fault), outcome.summary
        return outcome

    def run(self, playbook, job="train"):
        outcome = self.world.play(playbook, job, self.everyone)
        assert outcome.ok, outcome.summary["text"]
        return outcome

    def sees(self):
        """What runs, if that is the same on every host."""
        (codes,) = {tuple(process.code for process in self.world.running(host)) for host in self.everyone}
        return list(codes)


@pytest.fixture(params=[Simulation, pytest.param(RealHosts, marks=pytest.mark.slow)])
def user(request):
    world = request.param()
    yield User(world)
    world.close()


def test_a_rollback_leaves_a_canary_too(user):
    user.pivot(1)
    user.pivot(2, user.first)
    user.pivot(2)
    user.run("rollback")
    assert user.sees() == [("train", 1)]


@pytest.mark.parametrize("crashes", [False, True])
def test_a_launch_after_a_rollback_starts_the_restored_code(user, crashes):
    user.pivot(1)
    user.pivot(2, crashes_on=user.first[0] if crashes else None)
    if not crashes:
        user.run("rollback")
    user.run("stop")
    assert user.sees() == []
    user.run("launch")
    assert user.sees() == [("train", 1)]


@pytest.mark.parametrize("name", ["train", "serve"])
def test_a_switch_of_job_is_undone_under_either_name(user, name):
    user.pivot(1)
    user.pivot(2)
    user.pivot(3, job="serve")
    user.run("rollback", name)
    assert user.sees() == [("train", 2)]


@pytest.mark.parametrize("at", [0.5, 0.6, 0.7])
def test_a_rollback_after_a_killed_pivot_and_a_canary_ends_in_one_good_state(user, at):
    user.pivot(3)
    user.pivot(30, fault=Fault("killed", at))
    runs = user.run("history").summary["runs"]
    user.pivot(4, user.first)
    user.run("rollback")
    # On real hosts, the kill may come only after the run was marked good.
    assert user.sees() == [("train", 30 if len(runs) == 2 and runs[1]["good"] else 3)]


def test_the_clocks_of_controllers_make_no_difference(user):
    for version, seconds in ((1, 86400), (2, -86400), (3, 0)):
        user.world.skew(seconds)
        user.pivot(version)
    user.world.skew(-3600)
    user.run("rollback")
    assert user.sees() == [("train", 2)]


def test_a_stop_needs_no_space_on_the_disk(user):
    user.pivot(1)
    user.run("stop")
    assert user.world.play("stop", "train", user.everyone, Fault(user.first[0], at=0)).ok


def test_a_resume_restarts_all_hosts_unless_all_are_well(user):
    user.pivot(1)
    assert "nothing to change" in user.run("resume").summary["headline"]
    user.world.write(Code("train", 2))
    user.run("deploy")
    user.world.reboot(user.first[0])

    resumed = user.run("resume").summary

    assert user.sees() == [("train", 1)]
    assert "all hosts: started again as: " in resumed["text"]
    assert all(host["command"].endswith(" --resume") for host in resumed["hosts"].values())
