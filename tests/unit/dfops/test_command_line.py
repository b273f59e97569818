"""What dfops makes of its words. No test here runs a play."""

import json
import os
import shlex
import subprocess
import sys

import click
import pytest
import yaml
from ansible.cli.playbook import PlaybookCLI
from support import ROOT

from dfops import _environment, _options, _project, _verdict
from dfops._verbs import HOST, VERBS
from plugins.module_utils._base._settings import SETTINGS
from plugins.plugin_utils._settings._variables import Settings


@pytest.fixture
def dfops(tmp_path):
    (tmp_path / "train.py").touch()

    def run(*words, cwd=tmp_path, **env):
        env = {"HOME": str(tmp_path), "PYTHONPATH": str(ROOT / "src"), "LANG": "C.UTF-8", **env}
        command = [sys.executable, "-m", "dfops", *words]
        return subprocess.run(
            command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
        )

    return run


def test_every_playbook_has_a_verb_and_every_parameter_a_variable():
    assert {each.name for verb in VERBS.values() for each in verb.parameters} <= {HOST, *SETTINGS}


def test_ansibles_options_are_passed_on_but_for_those_that_choose_tasks():
    ansible = PlaybookCLI(["ansible-playbook", "any.yml"])
    ansible.init_parser()
    theirs = ansible.parser._option_string_actions
    ours = {flag: each for each in _options.PASSED for flag in each.flags.split()}

    assert all((theirs[flag].nargs == 0) == (each.metavar is None) for flag, each in ours.items())
    assert set(theirs) - set(ours) == {
        *("-h", "--help", "--version", "-l", "-f", "--inventory-file"),
        *("-t", "--tags", "--skip-tags", "--list-tags", "--step", "--start-at-task"),
    }


def test_the_call_runs_beside_dfops_yml_and_paths_start_where_they_were_typed(dfops, tmp_path):
    dfops("init", "gpu-1", "train.py")
    below = tmp_path / "a/b"
    below.mkdir(parents=True)
    (below / "more.yml").touch()

    words = ("-Cvv", "-l", "1.10", "--vault-id", "x@key", "-e", "@more.yml", "--limit", "-odd", "--", "-e", "{{ a }}")
    call = shlex.split(dfops("pivot", "--print", *words, cwd=below).stdout)

    assert call[:3] == ["cd", str(tmp_path), "&&"]
    assert call[call.index("dflash.ops.pivot") + 1 : -2] == [
        *("-i", "dfops.yml", "--check", "--limit=-odd", f"--extra-vars=@{below}/more.yml"),
        *("--verbose", "--verbose", f"--vault-id=x@{below}/key"),
    ]
    assert json.loads(call[-1]) == {"launch_label": "1.10", "launch_args": ["-e", {"__ansible_unsafe": "{{ a }}"}]}
    assert "ANSIBLE_STDOUT_CALLBACK=dflash.ops.brief" not in call


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["status"], "dfops init HOST SCRIPT"),
        (["pivot", "--lr", "3"], "go after --"),
        (["pivot", "lr3"], "unexpected extra argument"),
        (["stop", "--", "x"], "unexpected extra argument"),
        (["pivot", "--env", "LR"], "NAME=VALUE"),
        (["pivot", "-J"], "needs a terminal"),
        (["pivot", "--vault-id", "work@prompt"], "needs a terminal"),
        (["pivot", "-e", "summary_json=x"], "Use --json"),
        (["status", "-e", '{"logs_lines": 1, "summary_json": "x"}'], "Use --json"),
        (["status", "-e", "logs_lines=1 summary_json=x"], "Use --json"),
        (["pivot", "--label", "--check"], "--label needs a value, but --check follows it"),
        (["stop", "-e", "--limit=gpu-1"], "-e needs a value"),
        (["rollback", ""], "it is empty"),
        (["clear", "gpu-1", "a.py", " "], "it is empty"),
        (["pivot", "-i", "a,", "--print"], "run none"),
        (["pivot", "-e", "@none.yml"], "there is no"),
        (["clear", "gpu-*"], "is no host"),
        (["clear", "gpu-1", "--limit", "all"], "names its host"),
        (["pivot", "--", "\udcff"], "not UTF-8"),
    ],
)
def test_a_wrong_command_is_refused_also_in_json(dfops, words, said):
    done = dfops(words[0], "--json", *words[1:])

    summary = json.loads(done.stdout)
    assert (done.returncode, summary["ok"], summary["outcome"]) == (2, False, "refused")
    assert said in done.stderr and said in summary["headline"]


