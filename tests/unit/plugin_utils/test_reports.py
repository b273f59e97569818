"""What status and logs print, from readings."""

import re

from hypothesis import given
from hypothesis import strategies as st

from plugins.plugin_utils._fleet._verbs import VERBS
from plugins.plugin_utils._reports import _reading_verbs, _report
from plugins.plugin_utils._roles._bringing_home import safe_name


def summarise(verb, **readings):
    readings = {host: {"job": "train", "error": None, "hints": [], **each} for host, each in readings.items()}
    report = _reading_verbs.compose(VERBS[verb], readings, False)
    return _report.as_data(report), report.problems


def test_many_gpus_make_a_range_and_unreadable_ones_a_question_mark():
    gpus = [{"index": n, "used_mib": 100 + n, "total_mib": 800, "utilization": n * 10 or None} for n in range(8)]
    summary, verdicts = summarise(
        "status", a={"state": "never ran", "gpus": gpus}, b={"state": "never ran", "gpus": None}
    )
    assert re.search(r"^a +never ran +8 GPUs: 100-107/800 +10-70%\nb +never ran +\? +-$", summary["text"], re.M)
    assert (summary["ok"], verdicts) == (True, {})


def test_status_shows_the_crash_of_the_host_that_failed_by_itself():
    def crashed(seconds, cause):
        run = {"id": "1", "state": "crashed", "exit": "status 1", "failure": None, "log_bytes": 1, "started_at": 0}
        return {"state": "crashed", "run": {**run, "seconds": seconds, "cause": cause}, "traceback": [cause]}

    hosts = {"a": crashed(3, "KeyError: 1"), "b": crashed(1, "Connection reset by peer"), "c": crashed(2, "OSError: 2")}
    summary, _verdicts = summarise("status", **hosts)
    assert summary["headline"] == "Status of train: 3 crashed. Cause: OSError: 2"
    assert summary["text"].endswith("First traceback on c:\n    OSError: 2")


def test_a_fleet_without_a_job_is_no_success():
    summary, verdicts = summarise("status", a={"job": None})
    assert (summary["ok"], list(verdicts)) == (False, ["a"])


def test_a_named_run_must_exist_on_some_host():
    run = {"id": "1", "label": "", "state": "stopped", "exit": None, "log": "x", "log_bytes": 1, "log_age_seconds": 1}
    missing = {"runs": [], "settings": {"logs_run": "1"}}
    assert summarise("logs", a={**missing, "runs": [run]}, b=missing)[0]["ok"]
    assert "no run has the id or label '1'" in summarise("logs", b=missing)[1]["b"]
    assert summarise("logs", b={"runs": [], "settings": {"logs_run": ""}})[0]["ok"]


def test_the_published_text_is_bounded_and_keeps_both_ends():
    text = _report.bounded({"text": "first" + "x" * 10**6 + "last"})["text"]
    assert (text[:5], text[-4:], len(text) < 70_000) == ("first", "last", True)


@given(st.text(), st.sampled_from(["", "..", "../", "/", "-", "x" * 300]))
def test_file_names_are_plain_and_distinct(text, start):
    name = safe_name(start + text + "/")
    assert re.fullmatch(r"\w[\w.-]{0,120}", name, re.ASCII)
    assert name != safe_name(start + text + "?")
