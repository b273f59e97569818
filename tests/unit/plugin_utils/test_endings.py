"""When a wait ends, and what its report then says."""

import pytest

from plugins.module_utils._base._errors import Kind, OpsError
from plugins.plugin_utils._fleet import _endings
from plugins.plugin_utils._play._pollers import Answer
from plugins.plugin_utils._reports import _live_wait, _wait_report

UNSET = {"wait_for_log": "", "wait_for_step": "", "wait_for_seconds": "", "wait_timeout": "", "wait_run": ""}
RESTARTING = {"state": "restarting", "alarm": None}
GAVE_UP = {"state": "gave up", "alarm": None, "why": "after 3 restarts"}


def alarm(kind):
    return {"state": "watching", "alarm": {"kind": kind, "reason": "no new step"}}


def host(state="running", guard=None, **watch):
    run = {"id": "r1", "state": state, "seconds": 100, "guard": guard, "exit": None, "cause": None}
    return {"job": "train", "error": None, "runs": [run] if state else [], "watch": watch}


def fleet(*hosts, **settings):
    return {f"h{n}": {**each, "settings": {**UNSET, "wait_on": "any", **settings}} for n, each in enumerate(hosts)}


@pytest.mark.parametrize(
    ("readings", "ending", "ok"),
    [
        (fleet(host(), host("finished")), "timeout", False),
        (fleet(host("finished"), host(None)), "finished", True),
        (fleet(host("finished"), host("stopped")), "stopped", False),
        (fleet(host("stopped", paused=True)), "timeout", False),
        (fleet(host(None)), "no_run", False),
        (fleet(host(), host("crashed")), "crashed", False),
        (fleet(host("lost")), "lost", False),
        (fleet(host("crashed", RESTARTING)), "timeout", False),
        (fleet(host("crashed", GAVE_UP), host("crashed")), "gave_up", False),
        (fleet(host(guard=alarm("stalled"))), "stalled", False),
        (fleet(host("stopped", alarm("unhealthy"))), "unhealthy", False),
        (fleet(host(line=""), host(), wait_for_log="^$"), "line", True),
        (fleet(host(line="x"), host(), wait_for_log="x", wait_on="all"), "timeout", False),
        (fleet(host("crashed", line="x"), wait_for_log="x"), "crashed", False),
        (fleet(host("finished", line="x"), wait_for_log="x"), "line", True),
        (fleet(host("finished"), wait_for_log="x"), "finished", False),
        (fleet(host(step=3, highest_step=10), wait_for_step=10), "step", True),
        (fleet(host(step=9, highest_step=9), wait_for_step=10), "timeout", False),
        (fleet(host(step=0, highest_step=0), wait_for_step=0), "step", True),
        (fleet(host(), wait_for_step=10, wait_for_seconds=100), "time", True),
    ],
)
def test_the_ending_once_the_time_is_up(readings, ending, ok):
    assert _endings.ending(readings, is_late=True) == ending
    assert _endings.ending(readings, is_late=False) == (None if ending == "timeout" else ending)
    report = _wait_report.present({name: {**each, "ending": ending} for name, each in readings.items()}, False)
    assert (report.data["ending"], not report.problems) == (ending, ok)
    assert (report.outcome == "needs_attention") == (ending in _endings.TROUBLES)


def test_a_log_is_searched_to_its_end_before_a_goal_counts_as_missed():
    assert _endings.ending(fleet(host("finished", more=True), wait_for_log="x"), is_late=True) is None


def test_a_guard_gets_a_moment_to_begin_its_restart(monkeypatch):
    waiting = _live_wait._Waiting(fleet(host()), ["h0"])
    waiting.take("h0", Answer({"run": host("crashed", {"state": "ended", "alarm": None})["runs"][0]}))
    assert waiting.ending() is None
    monkeypatch.setattr(_live_wait, "_FOR_A_GUARD", 0)
    assert waiting.ending() == "crashed"


def test_a_host_may_be_silent_for_a_while(monkeypatch):
    waiting = _live_wait._Waiting(fleet(host()), ["h0"])
    waiting.take("h0", Answer({}, OpsError("unreachable", Kind.UNREACHABLE)))
    assert waiting.ending() is None
    monkeypatch.setattr(_live_wait, "LONGEST_SILENCE", -1)
    assert waiting.ending() == "unknown"
