"""push, fetch, exec, shell and prune, as users type them."""

import fcntl
import json
import os
import pty
import random
import re
import select
import signal
import struct
import subprocess
import termios
import zipfile

import pytest
from support import wait_for

from lab.command import Dfops
from lab.project import Project
from lab.test_versions import ENDS, fleet_on

TRAIN = """
import os, sys, time
os.makedirs("out/tb", exist_ok=True)
open("out/ckpt.pt", "w").write(os.environ["DFLASH_LABEL"] + " " + os.environ["DFLASH_HOST"])
print("step=1 loss=1.0")
time.sleep(600)
"""
LARGE = random.Random(0).randbytes(3 << 20)


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def there_and_back(dfops):
    """Before the first pivot, with a name that is not UTF-8."""
    files = {"data/large.bin": LARGE, os.fsdecode(b"data/caf\xe9 $(x)"): b"odd"}
    write(dfops.folder, {**files, ".gitignore": b"data\n"})
    assert "copied 2 files (3.0 MiB)" in dfops.run("push", "data")
    dfops.run("pivot", "-l", "base")
    who = dfops.run("exec", "--", "cp -r data out/copy; id -un; exit 3", code=3, stderr=subprocess.PIPE)
    dfops.run("fetch", "out/copy", "--to", "results")
    (copy,) = dfops.folder.glob("results/base-*/*/out/copy")
    assert {f"data/{path.name}": path.read_bytes() for path in copy.iterdir()} == files
    return who


@pytest.mark.slow
def test_a_long_copy_shows_its_progress(lab):
    host = lab.add_host("t1", user="trainer")
    lab.network.move_away(host.address, 0.3)
    project = Project(lab, {"train.py": TRAIN}, host)
    write(project.folder, {"data/large.bin": LARGE * 5, ".gitignore": b"data\n"})
    progress = r"MiB of 15.0 MiB, [\d.]+ [KM]iB/s"

    assert re.search(progress, project.on_a_terminal("push", "data")[0])
    project.run("pivot")
    assert re.search(progress, project.on_a_terminal("fetch", "current", "data", "--to", "results")[0])


def test_two_hosts_are_kept_apart_and_prune_spares_what_a_rollback_needs(lab):
    project = Project(lab, {"train.py": TRAIN}, *lab.add_hosts(["t1", "t2"], user="trainer"))
    first, second = (host.address for host in project.hosts)
    for label in ("a", "b", "c"):
        project.run("pivot", "-l", label)

    assert "out/ckpt.pt" in project.run("fetch", "a")
    assert "no run has that label" in project.run("fetch", "typo", "*.pt", "--to", "results", code=2)
    assert not (project.folder / "results").exists()
    project.run("fetch", "a", "*.pt", "--to", "results")
    for host in (first, second):
        assert [path.read_text() for path in project.folder.glob(f"results/a-*/{host}/out/*")] == [f"a {host}"]
    said = project.run("exec", "--", "cat", "out/ckpt.pt", stderr=subprocess.PIPE)
    assert sorted(said.splitlines()) == [f"{host}: c {host}" for host in (first, second)]

    assert "needed by the next rollback" in project.run("prune", "a", "b", code=2)
    assert "would free" in project.run("prune", "--older-than", "0", "--check")
    assert len(list(project.state().glob("runs/*/files"))) == 2
    assert "Kept for the next rollback" in project.run("prune", "--older-than", "0h", "--logs")
    assert [path.read_text() for path in project.state().glob("runs/*/files/out/*.pt")] == [f"b {first}"]


