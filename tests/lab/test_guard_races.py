"""A user's play in every step of a guard's restart. By default one case runs; ``make faults`` runs them all."""

import itertools
import json
import os
import time

import pytest
from support import wait_for

from lab.fleet import Fleet, state_of

STEPS = ("sweep", "back-off", "gpus", "start")
PLAYS = {"stop": None, "pivot": "v3", "rollback": "v1"}
# It outlives the crash, and saves for as long as the test asks.
WORKER = """
import os, signal, time
signal.signal(signal.SIGTERM, lambda *_: open("/srv/lab/swept", "w"))
while not os.path.exists("/srv/lab/swept") or os.path.exists("/srv/lab/hold-sweep"):
    time.sleep(0.05)
os.unlink("/srv/lab/swept")
"""


def cases():
    return itertools.product(STEPS, PLAYS) if os.environ.get("DFLASH_FAULTS") == "all" else [("start", "pivot")]


@pytest.mark.parametrize(("step", "playbook"), list(cases()))
def test_the_user_wins_and_nothing_comes_back(lab, step, playbook):
    fleet = Fleet.of(lab, 1, guard_restarts=9, launch_command="python3 worker.py & exec python3 train.py", job_gpus=0)
    (fleet.source / "worker.py").write_text(WORKER)
    (host,) = fleet.hosts
    if playbook == "rollback":
        fleet.succeed()
    fleet.succeed(version="v2")
    holds = [fleet.ask("hold-sweep")] if step == "sweep" else []
    fleet.ask("hold-ready-v2")
    if step == "gpus":
        holds.append(host.write("/run/simulated-gpus/faults/display", "9000"))

    host.run(f"kill -9 {host.pids('python3 train.py')[-1]}")
    notes = f"cat {state_of(host)}/runs/*/guard.json | grep -o restarting"
    wait_for(lambda: host.run(notes, check=False).stdout, "the guard's restart")
    if step == "sweep":
        wait_for((fleet.shared / "swept").exists)
    elif step == "gpus":
        time.sleep(8)
    elif step == "start":
        wait_for(lambda: len(fleet.positions("v2", "start")) == 2, "the second attempt")
    guard = json.loads(host.run(f"cat $(ls {state_of(host)}/runs/*/run.json | tail -1)").stdout)["guard_pid"]
    play = fleet.start(playbook, version="v3", pivot_force=step == "gpus")
    wait_for(lambda: guard not in host.pids("guard.zip"), "the guard's end", timeout=180)
    for hold in holds:
        hold.unlink()
    assert play.wait().rc == 0
    starts = len(fleet.positions("v2", "start"))

    assert "left alone" in fleet.succeed("heal").output
    time.sleep(5)

    assert fleet.running() == {"t1": PLAYS[playbook]}
    assert len(fleet.positions("v2", "start")) == starts
    assert {len(host.pids(name)) for name in ("supervisor.py", "guard.zip", "worker.py")} == {int(playbook != "stop")}
