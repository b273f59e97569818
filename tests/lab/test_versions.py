"""A day's work on each ansible-core and host Python. `make matrix` runs every pair, and `make test` the two ends."""

import os
import re
import subprocess

import pytest
from support import ROOT, require

from lab.fleet import Fleet

ENDS = [("2.15", "3.8"), ("2.22", "3.13")]
# ansible-core 2.22 itself refuses a host with Python 3.8.
BETWEEN = [("2.15", "3.13"), ("2.18", "3.8"), ("2.18", "3.13")]
PAIRS = ENDS + (BETWEEN if os.environ.get("DFLASH_FULL_MATRIX") else [])


def fleet_on(lab, monkeypatch, core, python):
    """An SSH host and a container, on which Ansible has to discover that Python."""
    ansible, interpreter = ROOT / f".envs/core-{core}/bin", ROOT / f".envs/python-{python}/bin/python3"
    require(ansible.exists() and interpreter.exists(), "`make matrix` installs these versions")
    monkeypatch.setattr("lab.runner.ANSIBLE_BIN", ansible)
    monkeypatch.setattr("lab.rootfs._PYTHON", interpreter.resolve())
    host, container = lab.add_host("t1"), lab.add_node("pve").add_container(200)
    for machine in (host, container):
        del machine.vars["ansible_python_interpreter"]
        machine.run(f"find /usr/bin /usr/local/bin -maxdepth 1 -name 'python3.*' ! -name python{python} -delete")
        assert machine.run("python3 --version").stdout.startswith(f"Python {python}.")
    return Fleet(lab, {"target": [host], "drafter": [container]})


@pytest.mark.parametrize(("core", "python"), PAIRS)
def test_pivot_and_both_rollbacks(lab, monkeypatch, core, python):
    fleet = fleet_on(lab, monkeypatch, core, python)

    first = fleet.succeed(version="v1", forks=1, args=["-vvv"])
    assert f"[core {core}." in first.output
    assert fleet.all_run("v1")
    assert sorted(re.findall(r"<(\S+)> Attempting python interpreter discovery", first.output)) == ["ct200", "t1"]

    (lab.folder / "notify.yml").write_text("- ansible.builtin.debug: {msg: notified}")
    (lab.folder / "hook.yml").write_text(f"- ansible.builtin.import_tasks: {lab.folder}/notify.yml")
    second = fleet.succeed(version="v2", pivot_after_stop=lab.folder / "hook.yml", stop_set_aside="stray")
    assert second.output.count("msg: notified") == 2
    assert fleet.all_run("v2")
    warned = re.findall(r"\[WARNING\]: stop_set_aside: nothing .*? or \S*/train/(\w+)/", unwrapped(second))
    assert sorted(warned) == ["ct200", "t1"]

    fleet.ask("crash-start-v3-ct200")
    crashed = fleet.fail(version="v3", forks=1)
    assert "Rolled back" in crashed.output
    assert "RuntimeError: v3 is broken on ct200" in crashed.output
    assert fleet.all_run("v2")

    back = fleet.succeed("rollback")
    assert fleet.all_run("v1")

    for play in (first, second, crashed, back):
        assert not re.search(r"DeprecationWarning|\[WARNING\]: (?!stop_set_aside)", unwrapped(play))


def test_a_long_call_ends_under_the_runner_of_awx_24(lab):
    """That is ansible-runner 2.4.0 on core 2.15. Only the main thread of its workers can print."""
    runner = ROOT / ".envs/core-2.15/bin/ansible-runner"
    require(runner.exists(), "`make test` installs it")
    fleet = Fleet.of(lab, 1, deploy_check_command="sleep 8")
    inventory = lab.inventory(fleet.groups, fleet.variables)
    (lab.folder / "runner").mkdir()
    command = [runner, "run", lab.folder / "runner", "--project-dir", ROOT, "-p", "playbooks/deploy.yml"]
    env = {**lab.environment, "PATH": f"{runner.parent}:{lab.environment['PATH']}"}

    done = subprocess.run(
        [*command, "--inventory", inventory], env=env, capture_output=True, text=True, timeout=120, check=False
    )

    assert done.returncode == 0, done.stdout + done.stderr
    assert "s, waiting for the new code to be copied and checked" in done.stdout


def unwrapped(play):
    """Older cores break a warning into lines."""
    return " ".join(re.sub(r"-\n(?=\w)", "-", play.output).split())
