"""Where entries go, which jobs are refused, and how entries are ranked."""

import json

import pytest

from plugins.module_utils._base._errors import OpsError
from plugins.plugin_utils._fleet._placing import Candidate, place
from plugins.plugin_utils._fleet._records import HostRecord
from plugins.plugin_utils._fleet._verbs import VERBS
from plugins.plugin_utils._play._submit_gates import _refuse_unfit
from plugins.plugin_utils._reports._reading_verbs import compose
from plugins.plugin_utils._reports._report import as_data
from plugins.plugin_utils._settings._variables import Settings


def host(gpus=2, model="H100", wanted=1, length=0, work=0, is_held_up=False):
    return Candidate([model] * gpus, wanted, length, work, is_held_up)


@pytest.mark.parametrize(
    ("hosts", "counts"),
    [
        ({"a": host(), "b": host()}, {"a": 3, "b": 3}),
        ({"a": host(), "b": host(gpus=4)}, {"a": 2, "b": 4}),
        ({"a": host(work=9), "b": host()}, {"b": 6}),
        ({"a": host(is_held_up=True), "b": host(work=9)}, {"b": 6}),
        ({"a": host(), "b": host(model="A100")}, {"a": 6}),
        ({"a": host(wanted=4), "b": host(gpus=4, wanted=4, work=9)}, {"b": 6}),
        ({"a": host(length=1999), "b": host(work=9)}, {"a": 1, "b": 5}),
    ],
)
def test_entries_go_to_like_hosts_with_the_least_work(hosts, counts):
    assert {name: len(entries) for name, entries in place(range(6), hosts).items()} == counts


@pytest.mark.parametrize(
    ("only", "why"), [(host(wanted=3), "none has the 3 GPUs .* a has 2"), (host(length=1995), "at most 2000")]
)
def test_what_does_not_fit_is_refused(only, why):
    with pytest.raises(OpsError, match=why):
        place(range(6), {"a": only})


@pytest.mark.parametrize(
    ("variables", "why"),
    [
        ({"launch_command": "torchrun --nnodes=2 t.py"}, "spans hosts, as --nnodes=2"),
        ({"launch_args": "--num_machines 4"}, "spans hosts, as --num_machines 4"),
        ({"launch_command": "torchrun --node-rank $DFLASH_RANK t.py"}, "spans hosts, as DFLASH_RANK"),
        ({"pivot_order": ["target", "drafter"]}, "spans hosts, as pivot_order"),
        ({"deploy_links": {"/root/t.py": "t.py"}}, "deploy_links"),
        ({"submit_gpus": 1, "launch_env": {"CUDA_VISIBLE_DEVICES": "2,3"}}, "use job_gpus"),
        ({"trial_metric": "score"}, "higher or lower"),
        ({"launch_command": "torchrun --nnodes 1 --nproc-per-node 2 t.py"}, None),
    ],
)
def test_which_jobs_cannot_be_queued(variables, why):
    given = Settings(variables.get), HostRecord("train", ranks={"DFLASH_HOST_COUNT": "2"})
    if why is None:
        assert _refuse_unfit(*given) is None
    else:
        with pytest.raises(OpsError, match=why):
            _refuse_unfit(*given)


def report(*entries, **variables):
    ended = []
    for number, (label, loss, gpus) in enumerate(entries):
        result = {"problem": None, "value": None, "loss": "loss", "step": 9, "seconds": 1.0}
        result.update(metrics={"loss": loss, "tok/s": loss}, kinds={"loss": "loss", "tok/s": "rate"})
        naming = {"id": f"{number:04d}", "run": f"{number:04d}", "label": label, "setup": label, "gpus": gpus}
        ended.append({**naming, "metric": "", "goal": None, "by": "window", "window": "", "result": result})
    queue = {"state": "empty", "why": None, "pause": None, "waiting": 0, "running": [], "borrowed": None}
    reading = {"job": "train", "error": None, "hints": [], "settings": Settings(variables.get).read_by("queue")}
    return as_data(compose(VERBS["queue"], {"h": {**reading, "queue": queue, "ended": ended}}, False))


def rows(ranking, key):
    return [(row["label"], row[key]) for row in ranking["rows"]]


def test_repeats_tell_which_differences_are_noise():
    once = [("far", 2.61, "H"), ("best", 2.301, "H"), ("near", 2.314, "H")]
    assert rows(report(*once)["rankings"][0], "within_noise") == [("best", None), ("near", None), ("far", None)]
    twice = report(*once, ("best", 2.309, "H"), ("near", 2.306, "H"))
    assert rows(twice["rankings"][0], "within_noise") == [("best", None), ("near", True), ("far", False)]
    assert "~+0.2%" in twice["text"] and " +13.2%" in twice["text"]


def test_unlike_gpus_are_ranked_apart_and_by_the_metric_that_is_asked_for():
    found = report(("a", 1, "H"), ("b", 2, "H"), ("a", 3, "A"), trial_metric="tok/s")["rankings"]
    assert {each["gpus"]: rows(each, "value") for each in found} == {"H": [("b", 2), ("a", 1)], "A": [("a", 3)]}


@pytest.mark.parametrize(
    ("metric", "loss", "caveat"),
    [("tok/s", 9, "fast ended with loss 9, and base with 2"), ("tok/s", 2.03, None), ("loss", 9, None)],
)
def test_a_first_place_that_has_learnt_less_is_pointed_out(metric, loss, caveat):
    found = report(("base", 2, "H"), ("fast", loss, "H"), trial_metric=metric)
    assert found["rankings"][0]["caveat"] == caveat and (f"But {caveat}" in found["text"]) == bool(caveat)


def test_a_thousand_entries_make_a_small_report_that_has_the_best_and_the_newest():
    found = report(*((f"e{number}", 1.0 + number, "H") for number in range(1000)))
    assert [row["rank"] for row in found["rankings"][0]["rows"]] == [*range(1, 21), *range(996, 1001)]
    assert found["counts"]["finished"] == 1000 and len(json.dumps(found)) < 10_000
