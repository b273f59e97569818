"""Every fault in every phase. By default a seeded sample runs; ``make faults`` runs them all."""

import itertools
import os
import random

import pytest
from support import wait_for

from lab.fleet import Fleet, row, state_of

# What holds the victim inside the phase, and the event that shows it has got there.
PHASES = {
    "stage": ("hold-check-v2", ("v2", "check")),
    "stop": ("hold-exit-v1", ("v1", "term")),
    "launch": ("hold-ready-v2", ("v2", "start")),
    "rollback": ("hold-exit-v2", ("v2", "term")),
}
FAULTS = ("controller_killed", "unreachable", "restart", "disk_full", "second_pivot")


def cases():
    small = [(2, 5, phase, fault) for phase, fault in itertools.product(PHASES, FAULTS)]
    large = list(itertools.product([8], [1, 5], ["stage", "stop", "launch"], FAULTS))
    if os.environ.get("DFLASH_FAULTS") == "all":
        return small + large
    chance = random.Random(5)
    return [(2, 5, *case) for case in zip(chance.sample([*PHASES], 3), chance.sample(FAULTS, 3), strict=True)]


@pytest.mark.parametrize(("size", "forks", "phase", "fault"), cases())
def test_one_rerun_mends_any_fault(lab, size, forks, phase, fault):
    fleet = Fleet.of(lab, *((5, 3) if size == 8 else (1, 1)), stop_grace=300)
    victim = fleet.groups["target"][-1]
    fleet.succeed(forks=size)
    for host in fleet.hosts:
        host.write(f"{state_of(host)}/shared/checkpoints/precious", "days of work")
    obstacle, arrival = PHASES[phase]
    hold = fleet.ask(f"{obstacle}-{victim.name}")
    broken = fleet.ask("crash-start-v2-d1") if phase == "rollback" else None
    gate = {"deploy_check_command": "python3 train.py --check"} if phase == "stage" else {}

    play = fleet.start(version="v2", forks=forks, **gate)
    fleet.await_event(victim.name, *arrival)
    second = None
    if fault == "controller_killed":
        play.kill()
    elif fault == "second_pivot":
        second = fleet.start(version="v3", forks=forks)
        wait_for(lambda: "restart needed" in second.output, "the second pivot's Stage", timeout=180)
    else:
        {"unreachable": victim.disconnect, "restart": victim.restart, "disk_full": victim.fill_disk}[fault]()
    hold.unlink()
    play.wait()

    assert play.rc != 0 or (fault == "restart" and fleet.all_run("v2")), play
    if second:
        assert second.wait().rc == 0, second
        assert "superseded" in play.output
        assert fleet.all_run("v3")
    if fault == "unreachable":
        assert "unknown" in row(play, victim.name)
        assert {version for name, version in fleet.running().items() if name != victim.name} == {"v1"}
        victim.reconnect()
    if fault == "disk_full":
        assert "No space left on device" in play.output
        victim.free_disk()
    if broken:
        broken.unlink()

    fleet.succeed(forks=forks)

    assert fleet.all_run("v3" if second else "v2")
    releases = {host.run(f"readlink /proc/{host.pids('python3 train.py')[0]}/cwd").stdout[-13:] for host in fleet.hosts}
    assert len(releases) == 1
    for host in fleet.hosts:
        assert len(host.pids("supervisor.py")) == 1
        assert host.read(f"{state_of(host)}/shared/checkpoints/precious") == "days of work"
        assert "ready v1" in host.run(f"cat {state_of(host)}/logs/*").stdout
