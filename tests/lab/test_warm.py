"""launch_warm, added to the file that init writes."""

import re

import pytest
from support import wait_for

from lab.project import Project

JOB = """
import heavy
import os, sys, time
for step in range(1, 10**6):
    print(f"step={step} loss={1 + step % 7 / 10} run={os.environ['DFLASH_RUN']} early={heavy.EARLY}", flush=True)
    time.sleep(0.02)
    if os.path.exists("/tmp/crash") and os.environ["DFLASH_ATTEMPT"] == "1":
        raise RuntimeError("on purpose")
"""
HEAVY = 'import os; EARLY = "DFLASH_RUN" not in list(os.environ)'


def project_on(lab, *hosts, **settings):
    project = Project(lab, {"train.py": JOB}, *hosts, launch_warm=True, **settings)
    project.host.run(f"folder=$(python3 -m site --user-site); mkdir -p $folder; echo '{HEAVY}' > $folder/heavy.py")
    return project


def await_spare(host):
    wait_for(
        lambda: '"ready", "train.py"' in host.run("cat /proc/[0-9]*/environ 2>/dev/null | tr -d '\\0'; true").stdout
    )


def edit(project, comment):
    await_spare(project.host)
    (project.folder / "train.py").write_text(f"{JOB}# {comment}\n")


def test_a_pivot_a_rollback_and_a_guard_start_warm_and_a_stop_ends_the_spare(lab):
    project = project_on(lab, guard_restarts=1)
    assert "cold start of train.py: no spare was waiting" in project.run("pivot")

    edit(project, "new")
    assert "warm start of train.py" in project.run("pivot", "-l", "wide", "--", "--width", "2")
    assert "early=True" in project.log()

    await_spare(project.host)
    assert re.search(r"spares for a warm start: train.py \(pid \d+, ready, \d+ MiB\)", project.run("status"))
    assert "warm start of train.py" in project.run("rollback")

    await_spare(project.host)
    project.host.run("touch /tmp/crash")
    wait_for(lambda: "early=" in project.log().partition("on purpose")[2].partition("attempt 2")[2])
    assert "early=False" not in project.log()

    edit(project, "after the guard's restart")
    project.host.run("rm /tmp/crash")
    assert "warm start of train.py" in project.run("pivot")

    project.run("stop")
    assert not re.search("dflash-|train.py", project.host.run("ps -eo args").stdout)


@pytest.mark.slow
def test_each_run_of_a_trial_starts_warm(lab):
    project = project_on(lab, trial_samples=200, trial_keep="always")
    project.run("pivot")
    await_spare(project.host)
    (project.folder / "train.py").write_text(JOB.replace("1 + step", "0.99 + step"))

    project.run("trial", "--metric", "loss", "--repeats", "2")

    logs = [path.read_text() for path in sorted((project.state() / "logs").iterdir())]
    assert len(logs) > 2 and all("early=True" in log for log in logs[1:])


@pytest.mark.slow
def test_a_node_stops_the_real_process_in_a_container(lab):
    host = lab.add_node("pve", version=8).add_container(200, privileged=False, gpus=1)
    (lab.folder / "code").mkdir()
    (lab.folder / "code/train.py").write_text(JOB)
    host.run(f"folder=$(python3 -m site --user-site); mkdir -p $folder; echo '{HEAVY}' > $folder/heavy.py")
    settings = {"job_name": "train", "deploy_src": lab.folder / "code", "launch_command": "python3 train.py"}
    inventory = lab.inventory({"job": [host]}, {**settings, "launch_warm": True, "pivot_force": True})
    assert lab.play("pivot", inventory).rc == 0
    await_spare(host)
    assert "warm start of train.py" in lab.play("pivot", inventory).output

    stop = lab.play("stop", inventory)

    # Its stand-in is counted too, if the stop sees that outlive it.
    assert stop.rc == 0 and re.search("[12] by TERM", stop.output) and "stopped python3 train.py\n" in stop.output
    assert not re.search("dflash-|train.py", host.run("ps -eo args").stdout)
