"""proxmox_pct_kill, run on a node against real LXC containers."""

import json
import shlex
import shutil

import pytest
from support import ROOT, wait_for

from plugins.module_utils._base import _marker

both_kinds = pytest.mark.parametrize("privileged", [True, False], ids=["privileged", "unprivileged"])
RUN_SH = "/root/train_job 1000 | tee /dev/null; touch /root/next\n"
ENGINE = """
import json, sys
sys.path.insert(0, "/opt")
from module_utils._base import _errors, _options
from module_utils._proxmox import _container

params = {name: option.get("default") for name, option in _options.spec("proxmox_pct_kill").items()}
try:
    print(json.dumps(_container.stop({**params, **json.loads(sys.argv[1])}, check=False)))
except _errors.OpsError as error:
    print(json.dumps({"failed": True, "msg": str(error)}))
"""


@pytest.fixture
def node(lab):
    node = lab.add_node("pve")
    shutil.copytree(ROOT / "plugins/module_utils", node.path("/opt/module_utils"))
    return node


def kill(node, user="root", **options):
    """Run the module's engine on the node, which spares each call the start of a playbook."""
    return json.loads(node.run(shlex.join(["python3", "-c", ENGINE, json.dumps(options)]), user).stdout)


def start_job(machine):
    machine.write("/root/run.sh", RUN_SH)
    machine.run("cp /usr/bin/sleep /root/train_job")
    machine.spawn("bash run.sh")
    return wait_for(lambda: machine.pids("tee /dev/null") and machine.pids("train_job 1000"))[0]


@both_kinds
def test_a_play_stops_one_container_that_has_no_python_and_no_free_pid(lab, node, privileged):
    container = node.add_container(200, privileged, python=False)
    neighbour = node.add_container(201, privileged, python=False)
    pid, *bystanders = map(start_job, (container, neighbour, node))
    container.limit_pids()
    options = {"vmid": 200, "programs": ["/root/run.sh"]}
    signal = {"dflash.ops.proxmox_pct_kill": {**options, "wait": 0}, "register": "first"}
    finish = {"dflash.ops.proxmox_pct_kill": {**options, "resume": "{{ first.resume }}"}, "register": "result"}
    save = {"ansible.builtin.shell": "echo {{ result | to_json | quote }} >/root/result"}

    play = lab.play(lab.playbook([signal, finish, save]), lab.inventory({"nodes": [node]}))

    assert play.rc == 0, play
    result = json.loads(node.read("result"))
    main = result["stopped"][0]
    assert (result["changed"], result["container"], result["stopped_count"], result["spared"]) == (
        True,
        "running",
        3,
        [],
    )
    assert (main["pid"], main["user"], main["signal"]) == (pid, "root", "TERM") and main["node_pid"] != pid
    assert not container.pids("train_job") and not container.pids("run.sh") and not container.path("next").exists()
    assert [*neighbour.pids("train_job"), *node.pids("train_job")] == bystanders


@both_kinds
def test_users_are_the_containers_own(node, privileged):
    container = node.add_container(200, privileged)
    container.run("echo insider:x:4242:4242::/:/bin/sh >>/etc/passwd")
    pid = container.spawn("setpriv --reuid 4242 sleep 1000")
    wait_for(lambda: container.pids("sleep 1000") and not container.pids("setpriv"))
    options = {"vmid": 200, "regexes": ["^sleep 1000"]}

    assert [(entry["pid"], entry["user"]) for entry in kill(node, **options)["spared"]] == [(pid, "insider")]
    assert kill(node, users=["insider"], **options)["stopped"][0]["pid"] == pid

    node.run("echo outsider:x:4243:4243::/:/bin/sh >/opt/passwd")
    container.run("ln -sf /opt/passwd /etc/passwd")
    assert "no user 'outsider' in container 200" in kill(node, users=["outsider"], **options)["msg"]


def test_nested_and_entered_processes_and_managed_jobs_are_found_but_never_init(node):
    container = node.add_container(200)
    marker = _marker.Marker("dflash", "ct200", "1", "/root/dflash-ops", "/root").encode()
    container.spawn("unshare --pid --fork tini -- sleep 1001")
    container.spawn(f"{_marker.RUN_VARIABLE}={shlex.quote(marker)} sleep 1002")
    node.spawn(f"nsenter --target {container.pid_on_node} --pid sleep 1003")
    for seconds in (1001, 1002, 1003):
        node.run(f"until pgrep -xf 'sleep {seconds}'; do sleep 0.02; done")
    which = "import sys; sys.path.insert(0, '/opt'); from module_utils._proxmox._container import container_of as of; "
    which += "print(*(of(int(pid)) for pid in sys.argv[1:]))"
    owners = node.run(f'python3 -c "{which}" $(pgrep -xf "sleep 100[123]") $$ 4000000').stdout

    managed = kill(node, vmid=200, jobs=["dflash"], host="ct200", state_dir="~/dflash-ops")
    rest = kill(node, vmid=200, regexes=["^sleep 100[13]"], programs=["/sbin/ini?"])

    assert owners.split() == ["200", "200", "200", "None", "None"]
    assert [(entry["command"], entry["job"]) for entry in managed["stopped"]] == [("sleep 1002", "dflash")]
    assert sorted(entry["command"] for entry in rest["stopped"]) == ["sleep 1001", "sleep 1003"]
    assert {"pid": 1, "reason": "it is the init process"}.items() <= rest["spared"][0].items()


def test_each_obstacle_has_its_own_cause(node):
    container = node.add_container(200)
    pid = start_job(container)
    options = {"vmid": 200, "programs": ["train_job"]}

    assert "Container 999 does not exist" in kill(node, **{**options, "vmid": 999})["msg"]
    assert "not a container id" in kill(node, **{**options, "vmid": 7})["msg"]
    assert "needs root" in kill(node, "trainer", **options)["msg"]
    container.freeze()
    frozen = kill(node, **options)["msg"]
    assert "frozen and locked for backup" in frozen
    assert frozen.endswith("thaw it with: lxc-unfreeze -n 200")
    container.thaw()
    assert container.pids("train_job") == [pid]

    node.write("/etc/pve/lxc/200.conf", "lock: backup\n")
    assert kill(node, **options)["changed"], "a backup that has not frozen it is no obstacle"

    container.stop()
    result = kill(node, **options)
    assert (result["changed"], result["container"], result["stopped"]) == (False, "stopped", [])
    assert "Container 200 is stopped" in result["msg"]

    node.run("rm /usr/sbin/pct")
    assert "no pct command" in kill(node, **options)["msg"]
