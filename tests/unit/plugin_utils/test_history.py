"""Combining the hosts' runs, and showing them."""

import json
import re
from datetime import datetime
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.plugin_utils._reports import _chart, _history, _history_cells, _history_page, _history_report

TERMS = {"trial_warmup": 0, "trial_tolerance": "", "history_metrics": "", "history_width": 120}


def run(run_id, by="pivot", value=None, last=None, **fields):
    metric = {"last": last or value, "median": value, "count": 1, "skipped": 0, "series": [[1, value]]}
    metric["windows"] = [[1, value]]
    return {
        **dict.fromkeys(("exit", "failure", "release", "command", "log", "restored_from")),
        **{"job": "train", "id": run_id, "label": "", "state": "stopped", "good": True, "started_at": 0, "seconds": 1},
        "moment": int(run_id) if run_id.isdigit() else 0,
        "setup": run_id,
        "resumed": bool(fields.get("restored_from")),
        "origin": {"by": by, "user": "root"},
        "metrics": {} if value is None else {"m": metric},
        **fields,
    }


def outcomes(**histories):
    return [cells["Outcome"] for cells in _history_cells.cells(_history.combine(histories))]


def test_a_failed_pivot_and_its_rollback():
    restored = run("3", "automatic rollback", state="running", restored_from="1")
    assert outcomes(
        a=[restored, run("2", good=False, state="crashed", failure="crashed"), run("1")],
        b=[restored, run("1")],
    ) == ["stopped", "failed, rolled back", "running (restored)"]


def test_a_good_run_is_not_blamed_for_a_stop_that_failed():
    assert outcomes(a=[run("2", "automatic rollback", restored_from="1"), run("1")])[0] == "stopped"


def test_a_run_that_a_rollback_brings_back_was_not_rolled_back():
    assert outcomes(a=[run("2", "rollback", restored_from="1"), run("1")]) == ["stopped", "stopped (restored)"]


def test_a_rollback_by_hand_and_a_pivot_that_was_cut_off():
    history = [run("4", good=False), run("3", "rollback", restored_from="1"), run("2"), run("1")]
    assert outcomes(a=history)[1:] == ["stopped, rolled back", "stopped (restored)", "stopped (unconfirmed)"]


def test_a_trial_shows_its_verdict_and_a_discarded_one_has_not_failed():
    discarded = run("2", "trial", good=False, verdict="worse")
    history = [run("5", "trial", good=False), run("4", "trial", verdict="better")]
    history += [run("3", "automatic rollback", restored_from="1"), discarded]
    assert outcomes(a=history) == [
        "stopped (trial: worse, not kept)",
        "stopped (restored)",
        "stopped (trial: better, kept)",
        "stopped (trial: never judged)",
    ]


def test_the_time_to_ready_is_the_slowest_hosts():
    rows = _history.combine({"a": [run("2"), run("1", ready_seconds=3)], "b": [run("1", ready_seconds=8.2)]})
    assert [cells["Ready"] for cells in _history_cells.cells(rows)] == ["8.2 s", ""]


def test_a_resume_is_no_rollback():
    history = [run("2", "resume", restored_from="1"), run("1", state="crashed")]
    assert outcomes(a=history) == ["crashed", "stopped (resumed)"]


def test_one_crashed_host_decides_the_outcome():
    assert outcomes(a=[run("1", state="running")], b=[run("1", state="crashed")]) == ["crashed"]


def test_runs_are_in_order_across_hosts_and_whatever_their_ids():
    rows = _history.combine({"a": [run("3"), run("1")], "b": [run("2"), run("1")]})
    assert [(row["id"], list(row["hosts"])) for row in rows] == [("1", ["a", "b"]), ("2", ["b"]), ("3", ["a"])]
    assert [row["id"] for row in _history.combine({"a": [run("first"), run("zeroth")]})] == ["zeroth", "first"]
    from_a_slow_clock = {"a": [run("1", moment=5)], "b": [run("2", moment=4)]}
    assert [row["id"] for row in _history.combine(from_a_slow_clock)] == ["2", "1"]


