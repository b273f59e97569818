"""`make test` runs a quick sample on simulated hosts. `make model` runs the long ones."""

import os
from collections import Counter

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis.stateful import run_state_machine_as_test

from model.machine import GoingBack
from model.real_hosts import RealHosts
from model.simulation import Simulation

STEPS = {
    Simulation: int(os.environ.get("DFLASH_MODEL_STEPS", "200")),
    RealHosts: int(os.environ.get("DFLASH_LAB_STEPS", "20")),
}
FIRST_SEED = int(os.environ.get("DFLASH_MODEL_SEED", "0"))


@pytest.mark.timeout(0)
@pytest.mark.parametrize("world", [Simulation, pytest.param(RealHosts, marks=pytest.mark.slow)])
def test_the_playbooks_do_what_a_user_expects(world):
    tally, number = Counter(), FIRST_SEED
    machine = type("Machine", (GoingBack,), {"make_world": world, "tally": tally})
    limits = settings(
        max_examples=min(max(STEPS[world] // 50, 2), 50),
        stateful_step_count=25,
        phases=[Phase.generate, *([Phase.shrink] if os.environ.get("DFLASH_MODEL_SHRINK") else [])],
        suppress_health_check=list(HealthCheck),
        derandomize=False,
        report_multiple_bugs=False,
    )
    while tally["steps"] < STEPS[world]:
        run_state_machine_as_test(seed(number)(machine), settings=limits)
        number += 1
    print(
        f"\nseeds {FIRST_SEED} to {number - 1}:",
        *(f"{count} {what}" for what, count in sorted(tally.items())),
        sep="\n",
    )
    assert tally["rollbacks that went back"] or world is RealHosts


def test_a_fleet_with_mixed_code_does_not_pass_for_noise():
    """Runs that repeat each other on the first host alone must not hide the last trial's loss of half its speed."""
    machine = type("Machine", (GoingBack,), {"make_world": Simulation, "tally": Counter()})()
    try:
        machine.first_pivots(limit=2)
        machine.trial(fault=None, keep="always", limit=None, speed=200)
        machine.trial(fault=("killed", 3, 1.0), keep="always", limit=6, speed=50)
        machine.trial(fault=("killed", 0, 1 / 6), keep="if_better", limit=None, speed=100)
        machine.trial(fault=("full", 2, 5 / 24), keep="never", limit=2, speed=None)
        machine.trial(fault=("killed", 3, 0.625), keep="unless_worse", limit=1, speed=50)
        machine.trial(fault=None, keep="unless_worse", limit=None, speed=200)
        machine.trial(fault=("full", 0, 2 / 3), keep="if_better", limit=None, speed=200)
        machine.trial(fault=None, keep="unless_worse", limit=None, speed=100)
        assert machine.tally["trials that were worse"] == 1
    finally:
        machine.teardown()


@pytest.mark.parametrize("world", [Simulation, pytest.param(RealHosts, marks=pytest.mark.slow)])
@pytest.mark.timeout(900)
def test_what_strangers_and_other_jobs_do_is_met_whatever_the_seed(world):
    machine = type("Machine", (GoingBack,), {"make_world": world, "tally": Counter()})()
    try:
        machine.pivot(limit=None)
        machine.a_strangers_term(0, is_a_shutdown=False)
        machine.a_strangers_term(1, is_a_shutdown=True)
        machine.heal_one_of_two_jobs(0, stop_the_other=True)
        machine.start_by_hand_beside_a_guarded_job(1)
    finally:
        machine.teardown()
