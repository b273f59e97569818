"""Releases over real connections, and the job modules called from tasks."""

import json
import os
import random

import pytest

TRAINER = "import sys, time\nprint('step=1 of version {}', sys.argv[1:], flush=True)\ntime.sleep(600)\n"


@pytest.fixture
def src(lab):
    src = lab.folder / "my codé"
    src.mkdir()
    (src / "train.py").write_text(TRAINER.format(1))
    return src


def task(module, register=None, **options):
    return {f"dflash.ops.{module}": {"name": "train", **options}, **({"register": register} if register else {})}


def save(lab, *names):
    """A task that leaves these results on the controller, in a file for each host."""
    content = "{{ [" + ", ".join(names) + "] | to_json }}"
    options = {"content": content, "dest": f"{lab.folder}/{{{{ inventory_hostname }}}}.json"}
    return {"ansible.builtin.copy": options, "connection": "local", "become": False}


def test_large_and_odd_files_arrive_as_a_user_with_become_and_through_pct(lab, src):
    user, sudoer = lab.add_hosts(["user", "sudoer"], user="trainer", sudo=True)
    container = lab.add_node("pve").add_container(200, privileged=False)
    weights = random.Random(0).randbytes(3 << 20)
    odd = os.fsdecode(b"read only/caf\xe9 {{ 1 }}.bin")
    (src / "read only").mkdir()
    (src / odd).write_bytes(weights)
    (src / odd).chmod(0o444)
    (src / "read only").chmod(0o555)
    tasks = [
        task("job_release", "first", src=src, exclude="train.py", keep=1),
        task("job_release", "second", src=src, keep=1),
        {"ansible.builtin.debug": {"msg": "sent {{ first.sent_bytes > 3000000 }} {{ second.sent_bytes < 500 }}"}},
    ]
    inventory = lab.inventory({"job": [user, sudoer, container]}, host_vars={"sudoer": {"ansible_become": True}})

    play = lab.play(lab.playbook(tasks, vars={"ansible_pipelining": True}), inventory)

    assert play.rc == 0, play
    assert play.output.count("sent True True") == 3
    for machine, home in ((user, user.home), (sudoer, "/root"), (container, "/root")):
        release, _record = sorted(machine.path(f"{home}/dflash-ops/train/{machine.name}/releases").iterdir())
        assert (release / odd).read_bytes() == weights
        assert (release / odd).stat().st_mode & 0o777 == 0o444


def test_the_modules_work_from_tasks_as_their_examples_show(lab, src):
    host = lab.add_host("t1", user="trainer")
    host.write("train.py", "by hand")
    run = {"command": "python3 ~/train.py", "args": "--lr 3e-4", "env": {"HF_TOKEN": "hf_secret", "N": 1}, "gpus": 0}
    code = {"src": "my codé/", "shared_paths": ["checkpoints"], "links": {"~/train.py": "train.py"}}
    tasks = [
        task("job_release", "release", **code, **run),
        task("job_start", "started", **run, ready_log=r"step=1\b", wait=0),
        task("job_wait", "ready"),
        task("job_check", "same", **run, jobs=["train"]),
        task("job_release", "other", **code, exclude=["x"], **{**run, "args": ["--lr", 1]}),
        save(lab, "release", "started", "ready", "same", "other"),
    ]

    play = lab.play(
        lab.playbook(tasks, vars={"ansible_pipelining": True}), lab.inventory({"job": [host]}), args=["-vvv"]
    )

    assert play.rc == 0, play
    release, started, ready, same, other = json.loads((lab.folder / "t1.json").read_text())
    assert release["changed"] and started["changed"] and not other["changed"]
    assert (ready["run"]["state"], ready["run"]["release"]) == ("running", release["release"])
    assert (same["differs"], other["differs"]) == ([], ["command"])
    assert host.read(ready["run"]["log"]) == "step=1 of version 1 ['--lr', '3e-4']\n"
    assert [path.read_text() for path in host.path(".").glob("train.py.backup-*")] == ["by hand"]
    assert "hf_secret" not in play.output


def test_check_mode_works_and_changes_nothing_where_nothing_was_ever_staged(lab, src):
    host = lab.add_host("t1", user="trainer")
    variables = {"job_name": "train", "deploy_src": src, "launch_command": "python3 train.py"}
    inventory = lab.inventory({"job": [host]}, vars={**variables, "deploy_shared_paths": ["out"]})
    playbook = lab.playbook([], roles=["dflash.ops.deploy", "dflash.ops.launch"], vars={"ansible_pipelining": True})
    with playbook.open("a") as file:
        file.writelines(f"- import_playbook: dflash.ops.{name}\n" for name in ("deploy", "launch"))
    before = set(host.path(".").rglob("*"))

    play = lab.play(playbook, inventory, args=["--check"])

    assert play.rc == 0, play
    assert set(host.path(".").rglob("*")) == before
    host.write("train.py", TRAINER.format("by hand"))
    play = lab.play("launch", inventory)
    assert play.rc and "no release is staged" in play.output
    assert not host.pids("train.py")


