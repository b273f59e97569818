"""A stop that will not last is no success."""

import pytest

from plugins.module_utils._base._errors import OpsError


@pytest.mark.parametrize(
    "loop",
    [
        "python train.py",
        "timeout 1000 bash -c 'python train.py; true'",
        "python train.py; sleep 2.5",
    ],
)
def test_a_wrapper_that_restarts_the_job_fails_the_stop(yard, loop):
    yard.script("forever.sh", f"while true; do {loop}; done")
    wrapper = yard.start("bash forever.sh")
    trainer = yard.pid()

    with pytest.raises(OpsError, match="started again") as error:
        yard.stop("train.py")

    assert f"pid {wrapper.pid} (bash forever.sh)" in str(error.value)
    assert error.value.details["stopped"][0]["pid"] == trainer
    yard.stop("train.py", "forever.sh")
    assert not yard.living()


@pytest.mark.parametrize(("pause", "said"), [("0.1", "started again"), ("10m", "sleep for 600 s")])
def test_a_loop_at_a_prompt_fails_the_stop(yard, pause, said):
    yard.script("typed", f"while true; do python train.py; sleep {pause}; done")
    shell = yard.start("exec bash --norc -i < typed")
    yard.pid()

    with pytest.raises(OpsError, match=f"{said}.*End the loop") as error:
        yard.stop("train.py")

    assert f"pid {shell.pid} (bash --norc -i)" in str(error.value)


def test_a_restart_between_two_calls_fails_the_second(yard):
    yard.script("twice.sh", "python train.py; python train.py again; true")
    yard.start("bash twice.sh")
    yard.pid()
    tokens = []

    def cut_off(token):
        tokens.append(token)
        if len(tokens) == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        yard.stop("train.py", remember=cut_off)
    again = yard.pid("again")

    with pytest.raises(OpsError, match=f"as pid {again} .*twice.sh"):
        yard.stop("train.py", resume=tokens[-1], remember=tokens.append)

    yard.stop("train.py", "twice.sh", resume=tokens[-1])
    assert not yard.living()


def test_a_parent_that_stays_gets_a_warning(yard):
    yard.script("agent.py", "import subprocess; subprocess.call(['python', 'train.py']); idle()")
    agent = yard.start("python agent.py")
    yard.pid()

    result = yard.stop("train.py")

    assert f"pid {agent.pid} (python agent.py), is still running" in result["warnings"][0]
    assert yard.living() == {agent.pid}


def test_a_parent_that_ends_with_the_job_gets_none(yard):
    yard.start("python train.py | tee log")
    yard.pid()

    assert yard.stop("train.py")["warnings"] == []
