"""Every fault in every phase. By default a seeded sample runs; ``make faults`` runs them all."""

import itertools
import os
import random
import re

import pytest
from support import wait_for

from lab.fleet import Fleet, row, state_of

# What holds the victim inside the phase, and the event that shows it has got there.
PHASES = {
    "stage": ("hold-check-v2", ("v2", "check")),
    "stop": ("hold-exit-v1", ("v1", "term")),
    "launch": ("hold-ready-v2", ("v2", "start")),
    "rollback": ("hold-exit-v2", ("v2", "term")),
    "confirm": ("hold-hook", ("v2", "check")),
}
FAULTS = ("controller_killed", "unreachable", "restart", "disk_full", "second_pivot")
# The host's method that causes a fault, and the one that mends it.
ON_THE_HOST = {
    "unreachable": ("disconnect", "reconnect"),
    "unplugged": ("unplug", "plug_in"),
    "restart": ("restart", None),
    "disk_full": ("fill_disk", "free_disk"),
}


def cases():
    if os.environ.get("DFLASH_FAULTS") == "all":
        small = itertools.product([2], [5], PHASES, [*FAULTS, "unplugged"])
        return [*small, *itertools.product([8], [1, 5], ["stage", "stop", "launch", "rollback"], FAULTS)]
    shuffled = random.Random(5).sample(FAULTS, len(FAULTS))
    return [(2, 5, phase, fault) for phase, fault in zip(PHASES, shuffled, strict=True)]


def options_to_pause_in(phase, fleet, victim, hold):
    if phase == "stage":
        return {"deploy_check_command": "python3 train.py --check"}
    if phase == "confirm":
        script = f"echo {victim.name} v2 check >>{fleet.shared}/events; while [ -e {hold} ]; do sleep 0.05; done"
        hook = fleet.lab.folder / "pause.yml"
        hook.write_text(f"- {{ansible.builtin.shell: '{script}', delegate_to: localhost, run_once: true}}")
        return {"pivot_after_ready": hook}
    return {}


def assert_it_told_the_truth(play, fleet, victim, pids_before):
    """The exit code, the headline and each host's row, against the processes. Returns the victim's state."""
    headline = re.search(r"^Pivot of train: (.*)", play.output, re.MULTILINE)[1]
    states = {host.name: re.split(r"  +", row(play, host.name))[1] for host in fleet.hosts}
    running, pids = fleet.running(), fleet.pids()
    others = [host.name for host in fleet.hosts if host is not victim]

    assert (play.rc == 0) == ("FAILED" not in headline)
    if play.rc == 0:
        assert fleet.all_run("v2")
    elif "Nothing was stopped" in headline:
        assert [pids[name] for name in others] == [pids_before[name] for name in others]
    elif "Rolled back" in headline:
        assert fleet.all_run("v1")
    else:
        assert "INCOMPLETE" in headline
        assert {running[name] for name in others} == {"v1"}
    assert "unknown" not in [states[name] for name in others]
    for name, state in states.items():
        if state in ("running", "rolled back"):
            assert running[name] == ("v1" if play.rc else "v2"), name
        elif state == "untouched":
            assert pids[name] == pids_before[name], name
        elif state not in ("unknown", "not stopped"):
            assert not pids[name], name
    return states[victim.name]


@pytest.mark.parametrize(("size", "forks", "phase", "fault"), cases())
def test_one_rerun_mends_any_fault(lab, size, forks, phase, fault):
    fleet = Fleet.of(lab, *((5, 3) if size == 8 else (1, 1)), stop_grace=300)
    victim = fleet.groups["target"][-1]
    fleet.succeed(forks=size)
    pids_before = fleet.pids()
    for host in fleet.hosts:
        host.write(f"{state_of(host)}/shared/checkpoints/precious", "days of work")
        host.write(f"{state_of(host)}/work/ckpt.pt", "v1")
    obstacle, arrival = PHASES[phase]
    hold = fleet.ask(f"{obstacle}-{victim.name}")
    broken = fleet.ask("crash-start-v2-d1") if phase == "rollback" else None

    play = fleet.start(version="v2", forks=forks, **options_to_pause_in(phase, fleet, victim, hold))
    fleet.await_event(victim.name, *arrival)
    if fault == "controller_killed":
        play.kill()
    elif fault == "second_pivot":
        second = fleet.start(version="v3", forks=forks)
        wait_for(lambda: "restart needed" in second.output, "the second pivot's Stage", timeout=180)
        if phase == "confirm":  # Otherwise the first may well be done before the second takes over.
            fleet.await_event(victim.name, "v2", "term")
    else:
        cause, mend = ON_THE_HOST[fault]
        getattr(victim, cause)()
    hold.unlink()
    play.wait()

    if fault == "second_pivot":
        assert play.rc == 2 and "superseded" in play.output
        assert second.wait().rc == 0
        assert fleet.all_run("v3")
    elif fault != "controller_killed":
        state = assert_it_told_the_truth(play, fleet, victim, pids_before)
        if fault in ("unreachable", "unplugged"):
            assert (play.rc, state) == (4, "unknown")
        if fault == "disk_full":
            assert play.rc == 2 and "No space left on device" in play.output
        if mend:
            getattr(victim, mend)()
    if broken:
        broken.unlink()

    fleet.succeed(forks=forks)

    assert fleet.all_run("v3" if fault == "second_pivot" else "v2")
    code = {host.read(f"{state_of(host)}/work/train.py") for host in fleet.hosts}
    assert code == {(fleet.source / "train.py").read_text()}
    for host in fleet.hosts:
        assert len(host.pids("supervisor.py")) == 1
        assert host.read(f"{state_of(host)}/shared/checkpoints/precious") == "days of work"
        assert host.run(f"cat {state_of(host)}/runs/000001_*/files/ckpt.pt").stdout == "v1"
        assert "ready v1" in host.run(f"cat {state_of(host)}/logs/*").stdout
