"""The guard's judgements."""

import pytest

from plugins.module_utils._base._guard_settings import GuardSettings, from_record
from plugins.module_utils._base._redaction import Redactor
from plugins.module_utils._guard._cycle import back_off
from plugins.module_utils._guard._health import Health


def test_the_pause_doubles_from_five_seconds_to_five_minutes():
    assert [back_off(restarts) for restarts in (0, 1, 2, 5, 6, 10_000)] == [5, 10, 20, 160, 300, 300]


@pytest.mark.parametrize(
    ("pattern", "later", "advances"),
    [
        (r"step=(\d+)", ["step=5", "heartbeat"], False),
        (r"step=(\d+)", ["step=5", "step=6"], True),
        (r"epoch=(\d+)|step=(\d+)", ["step=5"], False),
        (r"step=\d+", ["step=5"], True),
        (r"step=\d+", ["heartbeat"], False),
    ],
)
def test_progress_is_a_new_match_whose_groups_have_changed(pattern, later, advances):
    health = Health(GuardSettings(progress=pattern), str)
    assert health.read(["step=5"])
    assert health.read(later) == advances


@pytest.mark.parametrize(
    ("values", "complaint"),
    [
        ("99 99 99 99", None),
        ("2 99 2 nan 2", None),
        ("2 2 2 2 2 99 99 99", "is 99, over its max of 20"),
        ("99 99 99 99 99 2 2 2", None),
        ("0 0 0 2 2", "is 0, under its min of 1"),
        ("2 2 nan inf 'nan'", "nan or inf in 3 of its last 5"),
        ("n/a n/a n/a n/a n/a", None),
    ],
)
def test_a_metric_is_judged_by_the_middle_of_a_full_window(values, complaint):
    health = Health(GuardSettings(limits={"loss": {"regex": r"loss=(\S+)", "min": 1, "max": 20}}, window=5), str)
    health.read([f"loss={value}" for value in values.split()])
    assert complaint in health.complaint() if complaint else health.complaint() is None


@pytest.mark.parametrize(
    ("norms", "complaint"),
    [
        (["2.1"] + ["nan"] * 24, "grad_norm is nan or inf in 20 of its last 20 values"),
        (["nan"] * 25, "grad_norm is nan or inf in 20 of its last 20 values"),
        (["nan"] * 5 + ["2.1", "nan", "2.0"] * 10, None),
    ],
)
def test_a_dead_run_is_unhealthy_although_its_loss_is_inside_the_limit(norms, complaint):
    health = Health(GuardSettings(limits={"loss": {"regex": None, "max": 20}}), str)
    health.read([f"{{'loss': '0', 'grad_norm': '{norm}', 'best_reward': '-inf'}}" for norm in norms])
    assert health.complaint() == complaint


@pytest.mark.parametrize(("later", "seconds"), [(["loss=1"] * 20, 1), (["loss=1.99"] * 3, 600)])
def test_a_metric_that_hovers_at_its_limit_gives_one_alarm_until_it_has_clearly_recovered(later, seconds):
    health = Health(GuardSettings(limits={"loss": {"regex": r"loss=(\S+)", "max": 2}}, window=3), str)
    for value in [2.01, 1.99] * 6:
        health.read([f"loss={value}"] * 30)
        assert "over its max of 2" in health.complaint()
    health.read(later)
    health.note_time(seconds)
    assert health.complaint() is None


def test_a_limit_needs_no_regex_also_for_the_speed():
    health = Health(GuardSettings(limits={"speed": {"min": 1}, "time": {"max": 9}}, window=3), str)
    for step in range(1, 5):
        health.read([f"iter {step}: time 2000ms"])
        health.note_time(2 * step)
    assert health.complaint() == "the median of the last 3 values of speed is 0.5, under its min of 1"


def test_a_runs_own_guard_reads_the_settings_of_a_later_release():
    assert from_record({"restarts": 2, "invented_later": True}) == GuardSettings(restarts=2)


def test_a_failing_line_hides_its_part_of_a_value_that_is_wrapped():
    health = Health(GuardSettings(fail_log=["refused"]), Redactor({"BUCKET": "s3://unannounced-model/weights"}))
    health.read(["refused: s3://unannounced-", "model/weights"])
    assert health.complaint().endswith("refused: <BUCKET>")