def test_clear_takes_the_inventory_only_for_a_host_that_is_in_it(dfops, tmp_path):
    (tmp_path / "dfops.yml").write_text(
        "all: {vars: {ansible_host: mine, key: !vault x}, children: {gpus: {hosts: {gpu-1: null}}}}"
    )

    def call(*words):
        words = shlex.split(dfops("clear", "--print", *words).stdout)
        return words[words.index("dflash.ops.clear") + 1 :]

    assert call("gpu-1") == ["-i", "dfops.yml", "--limit=gpu-1"]
    *inventory, variables = call("me@gpu-2:22", "a.py", "--shm", "x_*")
    assert inventory == ["-i", "gpu-2,", "-e"]
    assert json.loads(variables) == {
        "stop_programs": ["a.py"],
        "stop_shm_patterns": ["x_*"],
        "ansible_user": "me",
        "ansible_port": 22,
    }


def test_init_writes_names_as_text(dfops, tmp_path):
    (tmp_path / "my [1] job.py").touch()

    hosts = ("no", "me@rented:1", "me@rented:2", "localhost", "[::1]:3")
    assert dfops("init", *hosts, "./my [1] job.py", "--", "1.10", "a, b").returncode == 0

    written = yaml.safe_load((tmp_path / "dfops.yml").read_text())["all"]
    assert written["hosts"] == {
        "no": None,
        "rented-1": {"ansible_host": "rented", "ansible_user": "me", "ansible_port": 1},
        "rented-2": {"ansible_host": "rented", "ansible_user": "me", "ansible_port": 2},
        "localhost": {"ansible_connection": "local"},
        "__1-3": {"ansible_host": "::1", "ansible_port": 3},
    }
    expected = {
        "job_name": f"{tmp_path.name}-my-1-job",
        "deploy_gitignore": True,
        "launch_command": ["python3", "my [1] job.py", "1.10", "a, b"],
    }
    assert expected.items() <= written["vars"].items()
    assert not {"stop_programs", "launch_args"} & set(written["vars"])


@pytest.mark.parametrize(
    ("words", "name", "command"),
    [
        ("train.py -- --model x", "train", "python3 train.py --model x"),
        ("train.py -- config.py", "train", "python3 train.py config.py"),
        ("-- uv run python -m lm.fit", "fit", "uv run python -m lm.fit"),
        ("-- A=1 trl sft", "trl", "A=1 trl sft"),
        ("-- A=1 trl 'a b'", "trl", ["env", "A=1", "trl", "a b"]),
        ("-- 'ray start --head && python train.py'", "train", "ray start --head && python train.py"),
    ],
)
def test_init_takes_a_script_or_a_command(dfops, tmp_path, words, name, command):
    assert dfops("init", "gpu-1", *shlex.split(words)).returncode == 0

    written = yaml.safe_load((tmp_path / "dfops.yml").read_text())["all"]

    assert list(written["hosts"]) == ["gpu-1"] and written["vars"]["job_project"]
    assert (written["vars"]["job_name"], written["vars"]["launch_command"]) == (f"{tmp_path.name}-{name}", command)


def test_env_stays_off_ansibles_command_line(dfops):
    call = dfops("pivot", "-i", "a,", "--env", "KEY=hush", "--print").stdout
    environment, _program, words = call.partition("ansible-playbook ")
    assert "hush" in environment and "hush" not in words


