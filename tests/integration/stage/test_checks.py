"""The checks that keep broken code, and commands that cannot start, from costing a running job."""

import os
import sys
from pathlib import Path

import pytest
from support import wait_for

from plugins.module_utils._base._errors import OpsError
from plugins.module_utils._base._redaction import seal
from plugins.module_utils._process._processes import Process

BOM = b"\xef\xbb\xbf"


@pytest.mark.parametrize(
    "name, content, fault",
    [
        ("pkg/modèle.py", "x = 1\ndef f(:\n", "pkg/modèle.py, line 2: SyntaxError"),
        ("a.py", "x = 1\n\nreturn x\n", "a.py, line 3: SyntaxError"),
        ("a.py", b"x = 1\r\n  y = 2\r\n", "a.py, line 2: IndentationError"),
        ("a.py", "x = 1\n".encode("utf-16"), "a.py, line 1"),
        ("tool", "#!/usr/bin/env python3\nx = (\n", "tool, line 2"),
        ("run.sh", "true\nfi\n", "run.sh, line 2: syntax error"),
        ("run.sh", "#!/bin/bash\r\ntrue\r\n", "run.sh, line 1: has Windows (CRLF)"),
        ("run.sh", "#!/bin/bash\ntrue\r\n", "run.sh, line 2: has Windows (CRLF)"),
        ("run.sh", BOM + b"#!/bin/bash\n", "run.sh, line 1: starts with a byte order mark"),
        ("run.sh", "true\n".encode("utf-16"), "run.sh, line 1: is in UTF-16"),
    ],
)
def test_a_fault_is_named_by_file_and_line_and_nothing_is_staged(site, name, content, fault):
    good = site.version(1)
    site.record_run("good", good)
    site.write(name, content)
    with pytest.raises(OpsError, match="does not compile") as raised:
        site.stage()
    assert fault in str(raised.value)
    assert site.kept() == {good} == {site.check()["release"]}


def test_code_that_runs_is_accepted_as_it_is(site):
    site.write("windows.py", BOM + b"x = 1\r\nprint(x)\r\n")
    site.write("latin.py", b"# coding: latin-1\nx = '\xe9'\n")
    site.write("warns.py", "x = '\\d'\n")
    site.write("json.py", "raise SystemExit('compiling must import nothing of the release')\n")
    site.write("glob.sh", "shopt -s extglob\nls !(a)\n")
    site.write("other.sh", "#!/usr/bin/zsh\nfor x (a b) echo $x\n")
    site.write("installer.sh", b"#!/bin/sh\nexit\n\x1f\x8b\0(\r\n")
    assert site.listing(site.stage()["path"]) == site.listing(site.src)