@pytest.mark.slow
def test_lists_refusals_and_playbooks(lab):
    project = Project(lab, {"train.py": TRAIN})
    assert "never been launched" in project.run("fetch", code=2)
    assert "Nothing was deleted" in project.run("prune")
    for path, cause in {"missing": "there is no", "..": "is outside", ".": "the whole source"}.items():
        assert cause in project.run("push", path, code=2)
    assert "after --" in project.run("exec", "ls", code=2)
    assert "needs a terminal" in project.run("shell", code=2)
    assert "3d or 2w" in project.run("prune", "--older-than", "soon", code=2)
    assert not project.host.path("dflash-ops").exists()
    for label in ("a", "b", "c"):
        project.run("pivot", "-l", label)
    project.run("fetch", "--code", "--to", "results")
    assert "nothing to change" in project.run("pivot", "-l", "c")
    assert "the live run" in project.run("prune")
    assert "no run has the id or label" in project.run("prune", "a", "typo", code=2)
    assert project.summary("prune", "a", "--logs")["hosts"][project.host.address]["logs"] == 1
    assert "were pruned" in project.run("fetch", "a", code=2)
    assert "WARNING" not in project.run("history")
    said = project.run("exec", "--", "echo", "{{ 7 * 7 }}", "$HOME", "", stderr=subprocess.PIPE)
    assert said == "{{ 7 * 7 }} $HOME \n"
    endless = project.start("exec", "--", "yes", stderr=subprocess.DEVNULL)
    with endless.stdout as output:
        assert output.readline() == "y\n"
    assert endless.wait() == 141

    given = {"exec_command": "echo $DFLASH_JOB; exit 5"}
    play = lab.play("exec", project.folder / "dfops.yml", given, args=["--ssh-common-args", f"-F {lab.ssh_config}"])
    assert play.rc == 2 and f"{project.host.address}: project" in play.output and "status 5" in play.output
    project.host.disconnect()
    assert "unreachable" in project.run("exec", "--", "true", code=255)


@pytest.mark.slow
@pytest.mark.parametrize("way", ["become", "password", "container", "local"])
def test_every_way_to_a_host(lab, way):
    if way == "container":
        container = lab.add_node("pve", user="trainer", sudo=True).add_container(200)
        dfops = Dfops(lab, lab.folder / "project")
        write(dfops.folder, {"train.py": TRAIN.encode()})
        job = {"job_name": "train", "deploy_src": ".", "deploy_gitignore": True, "launch_command": "python3 train.py"}
        lab.inventory({"all_of_them": [container]}, job).rename(dfops.folder / "dfops.yml")
    elif way == "local":
        dfops = Dfops(lab, lab.folder / "project")
        write(dfops.folder, {"train.py": TRAIN.encode()})
        dfops.run("init", "localhost", "train.py")
        with (dfops.folder / "dfops.yml").open("a") as file:
            file.write("    job_gpus: []\n")
    else:
        host = lab.add_host("t1", user="trainer", sudo=True)
        dfops = Project(lab, {"train.py": TRAIN}, host, ansible_become=True, ansible_become_user="colleague")
        if way == "password":
            host.run("echo trainer:sesame | chpasswd -c SHA512; echo 'trainer ALL=(ALL) ALL' > /etc/sudoers", "root")
            dfops.set(ansible_become_password="sesame")
    assert there_and_back(dfops) == ("root\n" if way in ("container", "local") else "colleague\n")
    dfops.run("stop")


@pytest.mark.slow
@pytest.mark.parametrize(("core", "python"), ENDS)
def test_the_playbooks_stream_on_the_oldest_and_the_newest_ansible(lab, monkeypatch, core, python):
    fleet = fleet_on(lab, monkeypatch, core, python)
    fleet.succeed(version="v1")
    write(fleet.source, {"data/large.bin": LARGE})

    fleet.succeed("push", push_paths="data")
    fleet.succeed("exec", exec_command=["cp", "data/large.bin", "copy"])
    fleet.succeed("fetch", fetch_paths="copy", fetch_dir=lab.folder / "home")
    fleet.succeed("prune", prune_older_than=0)

    assert [path.read_bytes() for path in lab.folder.glob("home/*/*/copy")] == [LARGE] * 2


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_output_comes_while_the_command_runs_and_the_command_ends_with_dfops(lab, number):
    project = Project(lab, {"train.py": TRAIN})
    process = project.start("exec", "--", "echo $PPID; exec sleep 654")
    assert process.stdout.readline().strip().isdigit() and project.host.pids("sleep 654")
    if number == signal.SIGKILL:  # As AWX cancels.
        (ansible,) = open(f"/proc/{process.pid}/task/{process.pid}/children").read().split()  # noqa: SIM115
        os.kill(int(ansible), number)
    else:
        process.send_signal(number)
    wait_for(lambda: not project.host.pids("sleep 654"))
    process.communicate()
    assert process.returncode


