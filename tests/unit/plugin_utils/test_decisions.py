from contextlib import nullcontext

import pytest

from plugins.module_utils._base._errors import Kind, OpsError
from plugins.plugin_utils._fleet import _fallbacks, _orders, _refusals, _targets, _timeline
from plugins.plugin_utils._fleet._records import Attempt, Failure, GateSettings, Group, HostRecord, Launch, Plan
from plugins.plugin_utils._fleet._verbs import VERBS


def run(run_id, state="running", good=True, job="train", replaced=(), **more):
    return {"job": job, "id": run_id, "state": state, "good": good, "replaced": refs(*replaced), **more}


def refs(*names):
    return [dict(zip(("job", "id"), name.split(":"), strict=True)) for name in names]


@pytest.mark.parametrize(
    ("runs", "runs_to_restore", "expected"),
    [
        pytest.param([[run("1")], [run("1")]], [], [["train:1"]] * 2, id="a good run"),
        pytest.param([[], [run("1", "stopped")]], [], [[], []], id="nothing runs"),
        pytest.param([[run("1")], [run("1", "crashed")]], [], [["train:1"]] * 2, id="a crashed rank"),
        pytest.param([[run("1")], [run("1", "finished")]], [], [["train:1"], []], id="a finished rank"),
        pytest.param([[run("1", "crashed")]] * 2, [], [[], []], id="all crashed"),
        pytest.param([[run("1", "stopped")], [run("1")]], ["train:1"], [["train:1"]] * 2, id="cut off in Stop"),
        pytest.param(
            [[run("2", good=False, replaced=["train:1"])], [run("1", "stopped")]],
            ["train:1"],
            [["train:1"]] * 2,
            id="cut off in Launch",
        ),
        pytest.param(
            [[run("2", replaced=["train:1"])], [run("2", good=False, replaced=["train:1"])]],
            [],
            [["train:1"]] * 2,
            id="cut off while confirming",
        ),
        pytest.param([[run("1", good=False)]], [], [["train:1"]], id="the first run ever, unconfirmed"),
        pytest.param([[run("2", good=False, replaced=["old:1"])]], ["old:1"], [["old:1"]], id="another job"),
        pytest.param([[run("1"), run("2", job="old")]], [], [["train:1", "old:2"]], id="two jobs"),
    ],
)
def test_what_a_failed_pivot_goes_back_to(runs, runs_to_restore, expected):
    surveys = {f"h{n}": {"runs": each, "runs_to_restore": refs(*runs_to_restore)} for n, each in enumerate(runs)}
    assert list(_fallbacks.choose(surveys).values()) == [refs(*names) for names in expected]


PLAN = Plan(
    VERBS["pivot"], {"t": "train", "d": "train"}, pivot="ours", groups=[Group("target", ["t"]), Group("drafter", ["d"])]
)


def record(pivot="ours", hooks=None, **more):
    survey = {"runs_to_restore": [], "runs": [], "staged": {}}
    return HostRecord("train", found=survey, pivot=pivot, settings=GateSettings(hooks=hooks or {}), **more)


def waves(orders):
    return [(wave["title"], list(wave["starts"]), wave["waits"]) for wave in orders.waves]


def test_hooks_and_waves_are_ordered_and_check_mode_ends_at_the_stop():
    records = {"t": record(hooks={"pivot_after_ready": "x"}), "d": record(hooks={"pivot_before_stop": "y"})}
    real, checked = (_orders.restart(PLAN, records, "2", check) for check in (False, True))
    assert real.hooks == {"pivot_before_stop": {"d": "y"}, "pivot_after_ready": {"t": "x"}}
    assert waves(real) == [("target", ["t"], ["t"]), ("drafter", ["d"], ["t", "d"])]
    assert (list(real.stop), real.confirm, real.take_over) == (["t", "d"], ["t", "d"], [])
    assert (list(checked.hooks), checked.stop, checked.waves, checked.confirm) == (
        ["pivot_before_stop"],
        real.stop,
        [],
        [],
    )


