"""The playbooks in real LXC containers, behind a real sshd. Only pct and nvidia-smi are stand-ins."""

import re

import pytest
from support import wait_for

from lab.fleet import Fleet, row


def test_containers_and_a_plain_host_pivot_together_and_spare_the_neighbours(lab):
    node = lab.add_node("pve", user="trainer", sudo=True)
    ours = [node.add_container(200), node.add_container(202, privileged=False)]
    neighbour = node.add_container(201, privileged=False)
    fleet = Fleet(lab, {"target": ours, "drafter": [lab.add_host("plain")]})
    for machine in (node, neighbour):
        machine.write("/root/train.py", "import time\ntime.sleep(600)\n", user="root")
        machine.spawn("python3 train.py", "root")
    for container in ours:
        container.write("train.py", fleet.code("old"))
        container.spawn("python3 train.py")
        fleet.await_event(container.name, "old", "ready")
    bystanders = node.pids("train.py"), neighbour.pids("train.py")

    play = fleet.succeed()

    assert fleet.all_run("v1")
    assert len(fleet.positions("old", "exit")) == 2
    assert "1 by TERM" in row(play, "ct202")
    assert ours[1].run("ls /dev/shm").stdout == "dflash_shard_v1\n"

    fleet.ask("crash-start-v2-ct202")
    assert "Rolled back" in fleet.fail(version="v2").output
    assert fleet.all_run("v1")
    assert (node.pids("train.py"), neighbour.pids("train.py")) == bystanders


def test_a_gpu_held_by_another_container_is_explained_from_the_node(lab):
    node = lab.add_node("pve")
    fleet = Fleet(lab, {"target": [node.add_container(200, gpus="node")]})
    other = node.add_container(201, privileged=False, gpus="node")
    other.write("serve.py", (fleet.shared / "hold.py").read_text())
    pid = other.spawn("python3 serve.py")
    wait_for(
        lambda: "serve" in other.run("cat /proc/*/cmdline").stdout and len(other.run("ls /run/*/claims").stdout) > 20
    )

    play = fleet.fail("stop", stop_gpu_timeout=0)

    assert f"GPU 0 is held by container 201, pid {pid}, python3 serve.py" in play.output


def test_a_container_at_its_pid_limit_is_stopped_from_the_node(lab):
    container = lab.add_node("pve").add_container(200)
    fleet = Fleet(lab, {"target": [container]}, job_gpus=[])
    container.write("train.py", "import os, time\nfor _ in range(5):\n    os.fork()\ntime.sleep(600)\n")
    container.spawn("python3 train.py")
    wait_for(lambda: len(container.pids("train.py")) == 32)
    container.limit_pids()

    assert re.search(r"stopped +32 by TERM", row(fleet.succeed("stop"), "ct200"))
    assert not container.pids("train.py")


def test_a_stopped_container_has_nothing_to_kill_but_fails_a_deploy(lab):
    container = lab.add_node("pve").add_container(200)
    fleet = Fleet(lab, {"target": [container]})
    container.stop()

    stop = fleet.succeed("stop")
    assert stop.recap["ct200"]["changed"] == 0
    assert "container 200 is stopped, so there was nothing to stop" in stop.output
    deploy = fleet.fail("deploy")
    assert "Stage failed: Container 200 is stopped" in deploy.output
    assert deploy.recap["ct200"]["unreachable"] == 0


@pytest.mark.parametrize("playbook", ["pivot", "stop"])
def test_each_container_error_has_its_own_cause(lab, playbook):
    node = lab.add_node("pve")
    frozen = node.add_container(200)
    frozen.freeze()
    plain, unprivileged = lab.add_host("plain"), lab.add_node("other", user="trainer")
    through = {"ansible_connection": "dflash.ops.pct", "proxmox_vmid": 200}
    causes = {
        "ct200": "locked for backup",
        "pve": "Container 999 does not exist on this node",
        "plain": "There is no pct command",
        "other": "did not make it root",
    }
    host_vars = {"pve": {**through, "proxmox_vmid": 999}, "plain": through, "other": through}
    variables = {"job_name": "train", "launch_command": "sleep 600", "ansible_ssh_timeout": 5}
    inventory = lab.inventory({"target": [frozen, node, plain, unprivileged]}, variables, host_vars=host_vars)

    play = lab.play(playbook, inventory)

    assert play.rc == 2
    for host, cause in causes.items():
        assert re.search(rf"^{host}: \w+ failed: .*{cause}", play.output, re.MULTILINE), host


def test_the_node_is_used_through_the_programs_that_the_inventory_names(lab):
    node = lab.add_node("pve", user="trainer", sudo=True)
    container = node.add_container(200)
    node.write("/tmp/used", "", 0o666, user="root")
    for name, program in (("become", "sudo"), ("python", "/usr/bin/python3")):
        node.write(f"/opt/{name}", f'#!/bin/sh\necho {name} >> /tmp/used\nexec {program} "$@"\n', 0o755, user="root")
    container.spawn("exec sleep 1001")
    programs = {"proxmox_become_method": "/opt/become", "proxmox_python_interpreter": "/opt/python"}
    job = {"job_name": "train", "stop_regexes": ["^sleep 1001"]}

    play = lab.play("stop", lab.inventory({"gpu": [container]}, {**job, **programs}))

    assert play.rc == 0, play
    assert not container.pids("sleep 1001")
    assert set(node.read("/tmp/used").split()) == {"become", "python"}
