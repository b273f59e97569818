"""A trial's and a sweep's decisions, and how often the verdict is wrong."""

import random
import statistics
from collections import Counter

import pytest

from plugins.module_utils._base._errors import OpsError
from plugins.plugin_utils._fleet import _sweeps, _trials
from plugins.plugin_utils._fleet._records import Attempt, Failure, HostRecord
from plugins.plugin_utils._fleet._trial_records import HostTrial, Result, Rules, Trial
from plugins.plugin_utils._settings._variables import Settings

RULES = Rules("v", "higher", 10, 50, 900, 5, None, "unless_worse", by_step=False, variants=())
H200 = [128578, 135954, 133620, 144104]


def window(median, run="new", **fields):
    logged = {"count": 50, "reached": 60, "complete": True} if median is not None else {"count": 0, "reached": 0}
    sound = {"complete": False, "nan": None, "nan_beside": False, "alarm": False}
    return {"id": run, "median": median, **sound, **logged, **fields}


def host(*repeats, **more):
    windows = [each if isinstance(each, dict) else window(each, str(number)) for number, each in enumerate(repeats)]
    return HostTrial(RULES, True, "0", windows, **more)


def verdict(value, repeats, **rules):
    baseline = _trials.find_baseline({"a": host(*repeats)})
    return _trials.judge({"a": window(value)}, baseline, RULES._replace(**rules)).verdict


@pytest.mark.parametrize(
    ("value", "repeats", "rules", "expected"),
    [
        (104, [100], {}, "same"),
        (106, [100], {}, "better"),
        (106, [100], {"goal": "lower"}, "worse"),
        (-94, [-100], {}, "better"),
        (0, [0, 0], {}, "same"),
        (106, [100, 100.1, 99.9], {}, "better"),
        (101, [100, 100.1, 99.9], {"tolerance": 0}, "better"),
        (144104, H200[:3], {}, "same"),
        (128578, H200[1:], {}, "same"),
        (113729, H200, {}, "worse"),
        (113729, H200[:2], {}, "worse"),
        (170000, H200, {}, "better"),
        (75, [70, 100, 130], {}, "same"),
        (150, [70, 100, 130], {}, "same"),
    ],
)
def test_the_verdict(value, repeats, rules, expected):
    assert verdict(value, repeats, **rules) == expected


def simulated_run(rng, speed=1.0):
    """Runs differ as four did on an H200, by 4.8%. Within a run, each value's 5% of noise carries over to the next."""
    level, noise, values = rng.gauss(1, statistics.stdev(H200) / statistics.mean(H200)), 0, []
    for _ in range(60):
        noise = 0.7 * noise + rng.gauss(0, 0.05 * (1 - 0.7**2) ** 0.5)
        values.append(speed * level * (1 + noise))
    return statistics.median(values[10:])


def test_noise_is_seldom_called_a_change_and_a_loss_is_seldom_missed():
    rng, trials, tally = random.Random(17), 4000, Counter()
    for _ in range(trials):
        repeats, same = [simulated_run(rng) for _ in range(4)], simulated_run(rng)
        for known in (4, 1):
            tally[known, "same code called a change"] += verdict(same, repeats[:known]) != "same"
            tally[known, "20% loss called worse"] += verdict(0.8 * same, repeats[:known]) == "worse"
            tally[known, "20% gain called better"] += verdict(1.2 * same, repeats[:known]) == "better"
    print(*(f"\n{known} earlier: {what} in {count / trials:.1%}" for (known, what), count in tally.items()))
    assert tally[4, "same code called a change"] < 0.05 * trials
    assert tally[4, "20% loss called worse"] > 0.9 * trials


@pytest.mark.parametrize(
    ("windows", "expected"),
    [
        ({}, ("better", 300, None)),
        ({"silent": window(1)}, ("better", 300, None)),
        ({"b": window(None)}, ("inconclusive", None, "on b, v came 0 times")),
        ({"silent": window(None, nan="loss")}, ("inconclusive", None, "on silent, loss was nan")),
        ({"a": window(200, nan_beside=True)}, ("inconclusive", None, "on a, a nan appeared beside v")),
        ({"silent": window(None, alarm=True)}, ("inconclusive", None, "on silent, the guard raised an alarm")),
    ],
)
def test_the_hosts_that_logged_the_baseline_count_and_any_can_spoil_it(windows, expected):
    baseline = _trials.find_baseline({"a": host(100), "b": host(200), "silent": host(None)})
    result = _trials.judge({"a": window(200), "b": window(400), "silent": window(None), **windows}, baseline, RULES)
    assert (baseline.values, result.verdict, result.value) == ([150], *expected[:2])
    assert (result.problem or "").startswith(expected[2] or "")


def test_a_nan_that_the_baseline_prints_too_is_a_placeholder():
    baseline = _trials.find_baseline({"a": host(window(100, "0", nan_beside=True))})
    assert _trials.judge({"a": window(100, nan_beside=True)}, baseline, RULES).verdict == "same"


def test_a_repeat_counts_only_if_it_is_sound_on_every_logging_host():
    short, diverged = window(1, "0", complete=False), window(1, "1", nan="v")
    assert _trials.find_baseline({"a": host(short, 100, 100), "b": host(100, diverged, 100)}).runs == ["2"]
    assert _trials.find_baseline({"a": host(window(10, "x")), "b": host(window(20, "y"))}).values == [15]


def test_hosts_must_agree_on_the_rules():
    other = HostTrial(RULES._replace(goal="lower"), True, None, [])
    with pytest.raises(OpsError, match="differ in trial_goal"):
        _trials.agreed_rules({"a": host(), "b": other})


@pytest.mark.parametrize(
    ("results", "rules", "winner", "keeps"),
    [
        ([("same", 101), ("better", 120)], {}, "1", True),
        ([("better", 80), ("worse", 120)], {"goal": "lower"}, "0", True),
        ([("inconclusive", None), ("same", 99)], {"keep": "if_better"}, "1", False),
        ([("worse", 50), ("worse", 60)], {}, None, False),
        ([("worse", 50), ("worse", 60)], {"keep": "always"}, "1", True),
        ([("inconclusive", None)], {"keep": "always"}, None, False),
    ],
)
def test_the_winner(results, rules, winner, keeps):
    results = {str(number): Result(verdict, "run", value) for number, (verdict, value) in enumerate(results)}
    rules = RULES._replace(**rules)
    assert (_sweeps.winner(results, rules), _sweeps.keeps(results, rules)) == (winner, keeps)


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


@pytest.mark.parametrize(("speed", "on_b", "skipped"), [(200, "xy", "xy"), (200, "x", "x"), (60, "xy", "x")])
def test_what_a_rerun_skips(speed, on_b, skipped):
    measured = {"x": window(50), "y": window(speed)}
    hosts = {"a": host(100, measured=measured), "b": host(100, measured={label: measured[label] for label in on_b})}
    trial = Trial(RULES._replace(variants=("x", "y")), _trials.find_baseline(hosts))
    assert "".join(_sweeps.measured_before(hosts, trial)) == skipped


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
