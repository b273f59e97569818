"""A pivot when all goes well, and when it must change nothing."""

import json
import os
import re

import pytest
from support import wait_for

from lab.fleet import Fleet, row, state_of


def files_of(host):
    changing = "-name '*.log' -o -name clock -o -path './.ansible*'"
    return host.run(f"find . /dev/shm {changing} -o -type f -printf '%p %s %T@\\n'").stdout


def test_eight_hand_started_jobs_are_replaced_in_order(lab):
    targets = lab.add_hosts([f"t{n}" for n in range(1, 6)])
    drafters = [*lab.add_hosts(["d1", "d2"]), lab.add_host("d3", user="trainer")]
    fleet = Fleet(lab, {"target": targets, "drafter": drafters}, stop_programs=["train.py", "run.sh"])
    for host in fleet.hosts:
        host.write("train.py", fleet.code("old"))
        host.write("run.sh", "#!/bin/bash\npython3 ~/train.py\necho ended\n", 0o755)
        host.spawn("./run.sh")
        fleet.await_event(host.name, "old", "ready")
    onlooker = targets[0].spawn("tail -f train.py")
    saving = fleet.ask("hold-exit-old")

    play = fleet.start(forks=5, launch_label="pack opt/1")
    wait_for(lambda: fleet.positions("old", "term"), "the first signal", timeout=180)
    assert "cannot be brought back" in play.output
    saving.unlink()

    assert play.wait().rc == 0
    assert max(fleet.positions("old", "exit")) < min(fleet.positions("v1", "start"))
    assert max(fleet.positions("v1", "ready", targets)) < min(fleet.positions("v1", "start", drafters))
    assert targets[0].pids("tail -f") == [onlooker]
    for host in fleet.hosts:
        assert host.run("ls /dev/shm; cat checkpoints/old").stdout == "dflash_shard_v1\nsaved"
        assert not host.pids("run.sh")
        line = r"running +2 by TERM in [\d.]+ s +8.0 KiB/[\d.]+ .iB +0-1: 0/81559 +[\d.]+ s +[0-9a-f]{12} +(\d+) +(\S+)"
        pid, log = re.search(line, row(play, host.name)).groups()
        assert int(pid) in host.pids("python3 train.py")
        assert log.endswith("-pack-opt-1.log")
        assert "ready v1" in host.read(log)
        host.disconnect()
    assert fleet.all_run("v1")


def test_the_running_job_keeps_its_pids_unless_it_has_to_restart(lab):
    fleet = Fleet.of(lab, 2)
    fleet.succeed()
    pids, files = fleet.pids(), files_of(fleet.hosts[0])

    checked = fleet.succeed(version="v2", args=["--check"])
    assert "would restart (code)" in checked.output
    assert "would stop python3 train.py" in checked.output
    assert files_of(fleet.hosts[0]) == files

    calls = fleet.hosts[0].remote_calls()
    again = fleet.succeed(version="v1")
    assert [counts["changed"] for counts in again.recap.values()] == [0, 0]
    assert "nothing to change" in again.output
    assert fleet.hosts[0].remote_calls() - calls == 1

    (fleet.source / "train.py").write_text("x = 1\ndef broken(:\n")
    typo = fleet.fail()
    assert "train.py, line 2: SyntaxError" in typo.output
    assert "FAILED in Stage. Nothing was stopped" in typo.output

    fleet.hosts[1].disconnect()
    cut_off = fleet.fail(version="v2")
    assert cut_off.recap["t2"]["unreachable"] == 1
    assert "unknown" in row(cut_off, "t2")
    assert fleet.pids() == pids


@pytest.mark.slow
def test_a_difference_on_one_host_is_named_and_restarts_all(lab):
    fleet = Fleet.of(lab, 2, launch_env={"LR": "{{ rates[inventory_hostname] }}"}, rates={"t1": 1, "t2": 1})
    fleet.succeed()

    play = fleet.succeed(rates={"t1": 1, "t2": 2})

    assert "t2: restart needed: environment (LR)" in play.output
    assert len(fleet.positions("v1", "ready")) == 4
    assert "LR=2" in fleet.hosts[1].read(f"{state_of(fleet.hosts[1])}/current.log")


def test_a_change_reaches_hosts_whose_last_release_is_whole_edited_or_missing(lab):
    fleet = Fleet.of(lab, 3)
    (fleet.source / "helper.py").write_text("shipped = True\n")
    fleet.succeed("deploy", args=["--limit", "t1,t2"])
    fleet.hosts[1].run("echo edited > $(ls dflash-ops/*/*/releases/*/helper.py)")

    fleet.succeed("deploy", version="v2")

    for host in fleet.hosts:
        release = json.loads(host.read(f"{state_of(host)}/staged.json"))["release"]
        assert host.run(f"cd {state_of(host)}/releases/{release}; cat *.py").stdout == "shipped = True\n" + fleet.code(
            "v2"
        )


@pytest.mark.slow
def test_a_job_that_finished_is_run_again_only_by_force(lab):
    fleet = Fleet.of(lab, 1)
    fleet.ask("finish-v1")
    fleet.succeed()
    wait_for(lambda: not fleet.hosts[0].pids("supervisor.py"))

    assert "finished" in row(fleet.succeed(pivot_force="No"), "t1")
    assert len(fleet.positions("v1", "start")) == 1
    fleet.succeed(pivot_force="true")
    assert len(fleet.positions("v1", "start")) == 2


@pytest.mark.slow
def test_ranks_that_need_each_other_start_and_stop_with_one_fork(lab):
    fleet = Fleet.of(lab, 3, stop_grace=300)
    fleet.ask("meet-v1")
    fleet.succeed(forks=1)
    assert fleet.all_run("v1")

    play = fleet.succeed("stop", forks=1)

    assert len(fleet.positions("v1", "exit")) == 3
    assert all(re.search(r"stopped +1 by TERM", row(play, host.name)) for host in fleet.hosts)