def test_what_init_suggests_can_be_uncommented(dfops, tmp_path):
    dfops("init", "gpu-1", "train.py")
    text = (tmp_path / "dfops.yml").read_text()
    for name in SETTINGS:
        text = text.replace(f"# {name}:", f"{name}:")

    variables = yaml.safe_load(text)["all"]["vars"]

    assert {"job_gpus", "job_python", "launch_ready_log", "deploy_shared_paths"} <= set(variables)
    assert all(Settings(variables.get)[name] for name in variables)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["train.py", "gpu-1"], "hosts first"),
        (["train.py"], "hosts first"),
        (["gpu-1", "typo.py", "--", "x"], "no file"),
        (["gpu 1", "train.py"], "is no host"),
        (["gpu-1:70000", "train.py"], "is no host"),
        (["gpu-1", "gpu-1", "train.py"], "named twice"),
        (["gpu-1", __file__], "outside this folder"),
    ],
)
def test_init_refuses(dfops, tmp_path, words, said):
    done = dfops("init", *words)
    assert done.returncode == 2 and said in done.stderr and not (tmp_path / "dfops.yml").exists()


def test_init_overwrites_nothing_not_even_through_a_link(dfops, tmp_path):
    (tmp_path / "dfops.yml").symlink_to("elsewhere.yml")
    assert "already" in dfops("init", "gpu-1", "train.py").stderr and not (tmp_path / "elsewhere.yml").exists()
    (tmp_path / "elsewhere.yml").write_text("mine")
    assert dfops("init", "gpu-1", "train.py").returncode == 2 and (tmp_path / "dfops.yml").read_text() == "mine"


def test_a_strangers_file_in_a_public_folder_is_not_used(tmp_path, monkeypatch):
    (tmp_path / "dfops.yml").touch()
    tmp_path.chmod(0o1777)
    monkeypatch.chdir(tmp_path)
    assert _project.find() == tmp_path / "dfops.yml"
    monkeypatch.setattr(os, "getuid", lambda: 54321)
    with pytest.raises(click.UsageError, match="another user's"):
        _project.find()


@pytest.mark.parametrize(("typed", "offered"), [("dfops ro", "rollback"), ("dfops pivot --lab", "--label")])
def test_the_shell_completes(dfops, typed, offered):
    done = dfops(_DFOPS_COMPLETE="bash_complete", COMP_WORDS=typed, COMP_CWORD=str(typed.count(" ")))
    assert done.stdout == f"plain,{offered}\n"


def test_the_users_own_set_up_is_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", {"HOME": str(tmp_path), "ANSIBLE_STDOUT_CALLBACK": "default"})
    (tmp_path / "ansible.cfg").write_text("[defaults]\nforks = 2\ncollections_path = mine:~/more ; a comment\n")

    added = _environment.additions(tmp_path, brief=True, may_prompt=False)

    assert added["ANSIBLE_COLLECTIONS_PATH"] == f"{ROOT}/collections:{tmp_path}/mine:{tmp_path}/more"
    assert not {"ANSIBLE_FORKS", "ANSIBLE_STDOUT_CALLBACK"} & set(added)
    assert added["ANSIBLE_ASK_VAULT_PASS"] == "false"


@pytest.mark.parametrize(
    ("outcome", "kept", "error", "check", "code"),
    [
        ("well", True, None, False, 0),
        ("well", False, None, True, 0),
        ("well", False, None, False, 4),
        ("brought_back", False, None, False, 4),
        ("brought_back", False, "it crashed", False, 3),
        ("refused", False, "it does not compile", False, 2),
        ("needs_attention", False, None, False, 1),
    ],
)
def test_the_exit_code_of_a_trial(outcome, kept, error, check, code):
    summary = {"outcome": outcome, "check": check, "trial": {"kept": kept}, "hosts": {"a": {"error": error}}}
    assert _verdict.exit_code(summary) == code


def test_a_summary_that_is_gone_needs_attention(tmp_path):
    assert _verdict.exit_code(_verdict.read(tmp_path / "gone.json", "pivot", check=False)) == 1