def test_hosts_combine_by_median_and_silent_ones_do_not_count():
    values = {"a": 10, "b": 90, "c": 20, "d": None}
    (row,) = _history.combine({host: [run("1", value=value)] for host, value in values.items()})
    metric = row["metrics"]["m"]
    assert (metric["last"], metric["median"], metric["series_host"], metric["series"]) == (20, 20, "c", [[1, 20]])


def test_one_diverged_host_shows():
    (row,) = _history.combine({"a": [run("1", value=1)], "b": [run("1", value=1, last="nan")]})
    assert _history_cells.metric_cells(row, "m") == ["nan", "1", ""]


def test_a_change_is_from_the_jobs_nearest_run_with_the_metric():
    runs = [run("5", value=-1), run("4", value=-2), run("3"), run("1", value=0)]
    rows = _history.combine({"a": runs, "b": [run("2", value=7, job="other")]})
    assert [_history_cells.metric_cells(row, "m")[2] for row in rows] == ["", "", "", "-2", "+50.0%"]
    assert rows[3]["metrics"]["m"]["compared_with"] == "1"


def present(runs, /, check=False, **wishes):
    settings = {f"history_{name}": value for name, value in {"runs": 1, **wishes}.items()}
    reading = {"error": None, "runs": runs, "settings": {**TERMS, **settings, "job_metrics": {"m": "", "typo": ""}}}
    return _history_report.present({"a": reading, "b": {"error": "unreachable"}}, check)


def test_the_json_has_the_shown_runs_and_the_missing_hosts(tmp_path):
    report = present([run("2", value=3), run("1", value=2)], json=str(tmp_path / "new/h.json"))
    data = json.loads((tmp_path / "new/h.json").read_text())
    assert [(row["id"], row["metrics"]["m"]["change_percent"]) for row in data["runs"]] == [("2", 50)]
    assert data["errors"] == {"b": "unreachable"}
    assert "typo: nothing in these logs matches its name, or its regex in job_metrics" in report.notes
    assert "series" not in report.data["runs"][0]["metrics"]["m"]


def test_a_crash_has_the_cause_of_the_host_that_failed_by_itself_in_every_form(tmp_path):
    crashed = {"state": "crashed", "exit": "status 1"}
    histories = {
        "a": [run("1", cause="RuntimeError: Connection closed by peer", seconds=0, **crashed)],
        "b": [run("1", cause="OSError: <disk> full", **crashed)],
    }
    settings = {"history_runs": 1, "job_metrics": {}, **{f"history_{x}": str(tmp_path / x) for x in ("json", "html")}}
    settings.update(TERMS)
    readings = {host: {"error": None, "runs": runs, "settings": settings} for host, runs in histories.items()}
    report = _history_report.present(readings, False)
    (row,) = json.loads((tmp_path / "json").read_text())["runs"]
    assert row["cause"] == row["hosts"]["b"]["cause"] == report.data["runs"][0]["cause"] == "OSError: <disk> full"
    assert "1 on b: crashed (status 1): OSError: <disk> full" in report.notes
    assert "OSError: <disk> full" in Page((tmp_path / "html").read_text()).text


@pytest.mark.parametrize("failure", ["the job crashed", "the job crashed: KeyError: 1"])
def test_a_failed_launch_shows_its_cause_once(failure):
    rows = _history.combine({"a": [run("1", state="crashed", failure=failure, cause="KeyError: 1")]})
    assert _history_cells.notes(rows, [])[1:] == ["1 on a: the job crashed: KeyError: 1"]


@pytest.mark.parametrize(
    ("found", "note"),
    [
        ({"skipped": 3}, "m: its regex in job_metrics matches these logs, but yields no number"),
        ({"skipped": 3, "last": "nan"}, "m: the medians leave out 3"),
        ({"error": "the regex /x/ takes too long"}, "m: the regex /x/ takes too long"),
    ],
)
def test_a_metric_says_what_is_wrong_with_it(found, note):
    metric = {"last": None, "median": None, "count": 0, "skipped": 0, "series": [], **found}
    (line,) = _history_cells.notes(_history.combine({"a": [run("1", metrics={"m": metric})]}), ["m"])
    assert line.startswith(note)


