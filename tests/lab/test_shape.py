"""The pivot as plain Ansible: what its tasks show, and how it meets Ansible's own options and other people's plays."""

import json
import re

import pytest
import yaml
from support import ROOT, wait_for

from lab.fleet import Fleet, state_of

STEPS = ("job_release", "process_kill", "proxmox_pct_kill", "shm_clean", "gpu_free_check", "job_start", "job_wait")
RECORDER = """
from ansible.plugins.callback import CallbackBase

class CallbackModule(CallbackBase):
    CALLBACK_VERSION, CALLBACK_TYPE, CALLBACK_NAME = 2.0, "aggregate", "recorder"

    def v2_runner_on_ok(self, result):
        print(f"RAN {result._host.name} {result._task.action.rpartition('.')[2]}")
"""


def title_of(module):
    """The name of the roles' task that calls this module."""
    tasks = [task for file in sorted(ROOT.glob("roles/*/tasks/*.yml")) for task in yaml.safe_load(file.read_text())]
    for task in tasks:
        if f"dflash.ops.{module}" in task:
            return task["name"]
        tasks.extend(task.get("block", []))
    raise LookupError(f"no role calls {module}")


def role(name, **variables):
    return {"ansible.builtin.include_role": {"name": f"dflash.ops.{name}"}, "vars": variables}


def test_eight_hosts_and_a_container_are_pivoted_by_the_named_modules_in_order(lab):
    container = lab.add_node("pve").add_container(200)
    targets, drafters = lab.add_hosts([f"t{n}" for n in range(1, 6)]), lab.add_hosts(["d1", "d2", "d3"])
    fleet = Fleet(lab, {"target": targets, "drafter": [*drafters, container]})
    fleet.succeed()
    fleet.write("v2")
    (lab.home / "recorder.py").write_text(RECORDER)
    inventory = lab.inventory(fleet.groups, fleet.variables)

    play = lab.play(ROOT / "pivot.yml", inventory, env={"ANSIBLE_CALLBACK_PLUGINS": str(lab.home)})

    assert play.rc == 0 and fleet.all_run("v2")
    for host in fleet.hosts:
        ran = re.findall(rf"^RAN {host.name} (\w+)", play.output, re.MULTILINE)
        other_kill = "process_kill" if host is container else "proxmox_pct_kill"
        assert [step for step in dict.fromkeys(ran) if step in STEPS] == [step for step in STEPS if step != other_kill]
    listed = lab.play(ROOT / "pivot.yml", inventory, args=["--list-tasks"]).output
    positions = [listed.index(f" : {title_of(step)}\t") for step in STEPS[:5]]
    assert positions == sorted(positions)


def test_a_shared_folder_is_set_aside_only_after_every_host_has_saved_into_it(lab):
    fleet = Fleet.of(lab, 3, deploy_shared_paths={"checkpoints": "/srv/lab/output"}, stop_grace=300)
    fleet.succeed()
    saving = fleet.ask("hold-exit-v1-t2")

    play = fleet.start("stop", forks=1, stop_set_aside="/srv/lab/output")
    wait_for(lambda: "t2: " in play.output and len(fleet.positions("v1", "exit")) == 2, "a long wait for t2")
    assert not list(fleet.shared.glob("output.*"))
    saving.unlink()

    assert play.wait().rc == 0
    assert len(fleet.positions("v1", "exit")) == 3
    assert [path.name for path in fleet.shared.glob("output*/*")] == ["v1"]
    assert not (fleet.shared / "output").exists()


def test_deploying_one_job_leaves_a_later_stop_of_another_alone(lab):
    fleet = Fleet.of(lab, 1)
    fleet.succeed(job_name="serve")
    variables = {name: value for name, value in fleet.variables.items() if name != "job_name"}
    tasks = [role("deploy", job_name="train", job_gpus=[], stop_programs=[]), role("stop", job_name="serve")]

    assert lab.play(lab.playbook(tasks), lab.inventory(fleet.groups, variables)).rc == 0
    assert fleet.running() == {"t1": None}


@pytest.mark.parametrize(
    "args",
    [["--start-at-task", title_of("process_kill")], ["--tags", "stop"], ["--skip-tags", "launch"], ["--step"]],
    ids=lambda args: args[0],
)
def test_a_part_of_the_play_is_refused_before_any_host_is_reached(lab, args):
    fleet = Fleet.of(lab, 1)
    play = fleet.fail(args=args)
    assert f"{args[0]} cannot be used with this playbook" in " ".join(play.output.split())
    assert fleet.hosts[0].remote_calls() == 0


def test_a_tag_on_an_imported_pivot_chooses_all_of_it_or_none(lab):
    fleet = Fleet.of(lab, 1)
    other = {"ansible.builtin.raw": "touch ~/other", "tags": "other"}
    plays = [
        {"ansible.builtin.import_playbook": "dflash.ops.pivot", "tags": "restart"},
        {"hosts": "{{ lookup('dflash.ops.job_hosts') }}", "gather_facts": False, "tasks": [other]},
    ]
    site, inventory = lab.folder / "site.yml", lab.inventory(fleet.groups, fleet.variables)
    site.write_text(json.dumps(plays))

    assert lab.play(site, inventory, args=["--tags", "other"]).rc == 0
    assert [fleet.hosts[0].path(name).exists() for name in ("other", "dflash-ops")] == [True, False]

    assert lab.play(site, inventory, args=["--tags", "restart"]).rc == 0
    assert fleet.all_run("v1")


def test_a_role_that_is_entered_halfway_says_so_and_changes_nothing(lab):
    fleet = Fleet.of(lab, 1)
    playbook = lab.playbook([{"ansible.builtin.import_role": {"name": "dflash.ops.stop"}}])

    play = lab.play(
        playbook, lab.inventory(fleet.groups, fleet.variables), args=["--start-at-task", title_of("shm_clean")]
    )

    assert play.rc == 2 and "run the role from its first task" in play.output
    assert fleet.hosts[0].remote_calls() == 0


def test_job_hosts_in_the_inventory_chooses_the_hosts(lab):
    fleet = Fleet.of(lab, 1, 1, job_hosts="target", pivot_order=[])
    fleet.succeed()
    fleet.succeed("status")
    assert fleet.running() == {"t1": "v1", "d1": None}
    assert fleet.hosts[1].remote_calls() == 0


def test_an_empty_list_clears_the_ready_check(lab):
    fleet = Fleet.of(lab, 1, launch_ready_log="never logged", launch_settle=0)
    fleet.succeed(launch_ready_log=[])
    fleet.await_event("t1", "v1", "ready")


def test_the_state_is_private_under_umask_000_and_the_job_keeps_that_umask(lab):
    fleet = Fleet.of(lab, 1, launch_command="umask; python3 train.py")
    host = fleet.hosts[0]
    host.write("python", '#!/bin/sh\numask 000\nexec /usr/bin/python3 "$@"\n', 0o755)
    host.vars["ansible_python_interpreter"] = f"{host.home}/python"

    fleet.succeed()

    assert host.read(f"{state_of(host)}/current.log").startswith("0000\n")
    assert host.run("find dflash-ops .cache ! -type l -perm /022").stdout == ""
