"""The roles and modules in someone else's playbook, as docs/roles.md shows. tests/molecule has more of the roles."""

import json
import re

from interface import RELEASED, missing
from support import ROOT, wait_for

from lab.probes import WITNESS, save, seen_by, source

*TWO_JOBS, MODULES = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/roles.md").read_text(), re.DOTALL)


def test_the_two_jobs_of_the_page_are_the_molecule_scenario():
    scenario = ROOT / "tests/molecule/stranger"
    assert [(scenario / name).read_text() for name in ("converge.yml", "tasks/restart.yml")] == TWO_JOBS


def test_the_modules_of_the_page_free_a_machine(lab):
    host = lab.add_host("box")
    host.write("train.py", (ROOT / "examples/simulated_gpus/hold.py").read_text())
    host.write("/dev/shm/dflash_shard_0", "shard")
    host.spawn("python3 train.py > train.log")
    wait_for(lambda: "holding" in host.read("train.log"))
    playbook = lab.folder / "free.yml"
    playbook.write_text(MODULES)

    play = lab.play(playbook, lab.inventory({"gpu_boxes": [host]}))

    assert (play.rc, play.recap["box"]["changed"]) == (0, 2)
    assert not host.pids("train.py")
    assert not host.path("/dev/shm/dflash_shard_0").exists()


def test_a_failing_role_prints_no_value_of_the_environment(lab):
    def attempt(role, **variables):
        include = {"ansible.builtin.include_role": {"name": f"dflash.ops.{role}"}, "vars": variables}
        return {"block": [include], "rescue": [{"ansible.builtin.meta": "noop"}]}

    broken = {"job_name": "train", "launch_env": {"TOKEN": "hunter2", "OTHER": "{{ nope }}"}, "launch_command": "true"}
    tasks = [
        attempt("deploy", **broken),
        attempt("launch", **broken),
        attempt("launch", launch_env={"TOKEN": "hunter2"}),
    ]

    play = lab.play(lab.playbook(tasks), lab.inventory({"gpu_boxes": [lab.add_host("box")]}), args=["-vvv"])

    assert play.recap["box"]["rescued"] == 3
    assert "launch_env: it uses an undefined variable" in play.output
    assert "missing required arguments: job_name, launch_command" in play.output
    assert "hunter2" not in play.output


def test_the_roles_obey_their_variables_and_register_their_results(lab):
    host = lab.add_host("box")
    host.run("mkdir -p /dev/shm/job /opt/venv/bin; ln -s /usr/bin/python3 /opt/venv/bin")
    host.run("echo data > /dev/shm/job/shard_0; mv /usr/bin/nvidia-smi /opt/smi")
    host.spawn("exec sleep 1001", "colleague")
    wait_for(lambda: host.pids("sleep 1001"))
    variables = {
        "job_name": "train",
        "job_gpus": 0,
        "job_address": "box.example",
        "job_python": "/opt/venv/bin/python3",
        "job_nvidia_smi": "/opt/smi",
        "deploy_src": source(lab),
        "stop_regexes": ["^sleep 1001"],
        "stop_users": ["colleague"],
        "stop_signal": "USR1",
        "stop_shm_patterns": ["shard_*"],
        "stop_shm_path": "/dev/shm/job",
        "launch_command": "python3 train.py",
        "launch_ready_port": 8000,
        "launch_ready_url": "http://127.0.0.1:8000/",
        "launch_peers": ["box"],
    }
    roles = [f"dflash.ops.{name}" for name in ("deploy", "stop", "launch", "status")]
    saved = lab.folder / "results.json"
    playbook = lab.playbook([save(saved, RELEASED["results"])], roles=roles, vars={"ansible_pipelining": True})

    play = lab.play(playbook, lab.inventory({"boxes": [host]}, variables))

    assert play.rc == 0, play
    results = json.loads(saved.read_text())
    for name, keys in RELEASED["results"].items():
        assert missing(keys, results[name]) == [], name
    deploy, stop, launch, status = (results[f"{name}_result"] for name in ("deploy", "stop", "launch", "status"))
    assert [result["changed"] for result in (deploy, stop, launch)] == [True, True, True]
    assert [process["command"] for process in stop["processes"]["stopped"]] == ["sleep 1001"]
    assert (stop["processes"]["signal"], stop["shm"]["removed"]) == ("USR1", ["/dev/shm/job/shard_0"])
    assert [(gpu["index"], gpu["state"]) for gpu in stop["gpus"]] == [(0, "free")]
    assert (status["state"], status["run"]["id"]) == ("running", launch["run"]["id"])
    seen = seen_by(host, launch["run"]["id"])
    assert (seen["cwd"], seen["env"]["DFLASH_FIRST_ADDR"]) == ("/root/dflash-ops/train/box/work", "box.example")
    assert host.read(f"{deploy['path']}/train.py") == host.read(f"{seen['cwd']}/train.py")
    assert seen["env"]["PATH"].startswith("/opt/venv/bin:")


def test_the_modules_stop_a_managed_job_and_set_its_output_aside(lab):
    host = lab.add_host("box")
    host.write("train.py", WITNESS)
    host.write("output/0.pt", "worthless")
    host.write("/dev/shm/shard_0", "shard")
    calls = {
        "job_start": {"command": "python3 train.py", "ready_port": 8000},
        "job_stop": {"jobs": ["train"], "shm_patterns": ["shard_*"]},
        "job_set_aside": {"paths": ["output"], "reason": "stale"},
        "job_info": {"status": True},
    }
    tasks = [{f"dflash.ops.{name}": {"name": "train", **options}, "register": name} for name, options in calls.items()]
    saved = lab.folder / "results.json"

    play = lab.play(lab.playbook([*tasks, save(saved, calls)]), lab.inventory({"boxes": [host]}))

    assert play.rc == 0, play
    results = json.loads(saved.read_text())
    stop, (move,) = results["job_stop"], results["job_set_aside"]["moved"]
    assert (stop["done"], stop["processes"]["signal"], stop["shm"]["removed"]) == (True, "TERM", ["/dev/shm/shard_0"])
    assert [gpu["state"] for gpu in stop["gpus"]] == ["free", "free"]
    assert (results["job_info"]["status"]["state"], host.pids("train.py")) == ("stopped", [])
    assert (move["from"], host.read(f"{move['to']}/0.pt")) == ("/root/output", "worthless")
