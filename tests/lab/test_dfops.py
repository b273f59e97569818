"""The command dfops and the callback brief, on lab hosts."""

import json
import re
import signal
import subprocess

import distribution
import pytest
from support import ROOT

from lab.command import Dfops
from lab.fleet import Fleet

ODD = ["--lr", "3e-4", "1.10", "", "a b", "{{ 7 * 7 }}", "{% x", "$HOME", "it's", "--", "--json", "é\n", "no"]
JOB = "import json, sys, time\nprint(json.dumps(sys.argv[1:]), flush=True)\ntime.sleep(600)\n"


@pytest.mark.parametrize("source", ["wheel", pytest.param("git", marks=pytest.mark.slow)])
def test_init_and_pivot_from_a_fresh_environment(lab, source):
    origin = distribution.wheel(lab.folder) if source == "wheel" else f"git+{distribution.repository(lab.folder)}"
    commands = distribution.pip_install(origin, lab.folder, "--no-compile")
    # Neither another installed version nor the project's own modules may be taken for ours.
    (lab.home / ".ansible/collections/ansible_collections/dflash/ops").mkdir(parents=True)
    host, project = lab.add_host("t1", user="trainer", port=2222), lab.folder / "my project"
    (project / "data").mkdir(parents=True)
    for name, text in {"train.py": JOB, "yaml.py": "1 / 0", ".gitignore": ".env\n", ".env": "secret"}.items():
        (project / name).write_text(text)
    dfops = Dfops(lab, project, [commands / "dfops"])
    dfops.env["ANSIBLE_SSH_COMMON_ARGS"] = f"-F {lab.ssh_config}"

    dfops.run("init", f"trainer@{host.address}:2222", "train.py", "--", *ODD)
    lap = dfops.run("pivot", cwd=project / "data")

    assert "Pivot of my-project-train: done" in lap and len(lap.splitlines()) <= 12 and "warning" not in lap.lower()
    [pid] = host.pids("train.py")
    assert json.loads(host.run("cat dflash-ops/*/*/current.log").stdout) == ODD
    assert host.run(f"ls -A /proc/{pid}/cwd/").stdout.split() == [".gitignore", "data", "train.py", "yaml.py"]
    assert dfops.run("--version") == f"dfops {distribution.VERSION}\n"


def test_each_ending_has_its_exit_code_and_its_json(lab):
    fleet = Fleet.of(lab, 1)
    dfops = Dfops.of(fleet)

    well = dfops.summary("pivot", "-l", "{{ lr }}", "--env", "LR={{ 1 }}=", "--", *ODD)
    assert (well["ok"], well["hosts"]["t1"]["label"]) == (True, "{{ lr }}")
    assert f"args={ODD} LR={{{{ 1 }}}}=" in fleet.hosts[0].run("cat dflash-ops/train/t1/current.log").stdout

    (fleet.source / "train.py").write_text("def broken(:\n")
    assert "SyntaxError" in dfops.run("pivot", code=2)
    no_play = dfops.summary("pivot", "-e", "{not: [yaml", code=2)
    assert (no_play["ok"], no_play["outcome"]) == (False, "refused")

    fleet.write("v2")
    fleet.ask("crash-start-v2")
    crashed = dfops.run("pivot", code=3)
    assert re.search(r"\nRollback \.\.\.\n.*Rolled back.*v2 is broken on t1", crashed, re.DOTALL)
    assert crashed.count("the job crashed after") == 1
    assert fleet.all_run("v1")

    down = dfops.summary("pivot", "-e", "pivot_rollback=false", code=1)
    assert (down["ok"], down["outcome"]) == (False, "needs_attention")


@pytest.mark.slow
def test_a_good_lap_on_eight_hosts_is_short(lab):
    fleet = Fleet.of(lab, 5, 3)
    dfops = Dfops.of(fleet)
    dfops.run("pivot")
    fleet.write("v2")

    lap = dfops.run("pivot")

    assert len(lap.splitlines()) <= 12
    assert re.search(r"^all 8 +running +8 by TERM", lap, re.MULTILINE)
    assert fleet.all_run("v2")


def test_on_a_terminal_the_phases_and_the_progress_share_a_line(lab):
    fleet = Fleet.of(lab, 2, launch_settle=5, stop_graec=1)

    sent, lines = Dfops.of(fleet).on_a_terminal("pivot")

    assert re.search(r"\x1b\[KLaunch \.\.\. t\d: \d+ s, waiting for", sent)
    assert not [line for line in lines if "..." in line or "\0" in line]
    assert sum("WARNING: stop_graec" in line.replace("]", "") for line in lines) == 1
    assert any(line.startswith("all 2 ") for line in lines) and len(lines) <= 12


def test_an_interrupted_pivot_says_that_it_is_unfinished(lab):
    fleet = Fleet.of(lab, 1)
    fleet.ask("hold-ready-v1")
    process = Dfops.of(fleet).start("pivot", "--json", stderr=subprocess.DEVNULL)
    fleet.await_event("t1", "v1", "start")

    process.send_signal(signal.SIGINT)

    summary = json.loads(process.communicate()[0])
    assert (process.returncode, summary["ok"], summary["finished"]) == (130, False, False)