def test_another_pivot_is_taken_over_but_not_in_check_mode():
    records = {"t": record(), "d": record(pivot="theirs")}
    assert [_orders.restart(PLAN, records, "2", check).take_over for check in (False, True)] == [["t", "d"], []]


def test_recovery_stops_only_what_was_started_and_never_follows_a_takeover():
    stopped = {"touched": True, "fallbacks": refs("train:1")}
    crashed = Attempt(launch=Launch("train", "2"), failure=Failure("Launch", "it crashed", 1))
    records = {"t": record(**stopped, forward=crashed), "d": record(**stopped)}
    orders = _orders.recovery(PLAN, records, "3")
    assert {host: (order["notes"]["reject"], order["programs"]) for host, order in orders.stop.items()} == {
        "t": ("2", [])
    }
    assert waves(orders) == [("target", ["t"], ["t"]), ("drafter", ["d"], ["t", "d"])]
    crashed.failure = crashed.failure._replace(kind=Kind.SUPERSEDED)
    orders = _orders.recovery(PLAN, records, "3")
    assert (orders.stop, orders.waves) == ({}, [])


def history(*entries):
    """Oldest first, each an id, a letter for the code, and marks.

    ! never became good, < was started again, + has other settings, and @ is of another job.
    """
    runs = [
        run(
            text[0],
            good="!" not in text,
            job="serve" if "@" in text else "train",
            variant=(text[1], "+" in text),
            likeness=(text[1], "+" in text),
            label=text[1],
            release=None,
            restored_from="<" in text,
            moment=int(text[0]),
        )
        for text in entries
    ]
    return runs[::-1]


@pytest.mark.parametrize(
    ("histories", "wanted", "expected"),
    [
        pytest.param([history("1a", "2b")], None, ["1"], id="the one before"),
        pytest.param([history("1a", "2b", "3c!")], None, ["2"], id="after a failure that was left"),
        pytest.param([history("1a", "2b", "3c!", "4b<")], None, ["1"], id="past an automatic rollback"),
        pytest.param([history("1a", "2b", "3c!", "4b<"), history("1a", "2b", "3c!")], None, ["4", "2"], id="half one"),
        pytest.param([history("1a", "2b", "3c"), history("1a", "2b!", "3c")], None, ["1", "1"], id="not good on all"),
        pytest.param([history("1a", "2b", "3a!<"), history("1a", "2b")], None, ["1", "1"], id="a rerun"),
        pytest.param([history("1a", "2b", "3c"), history("1a", "2b")], None, ["2", "2"], id="after --limit"),
        pytest.param([history("1a", "2b", "3b"), history("1a", "3b")], None, ["1", "1"], id="past a canary"),
        pytest.param([history("1a", "2a+", "3a+"), history("1a", "3a+")], None, ["1", "1"], id="one of settings"),
        pytest.param([history("1a", "2b"), history("1a", "3b")], None, ["1", "1"], id="host by host"),
        pytest.param([history("1a", "2b"), history("1a", "3c")], None, ["2", "1"], id="the later of two canaries"),
        pytest.param([history("1a", "2a"), history("1a", "2a+")], None, ["2", "1"], id="one group's settings"),
        pytest.param([history("1a", "2b"), history("1a", "3a<")], None, ["1", "3"], id="past a resume elsewhere"),
        pytest.param([history("1a", "2b!", "3c"), history("1a", "2b!")], None, ["1", "1"], id="a canary after a kill"),
        pytest.param([history("1a", "2b", "3c@")], None, ["2"], id="after a switch"),
        pytest.param([history("9a", "5b", "1c")], None, ["5"], id="whatever the clocks say"),
        pytest.param([history("1a", "2a", "3a!", "4b")], "a", ["2"], id="by label"),
        pytest.param([history("1a", "2b!", "3c")], "2", ["2"], id="by id, good or not"),
    ],
)
def test_the_run_that_rollback_chooses(histories, wanted, expected):
    chosen = _targets.for_rollback(dict(enumerate(histories)), wanted)
    assert [chosen[host]["id"] for host in range(len(histories))] == expected


