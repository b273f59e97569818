"""A guarded night on lab hosts, with no controller, and heal.yml in the morning."""

import re
import sys
from pathlib import Path

import pytest
import released
import yaml
from support import ROOT, wait_for
from webhook import TOKEN, Webhook

from lab.fleet import Fleet, row, state_of

NIGHT = Path(__file__).with_name("night.py").read_text()


@pytest.fixture
def hook(lab):
    with Webhook(lab.network.controller) as server:
        yield server


def guarded(lab, hook, hosts, **variables):
    """With the inventory of the manual's page."""
    manual = yaml.safe_load(re.search(r"```yaml\n(.*?)```", (ROOT / "docs/guard.md").read_text(), re.DOTALL)[1])
    ours = {"guard_notify_url": hook.url, "guard_stall": 4, "job_gpus": 0}
    ours["guard_heartbeat_url"] = hook.url + "/{{ inventory_hostname }}"
    fleet = Fleet(lab, {"target": hosts}, **{**manual, **ours, "stop_shm_patterns": "night_*", **variables})
    (fleet.source / "train.py").write_text(NIGHT)
    return fleet


def log(host):
    return host.read(f"{state_of(host)}/current.log")


def test_a_host_and_a_container_get_through_a_night(lab, hook):
    host, container = lab.add_host("t1", user="trainer"), lab.add_node("pve").add_container(200)
    url = {"guard_notify_url": None, "guard_heartbeat_url": None, "guard_notify_command": "cat >> told"}
    fleet = guarded(lab, hook, [host, container], guard_action="alert")
    container.vars.update(url)  # The lab's containers have no network.
    fleet.variables["launch_ready_log_on"] = "any"
    outputs = [fleet.succeed(args=["-vvvv"]).output]
    assert "all hosts: its guard is watching" in outputs[0]

    for each in fleet.hosts:
        each.write("crash", "")
    hook.first("restarted")
    wait_for(lambda: "restarted" in container.run("cat told", check=False).stdout)
    for each in fleet.hosts:
        assert re.search(r"ready attempt=2 resumed=1 from=[1-9]", log(each))
        assert (each.run("ls /dev/shm").stdout, len(each.pids("sleep 60"))) == ("night_train_2\n", 1)

    host.write("stick", "")
    container.write("loss", "nan")
    hook.first("stalled")
    wait_for(lambda: "unhealthy" in container.read("told"))
    status = fleet.fail("status", args=["-vvvv"])
    assert (" stalled " in row(status, "t1"), " unhealthy " in row(status, "ct200")) == (True, True)
    assert re.search(r"t1: run \S+ is stalled: no progress for 4 s", status.output)
    for play in (status, fleet.succeed("history")):
        assert re.search(r"attempt 1 ended after .*: crashed \(status 1: RuntimeError: late", play.output)
        outputs.append(play.output)

    fleet.succeed("stop")
    assert not [pid for each in fleet.hosts for pid in each.pids("dflash-ops")]
    assert hook.names() == ["crashed", "restarted", "stalled"]
    assert TOKEN not in "".join(outputs)


def test_the_guard_is_changed_and_tested_with_no_restart_and_a_full_disk_only_blinds_it(lab, hook):
    (host,) = hosts = [lab.add_host("t1")]
    fleet = guarded(lab, hook, hosts, launch_command="while :; do echo step=$SECONDS ready; sleep 0.2; done")
    fleet.variables.update(launch_ready_log="ready", guard_notify_url=None, guard_heartbeat_url=None)
    assert "FAILED in Stage" in fleet.fail(guard_limits={"loss": {"most": 1}}).output
    pid = row(fleet.succeed(), "t1").split()[-2]

    changed = fleet.succeed(guard_notify_url=hook.url)
    assert "nothing to change" in changed.output and "taken up today's settings, with no restart" in changed.output
    hook.answers.append(404)
    refused = fleet.fail("guard", guard_notify_url=hook.url, guard_test=True, args=["-vvvv"])
    assert "guard_notify_url failed: HTTP 404" in refused.output and TOKEN not in refused.output
    assert "guard_notify_url works" in fleet.succeed("guard", guard_notify_url=hook.url, guard_test=True).output

    host.fill_disk()
    host.run(f"cat /dev/zero >> {state_of(host)}/current.log; sleep 6", check=False)
    assert "its guard is DOWN: the disk of" in fleet.succeed("status").output
    host.free_disk()
    assert "its guard is watching" in fleet.succeed("status").output
    assert host.run(f"test -d /proc/{pid}").returncode == 0
    assert set(hook.names()) - {"disk_low"} == {"test"}


