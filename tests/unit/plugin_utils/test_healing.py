"""What heal.yml leaves alone, and which settings of the guard are refused."""

import pytest

from plugins.module_utils._base._errors import OpsError
from plugins.module_utils._base._redaction import unseal
from plugins.plugin_utils._fleet import _healing
from plugins.plugin_utils._settings import _guard
from plugins.plugin_utils._settings._variables import Settings


def run(state, stopped_by=None, alarm=None, guard="watching", action="alert", has_progressed=False, **fields):
    guard = {"state": guard, "alarm": alarm and {"kind": alarm}, "action": action, "has_progressed": has_progressed}
    known = {"state": state, "stopped_by": stopped_by, "guard": guard, "cause": None, "moment": 0, "seconds": 5000}
    return {"good": True, "restored_from": None, "stopping": False, **known, **fields}


WELL = run("running")


@pytest.mark.parametrize(
    ("a", "b", "why_not"),
    [
        (WELL, run("crashed"), None),
        (WELL, run("lost"), None),
        (run("crashed", guard="restarting"), run("running", alarm="stalled"), None),
        (WELL, run("crashed", "restart", "stalled", "gave up"), None),
        (run("stopped", "heal"), run("stopped", "heal", good=False, restored_from="1"), None),
        (WELL, WELL, "it is running"),
        (WELL, run("running", alarm="stalled"), "it is running or stalled"),
        (run("lost"), run("running", alarm="stalled"), None),
        (WELL, run("running", alarm="stalled", action="restart"), None),
        (
            run("running", has_progressed=True),
            run("running", alarm="stalled", action="restart"),
            "it is running or stalled",
        ),
        (run("finished"), run("crashed", cause="it was interrupted by a TERM"), None),
        (run("finished", seconds=9), run("crashed", cause="it was interrupted by a TERM"), "it has finished on a"),
        (WELL, run("crashed", "restart", guard="restarting"), "it is restarting or running"),
        (run("crashed"), run("stopped", "user"), "it was stopped on b"),
        (run("crashed"), run("running", "user", stopping=True), "it was stopped on b"),
        (WELL, run("crashed", "user"), "it was stopped on b"),
        (WELL, run("stopped", "guard", "stalled"), "its guard has stopped it on b"),
        (run("finished"), run("crashed"), "it has finished on a"),
        (WELL, run("crashed", "restart", "unhealthy"), "it is unhealthy on b"),
        (WELL, run("crashed", good=False), "its last pivot has not succeeded on b"),
        (None, run("crashed"), "it has never run on a"),
    ],
)
def test_only_a_broken_run_that_nobody_has_stopped_is_healed(a, b, why_not):
    assert _healing.why_not({"a": [a] if a else [], "b": [b]}) == why_not


def test_the_budget_counts_recent_heals_since_the_last_start_by_a_user():
    starts = ["heal", "automatic rollback", "heal", "heal", "resume", "heal"]
    runs = [{"origin": {"by": by}, "moment": -age} for age, by in enumerate(starts)]
    assert [_healing.heals_since(runs, moment) for moment in (-2.5, -100)] == [2, 3]


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"guard_limits": {"loss": 20}}, "guard_limits: loss: expected a min, a max or both"),
        ({"guard_limits": {"loss": {"maximum": 20}}}, "expected a min, a max or both"),
        ({"guard_limits": {"loss": {"max": "high"}}}, "its max must be a number"),
        ({"guard_limits": {"loss": {"min": 2, "max": 1}}}, "its min is above its max"),
        ({"guard_restarts": 1, "guard_window": 0}, "guard_window: expected 1 or more"),
        ({"guard_progress": "step"}, "needs guard_stall"),
        ({"guard_stall": 60}, "nothing to go by"),
        ({"guard_stall": "10m"}, "guard_stall: expected a number"),
        ({"guard_fail_log": "x", "guard_action": "restart"}, "guard_restarts is 0"),
        ({"guard_action": "stop"}, "nothing to act on"),
        ({"guard_notify_url": "hooks.example/T0P5ECRET"}, "guard_notify_url: expected a URL"),
    ],
)
def test_settings_that_cannot_work_are_refused(variables, message):
    with pytest.raises(OpsError, match=message) as refusal:
        _guard.sealed(Settings({"job_metrics": {"loss": "loss=(.*)"}, **variables}.get))
    assert "T0P5ECRET" not in str(refusal.value)


def test_the_guard_is_off_by_default_and_takes_its_limits_as_typed():
    assert _guard.sealed(Settings({}.get)) is None
    typed = {"job_metrics": "loss=x", "guard_limits": "{loss: {max: 1e3, min: '-2'}}"}
    assert unseal(_guard.sealed(Settings(typed.get)))["limits"] == {"loss": {"max": 1000, "min": -2, "regex": "x"}}
