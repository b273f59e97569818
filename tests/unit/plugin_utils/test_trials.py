"""A trial's and a sweep's decisions, and how often the verdict is wrong."""

import pytest
from verdicts import NOISES, RULES, host, rates, trial_of, window

from plugins.module_utils._base._errors import OpsError
from plugins.plugin_utils._fleet import _noise, _sweeps, _trials, _verdicts
from plugins.plugin_utils._fleet._records import Attempt, Failure, HostRecord
from plugins.plugin_utils._fleet._trial_records import Result
from plugins.plugin_utils._settings._variables import Settings

H200 = [128578, 135954, 133620, 144104]
AS_IN_1_1_0 = {"repeats": 0, "tolerance": 5}


def judged(new, old, is_last=True, others=(), **rules):
    trial = _trials.begin({"a": host(*old, rules=RULES._replace(**rules), others=others)}, True)
    trial.sides[""].samples = [_trials.sample({"a": window(each)}, trial) for each in new]
    return _verdicts.judge(trial, "", is_last)


@pytest.mark.parametrize(
    ("new", "old", "rules", "expected"),
    [
        ([104], [100], AS_IN_1_1_0, "same"),
        ([106], [100], AS_IN_1_1_0, "better"),
        ([106], [100], {**AS_IN_1_1_0, "goal": "lower"}, "worse"),
        ([-94], [-100], AS_IN_1_1_0, "better"),
        ([106], [100], {}, "inconclusive"),
        ([0], [0, 0], {}, "same"),
        ([101], [100, 100.1, 99.9], {}, "better"),
        ([101], [100, 100.1, 99.9], {"tolerance": 2}, "same"),
        ([2.32], [2.31, 2.31, 2.31], {}, "same"),
        ([144104], H200[:3], {}, "same"),
        ([106406, 113729], H200, {}, "worse"),
        ([150], [70, 100, 130], {}, "same"),
    ],
)
def test_the_verdict(new, old, rules, expected):
    assert judged(new, old, **rules).verdict == expected


@pytest.mark.parametrize(("freedom", "expected"), [(1, 12.706), (2, 4.303), (5, 2.571), (6, 2.447), (30, 2.042)])
def test_students_t_is_that_of_the_tables(freedom, expected):
    assert _noise._critical(freedom, 0.05) == pytest.approx(expected, abs=0.001)


def test_the_noise_of_other_codes_repeats_lets_one_run_decide_and_a_wild_one_does_not_hide_a_change():
    quiet = [[50.1, 50.2, 50.15, 50.1], [70.3, 70.2, 70.35]]
    assert judged([97.1], [100.1], is_last=False).verdict == "unclear"
    assert judged([97.1], [100.1], is_last=False, others=quiet).verdict == "worse"
    assert judged([97.1], [100.1], is_last=False, others=[*quiet, [10.1, 90.1]]).verdict == "worse"


@pytest.mark.parametrize("noise", [0.001, 0.01, 0.05])
def test_from_the_first_trial_noise_is_seldom_a_change_and_five_times_the_noise_is_seen(noise):
    """tests/benchmark has more trials, and other kinds of noise."""
    assert rates(NOISES["normal"], noise, 0, 600)["same"] >= 0.92
    assert rates(NOISES["normal"], noise, 5, 200)["better"] >= 0.9
    assert rates(NOISES["normal"], noise, -5, 200)["worse"] >= 0.9


def test_an_h200s_noise_is_the_same_and_half_as_fast_again_is_better():
    assert rates(NOISES["normal"], 0.048, 0, 600, known=1)["same"] >= 0.92
    assert rates(NOISES["normal"], 0.048, 0.5 / 0.048, 200, known=2)["better"] >= 0.97


def test_once_the_noise_is_known_one_run_usually_decides():
    assert rates(NOISES["normal"], 0.01, 0, 200, known=12)["one run"] > 0.6
    assert rates(NOISES["normal"], 0.01, 8, 200, known=12)["one run"] > 0.9


def test_the_sides_take_turns_within_the_budget_and_a_kept_trial_ends_on_its_own_run():
    values = {"": iter([110.5, 106.5, 105.5, 105.5]), None: iter([104.5, 103.5, 103.5])}
    order = []
    trial = trial_of([100.5], lambda label: order.append(label) or next(values[label]))
    assert (order, trial.repeats) == (["", None, "", None, "", None, ""], 6)


@pytest.mark.parametrize(
    ("windows", "expected"),
    [
        ({}, 300),
        ({"silent": window(1)}, 300),
        ({"b": window(None)}, "on b, v was never logged"),
        ({"silent": window(None, diverged="loss is nan")}, "on silent, loss is nan"),
        ({"silent": window(None, alarm=True)}, "on silent, the guard raised an alarm or restarted the run"),
    ],
)
def test_the_hosts_that_logged_the_baseline_count_and_any_can_spoil_it(windows, expected):
    trial = _trials.begin({"a": host(100), "b": host(200), "silent": host(None)}, True)
    found = _trials.sample({"a": window(200), "b": window(400), "silent": window(None), **windows}, trial)
    assert trial.baseline.samples[0].values == {"v": 150}
    assert (found if isinstance(found, str) else found.values["v"]) == expected