def test_a_time_limit_ends_with_a_save_whatever_grace_the_old_run_had_and_resume_goes_on(lab):
    host = lab.add_host("t1")
    command = (
        "trap 'echo saved; exit' TERM; echo ready $DFLASH_RESUMED $TORCH_ELASTIC_SHUTDOWN_TIMEOUT; sleep 600 & wait"
    )
    job = {"job_name": "train", "launch_command": command, "launch_ready_log": "^ready", "launch_time_limit": 2}
    inventory = lab.inventory({"lab": [host]}, job)

    assert lab.play("pivot", inventory, args=["-e", "stop_grace=0"]).rc == 0
    assert "the run has finished" in lab.play("wait", inventory).output
    assert "ready 41\nsaved\n" in lab.play("logs", inventory).output

    unchanged = lab.play("pivot", inventory, {"launch_time_limit": 600}).output
    assert "nothing to change" in unchanged and "taken up" not in unchanged
    assert "reached its time limit" in lab.play("resume", inventory, {"launch_time_limit": 600}).output
    assert "ready 1 41" in lab.play("logs", inventory).output
    assert "lack: launch_time_limit" in lab.play("guard", inventory, {"launch_time_limit": 0}, args=["--check"]).output


def test_heal_brings_a_job_back_after_a_reboot_and_leaves_any_other_alone(lab, hook):
    first, second = hosts = lab.add_hosts(["t1", "t2"])
    fleet = guarded(lab, hook, hosts, heal_budget=1, guard_stall=600)

    def heal_changes_nothing(why):
        pids, play = fleet.pids(), fleet.succeed("heal")
        assert f"left alone, as {why}" in play.output
        assert (fleet.pids(), [each["changed"] for each in play.recap.values()]) == (pids, [0, 0])

    fleet.succeed()
    heal_changes_nothing("it is running")
    second.restart()
    healed = fleet.succeed("heal")
    assert "started again as: python3 train.py --resume" in healed.output and "its guard is watching" in healed.output
    assert all(re.search(r"ready attempt=1 resumed=1 from=[1-9]", log(host)) for host in hosts)

    second.restart()
    assert "heal_budget (1 in 24 h 00 min) is used up" in fleet.fail("heal").output
    fleet.succeed("stop", args=["--limit", "t2"])
    heal_changes_nothing("it was stopped on t2")
    first.write("finish", "")
    hook.first("finished")
    heal_changes_nothing("it has finished on t1")


@pytest.mark.slow
def test_heal_takes_three_jobs_each_by_itself(lab):
    hosts = lab.add_hosts(["t1", "t2", "t3"])
    for host in hosts:
        host.vars["job_name"] = f"job-{host.name}"
    fleet = Fleet(lab, {"target": hosts})
    fleet.succeed()
    pids = fleet.pids()
    for host in hosts[:2]:
        host.restart()
    fleet.ask("crash-start-v1-t1")

    healed = fleet.fail("heal")

    assert re.search(r"job-t1: FAILED in Launch.*; job-t2: done; job-t3: nothing to change", healed.output)
    assert (fleet.running(), fleet.pids()["t3"]) == ({"t1": None, "t2": "v1", "t3": "v1"}, pids["t3"])
    assert [bool(healed.recap[host.name]["failed"]) for host in hosts] == [True, False, False]


@pytest.mark.slow
def test_a_run_of_1_0_0_is_guarded_from_its_next_start_even_by_ordinary_modules(lab, hook):
    released.install(lab.folder / "released")
    (host,) = hosts = [lab.add_host("t1", user="trainer", sudo=True)]
    fleet = guarded(lab, hook, hosts, ansible_become=True, launch_env={"DFLASH_ATTEMPT": 1})
    inventory = lab.inventory(fleet.groups, fleet.variables)
    assert lab.play("dflash.ops.pivot", inventory, **released.play_options(lab.folder / "released")).rc == 0

    assert "cannot be guarded until its next start" in fleet.succeed().output

    assert "its guard is watching" in fleet.succeed(pivot_force=True, ansible_pipelining=False).output
    host.write("/root/crash", "", user="root")
    assert hook.first("restarted")["attempt"] == 2


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_torchrun_on_two_hosts_loses_a_rank_and_continues_from_its_checkpoint(lab, hook):
    hosts = lab.add_hosts(["node-1.example", "node-2.example"])
    variables = {"job_python": sys.executable, "guard_restarts": 3, "guard_notify_url": hook.url}
    variables["deploy_src"] = ROOT / "examples/torchrun"
    addresses = ["-i", lab.inventory({"lab": hosts})]
    assert lab.play("pivot", ROOT / "inventory/torchrun", variables, args=addresses).rc == 0

    def steps(host, attempt):
        parts = host.read(f"{state_of(host, 'ddp')}/current.log").split("--- dflash.ops: attempt")
        return [int(step) for step in re.findall(r"^rank=\d/2 step=(\d+)", parts[attempt], re.MULTILINE)]

    wait_for(lambda: max(steps(hosts[1], 0)) > 25, timeout=240)
    hosts[1].run(f"kill -9 {hosts[1].pids('-u train_ddp.py')[0]}")
    for host in hosts:
        hook.first("restarted", timeout=600, host=host.name)

    assert "SIGKILL" in hook.first("crashed", host=hosts[1].name)["cause"]
    (first,) = {steps(host, -1)[0] for host in hosts}
    assert 20 < first <= max(steps(hosts[0], 0)) + 1