@pytest.mark.slow
def test_a_push_and_a_fetch_go_on_after_a_lost_connection(lab):
    project = Project(lab, {"train.py": TRAIN, ".gitignore": "data\n"})
    home = project.folder / "r" / project.summary("pivot")["hosts"][project.host.address]["run"]
    with (project.folder / "data").open("wb") as file:
        file.writelines([LARGE] * 100)
    cases = {
        ("push", "data"): (project.state() / "incoming", project.state() / "work"),
        ("fetch", "data", "--to", "r"): (
            home / f".{project.host.address}.partial",
            home / project.host.address,
        ),
    }
    for words, (drafts, folder) in cases.items():
        process = project.start(*words)
        wait_for(lambda drafts=drafts: any(path.stat().st_size for path in drafts.glob("*")))
        project.host.disconnect()
        assert "Run it again" in process.communicate()[0] and not (folder / "data").exists()
        project.host.reconnect()
        assert 0 < project.summary(*words)["hosts"][project.host.address]["bytes"] < 100 * len(LARGE)
        assert (folder / "data").read_bytes() == LARGE * 100


def test_a_shell_has_a_terminal_in_the_jobs_folder(lab):
    project = Project(lab, {"train.py": TRAIN})
    ours, its = pty.openpty()
    before, seen = termios.tcgetattr(its), bytearray()
    process = project.start("shell", stdin=its, stdout=its, stderr=its)

    def shows(text):
        while text not in seen:
            assert select.select([ours], [], [], 50)[0], seen
            seen.extend(os.read(ours, 4096))
        return True

    shows(b"$ ")
    os.write(ours, b"echo $TERM $PWD; sleep 654\r")
    assert shows(b"xterm /home/trainer/dflash-ops/") and wait_for(lambda: project.host.pids("sleep 654"))
    fcntl.ioctl(its, termios.TIOCSWINSZ, struct.pack("HHHH", 33, 111, 0, 0))
    os.write(ours, b"\x03")
    wait_for(lambda: not project.host.pids("sleep 654"))
    os.write(ours, b"stty size; exit 9\r")
    assert shows(b"33 111") and process.wait() == 9 and termios.tcgetattr(its) == before
    os.close(ours)
    os.close(its)


DAY = """
import os, time, optimiser
os.makedirs("out/tb", exist_ok=True)
with open("out/ckpt.pt", "w") as file:
    file.write(f"{optimiser.VERSION} on {open('data/train.txt').read()}")
with open("out/tb/events.out.tfevents.1", "a") as file:
    file.write(optimiser.VERSION)
print("step=1 loss=1.0")
time.sleep(600)
"""
EVALUATE = "import optimiser; print('with', optimiser.VERSION, 'of', open('out/ckpt.pt').read())"


def wheel(folder, version):
    info = f"optimiser-{version}.dist-info"
    with zipfile.ZipFile(folder / f"optimiser-{version}-py3-none-any.whl", "w") as archive:
        archive.writestr("optimiser.py", f"VERSION = {json.dumps(version)}")
        archive.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: optimiser\nVersion: {version}\n")
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr(f"{info}/RECORD", "")


@pytest.mark.slow
def test_a_whole_day_needs_no_ssh(lab):
    """Only dfops reaches the host, which has only Python."""
    code = {"train.py": DAY, "evaluate.py": EVALUATE, ".gitignore": "data\n", "data/train.txt": "shakespeare"}
    project = Project(lab, code, deploy_requirements="requirements.txt")
    (project.folder / "wheels").mkdir()

    def pivot(label, version):
        wheel(project.folder / "wheels", version)
        (project.folder / "requirements.txt").write_text(f"--no-index\n--find-links wheels\noptimiser=={version}\n")
        project.run("pivot", "-l", label)

    project.run("push", "data")
    pivot("old", "1.0")
    pivot("new", "2.0")
    project.run("rollback")
    said = project.run("exec", "--", "python", "evaluate.py", stderr=subprocess.PIPE)
    project.run("fetch", "new", "out/ckpt.pt", "*tfevents*", "--to", "results")

    assert said == "with 1.0 of 1.0 on shakespeare\n"
    (home,) = project.folder.glob(f"results/new-*/{project.host.address}/out")
    assert (home / "ckpt.pt").read_text() == "2.0 on shakespeare"
    assert (home / "tb/events.out.tfevents.1").read_text() == "2.0"
    assert project.run("prune").count("environment ") == 2