@pytest.mark.slow
def test_deploy_launch_and_stop_are_a_pivot_in_parts(lab):
    fleet = Fleet.of(lab, 1)
    fleet.groups["web"] = [lab.add_host("www")]
    fleet.variables["job_name"] = "{{ 'train' if 'target' in group_names else '' }}"

    assert "Left alone, having no job_name: www" in fleet.succeed("deploy").output
    assert not fleet.events()
    fleet.succeed("launch")
    assert fleet.succeed("launch").recap["t1"]["changed"] == 0
    fleet.succeed("deploy", version="v2")
    assert "use pivot.yml" in fleet.fail("launch").output
    assert fleet.all_run("v1")

    fleet.succeed("stop")
    assert fleet.running() == {"t1": None}
    assert fleet.succeed("stop").recap["t1"]["changed"] == 0
    assert fleet.groups["web"][0].remote_calls() == 0


def test_a_pattern_that_matches_no_host_is_a_failure(lab):
    assert "'tagret' matches no host" in Fleet.of(lab, 1).fail(job_hosts="tagret").output


@pytest.mark.slow
def test_long_waits_say_what_they_wait_for(lab):
    fleet = Fleet.of(lab, 1)
    host = fleet.hosts[0]
    fleet.succeed()
    saving, loading = fleet.ask("hold-exit-v1"), fleet.ask("hold-ready-v2")
    host.write("/run/simulated-gpus/faults/display", "")

    play = fleet.start(version="v2", stop_gpu_max_used_mib=100, pivot_force=True)
    for text, obstacle in (
        (r"the exit of pid \d+ \(python3 train.py\): saving a checkpoint", saving),
        (r"memory to drain on GPU 0 \(300 MiB\)", host.path("/run/simulated-gpus/faults/display")),
        (r"/\^ready/ in the log: loading the model", loading),
    ):
        wait_for(lambda text=text: re.search(rf"t1: \d+ s, waiting for {text}", play.output), text)
        obstacle.unlink()

    assert play.wait().rc == 0, play
    assert "skipping" not in play.output


def test_environment_values_reach_the_job_and_nothing_else(lab):
    secret = f"hf_{os.urandom(8).hex()}"
    fleet = Fleet.of(lab, 1, launch_env={"HF_TOKEN": secret, "LR": 1, "MODE": "run"})
    host = fleet.hosts[0]
    fleet.variables["launch_command"] = 'echo "token is $HF_TOKEN."; exec python3 train.py'
    first = fleet.succeed(args=["-vvvvv"])
    assert f"token is {secret}" in host.read(f"{state_of(host)}/current.log")
    assert not host.pids(secret)
    fleet.ask("crash-start-v2")

    crash = fleet.fail(version="v2", args=["-vvvvv", "--diff"])

    assert secret not in first.output + crash.output
    assert "token is <HF_TOKEN>." in crash.output
    assert "(status 1)" in crash.output
    assert "****" not in crash.output.partition("Pivot of train")[2].partition("TASK")[0]
    host.run("chmod 755 /root")
    assert not host.run(f"grep -rls {secret} /root /tmp /proc/*/environ", "colleague", check=False).stdout


def test_hosts_on_one_machine_keep_to_their_own(lab):
    machine = lab.add_host("box")
    for group in ("target", "drafter"):
        machine.write(f"{group}/train.py", "import os, time\nprint('ready', dict(os.environ))\ntime.sleep(600)\n")
    shard = machine.write("/dev/shm/dflash_shard_0", "needed")
    variables = {
        **machine.vars,
        "job_name": "train",
        "launch_command": "python3 train.py",
        "launch_chdir": "{{ inventory_hostname }}",
        "launch_ready_log": "ready",
        "stop_programs": ["train.py"],
        "stop_shm_patterns": ["dflash_shard_*"],
        "pivot_order": ["targets", "drafters"],
    }
    groups = {"drafters": {"hosts": {"drafter": {"job_gpus": 1}}}, "targets": {"hosts": {"target": {"job_gpus": 0}}}}
    inventory = lab.folder / "box.yml"
    inventory.write_text(json.dumps({"all": {"vars": variables, "children": groups}}))

    clash = lab.play("pivot", inventory, {"job_gpus": "0-1"})
    assert clash.rc != 0
    assert "drafter and target both claim GPU 0" in clash.output
    assert lab.play("pivot", inventory).rc == 0
    shard.write_text("needed")
    before = set(machine.pids("python3 train.py"))

    assert lab.play("pivot", inventory, {"launch_label": "again"}, args=["--limit", "drafters"]).rc == 0
    assert len(before & set(machine.pids("python3 train.py"))) == 1
    assert shard.exists()
    log = machine.read("dflash-ops/train/drafter/current.log")
    for name, value in {"RANK": "1", "HOST_COUNT": "2", "GROUP": "drafters", "GROUP_RANK": "0"}.items():
        assert f"'DFLASH_{name}': '{value}'" in log
    assert "'CUDA_VISIBLE_DEVICES': '1'" in log

    clash = lab.play("pivot", inventory, {"job_gpus": 0}, args=["--limit", "drafters"])
    assert clash.rc != 0
    assert "GPU 0 is also claimed by target" in clash.output


def test_a_run_on_a_gpu_that_it_was_not_given_gets_a_warning(lab):
    fleet = Fleet(lab, {"lab": [lab.add_host("t1", gpus=2)]}, job_gpus="1")
    play = fleet.succeed(launch_command="CUDA_VISIBLE_DEVICES=0 python3 train.py")
    assert "the job uses GPU 0 (pid" in " ".join(play.output.split())