def test_the_change_beside_a_verdict_is_the_trials():
    held = {"metric": "loss", "value": 3, "against": 2}
    comparison = {"metric": "m", "value": 171, "against": 200, "baseline": "0", "within_noise": False}
    tried = run("2", "trial", value=239, verdict="worse", comparison={**comparison, "failed_hold": held})
    tried["metrics"]["loss"] = tried["metrics"]["m"]
    row = _history.combine({"a": [tried, run("1", value=200)]})[1]
    assert [_history_cells.value_and_change(row, name) for name in ("m", "loss")] == ["171 -14.5%", "3 +50.0%"]


def test_a_crash_has_its_time_of_day_and_its_step():
    rows = _history.combine({"a": [run("1", state="crashed", started_at=1.8e9, seconds=75, step=142)]})
    at = datetime.fromtimestamp(1.8e9 + 75).isoformat(" ")
    assert _history_cells.notes(rows, [])[0] == f"1 ended at {at}, at step 142"


def test_the_table_fits_its_width_and_says_what_it_leaves_out():
    def busy(number):
        run_id = f"20260314-09150{number}-1234f"
        files = {"path": f"/srv/train/runs/00000{number}_{run_id}/files", "bytes": 3 << 30, "whole": number > 1}
        origin = {"by": "trial", "user": "somebody", "commit": "0123456789", "dirty": True}
        found = run(run_id, value=123456 + number, label="l" * 60, verdict="inconclusive", good=False, files=files)
        metrics = dict.fromkeys(("m", "loss", "val_loss", "typo"), found["metrics"]["m"])
        return {**found, "origin": origin, "metrics": metrics, "moment": number, "failure": None, "ready_seconds": 9}

    narrow, wide = (present([busy(2), busy(1)], runs=2, width=width) for width in (120, 0))

    assert max(map(len, narrow.body)) <= 120 < max(map(len, wide.body))
    assert [(row["m "], row["FILES"]) for row in narrow.rows] == [("123457", ">3.0 GiB"), ("123458 +0.0%", "3.0 GiB")]
    assert "Files: /srv/train/runs/*_RUN/files" in narrow.notes
    assert "COMMIT" in wide.rows[0] and re.search(r"Not shown: .*COMMIT", narrow.notes[-1] + narrow.notes[-2])
    assert narrow.data["runs"][0]["files"]["bytes"] == 3 << 30


def test_check_mode_writes_nothing_and_a_bad_path_fails_after_the_table(tmp_path):
    assert present([], True, html=str(tmp_path / "h.html")).notes[-1].startswith("Would write")
    assert not list(tmp_path.iterdir())
    report = present([run("1")], html=str(tmp_path))
    assert [row["RUN"] for row in report.rows] == ["1"]
    assert report.problems == {"a": f"Cannot write history_html: Is a directory: {tmp_path}"}


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes.update(name for name, _value in attrs)

    def handle_data(self, data):
        self.text += data


def test_text_stays_text_on_the_page():
    text = '"><script>a</script><img src=x>'
    odd = run(text, value=1, job=text, label=text, failure=text, origin={"user": text, "awx_job": text})
    odd["metrics"][text] = odd["metrics"]["m"]
    page = Page(_history_page.render(_history.combine({text: [odd, run("1", value=2)]}), ["m", text], {text: text}))
    assert not {"script", "img", "link"} & set(page.tags)
    assert not {"src", "href"} & page.attributes
    assert text in page.text
    assert page.tags.count("g") == 3


@given(st.lists(st.floats(-1e300, 1e300), min_size=1, max_size=4))
def test_any_values_are_drawn_inside_the_chart(values):
    svg = _chart.chart("m", [_chart.Curve("run", "r0", list(enumerate(values, 1)))])
    points = [point.split(",") for point in re.search(r'points="(.*?)"', svg)[1].split()]
    assert all(0 <= float(x) <= 620 and 0 <= float(y) <= 300 for x, y in points)


def test_ticks_are_round():
    assert _chart.ticks(0.013, 0.049) == pytest.approx([0.01, 0.02, 0.03, 0.04, 0.05])
