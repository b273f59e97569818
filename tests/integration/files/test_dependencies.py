"""deploy_requirements, with the real uv and pip."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import local_index
import pytest
from local_index import BUILT_BY_SETUPTOOLS, UV, wheel
from support import wait_for

from plugins.module_utils._base._errors import OpsError
from plugins.module_utils._base._redaction import seal
from plugins.module_utils._deploy import _background_build
from plugins.module_utils._run import _supervising
from plugins.module_utils._state import _environments, _runs
from plugins.module_utils._state._store import Store

slow = pytest.mark.slow
BOTH = pytest.mark.parametrize("tool", ["uv", pytest.param("pip", marks=slow)])
SHOW = "python -c 'import alpha; print(alpha.VERSION)'"
LISTED = {"requirements": "requirements.txt"}
PROJECT = '[project]\nname = "lm"\nversion = "1"\nrequires-python = ">=3.8"\ndependencies = ["alpha=={}"]\n'
SCRIPT = '[project.scripts]\nlm-train = "lm:main"\n'
# A package whose build lasts until the test lets it go on, and then fails.
HELD = {
    "requirements.txt": "./held\n",
    "held/pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
    "held/backend.py": """import os, time
with open(os.path.expanduser("~/builds"), "a") as file:
    print(os.getpid(), file=file)
while not os.path.exists(os.path.expanduser("~/go")):
    time.sleep(0.05)