def test_code_that_does_not_compile_costs_no_job(lab, src):
    host = lab.add_host("t1")
    command = "python3 train.py"
    variables = {"job_name": "train", "deploy_src": src, "launch_command": command, "launch_ready_log": "step=1"}
    inventory = lab.inventory({"job": [host]}, vars={**variables, "deploy_keep": 0})
    assert lab.play("pivot", inventory).rc == 0
    running = host.pids("train.py")

    (src / "train.py").write_text("x = 1\ndef f(:\n")
    play = lab.play("pivot", inventory)
    assert play.rc and "train.py, line 2: SyntaxError" in play.output

    (src / "configs").mkdir()
    (src / "configs/small.py").write_text("width = (\n")
    (src / "train.py").write_text("exec(open('configs/' + 'small' + '.py').read())\n" + TRAINER.format(2))
    play = lab.play("pivot", inventory)
    assert play.rc and "configs/small.py, line 1: SyntaxError" in play.output, play
    assert host.pids("train.py") == running

    (src / "configs/small.py").write_text("width = 1\n")
    assert lab.play("deploy", inventory).rc == 0
    assert host.pids("train.py") == running


def test_what_git_ignores_gets_a_warning_or_is_left_out(lab, src):
    host = lab.add_host("t1")
    (src / ".gitignore").write_text(".env\n")
    (src / ".env").write_text("TOKEN=1\n")
    inventory = lab.inventory({"job": [host]}, vars={"job_name": "train", "deploy_src": src, "deploy_keep": 1})

    for args, ships in (([], True), (["-e", "deploy_gitignore=true"], False)):
        play = lab.play("deploy", inventory, args=args)
        assert play.rc == 0, play
        assert ("deploy_src ships what git ignores: .env." in play.output) == ships
        assert bool(list(host.path("dflash-ops").rglob(".env"))) == ships


def test_an_old_fault_warns_and_a_missing_import_costs_no_job(lab, src):
    host = lab.add_host("t1")
    (src / "example.sh").write_text("torchrun --data <your data>\n")
    variables = {"job_name": "train", "deploy_src": src, "launch_command": "python3 train.py"}
    inventory = lab.inventory({"job": [host]}, vars={**variables, "launch_ready_log": "step=1"})
    play = lab.play("pivot", inventory)
    assert play.rc == 0 and "some files do not compile: example.sh, line 1" in play.output, play
    running = host.pids("train.py")

    (src / "train.py").write_text("import absent\n" + TRAINER.format(2))
    play = lab.play("pivot", inventory)
    assert play.rc and "lacks the module absent (train.py, line 1)" in play.output, play
    assert host.pids("train.py") == running


def test_accented_names_work_on_hosts_whose_locale_is_not_utf_8(lab, src):
    latin = "LOCPATH=/root/locales LC_ALL=latin"
    locales = {"iso8859-1": latin, "ascii": "LC_ALL=C PYTHONUTF8=0", "utf-8": f"{latin} PYTHONUTF8=1"}
    hosts = lab.add_hosts(["t1", "t2", "t3"])
    for host, (encoding, locale) in zip(hosts, locales.items(), strict=True):
        host.run("mkdir /root/locales && localedef -i POSIX -f ISO-8859-1 /root/locales/latin", check=False)
        host.write("python", f'#!/bin/sh\n{locale} exec /usr/bin/python3 "$@"\n', 0o755)
        assert host.run("~/python -c 'import sys; print(sys.getfilesystemencoding())'").stdout.strip() == encoding
    (src / "données").mkdir()
    (src / "données/Dvořák à.txt").write_text("step=1\n")
    (src / "données/lien").symlink_to("Dvořák à.txt")
    (src / "données/cassé.py").write_text("def f(:\n")
    variables = {
        "ansible_python_interpreter": "/root/python",
        "job_name": "train",
        "deploy_src": src,
        "deploy_keep": 0,
        "deploy_shared_paths": ["résultats"],
        "deploy_links": {"~/text": "données/Dvořák à.txt"},
        "launch_chdir": "données",
        "launch_command": "python3 modèle.py && ls ../résultats/ && cat lien && exec sleep 600",
        "launch_ready_log": "step=1",
    }
    inventory = lab.inventory({"job": hosts}, vars=variables)

    for version in (1, 2):
        (src / "données/modèle.py").write_text(f"version = {version}\n")
        play = lab.play("pivot", inventory)
        assert play.rc == 0, play
        assert "données/cassé.py, line 1" in play.output
        assert "the job wrote" not in play.output and "changed on the host" not in play.output
    assert {host.run("cat ~/text").stdout for host in hosts} == {"step=1\n"}
