"""No start destroys a checkpoint, with the settings that init writes. A ready line only saves the tests time."""

import re

import pytest
from support import wait_for

from lab.project import Project

QUICK = {"launch_ready_log": r"^step=\d"}


def step_in(path):
    return int(path.read_text().split()[0])


def on_disk(project, path):
    return project.host.path(str(path))


def kept_in(project, text):
    return on_disk(project, re.search(r"Its files are kept in (/[^\s\"]+)", text)[1])


def test_each_run_keeps_its_checkpoint_and_gets_it_back(lab):
    project = Project(lab, "saver.py", **QUICK, launch_resume_args="--resume")
    project.run("pivot", "-l", "base")
    folder = project.host.run(f"readlink /proc/{project.host.pids('train.py')[0]}/cwd").stdout.strip()

    said = project.run("pivot", "-l", "lr3", "--", "--until", "50")

    assert re.search(r"moved the last run's files \(2.0 MiB\) .*--from base", said)
    assert [step_in(path) for path in project.state().glob("runs/*/files/out/ckpt.pt")] == [300]
    assert step_in(on_disk(project, folder) / "out/ckpt.pt") == 50
    assert project.state().stat().st_mode & 0o777 == 0o700

    project.run("rollback")
    assert "resumed at 300" in project.log()
    project.run("pivot", "-l", "faster", "--from", "lr3")
    assert "resumed at 50" in project.log()
    assert "nothing to change" in project.run("pivot", "-l", "faster", "--from", "lr3")
    project.run("rollback", "base")
    assert "resumed at 301" in project.log()
    assert sorted(map(step_in, project.state().rglob("ckpt.pt"))) == [50, 51, 300, 301, 302]


def test_a_way_back_with_no_resume_arguments_says_so_and_loses_nothing(lab):
    project = Project(lab, "saver.py", **QUICK)
    project.run("pivot", "--", "--until", "50180")

    said = project.run("pivot", "--", "--crash", code=3)

    assert "it was given no resume arguments" in said
    assert step_in(kept_in(project, said) / "out/ckpt.pt") == 50180
    assert step_in(project.state() / "work/out/ckpt.pt") == 140


def test_so_does_a_guards_restart(lab):
    project = Project(lab, "saver.py", **QUICK, guard_restarts=1, guard_notify_command="cat >>~/events")
    project.run("pivot", "--", "--until", "50180")

    project.host.run(f"kill -9 {project.host.pids('train.py')[0]}")

    events = wait_for(lambda: re.search(r".*restarted.*", project.host.run("cat events", check=False).stdout))[0]
    assert "it was given no resume arguments" in events
    assert step_in(kept_in(project, events) / "out/ckpt.pt") == 50180
    assert step_in(project.state() / "work/out/ckpt.pt") == 140


@pytest.mark.slow
def test_a_rejected_trial_with_no_label_gives_the_shared_path_back(lab):
    settings = {"deploy_shared_paths": ["checkpoints"], "launch_resume_args": "--resume", **QUICK}
    project = Project(lab, "saver.py", **settings)
    command = ["-e", '{"launch_command": "python3 train.py --out checkpoints/$DFLASH_LABEL"}']
    project.run("pivot", *command)

    trial = ["--metric", "loss", "--keep", "never", *command]
    said = project.run("trial", *trial, "--", "--until", "7", code=4)

    assert "resumed at 300" in project.log()
    assert "is back as run" in said
    assert 7 in map(step_in, project.state().glob("kept/*/*-before-*/ckpt.pt"))


@pytest.mark.parametrize("hosts", [1, pytest.param(3, marks=pytest.mark.slow)])
def test_a_run_with_no_checkpoint_yet_comes_back_cold(lab, hosts):
    machines = lab.add_hosts([f"t{number}" for number in range(hosts)])
    project = Project(lab, "saver.py", *machines, **QUICK, launch_resume_args="--resume")
    project.run("pivot", "--", "--unsaved")

    said = project.run("pivot", "--forks", "1", "--", "--crash", code=3)

    assert "started cold, as it has no checkpoint yet" in said
    assert all("step=1 " in project.log(host) for host in machines)
    assert "running" in project.run("status")


@pytest.mark.slow
def test_no_host_starts_cold_while_a_peer_has_a_checkpoint(lab):
    machines = lab.add_hosts(["t1", "t2"])
    project = Project(lab, "saver.py", *machines, **QUICK, launch_resume_args="--resume")
    project.run("pivot")
    (project.state(machines[1]) / "work/out/ckpt.pt").unlink()

    said = project.run("pivot", "--", "--crash", code=1)

    assert "FileNotFoundError" in said and "started cold" not in said


@pytest.mark.slow
def test_a_run_whose_release_was_pruned_comes_back(lab):
    project = Project(lab, "saver.py", **QUICK, launch_resume_args="--resume", deploy_keep=0)
    (project.folder / "weights.bin").write_bytes(bytes(1 << 20))
    code = (project.folder / "train.py").read_text()
    for label in ("lr3", "a", "b", "c", "d", "e"):
        (project.folder / "train.py").write_text(f"print('version {label}')\n{code}")
        project.run("pivot", "-l", label, "--", "--until", "3" if label == "lr3" else "9")
    assert not [path for path in project.state().glob("releases/*/train.py") if "lr3" in path.read_text()]

    project.run("rollback", "lr3")

    assert project.log().startswith("version lr3\nresumed at 3\n")


@pytest.mark.slow
def test_files_that_cannot_be_kept_refuse_the_pivot(lab):
    project = Project(lab, "saver.py", **QUICK, job_keep_gib=0.001)
    project.run("pivot")
    pids = project.host.pids("train.py")

    assert "nothing to change" in project.run("pivot")
    assert "more than job_keep_gib (0.001)" in project.run("pivot", "--force", code=2)
    assert project.host.pids("train.py") == pids
    project.run("pivot", "--force", "-e", "job_keep_gib=0")