@pytest.mark.parametrize("histories", [[history("1a", "2a")], [history("1a", "2b"), history("2b")]])
def test_rollback_refuses_when_no_earlier_state_will_do(histories):
    with pytest.raises(OpsError, match=r"no good run before \d differs"):
        _targets.for_rollback(dict(enumerate(histories)), None)


@pytest.mark.parametrize("wanted", [None, "older"])
def test_a_refusal_says_when_older_runs_were_not_searched(wanted):
    same = {"variant": 0, "likeness": "", "label": "", "release": "r", "restored_from": None}
    runs = [run(str(age), moment=-age, **same) for age in range(200)]
    for count in (199, 200):
        with pytest.raises(OpsError) as refusal:
            _targets.for_rollback({"a": runs[:count]}, wanted)
        assert ("only the newest 200 runs are searched" in str(refusal.value)) == (count == 200)


def test_rollback_returns_to_the_run_that_an_unfinished_pivot_stopped():
    histories = {"stopped": history("1a", "2b", "3?!"), "not reached": history("1a", "2b")}
    assert [run["id"] for run in _targets.for_rollback(histories, None).values()] == ["2", "2"]


def test_resume_refuses_a_fleet_that_an_unfinished_pivot_has_split():
    with pytest.raises(OpsError, match="run 2 never became good, and only some hosts have it"):
        _targets.for_resume({"started": history("1a", "2b!"), "not reached": history("1a")})


def test_hosts_that_disagree_on_the_order_lose_no_start():
    starts = _timeline.newest_first({"t": history("1a", "2b"), "d": history("2b", "1a")})
    assert [sorted(start) for start in starts] == [["d", "t"]] * 2


@pytest.mark.parametrize(
    ("ours", "theirs", "their_host", "is_refused"),
    [
        (None, "all", "h", True),
        ([], "", "renamed", True),
        (["0", "1"], "1", "renamed", True),
        ([], None, "h", True),
        (["0"], "1", "h", False),
        (["0"], None, "h", False),
        ([], "", "peer", False),
    ],
)
def test_a_namesake_is_refused_only_where_nothing_tells_it_apart(ours, theirs, their_host, is_refused):
    other = {"state_dir": "/old", "host": their_host, "run": "1", "pid": 7, "user": "root", "gpus": theirs}
    with pytest.raises(OpsError, match="run 1, pid 7") if is_refused else nullcontext():
        _refusals.refuse_namesakes("train", "h", ours, [other], ["h", "peer"])


def surveyed(used_mib=0, forbidden=(), gpu_holders=(), other_jobs=(), unkept=None, **settings):
    survey = {
        "gpus": [{"index": 3, "used_mib": used_mib}],
        "obstacles": {"forbidden": forbidden, "gpu_holders": gpu_holders, "other_jobs": other_jobs, "unkept": unkept},
    }
    return {"h": HostRecord("train", found=survey, settings=GateSettings(**settings))}


@pytest.mark.parametrize(
    ("obstacle", "message", "remedy"),
    [
        ({"used_mib": None}, "GPU 3 is unknown", {"processes_only": True}),
        ({"other_jobs": [{"job": "serve", "host": "h", "text": ""}]}, "add serve to stop_jobs", {"other_jobs": []}),
        ({"unkept": "no room"}, "no room", {"unkept": None}),
        ({"forbidden": ["pid 7"]}, "may not signal pid 7", {"forbidden": []}),
        ({"gpu_holders": ["GPU 3: pid 7"]}, "would stay busy", {"force": True}),
        ({"gpu_holders": ["GPU 3: pid 7"]}, "would stay busy", {"hooks": {"pivot_before_stop": "x"}}),
    ],
)
def test_a_stop_that_must_fail_is_refused_beforehand(obstacle, message, remedy):
    with pytest.raises(OpsError, match=message):
        _refusals.refuse_doomed_stop(surveyed(**obstacle))
    _refusals.refuse_doomed_stop(surveyed(**{**obstacle, **remedy}))