def test_a_repeat_counts_only_if_it_is_sound_on_every_logging_host():
    def baseline(**hosts):
        return [(each.run, each.values["v"]) for each in _trials.begin(hosts, True).baseline.samples]

    short, diverged = window(None, "0"), window(1, "1", diverged="v is nan")
    assert baseline(a=host(short, 100, 100), b=host(100, diverged, 100)) == [("2", 100)]
    assert baseline(a=host(window(10, "x")), b=host(window(20, "y"))) == [("x", 15)]


@pytest.mark.parametrize(
    ("new", "problem"),
    [
        (window(1, origin=5000), "the runs did not begin at the same point"),
        (window(1, resumed=True), "the runs did not begin at the same point"),
        (window(1, short=True, count=3, reached=13), "a run ended early, so that 3 values of v stand against 50"),
    ],
)
def test_windows_that_do_not_measure_the_same_thing_are_not_compared(new, problem):
    assert judged([new], [100, 101]).problem.startswith(problem)


def test_hosts_must_agree_on_the_rules():
    with pytest.raises(OpsError, match="differ in trial_goal"):
        _trials.begin({"a": host(), "b": host(rules=RULES._replace(goal="lower"))}, True)


@pytest.mark.parametrize(
    ("results", "rules", "winner"),
    [
        ([("same", 101), ("better", 120)], {}, "1"),
        ([("better", 80), ("worse", 120)], {"goal": "lower"}, "0"),
        ([("inconclusive", None), ("same", 99)], {}, "1"),
        ([("worse", 50), ("worse", 60)], {}, None),
        ([("worse", 50), ("worse", 60)], {"keep": "always"}, "1"),
        ([("inconclusive", None)], {"keep": "always"}, None),
    ],
)
def test_the_winner(results, rules, winner):
    trial = _trials.begin({"a": host(100, rules=RULES._replace(**rules))}, True)
    trial.results = {str(number): Result(verdict, "run", value) for number, (verdict, value) in enumerate(results)}
    assert _sweeps.winner(trial) == winner


@pytest.mark.parametrize(
    ("phase", "msg", "unknown", "goes_on"),
    [
        ("Launch", "crashed: CUDA out of memory", False, True),
        ("Measure", "crashed: unable to write to file </torch_1_2>: No space left on device", False, True),
        ("Measure", "crashed: OSError: [Errno 28] No space left on device", False, False),
        ("Launch", "unreachable", True, False),
        ("Stop", "GPU 0 is busy", False, False),
    ],
)
def test_a_sweep_goes_on_only_after_a_variants_own_failure(phase, msg, unknown, goes_on):
    record = HostRecord(
        "train", forward=Attempt(failure=Failure(phase, msg, 0, cause=msg.partition("crashed: ")[2])), unknown=unknown
    )
    assert _sweeps.goes_on({"a": record}) == goes_on


@pytest.mark.parametrize(("on_b", "skipped"), [("xy", "xy"), ("x", "x"), ("xyz", "xy")])
def test_what_a_rerun_skips(on_b, skipped):
    rules = RULES._replace(variants=("x", "y", "z"))
    hosts = {name: host(100, rules=rules) for name in "ab"}
    hosts["a"].measured, hosts["b"].measured = dict.fromkeys("xyz", window(50)), dict.fromkeys(on_b, window(50))
    assert "".join(_sweeps.measured_before(hosts, _trials.begin(hosts, True))) == skipped


def test_a_variant_comes_on_top_of_the_jobs_settings():
    variants = {8: {"args": "--name 'a b'", "env": {"A": 2, "B": None}}, "plain": None}
    settings = Settings({"launch_args": "-v", "launch_env": {"A": 1, "B": 1, "C": 1}, "sweep_variants": variants}.get)
    variant = settings.with_variant("8")
    assert (variant["launch_label"], variant["launch_args"]) == ("8", ["-v", "--name", "a b"])
    assert (variant.env, settings.with_variant("plain").env) == ({"A": "2", "C": "1"}, settings.env)


@pytest.mark.parametrize("variant", ["--secret", {"arg": "secret"}, {"env": "secret"}, {"args": "'secret"}])
def test_a_malformed_variant_is_named_and_not_quoted(variant):
    with pytest.raises(OpsError, match=r"^sweep_variants: '?big") as caught:
        Settings({"sweep_variants": {"big": variant}}.get)["sweep_variants"]
    assert "secret" not in str(caught.value)
