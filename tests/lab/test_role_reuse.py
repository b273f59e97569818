"""The playbooks of docs/roles.md, and the roles' argument validation. tests/molecule has the roles' behaviour."""

import re

from support import ROOT, wait_for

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
