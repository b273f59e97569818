"""heal.yml through the real playbook, on simulated hosts that each run a job of their own."""

import pytest

from model.simulation import Simulation
from model.world import Code


class Inventory:
    def __init__(self, world):
        self.world = world
        world.of_hosts = {host: {"job_name": f"job-{host}", "guard_restarts": 0} for host in world.hosts}
        world.write(Code("train", 1))
        assert self.play("pivot").ok

    def play(self, playbook, hosts="abc", **variables):
        return self.world.play(playbook, None, hosts, stop_jobs=None, **variables)

    def pids(self):
        return {host: [process.pid for process in self.world.running(host)] for host in self.world.hosts}

    def heal(self):
        """Its summary, and the hosts on which something else runs afterwards."""
        before, summary = self.pids(), self.play("heal").summary
        return summary, "".join(host for host, pids in self.pids().items() if pids != before[host])


@pytest.fixture
def jobs():
    world = Simulation()
    yield Inventory(world)
    world.close()


def test_one_crash_restarts_no_other_job(jobs):
    jobs.world.crash("b")
    summary, changed = jobs.heal()
    assert (summary["ok"], changed) == (True, "b")
    assert "job-b: done; job-a, job-c: nothing to change" in summary["headline"]


@pytest.mark.parametrize("trouble", ["stopped", "unreachable", "budget", "restart", "waves", "damaged", "by hand"])
def test_one_jobs_trouble_neither_keeps_another_down_nor_restarts_it(jobs, trouble):
    world = jobs.world
    world.crash("a")
    if trouble == "stopped":
        assert jobs.play("stop", "a").ok
    elif trouble == "unreachable":
        world.unreachable.add("a")
    elif trouble == "damaged":
        assert jobs.play("resume", "a").ok
        world.crash("a")
        max(world.state_dir("a").glob("*/a/runs/0*/run.json")).write_text("{")
    elif trouble == "by hand":
        world.start_by_hand("a")
    elif trouble == "restart":
        world.crashing.add("a")
    else:
        world.of_hosts["a"].update({"heal_budget": 0} if trouble == "budget" else {"pivot_order": ["none"]})
    world.crash("b")

    summary, changed = jobs.heal()

    assert (changed, summary["outcome"]) == ("b", "well" if trouble == "stopped" else "needs_attention")
    assert [host for host, each in summary["hosts"].items() if each["error"]] == ["a"] * (trouble != "stopped")
    assert ("it was stopped" in summary["text"]) == (trouble == "stopped")
    said = {"budget": "heal_budget", "restart": "crashed", "waves": "pivot_order"}.get(trouble, trouble)
    assert said in summary["text"]
    assert world.end_by_hand("a") == (trouble == "by hand")


def test_one_heartbeat_url_is_refused_even_beside_a_host_outside_the_limit(jobs):
    url = "https://hc.example/T0P5ECRET"
    refused = jobs.play("pivot", "a", guard_heartbeat_url=url)
    assert "a, b, c have the same guard_heartbeat_url" in refused.summary["text"]
    assert "{{ inventory_hostname" in refused.summary["text"] and "T0P5ECRET" not in refused.summary["text"]
    jobs.world.crash("a")
    assert jobs.play("heal", guard_heartbeat_url=url).ok
    for host, variables in jobs.world.of_hosts.items():
        variables["guard_heartbeat_url"] = f"{url}/{host}"
    assert jobs.play("deploy").ok
