"""When a file that does not compile refuses the code, and when it gets a warning."""

import subprocess
import sys

import pytest
from support import run_module

from plugins.module_utils._base._errors import OpsError
from plugins.module_utils._state import _archive
from plugins.module_utils._state._releases import Release

BROKEN = "if (\n"
TRAIN = "python3 train.py"


def refused(path):
    return pytest.raises(OpsError, match=f"does not compile: {path}, line")


def warns_of(path, result):
    return f"some files do not compile: {path}, line" in str(result["hints"])


@pytest.fixture
def with_old_fault(site):
    """The release of a good run that had a broken file."""
    site.write("old.py", BROKEN)
    release = site.version(1, command=TRAIN)
    site.record_run("good", release)
    return release


@pytest.mark.parametrize("check", [False, True])
def test_a_broken_file_that_the_job_loads_with_exec_is_refused(site, check):
    site.write("train.py", "import sys\nexec(open(f'configs/{sys.argv[1]}.py').read())\n")
    site.write("configs/small.py", "width = 1\n")
    good = site.stage(command=TRAIN, args=["small"])["release"]
    site.record_run("good", good)
    site.write("configs/small.py", BROKEN)
    with refused("configs/small.py"):
        site.stage(check, command=TRAIN, args=["small"])
    assert site.kept() == {good}


@pytest.mark.parametrize("check", [False, True])
def test_a_file_that_the_last_good_run_had_gets_a_warning(site, with_old_fault, check):
    site.record_run("failed", None, good=False)
    site.write("train.py", "version = 2\n")
    site.write("old.py", BROKEN, 0o755)
    assert warns_of("old.py", site.stage(check, command=TRAIN))
    assert warns_of("old.py", site.check(check, command=TRAIN))


@pytest.mark.parametrize("path, content", [("old.py", BROKEN + "# edited\n"), ("copy.py", BROKEN)])
def test_it_must_have_the_same_path_and_content(site, with_old_fault, path, content):
    site.write(path, content)
    with refused(path) as raised:
        site.stage(command=TRAIN)
    assert len(raised.value.details["faults"]) == 1


def test_the_good_runs_release_may_be_in_the_archive(site, with_old_fault):
    _archive.keep(site.store, Release.open(site.store, with_old_fault), None)
    (site.releases / f"{with_old_fault}.json").unlink()
    site.write("train.py", "version = 2\n")
    assert warns_of("old.py", site.stage(command=TRAIN))


@pytest.mark.parametrize("good", [True, False])
def test_only_going_back_to_a_run_allows_a_file_that_the_last_good_run_lacked(site, good):
    broken = site.write("old.py", BROKEN)
    site.record_run("first", site.version(1), good=good)
    broken.unlink()
    site.record_run("second", site.version(2))
    assert warns_of("old.py", site.check(from_run="first"))
    site.write("old.py", BROKEN)
    with refused("old.py"):
        site.version(1)


def test_a_file_that_was_broken_on_the_host_is_not_the_one_that_the_run_had(site, with_old_fault):
    (site.releases / with_old_fault / "train.py").write_text(BROKEN)
    for options in ({"command": TRAIN}, {"from_run": "good"}):
        with refused("train.py"):
            site.check(**options)


@pytest.mark.parametrize(
    "options, broken",
    [
        ({"command": TRAIN}, "train.py"),
        ({"command": ["python3", "my train.py"]}, "my train.py"),
        ({"command": TRAIN, "args": ["--config=configs/small.py"]}, "configs/small.py"),
        ({"command": f"{TRAIN};./eval.sh"}, "eval.sh"),
        ({"command": "bash -c 'python3 tools/eval.py --all'"}, "tools/eval.py"),
        ({"command": "cd sub && python3 run.py"}, "sub/run.py"),
        ({"command": "python3 ../a.py", "chdir": "sub"}, "a.py"),
        ({"command": 'python3 "${DFLASH_RELEASE_DIR}/a.py"'}, "a.py"),
        ({"command": "bash ~/wrapper.sh", "links": {"~/wrapper.sh": "run.sh"}}, "run.sh"),
        ({"command": "python3 -m pkg.a"}, "pkg/a.py"),
        ({"command": "python3 -m pkg"}, "pkg/__main__.py"),
    ],
)
def test_with_no_good_run_a_file_that_the_command_names_is_refused(site, options, broken):
    site.write("train.py")
    site.write(broken, BROKEN)
    with refused(broken):
        site.stage(**options)
    assert not site.kept()


@pytest.mark.parametrize("command", [TRAIN, "python3 -m train", "env make train", None])
@pytest.mark.parametrize("broken", ["examples/train.py", "pretrain.py"])
def test_with_no_good_run_and_no_job_any_other_gets_a_warning(site, command, broken):
    site.write("train.py")
    site.write(broken, BROKEN)
    assert warns_of(broken, site.stage(command=command))


def test_what_a_deploy_with_no_command_let_through_is_checked_again_at_the_launch(site):
    site.write("train.py", BROKEN)
    assert warns_of("train.py", site.stage())
    with refused("train.py"):
        site.check(command=TRAIN)


def test_with_no_good_run_a_program_that_was_started_by_hand_is_protected(site):
    site.write("old.py", BROKEN)
    (site.home / "by_hand.py").write_text("print(flush=True); input()")
    command = [sys.executable, site.home / "by_hand.py"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as program:
        program.stdout.readline()
        assert warns_of("old.py", site.stage())
        for call in (site.stage, site.check):
            with refused("old.py"):
                call(programs=["by_hand.py"])
        program.communicate(b"\n")


def test_a_live_run_that_never_became_good_is_protected(site):
    site.write("old.py", BROKEN)
    try:
        run = run_module("job_start", name="train", command="sleep 600", gpus=[], settle=0, confirm=False)["run"]
        assert (run["state"], run["good"]) == ("running", False)
        with refused("old.py"):
            site.stage()
    finally:
        run_module("job_stop", name="train", jobs=["train"], gpus=[])
    assert warns_of("old.py", site.stage())