def strict_python(path):
    """A Python that has no walrus operator, as a script, the way that pyenv's shims are."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        f"#!{sys.executable} -S\n"
        "import ast, sys\n"
        "sys.version = 'old'\n"
        "old = lambda text, name, *_, **__: ast.parse(text, name, feature_version=(3, 7))\n"
        "exec(sys.argv[-1], {'compile': old})\n"
    )
    path.chmod(0o755)


@pytest.mark.parametrize("options", [{"python": "~/old/python"}, {"command": "A=1 ~/old/python -u train.py"}])
def test_staged_code_is_compiled_again_for_another_interpreter(site, options):
    strict_python(site.home / "old/python")
    site.write("train.py", "\n(x := 1)\n")
    site.stage()
    with pytest.raises(OpsError, match=r"train\.py, line 2.*old/python is the wrong Python"):
        site.stage(**{"command": "python3 train.py", **options})


def test_a_shim_that_picks_another_python_counts_as_another_interpreter(site):
    strict_python(site.home / "old/python")
    shim = site.write("../python", '#!/bin/sh\nexec "$CHOICE" "$@"\n', 0o755)
    site.write("train.py", "(x := 1)\n")
    site.stage(python=str(shim), env=seal({"CHOICE": sys.executable}))
    with pytest.raises(OpsError, match="does not compile"):
        site.stage(command="python train.py", python=str(shim), env=seal({"CHOICE": str(site.home / "old/python")}))


@pytest.fixture
def project(site):
    site.write("train.py")
    site.write("my train#2.py")
    site.write("pkg/sub/main.py")
    site.write("run.sh", "#!/usr/bin/env bash\n", 0o755)
    site.write("bin/tool", "#!/bin/sh\n", 0o755)
    site.write("plain.sh")
    site.write("windows.py", "#!/usr/bin/env python3\r\n", 0o755)
    site.write("elsewhere.py", "#!/opt/gone/bin/python\n", 0o755)
    (site.home / "venv/bin").mkdir(parents=True)
    (site.home / "venv/bin/python").symlink_to("/usr/bin/python3")
    return site


LEGITIMATE = [
    "cd pkg && python3 sub/main.py",
    "source venv/bin/activate; python other.py",
    ". ~/.profile && serve",
    "VAR=1 OTHER='a b' python3 -u train.py --lr 3e-4 | tee log",
    "PYTHONPATH=pkg python3 -m sub.main",
    "PATH=/opt/bin:$PATH serve",
    "~/venv/bin/python train.py",
    "$HOME/venv/bin/python train.py",
    '"$@"',
    "# the trainer\n\npython3 \\\n  train.py # comment\n",
    "python3 my\\ train#2.py",
    "python3 windows.py",
    "python3 -m pkg.sub.main",
    "python3 -m http.server",
    "python3 -X dev -W ignore train.py",
    "python3 -c 'print(1)'",
    "python3 - <<EOF\nprint(1)\nEOF",
    "python3 2>err.log train.py",
    "2>&1 ./run.sh",
    "cat >made.sh <<EOF\ntrue\nEOF\nbash made.sh",
    "printf true >made.sh; bash made.sh",
    "bash -O extglob plain.sh",
    "bash -euo pipefail plain.sh",
    "bash -lc 'conda activate x'",
    "shopt -s extglob\nls !(a)",
    "main() { ./run.sh; }; main",
    "main ()\n{\n./run.sh\n}\nmain",
    "readonly A=1; ./run.sh",
    "optional-tool --warm-up || true; ./run.sh",
    "exec -a trainer python3 train.py",
    "nohup ./run.sh >log 2>&1 &",
    "time ./run.sh",
    "! false",
    "[ -f a ] && ./run.sh",
    "[[ -f a ]] && ./run.sh",
    "(cd pkg; ls)",
    "{ ./run.sh; }",
    "for i in 1 2; do ./run.sh; done",
    "while true; do ./run.sh; done",
    "env A=1 ./run.sh",
    ["~/venv/bin/python", "my train#2.py"],
    ["./run.sh", "$(not run)"],
]


def test_no_command_that_could_work_is_refused(project):
    project.stage()
    refused = {}
    for command in LEGITIMATE:
        try:
            project.check(command=command)
        except OpsError as error:
            refused[str(command)] = str(error)
    assert not refused


@pytest.mark.parametrize(
    "options",
    [
        {"command": "module load cuda && ./run.sh", "env": seal({"BASH_FUNC_module%%": "() { :; }"})},
        {"command": "tool", "env": seal({"PATH": "bin:/usr/bin:/bin"})},
        {"command": "bash ~/wrapper.sh", "links": {"~/wrapper.sh": "plain.sh"}},
        {"command": "./run.sh", "chdir": "~/code", "links": {"~/code": "."}},
        {"command": "python3 -m train", "chdir": "~", "links": {"~/train.py": "train.py"}},
        {"command": "./built", "check_command": "cp run.sh built"},
    ],
    ids=lambda options: options["command"],
)
def test_a_command_is_judged_as_it_will_start(project, options):
    assert project.stage(**options)["release"]


def test_a_command_that_cannot_start_is_refused_with_the_cause(project):
    project.stage()
    for options, cause in [
        ({"command": "pyhton train.py"}, "pyhton was not found"),
        ({"command": "# why\nA=1 exec pyhton train.py | tee log"}, "pyhton was not found"),
        ({"command": "run.sh"}, r"write \./ before it"),
        ({"command": "~/gone/python train.py"}, "looked for .*/home/gone/python"),
        ({"command": "python3 -u trian.py"}, "no script trian.py"),
        ({"command": "bash -ex rnu.sh"}, "no script rnu.sh"),
        ({"command": ["python3"], "args": ["trian.py"]}, "no script trian.py"),
        ({"command": ["cd", "pkg"]}, "cd was not found"),
        ({"command": "python3 -m pkg.sub.mian"}, "no module pkg.sub.mian"),
        ({"command": "./plain.sh"}, "not executable"),
        ({"command": "./windows.py"}, "CRLF"),
        ({"command": "./elsewhere.py"}, "needs /opt/gone/bin/python"),
        ({"command": "./run.sh 'open"}, "not valid bash"),
        ({"command": "./run.sh", "chdir": "gone"}, "launch_chdir: there is no folder"),
        ({"command": "./run.sh", "python": "/gone/python"}, "set job_python"),
    ]:
        with pytest.raises(OpsError, match=cause):
            project.check(**options)


def test_the_check_command_runs_in_the_release_with_the_environment_hidden(site):
    good = site.version(1)
    gate = "python3 -c \"import train; assert train.version == 1, '$TOKEN'\" | cat"
    options = {"check_command": gate, "env": seal({"TOKEN": "hf_secret"})}
    assert site.version(1, **options) == good
    with pytest.raises(OpsError, match="exited with status 1: AssertionError: <TOKEN>") as raised:
        site.version(2, **options)
    assert "hf_secret" not in str(raised.value.details)
    assert site.check()["release"] == good


def test_a_check_command_that_hangs_is_ended_with_its_children(site):
    with pytest.raises(OpsError, match=r"within 2 s.*deploy_check_timeout"):
        site.version(1, check_command="sleep 600 & echo $! >~/pid; wait", check_timeout=2)
    pid = int(Path(os.environ["HOME"], "pid").read_text())
    wait_for(lambda: not Process.find(pid), "the check's child to end")
