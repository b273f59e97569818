"""From the file that init writes, the job's packages travel with its code."""

import json
import re
import subprocess

import local_index
import pytest
from local_index import BUILT_BY_SETUPTOOLS, UV, wheel

from lab.fleet import Fleet
from lab.project import Project

slow = pytest.mark.slow
TRAINER = """import itertools, sys, time
import alpha

def main():
    print("alpha", alpha.VERSION, sys.prefix)
    for step in itertools.count(1):
        print(f"step={step} loss={5 - float(alpha.VERSION)}")
        time.sleep(0.02)

if __name__ == "__main__":
    main()
"""
PROJECT = '[project]\nname = "lm"\nversion = "1"\nrequires-python = ">=3.8"\ndependencies = ["alpha=={}"]\n'


def host_with_an_index(lab, uv, host=None):
    """The index has the same path here and there, as a lock names it."""
    host, index = host or lab.add_host("t1", user="trainer"), lab.folder / "index"
    for file in (wheel(index, "alpha", "1.0"), wheel(index, "alpha", "2.0"), local_index.setuptools(index)):
        host.write(file, file.read_bytes())
    for path, text in local_index.settings(index).items():
        host.write(path, text)
    assert host.run("command -v uv", check=False).returncode
    if uv:
        host.write(".local/bin/uv", UV.read_bytes(), 0o755)
    return host


def running(project):
    return project.log().split()[1]


def test_pip_alone_installs_a_changed_pin_and_a_rollback_undoes_it(lab):
    host = host_with_an_index(lab, uv=False)
    project = Project(lab, {"train.py": TRAINER, "requirements.txt": "alpha==1.0\n"}, host)
    listed = project.folder / "requirements.txt"
    assert "would be built from requirements.txt, with pip" in project.run("pivot", "--check")
    assert not host.path("dflash-ops").exists()
    assert re.search(r"environment \w+: \d+ package", project.run("pivot"))
    first = host.pids("train.py")

    listed.write_text("alpha==3.0\n")
    assert "No matching distribution found for alpha==3.0" in project.run("pivot", code=2)
    assert host.pids("train.py") == first

    listed.write_text("alpha==2.0\n")
    assert "alpha 1.0 to 2.0" in project.run("pivot")
    assert running(project) == "2.0"
    assert "Packages:\n  was  alpha 1.0\n  now  alpha 2.0" in project.run("diff")
    project.run("rollback")
    assert running(project) == "1.0"
    assert f"its packages are in {project.log().split()[2]}" in project.run("status")
    assert "PACKAGES" in project.run("history")


def uv_project(lab):
    host = host_with_an_index(lab, uv=True)

    def pin(version):
        folder = lab.folder / "project"
        folder.mkdir(exist_ok=True)
        script = '[project.scripts]\nlm-train = "lm:main"\n'
        (folder / "pyproject.toml").write_text(PROJECT.format(version) + script + BUILT_BY_SETUPTOOLS)
        index = ["--no-index", "--find-links", lab.folder / "index", "--no-cache", "--python", "/usr/bin/python3"]
        subprocess.run([UV, "lock", "-q", *index], cwd=folder, check=True)

    pin("1.0")
    return Project(lab, {"src/lm/__init__.py": TRAINER}, host, init=("--", "uv", "run", "lm-train")), pin


def test_a_uv_project_runs_from_its_lock_and_new_code_costs_no_further_call(lab):
    project, _pin = uv_project(lab)
    assert "uv lock" not in project.run("pivot")
    assert running(project) == "1.0"

    def calls(word):
        (project.folder / "src/lm/__init__.py").write_text(TRAINER.replace('"alpha"', repr(word)))
        before = project.host.remote_calls()
        project.run("deploy")
        return project.host.remote_calls() - before

    with_packages = calls("new")
    assert "environment" not in project.run("pivot")
    assert project.log().startswith("new 1.0") and not (project.state() / "work/.venv").exists()
    inventory = project.folder / "dfops.yml"
    inventory.write_text(re.sub(r"deploy_requirements: .*", "", inventory.read_text()).replace("uv run", "echo"))
    assert calls("newer") == with_packages


@slow
def test_a_trial_a_resume_and_a_heal_use_the_run_s_own_packages(lab):
    project, pin = uv_project(lab)
    project.run("pivot")
    pin("2.0")
    trial = ("-e", "trial_metric=loss", "-e", "trial_goal=higher", "-e", "trial_samples=20", "-e", "trial_warmup=1")
    process = project.start("trial", *trial)
    print(process.communicate()[0])
    runs = [json.loads(path.read_text()) for path in sorted(project.state().glob("runs/*/run.json"))]
    logged = [(project.state() / "logs" / run["log"]).read_text().split()[1] for run in runs]
    assert "2.0" in logged and running(project) == "1.0"
    assert {version for run, version in zip(runs, logged, strict=True) if run["restored_from"]} == {"1.0"}
    assert any(run["restored_from"] and not run["resumed"] for run in runs), "no repeat"

    project.run("deploy")
    project.run("stop")
    project.host.run("rm -r dflash-ops/.environments-*")
    project.run("resume")
    assert running(project) == "1.0"
    project.host.restart()
    project.run("heal")
    assert running(project) == "1.0" and project.host.pids("lm-train")


@slow
def test_a_long_build_shows_progress_in_short_calls_also_through_become(lab):
    host = host_with_an_index(lab, uv=True)
    slow_setup = "import time, setuptools\nif 'editable_wheel' in __import__('sys').argv: time.sleep(20)\n"
    files = {"setup.py": slow_setup + "setuptools.setup(name='lm', py_modules=['train'])\n", "train.py": TRAINER}
    project = Project(lab, {**files, "requirements.txt": "alpha\n-e .\n"}, host)
    become = {"ansible_user": "root", "ansible_become": True, "ansible_become_user": "trainer"}
    extra = {**become, "ansible_pipelining": False, "deploy_system_packages": False}

    output = project.run("pivot", "-e", json.dumps(extra))

    assert re.search(r"waiting for the job's packages: .*Building", output) and running(project) == "2.0"


@slow
def test_a_host_with_neither_uv_nor_venv_is_told_the_remedy(lab):
    host = host_with_an_index(lab, uv=False)
    host.run("rm -rf /usr/lib/python3*/ensurepip /usr/lib/python3/dist-packages/pip", "root")
    project = Project(lab, {"train.py": TRAINER, "requirements.txt": "alpha\n"}, host)

    assert "apt install python3-venv" in project.run("pivot", code=2)
    assert not [path for path in host.path("dflash-ops").glob(".environments-*/*") if path.is_dir()]


@slow
def test_a_container_and_a_host_build_theirs_and_a_crash_brings_the_old_packages_back(lab):
    hosts = [host_with_an_index(lab, True, host) for host in (None, lab.add_node("pve").add_container(200))]
    fleet = Fleet(lab, {"job": hosts})
    job = {"deploy_requirements": "requirements.txt", "launch_command": "python job.py", "launch_ready_log": "step="}
    (fleet.source / "job.py").write_text(TRAINER.replace("def main():", "assert alpha.VERSION == '1.0'\ndef main():"))
    (fleet.source / "requirements.txt").write_text("alpha==1.0\n")
    fleet.succeed(**job)
    (fleet.source / "requirements.txt").write_text("alpha==2.0\n")

    assert "AssertionError" in fleet.fail(**job).output

    for host in hosts:
        assert host.pids("job.py") and host.run("cat dflash-ops/*/*/current.log").stdout.startswith("alpha 1.0")
