"""From logs to the change that history shows, and the cache that saves reading them again."""

import re

import pytest

from plugins.module_utils._log import _metrics
from plugins.module_utils._log._patterns import Patterns
from plugins.module_utils._log._reader import Reader
from plugins.plugin_utils._reports import _history, _history_cells, _history_page
from plugins.plugin_utils._reports._history_changes import Terms
from plugins.plugin_utils._roles._history_cache import Cache


@pytest.fixture
def rows(tmp_path):
    def rows(*runs, step=None):
        """Each run is its setup, its values by step and any further fields, oldest first."""
        found = []
        for number, (setup, values, *more) in enumerate(runs):
            (tmp_path / "log").write_text("".join(f"step={at} v={value}\n" for at, value in values.items()))
            metrics = _metrics.measure(Reader(str(tmp_path / "log"), patterns=Patterns(step=step)), warmup=10)
            run = dict.fromkeys(("failure", "restored_from"))
            run.update(job="train", id=str(number), label="", state="stopped", good=True, started_at=0, seconds=1)
            run["resumed"] = bool(more)
            found.insert(0, {**run, "moment": number, "origin": {}, "setup": setup, "metrics": metrics, **dict(more)})
        return _history.combine({"a": found}, Terms(10, None, True))

    return rows


def changes(rows):
    return [_history_cells.metric_cells(row, "v")[2] for row in rows]


def flat(value):
    return dict.fromkeys(range(1, 61), value)


def falling(steps, every=1):
    return {step: 10 / step**0.5 for step in range(every, steps + 1, every)}


def test_a_run_that_is_only_shorter_has_not_changed(rows):
    found = rows((0, falling(280)), (1, falling(140)))
    assert found[1]["metrics"]["v"]["median"] > 1.37 * found[0]["metrics"]["v"]["median"]
    assert changes(found) == ["", "~+0.0%"]
    first, last = found[1]["metrics"]["v"]["window"]
    assert first == 11 and 128 < last <= 140


def test_a_slow_warm_up_counts_for_nothing_and_is_not_plotted(rows):
    found = rows((0, dict.fromkeys(range(1, 16), 100)), (1, {step: 100 if step > 10 else 1 for step in range(1, 16)}))
    assert changes(found) == ["", "~+0.0%"]
    curves = re.findall(r'</title><polyline points="(.*?)"', _history_page.render(found, ["v"], {}, Terms(10)))
    assert [len(curve.split()) for curve in curves] == [5, 5]


def test_a_run_that_logs_less_often_is_compared_at_the_same_steps(rows):
    runs = (0, falling(400)), (1, falling(400, every=4))
    by_step = rows(*runs)
    assert abs(by_step[1]["metrics"]["v"]["change_percent"]) < 1
    assert by_step[1]["metrics"]["v"]["series"][-1][0] == 400
    assert ">step</text>" in _history_page.render(by_step, ["v"], {}, Terms(10, 5, True))


def test_a_job_step_that_matches_nothing_is_named(rows):
    assert "v: job_step matches nothing" in _history_cells.notes(rows((0, flat(1)), step="iter (.)"), ["v"])[0]


def test_the_runs_of_an_h200_are_noise_and_more_layers_are_not(rows):
    same = [(0, flat(value)) for value in (128578, 135954, 133620, 144104)]
    assert changes(rows(*same, (1, flat(106406)))) == ["", "~+5.7%", "~-1.7%", "~+7.8%", "-26.2%"]
    assert changes(rows(*same, (1, flat(133000))))[-1] == "~-7.7%"
    assert changes(rows(same[-1], (1, flat(133000))))[-1] == "-7.7%"


def test_a_rate_changes_by_total_work_over_total_time(tmp_path):
    def typical(rate_of):
        (tmp_path / "log").write_text("".join(f"step={step} tok/s={rate_of(step)}\n" for step in range(1, 61)))
        found = _metrics.measure(Reader(str(tmp_path / "log")), warmup=10)["tok/s"]
        return found["median"], found["typical"], found["windows"][-1]

    assert typical(lambda step: 2100 if step % 10 else 100) == (2100, 700, [60, 700])


def test_a_resumed_or_very_short_run_says_little_and_a_cold_start_stands_in(rows):
    found = rows((0, flat(4)), (0, flat(1), ("restored_from", "0")), (1, flat(2)), (2, {1: 3}))
    assert changes(found) == ["", "?-75.0%", "-50.0%", "?+50.0%"]


def test_the_cache_gives_back_what_was_read_and_survives_damage(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    about = {"step": 7, "names_cut": False}
    slow = {"stamp": "b", "metrics": {"v": {"error": "too slow"}}, **about}
    Cache("train", "a", "state").keep([{"stamp": "a", "metrics": {"v": {"last": 1}}, **about}, slow, {}])
    runs = [{"stamp": "a"}, {"stamp": "b"}]
    Cache("train", "a", "state").fill(runs)
    assert runs == [{"stamp": "a", "metrics": {"v": {"last": 1}}, **about}, {"stamp": "b"}]
    assert not Cache("train", "other", "state").known
    (file,) = tmp_path.glob("*/*")
    file.write_text("{")
    assert not Cache("train", "a", "state").known
