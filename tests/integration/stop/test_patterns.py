"""Subcommands, titles, and regexes that take too long."""

from functools import partial
from importlib.util import find_spec

import pytest
from support import require, run_module, wait_for

from plugins.module_utils._base import _regexes
from plugins.module_utils._base._errors import OpsError
from plugins.module_utils._base._options import spec
from plugins.module_utils._process import _matching
from plugins.module_utils._process._processes import Process, Table
from plugins.module_utils._run import _job_kill

SLOW = r"yard-(\w+\s?)+ready$"
BAIT = ["python", "train.py", "bait", f"yard-{'a' * 60}!"]


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(_matching, "bounded", partial(_regexes.bounded, seconds=0.1))


def test_a_subcommand_is_stopped_and_another_is_explained(yard):
    yard.script("vllm.py", "ready(); idle()")
    (yard.folder / "vllm.py").rename(yard.folder / "vllm")
    yard.start("python vllm serve some/model")
    yard.start("python vllm bench serve")
    server, bench = yard.pid("serve"), yard.pid("bench")

    result = run_module("process_kill", programs=["vllm serve"])

    assert [entry["pid"] for entry in result["stopped"]] == [server] and yard.living() == {bench}
    assert result["spared"][0]["reason"] == "it runs vllm, but not with the arguments in 'vllm serve'"


def test_gunicorn_is_found_under_its_title(yard):
    require(find_spec("gunicorn") and find_spec("setproctitle"), "gunicorn or setproctitle is not installed")
    yard.script("app.py", "ready('ready'); app = print")
    master = yard.start(f"HOME={yard.folder} exec gunicorn --bind unix:socket app:app")
    yard.pid()
    wait_for(lambda: Process.find(master.pid).argv == ["gunicorn: master [app:app]"])

    result = run_module("process_kill", programs=["gunicorn"])

    assert [(entry["command"], entry["main"]) for entry in result["stopped"]] == [
        ("gunicorn: master [app:app]", True),
        ("gunicorn: worker [app:app]", False),
    ]
    assert master.poll() == 0 and not yard.living()


def test_a_slow_regex_fails_the_module_before_any_signal(yard):
    yard.start(BAIT)
    pid = yard.pid("bait")

    result = run_module("process_kill", programs=[f"{yard.folder}/train.py"], regexes=[SLOW])

    assert result["failed"] and f"/{SLOW}/ takes too long" in result["msg"]
    assert yard.living() == {pid} and yard.state(pid) != "T"


def test_the_limit_is_for_all_command_lines_together(impatient):
    def lookalike(number):
        process = Process(5_000_000 + number, Process.find(1).stat)
        process.argv = [f"yard-{'a' * 16}!{number}"]
        return process

    with pytest.raises(_regexes.SlowRegex):
        _matching.select(Table(map(lookalike, range(5000))), _matching.Selection(regexes=[SLOW]))


@pytest.fixture
def half_done(yard, impatient):
    """A stop that has suspended a shell, and a new process that makes its regex slow. With a way to call again."""
    yard.script("run.sh", "python saver.py; touch next")
    shell = yard.start("bash run.sh")
    yard.pid()
    params = {
        **{name: option.get("default") for name, option in spec("process_kill").items()},
        **{"programs": [f"{yard.folder}/run.sh"], "regexes": [SLOW], "grace": 1000},
        **{"name": "train", "state_dir": str(yard.folder / "state")},
    }
    first = _job_kill.kill({**params, "wait": 0}, check=False)
    wait_for(lambda: yard.state(shell.pid) == "T")
    yard.start(BAIT)
    yard.pid("bait")
    yard.touch("go")
    return first, lambda **changes: _job_kill.kill({**params, **changes}, check=False)


def test_a_regex_that_turns_slow_leaves_nothing_suspended(yard, half_done):
    first, carry_on = half_done

    with pytest.raises(OpsError, match="takes too long") as error:
        carry_on(resume=first["resume"], left_by=first["left_by"])

    assert SLOW in str(error.value) and error.value.details["stopped_count"] == 2
    assert yard.living() == {yard.pid("bait")} and yard.has("saved") and not yard.has("next")


def test_a_stop_that_was_cut_off_is_finished_once_the_slow_regex_is_gone(yard, half_done):
    _first, start_afresh = half_done

    with pytest.raises(OpsError, match="takes too long"):
        start_afresh()

    assert start_afresh(regexes=[])["stopped_count"] == 2
    assert yard.living() == {yard.pid("bait")} and yard.has("saved") and not yard.has("next")
