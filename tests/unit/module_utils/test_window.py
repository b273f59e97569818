"""The values that a trial takes from a log."""

import json
import struct

import pytest

from plugins.module_utils._log._reader import Reader
from plugins.module_utils._log._window import Measurement, Terms


def measurement(folder, state=None, metric="v", **terms):
    reader = Reader(str(folder / "log"), str(folder / "clock"))
    return Measurement(reader, Terms(metric, **{"warmup": 2, "samples": 4, "nan_window": 6, **terms}), state)


def values(*numbers, name="v"):
    return "".join(f"{name}={number}\n" for number in numbers)


def steps(*numbers):
    return "".join(f"step {number}\nv={number}\n" for number in numbers)


def norms(*numbers):
    return "".join(f"v=1 grad_norm={number}\n" for number in numbers)


@pytest.mark.parametrize(
    ("text", "terms", "expected"),
    [
        (values(90, 90, 1, 2, 3, 4, 90), {}, {"values": {"v": 2.5}, "count": 4, "diverged": None}),
        (values(90, 90, 1, 2, 3), {}, {"values": {}, "reached": 5}),
        (values("inf", 90, 1, 1, "n/a", 1, 1), {}, {"values": {"v": 1}, "diverged": None}),
        (values(1, 1, 1, 1, 1, 1, "inf"), {}, {"diverged": "the last value of v is nan or inf"}),
        (norms(1, 1, 1, "nan", 1, "nan"), {}, {"values": {"v": 1}, "diverged": None, "skipped": {"grad_norm": 2}}),
        (norms(1, *["nan"] * 5), {}, {"diverged": "grad_norm is nan or inf in 5 of its last 6 values"}),
        ("v=0 val_loss=nan model=nanogpt\n" * 6, {}, {"values": {"v": 0}, "diverged": None}),
        ("v=90\n" + steps(1, 2, 3, 5, 6, 7), {}, {"values": {"v": 5}, "count": 3}),
        (steps(500, 1000, 1500), {}, {"values": {}, "count": 2}),
        (steps(500, 1000, 1500, 2000, 2500), {}, {"values": {"v": 1500}, "origin": 0}),
        (steps(501, 502, 503, 504, 505, 506), {}, {"values": {"v": 504.5}, "origin": 500}),
        (values(1, 1, 100, 100, 100, 20, name="tok/s"), {"metric": "tok/s"}, {"values": {"tok/s": 50}}),
        (values(1, 1, 0, 0, 20, 20, name="tok/s"), {"metric": "tok/s"}, {"values": {"tok/s": 10}}),
        (values("9s", "1s", "100ms", "100ms", "100ms", "2.1s"), {}, {"values": {"v": 0.6}, "unit": "s"}),
        (steps(*range(1, 9)) + "loss=3\nstep 9\nloss=2\n", {"hold": ["loss"]}, {"values": {"v": 4.5, "loss": 3}}),
    ],
)
def test_a_log_gives_the_same_window_however_it_is_cut(tmp_path, text, terms, expected):
    state = None
    for length in range(len(text) + 1):
        (tmp_path / "log").write_text(text[:length])
        piecewise = measurement(tmp_path, state, **terms)
        piecewise.follow(growing=True)
        state = json.loads(json.dumps(piecewise.state))
    whole = measurement(tmp_path, **terms)
    whole.follow(growing=False)
    assert piecewise.window("1", False) == whole.window("1", False)
    assert expected.items() <= whole.window("1", False).items()


def earlier(folder, text, finished=False, **terms):
    (folder / "log").write_text(text)
    found = measurement(folder, **terms)
    found.look_back(growing=False)
    return found.window("1", finished)


@pytest.mark.parametrize(("by", "value"), [("window", 4.5), ("final", 2), ("best", 1)])
def test_a_window_the_final_value_or_the_best(tmp_path, by, value):
    text = values(0, 9, 6, 5, 4, 3, 1, 2)
    assert earlier(tmp_path, text, True, by=by, goal="lower")["values"] == {"v": value}
    assert bool(earlier(tmp_path, text, False, by=by)["values"]) == (by == "window")


def test_one_result_at_the_end_is_enough(tmp_path):
    assert earlier(tmp_path, "step=1\nstep=2\nv:    0.9979\n", finished=True)["values"] == {"v": 0.9979}


def test_speed_is_the_windows_steps_over_its_seconds(tmp_path):
    times = [0, 30, 31, 32, 35, 36, 99]
    (tmp_path / "clock").write_bytes(b"".join(struct.pack("<Qd", 7 * n, at) for n, at in enumerate(times, 1)))
    assert earlier(tmp_path, values(*range(1, 8), name="step"), metric="speed")["values"] == {
        "speed": pytest.approx(4 / 6)
    }


def test_a_baseline_that_diverged_only_after_its_window_is_sound(tmp_path):
    assert {"values": {"v": 1}, "diverged": None}.items() <= earlier(tmp_path, values(*[1] * 6, *["nan"] * 9)).items()


def test_a_baseline_that_its_guard_restarted_within_its_window_is_too_short(tmp_path):
    text = values(1, 1, 1, 1) + "\n--- dflash.ops: attempt 2 ---\n" + values(1, 1, 1, 1)
    assert {"values": {}, "reached": 4}.items() <= earlier(tmp_path, text, finished=True).items()