def test_the_printed_call_does_the_same_and_a_reader_may_leave(lab):
    fleet = Fleet.of(lab, 2)
    dfops = Dfops.of(fleet)
    (fleet.source / "below").mkdir()
    (fleet.source / "below/password").write_text("open sesame")
    (fleet.source / "below/vault.yml").write_text("launch_label: sealed")
    vault = ("--vault-password-file", "password")
    distribution.run("ansible-vault", "encrypt", *vault, "vault.yml", cwd=fleet.source / "below")

    call = dfops.run("pivot", "--print", "--limit", "t2", "-e", "@vault.yml", *vault, cwd=fleet.source / "below")
    assert fleet.running() == {"t1": None, "t2": None}
    subprocess.run(["sh", "-c", f"({call}) | head -1"], env=dfops.env, stdin=subprocess.DEVNULL, check=True)

    assert fleet.running() == {"t1": None, "t2": "v1"}
    assert dfops.summary("status", "--limit", "t2")["hosts"]["t2"]["label"] == "sealed"


@pytest.mark.slow
def test_the_verbs_of_a_day(lab):
    fleet = Fleet.of(lab, 1)
    dfops, [host] = Dfops.of(fleet), fleet.hosts
    dfops.run("pivot", "-l", "one")
    fleet.write("v2")
    assert "'v2'" in dfops.run("diff", "one")
    dfops.run("pivot", "-l", "two")
    dfops.run("rollback", "one")
    assert fleet.all_run("v1")
    assert "nothing to change" in dfops.run("heal")
    staged = dfops.summary("deploy")["fingerprint"]
    assert "two" in dfops.run("history", "--html", "pages/page.html", "-e", "history_json=runs.json")
    dfops.run("logs", "--fetch", "fetched")
    with (fleet.source / "summary.json").open("w") as file:
        dfops.run("deploy", "--json", stdout=file, stderr=subprocess.DEVNULL)
    assert {"pages", "runs.json", "fetched"} <= {path.name for path in fleet.source.iterdir()}
    assert json.loads((fleet.source / "summary.json").read_text())["fingerprint"] == staged
    assert "dfops history lists the runs" in dfops.run("logs", "nothing", code=2)
    assert dfops.summary("wait", "--line", "^ready v1")["ending"] == "line"

    following = dfops.start("logs", "-f")
    assert any(line.startswith("t1 | ready v1") for line in following.stdout)
    following.stdout.close()
    dfops.run("stop")  # The job's last words have no reader, which ends the following.
    assert following.wait(60) == 0

    host.write("monitor.py", "import time\ntime.sleep(600)\n")
    host.spawn("python3 monitor.py")
    assert "stopped pid" in dfops.run("clear", "t1", "monitor.py") and not host.pids("monitor.py")
    dfops.env["ANSIBLE_SSH_COMMON_ARGS"] = f"-F {lab.ssh_config}"
    assert "2 of 2 GPUs are free" in dfops.run("clear", f"root@{host.address}", cwd=lab.folder)


@pytest.mark.slow
def test_a_trial_that_is_not_kept_has_its_own_exit_code(lab):
    metrics = {"job_metrics": {"tok_s": r"tok/s=(\S+)"}, "trial_warmup": 1, "trial_samples": 3}
    fleet = Fleet.of(lab, 1, launch_env={"SPEED": 100}, sweep_variants={"slow": {"env": {"SPEED": 5}}}, **metrics)
    dfops, comparison = Dfops.of(fleet), ("--metric", "tok_s", "--goal", "higher")
    dfops.run("pivot")

    assert "Measure ..." in dfops.run("trial", *comparison, "--env", "SPEED=50", code=4)
    assert dfops.summary("sweep", *comparison, code=4)["sweep"]["winner"] is None
    assert dfops.summary("trial", *comparison, "--env", "SPEED=200")["trial"]["verdict"] == "better"
    fleet.write("v2")
    fleet.ask("crash-start-v2")
    dfops.run("trial", *comparison, code=3)


@pytest.mark.parametrize("core", [".venv", ".envs/core-2.15", ".envs/core-2.22"])
def test_brief_hides_no_warning_or_failure_of_any_playbook(lab, monkeypatch, core):
    monkeypatch.setattr("lab.runner.ANSIBLE_BIN", ROOT / core / "bin")
    (lab.folder / "library").mkdir()
    (lab.folder / "library/wary.py").write_text(
        "from ansible.module_utils.basic import AnsibleModule\n"
        "module = AnsibleModule({})\nmodule.warn('mind the gap')\nmodule.exit_json()\n"
    )
    host = lab.add_host("t1")
    aliases = {"all": {"hosts": {"a": host.vars, "b": host.vars, "c": {**host.vars, "ansible_port": 1}}}}
    (lab.folder / "hosts.json").write_text(json.dumps(aliases))
    tasks = [
        {"name": "Quiet", "wary": {}},
        {"debug": {"msg": "said {{ item }}"}, "loop": ["aloud"]},
        {"fail": {"msg": "hush-hush"}, "no_log": True, "ignore_errors": True},
        {"name": "Loop", "fail": {"msg": "bad {{ item }}"}, "loop": [1, 2]},
    ]
    env = {"ANSIBLE_STDOUT_CALLBACK": "dflash.ops.brief", "ANSIBLE_PIPELINING": "1"}

    play = lab.play(lab.playbook(tasks), lab.folder / "hosts.json", env=env)

    expected = ["mind the gap", "c: UNREACHABLE", "said aloud", "FAILED (ignored)", "bad 1", "bad 2", "FAILED as"]
    assert [text for text in expected if text not in play.output] == []
    assert play.output.endswith("Failed on a, b, c.\n")
    assert not re.search(r"hush-hush|TASK|ok:|Failure using method", play.output)
