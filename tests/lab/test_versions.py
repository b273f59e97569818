"""A day's work on each ansible-core and host Python. `make matrix` runs every pair, and `make test` the two ends."""

import os
import re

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
    return Fleet(lab, {"target": [host], "drafter": [container]}, launch_command="touch stray; python3 train.py")


@pytest.mark.parametrize(("core", "python"), PAIRS)
def test_pivot_and_both_rollbacks(lab, monkeypatch, core, python):
    fleet = fleet_on(lab, monkeypatch, core, python)

    first = fleet.succeed(version="v1", forks=1, args=["-vvv"])
    assert f"[core {core}." in first.output
    assert fleet.all_run("v1")
    assert sorted(re.findall(r"<(\S+)> Attempting python interpreter discovery", first.output)) == ["ct200", "t1"]

    (lab.folder / "notify.yml").write_text("- ansible.builtin.debug: {msg: notified}")
    (lab.folder / "hook.yml").write_text(f"- ansible.builtin.import_tasks: {lab.folder}/notify.yml")
    second = fleet.succeed(version="v2", pivot_after_stop=lab.folder / "hook.yml")
    assert second.output.count("msg: notified") == 2
    assert fleet.all_run("v2")
    warned = re.findall(r"\[WARNING\]: the job wrote stray into \S*/train/(\w+)/", unwrapped(second))
    assert sorted(warned) == ["ct200", "t1"]

    fleet.ask("crash-start-v3-ct200")
    crashed = fleet.fail(version="v3", forks=1)
    assert "Rolled back" in crashed.output
    assert "RuntimeError: v3 is broken on ct200" in crashed.output
    assert fleet.all_run("v2")

    back = fleet.succeed("rollback")
    assert fleet.all_run("v1")

    for play in (first, second, crashed, back):
        assert not re.search(r"DeprecationWarning|\[WARNING\]: (?!the job wrote)", unwrapped(play))


def unwrapped(play):
    """Older cores break a warning into lines."""
    return " ".join(re.sub(r"-\n(?=\w)", "-", play.output).split())