raise RuntimeError("nvcc was not found")
""",
}


@pytest.fixture
def tool():
    return "uv"


@pytest.fixture(autouse=True)
def index(job, tool, tmp_path, monkeypatch):
    folder = tmp_path / "index"
    for version in ("1.0", "2.0"):
        wheel(folder, "alpha", version)
    wheel(folder, "beta", "1.0", requires=["alpha"])
    job.write(Path.home(), local_index.settings(folder))
    for name in [name for name in os.environ if name.startswith(("PIP_", "UV_", "XDG_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    if tool == "uv":
        Path.home().joinpath(".local/bin").mkdir(parents=True)
        Path.home().joinpath(".local/bin/uv").symlink_to(UV)
    return folder


def store_of(job):
    return Store.of(job.naming)


def built(job):
    return {each.path: each.needed_by for each in _environments.listing(store_of(job))}


def pin(job, text, **options):
    return job.deploy({"requirements.txt": text}, **LISTED, **options)["staged"]["dependencies"]["path"]


def printed(job, run, command, **options):
    job.restart(run, command, **options)
    return job.log().split()[:-1]


@BOTH
def test_a_run_has_its_own_packages_and_only_a_changed_list_installs(job, index):
    first = pin(job, "alpha==1.0\nbeta\n")
    assert printed(job, "one", SHOW) == ["1.0"]
    assert list(Path(first).glob("lib/*/site-packages/alpha/__pycache__/*.pyc"))

    index.rename(f"{index}.away")
    assert job.deploy({"train.py": "import alpha\n"}, **LISTED)["staged"]["dependencies"]["path"] == first
    assert pin(job, "\ufeffalpha==1.0\r\nbeta\r\n") == first
    Path(f"{index}.away").rename(index)

    result = job.deploy({"requirements.txt": "alpha==2.0\n"}, **LISTED)
    assert "dependencies" in result["differs"] and "alpha 1.0 to 2.0, beta removed" in result["new_environment"]
    assert printed(job, "two", SHOW) == ["2.0"]
    settings = job.call("job_diff", since="one", runs=["two"])["change"]["settings"]
    assert settings == [{"name": "packages", "before": "alpha 1.0, beta 1.0", "after": "alpha 2.0"}]
    assert printed(job, "back", "", from_run="one") == ["1.0"]
    assert job.call("job_info")["runs"][0]["venv"] == first


@BOTH
def test_a_pin_that_cannot_be_met_quotes_the_installer_and_leaves_nothing(job):
    job.deploy({"train.py": ""})
    job.start("one")

    with pytest.raises(OpsError, match=r"cannot be installed.*alpha==3\.0"):
        pin(job, "alpha==3.0\n")

    assert built(job) == {}
    assert job.call("job_info")["runs"][0]["state"] == "running"
    assert job.call("job_check", gpus=[])["staged"]["dependencies"] is None


@BOTH
def test_an_index_s_credentials_are_in_no_output(job):
    job.deploy({"train.py": ""})
    job.start("one")
    listed = "# https://t0kenAlone@127.0.0.1:9/simple\n"
    listed += "alpha @ http://ann:hunter2pw@127.0.0.1:9/alpha-1.0-py3-none-any.whl !\n"

    with pytest.raises(OpsError, match=r"127\.0\.0\.1") as failure:
        pin(job, listed, env=seal({"PIP_RETRIES": "0"}))
    job.deploy()
    job.restart("two")

    shown = repr([failure.value.as_result(), job.call("job_diff", since="one", runs=["two"])])
    assert "<hidden>@127.0.0.1:9/simple" in shown and "hunter2pw" not in shown and "t0kenAlone" not in shown


@BOTH
def test_included_lists_and_constraints_count(job):
    files = {"req/main.txt": "-r ../base.txt\n-c limits\n", "base.txt": "beta\n"}
    job.deploy({**files, "req/limits": "alpha<2\n"}, requirements="req/main.txt")
    assert printed(job, "one", SHOW) == ["1.0"]
    job.deploy({"req/limits": "alpha>1\n"}, requirements="req/main.txt")
    assert printed(job, "two", SHOW) == ["2.0"]


def test_a_shipped_wheel_that_is_built_again_is_installed_again(job):
    for number in (1, 2):
        name = wheel(job.src / "vendor", "gamma", "1.0", files={"gamma/n.py": f"print({number})"}).name
        pin(job, f"./vendor/{name}\n")
        assert printed(job, f"run{number}", "python -m gamma.n") == [str(number)]


@pytest.mark.parametrize(
    ("tool", "listed", "place", "layout"),
    [
        ("uv", ".", "lib/lm", '[tool.setuptools.packages.find]\nwhere = ["lib"]\n'),
        pytest.param("uv", "-e .", "py/impl", '[tool.setuptools.package-dir]\nlm = "py/impl"\n', marks=slow),
        pytest.param("pip", ".", "lib/lm", '[tool.setuptools.packages.find]\nwhere = ["lib"]\n', marks=slow),
        pytest.param("pip", None, "src/lm", "", marks=slow),
    ],
)
def test_the_projects_own_package_is_the_shipped_code(job, index, listed, place, layout):
    local_index.setuptools(index)
    files = {"pyproject.toml": PROJECT.format("1.0") + SCRIPT + layout + BUILT_BY_SETUPTOOLS}
    options = LISTED if listed else {"requirements": "pyproject.toml"}
    for word in ("old", "new"):
        code = f"import alpha\ndef main(): print({word!r}, __file__)\n"
        job.deploy({**files, "requirements.txt": f"{listed}\n", f"{place}/__init__.py": code}, **options)
        assert printed(job, word, "cd /; lm-train") == [word, f"{job.work}/{place}/__init__.py"]
    assert len(built(job)) == 1
    assert not list(job.state.rglob("*.egg-info"))


@pytest.mark.parametrize("tool", [pytest.param("pip", marks=slow)])
def test_pip_installs_the_dependencies_of_a_project_that_is_no_package(job):
    job.deploy({"pyproject.toml": PROJECT.format("1.0"), "a.py": "", "b.py": ""}, requirements="pyproject.toml")
    assert printed(job, "one", SHOW) == ["1.0"]


def test_uv_run_uses_the_environment_that_was_built_from_the_lock(job, index):
    job.write(job.src, {"pyproject.toml": PROJECT.replace("=={}", ""), "t.py": "import alpha\nalpha.main()\n"})
    subprocess.run([UV, "lock", "-q"], cwd=job.src, check=True)
    wheel(index, "alpha", "3.0")

    result = job.deploy(requirements="uv.lock", command="uv run t.py")

    assert not result["hints"]
    assert printed(job, "one", "uv run --locked t.py") == ["2.0", result["staged"]["dependencies"]["path"]]
    assert not (job.work / ".venv").exists()
    with pytest.raises(OpsError, match=r"lacks the module beta.*Add it to pyproject\.toml"):
        job.deploy({"t.py": "import beta\n"}, requirements="uv.lock", command="uv run t.py")
    (hint,) = job.deploy({"pyproject.toml": PROJECT.format("1.0")}, requirements="uv.lock")["hints"]
    assert "run `uv lock`" in hint


def test_the_extras_and_groups_of_uv_run_are_installed(job, index):
    wheel(index, "gamma", "1.0")
    optional = '[project.optional-dependencies]\nfast = ["beta"]\n[dependency-groups]\nplots = ["gamma"]\n'
    script = "from importlib.util import find_spec\nprint(*filter(find_spec, ('alpha', 'beta', 'gamma')))\n"
    job.write(job.src, {"pyproject.toml": PROJECT.format("1.0") + optional, "t.py": script})
    commands = {
        "uv run --no-dev t.py --group mine": ["alpha"],
        "cd . && uv run --extra 'fast' --group=plots python t.py": ["alpha", "beta", "gamma"],
    }
    for number, (command, installed) in enumerate(commands.items()):
        job.deploy(requirements="pyproject.toml", command=command)
        assert printed(job, f"run-{number}", command) == installed


def test_a_workspace_s_member_follows_the_lock_above_it(job):
    member = {"lm/pyproject.toml": PROJECT.replace("=={}", "")}
    job.write(job.src, {**member, "pyproject.toml": '[tool.uv.workspace]\nmembers = ["lm"]\n'})
    for version in ("1.0", "2.0"):
        subprocess.run([UV, "lock", "-q", "-P", f"alpha=={version}"], cwd=job.src, check=True)
        job.deploy(requirements="lm/pyproject.toml")
        assert printed(job, version, SHOW) == [version]


def test_stage_checks_with_the_new_environment(job):
    job.write(job.src, {"train.py": "import beta\n"})
    with pytest.raises(OpsError, match=r"lacks the module beta.*Add it to requirements\.txt"):
        pin(job, "alpha\n", command="python train.py")
    pin(job, "beta\n", command="python train.py", check_command="beta")
    with pytest.raises(OpsError, match="does not compile"):
        job.deploy({"train.py": "def\n", "requirements.txt": "beta==1.0\n"}, **LISTED, command="python train.py")


@BOTH
def test_the_system_s_packages_are_used_and_their_programs_see_the_new_ones(job, index, tmp_path):
    image = tmp_path / "image"
    subprocess.run([UV, "venv", "-q", "--python", sys.executable, image], check=True)
    subprocess.run([UV, "pip", "install", "-q", "--python", image, "alpha==1.0"], check=True)
    own_pip = Path(pytest.importorskip("pip").__file__).parent
    next(image.glob("lib/*/site-packages")).joinpath("pip").symlink_to(own_pip)
    python = {"python": f"{image}/bin/python"}

    path = pin(job, "beta\n", system_packages=True, **python)

    assert _environments.record(path)["packages"] == {"beta": "1.0"}
    assert printed(job, "one", "alpha; beta", **python) == ["1.0", path, "1.0", path]
    assert not list(image.rglob("beta*"))


def test_check_mode_builds_nothing(job):
    result = job.deploy({"requirements.txt": "alpha\n", "t.py": "import alpha"}, check=True, **LISTED, command="alpha")

    assert result["changed"] and "would be built from requirements.txt, with uv pip" in result["hints"][0]
    assert not (job.root / "state").exists()


def test_two_jobs_wait_for_one_build_and_both_hear_of_its_failure(job, jobs):
    other = jobs(name="other")
    paths = {each.deploy(HELD, **LISTED, detach=True)["building"] for each in (job, other)}
    (path,) = paths
    wait_for(Path.home().joinpath("builds").exists)
    assert _background_build.await_build({"path": path, "wait": 0}, False)["doing"]
    with pytest.raises(OpsError, match="needed by a deploy"):
        _environments.remove(store_of(job), Path(path).name)

    Path.home().joinpath("go").touch()

    for _each in (job, other):
        with pytest.raises(OpsError, match="RuntimeError: nvcc was not found"):
            _background_build.await_build({"path": path, "wait": 600}, False)
    assert len(Path.home().joinpath("builds").read_text().split()) == 1 and built(job) == {}


def test_a_build_that_nobody_waits_for_is_given_up(job):
    path = job.deploy(HELD, **LISTED, detach=True)["building"]
    wait_for(lambda: Path.home().joinpath("builds").exists() and Path.home().joinpath("builds").read_text())

    os.utime(f"{path}.lock", (0, 0))

    wait_for(lambda: _environments.is_idle(path))
    assert built(job) == {} and "given up" in Path(f"{path}.failure").read_text()


def test_what_a_killed_build_left_is_never_used(job):
    path = pin(job, "alpha==1.0\n")
    Path(path, "dflash-ops.whole").unlink()
    shutil.rmtree(next(Path(path).glob("lib/*/site-packages/alpha")))

    with pytest.raises(OpsError, match="is gone"):
        job.start("one", SHOW)

    assert pin(job, "alpha==1.0\n") == path and printed(job, "one", SHOW) == ["1.0"]


def test_a_build_does_not_fill_the_running_job_s_disk(jobs, disk, index):
    job = jobs(disk("tmpfs", "40m"))
    filler = 'import os, time\nopen(os.environ["UV_PROJECT_ENVIRONMENT"] + "/big", "w").write("x" * 39_000_000)\n'
    with pytest.raises(OpsError, match="was left for the running job"):
        job.deploy({**HELD, "held/backend.py": filler + "time.sleep(600)\n"}, **LISTED)
    assert built(job) == {}


def test_only_what_nothing_needs_is_pruned_and_a_rollback_builds_the_same_again(job, jobs, index, monkeypatch):
    monkeypatch.setattr(_environments, "_SPARED_SECONDS", -1)
    other = jobs(name="other", host="h/2")
    paths = [pin(job, "alpha\n# 0\n")]
    job.start("run0", SHOW)
    others = pin(other, "beta\n")
    for number in range(1, 5):
        paths.append(pin(job, f"alpha\n# {number}\n"))
        job.restart(f"run{number}")

    assert set(built(job)) == {*paths[1:], others}
    assert built(job)[others] == ["the staged release of other"] and built(job)[paths[1]] == []
    with pytest.raises(OpsError, match="needed by run run2 of train"):
        _environments.remove(store_of(job), Path(paths[2]).name)
    shell = subprocess.Popen(["sleep", "600"], env={"VIRTUAL_ENV": paths[1]})
    wait_for(lambda: built(job)[paths[1]] == [f"pid {shell.pid}"])
    shell.send_signal(signal.SIGKILL)
    shell.wait()
    _environments.remove(store_of(job), Path(paths[1]).name)
    assert not os.path.exists(paths[1])

    wheel(index, "alpha", "3.0")
    job.call("job_check", from_run="run0", gpus=[])
    assert printed(job, "back", "", from_run="run0") == ["2.0"]


def test_prune_deletes_the_environment_of_a_named_run_unless_that_is_needed(job):
    paths = []
    for number in range(4):
        paths.append(pin(job, f"alpha\n# {number}\n"))
        job.restart(f"run{number}")

    assert len(job.call("job_prune", True, ids=["run0", "run1"])["environments"]) == 1 and set(built(job)) == set(paths)
    job.call("job_prune", ids=["run0", "run1"])

    assert set(built(job)) == set(paths[1:])


def test_a_guard_s_restart_keeps_the_run_s_packages(job):
    pin(job, "alpha==1.0\n")
    job.start("one", SHOW)
    pin(job, "alpha==2.0\n")
    job.stop()

    _supervising.start_again(_runs.current(store_of(job)), cold=False)

    wait_for(lambda: job.log().count("ready") == 2)
    assert job.log().count("1.0\n") == 2


@pytest.mark.parametrize(
    ("tool", "options", "message"),
    [
        ("uv", {"requirements": "missing.txt"}, "missing.txt is not among the files that are shipped"),
        ("uv", {"requirements": "/etc/passwd"}, "is not among the files"),
        ("uv", {"requirements": "environment.yml"}, "is no requirements.txt"),
        ("uv", {**LISTED, "command": "/usr/bin/python3 t.py"}, "give that path as job_python"),
        ("uv", {**LISTED, "command": "uv run --extra fast t.py"}, "--extra=fast`, which uv pip would not install"),
        ("pip", {"requirements": "uv.lock"}, "only uv reads uv.lock"),
    ],
)
def test_what_cannot_work_is_refused(job, options, message):
    with pytest.raises(OpsError, match=message):
        job.deploy(dict.fromkeys(("requirements.txt", "uv.lock", "environment.yml", "t.py"), ""), **options)
    assert built(job) == {}
