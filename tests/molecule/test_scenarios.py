"""Runs each molecule scenario on lab hosts, where a job and a bystander have been started by hand."""

from pathlib import Path

import distribution
import pytest
from support import ROOT, wait_for

HERE = Path(__file__).parent


def start_by_hand(machine):
    machine.write("old/train.py", (ROOT / "examples/simulated_gpus/hold.py").read_text())
    machine.run("echo shard > /dev/shm/dflash_shard_0; echo other > /dev/shm/other")
    for name, command in {"old": "python3 old/train.py > old.log", "bystander": "tail -f old/train.py"}.items():
        machine.write(f"{name}.pid", str(machine.spawn(f"exec {command}")))
    wait_for(lambda: "holding" in machine.read("old.log"), "the old job to take its GPUs")


@pytest.mark.parametrize("scenario", sorted(file.parent.name for file in HERE.glob("*/molecule.yml")))
def test_scenario(lab, scenario):
    machines, collections = [lab.add_host("box", user="trainer")], ROOT / "collections"
    if scenario == "stranger":
        collections = distribution.install(distribution.tarball(lab.folder), lab.home).parents[2]
    else:
        machines.append(lab.add_node("pve").add_container(200))
    for machine in machines:
        start_by_hand(machine)
    env = {
        **lab.environment,
        "DFLASH_TESTS_ISOLATED": "1",
        "LAB_COLLECTIONS": str(collections),
        "LAB_INVENTORY": str(lab.inventory({"gpu_boxes": machines})),
        "MOLECULE_GLOB": f"{HERE}/*/molecule.yml",
    }

    output = distribution.run(
        "molecule", "--base-config", HERE / "base.yml", "test", "-s", scenario, cwd=lab.home, env=env
    )

    print(output)
    assert all(f"[ansible://{machine.name}] PASSED" in output for machine in machines)
