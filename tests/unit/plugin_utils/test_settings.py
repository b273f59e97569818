"""Variables as people type them. Text stands for what INI files, surveys and -e pass on."""

import datetime
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugins.module_utils._base._errors import OpsError
from plugins.module_utils._base._settings import SETTINGS
from plugins.plugin_utils._settings._variables import Settings, misspelt


def settings(**variables):
    return Settings(variables.get)


FORMS = [
    ("job_gpus", ["5", "6", "7"], ["5,6,7", "5-7", " 5, 6-7 ", (5, 6, 7), [5, "6", 7], "[5, 6, 7]"]),
    ("job_gpus", ["0"], [0, "0", [0]]),
    ("job_gpus", [], [[], "[]"]),
    ("job_gpus", None, [None, "", " ", "all"]),
    ("pivot_rollback", False, [False, "false", "No", "OFF ", 0, "0"]),
    ("pivot_force", True, [True, "True", "yes", 1]),
    ("stop_grace", 30, [30, "30", " 30.0\n"]),
    ("stop_grace", 0, [0, "0"]),
    ("stop_signal", "INT", ["int", "SIGINT", "SigInt ", 2, "2"]),
    ("launch_ready_port", 8000, ["8000", 8000.0]),
    ("launch_ready_log", r"step=1\b", [r"step=1\b", "step=1\\b\n"]),
    ("launch_label", "2026-01-31", [datetime.date(2026, 1, 31)]),
    ("launch_chdir", "~/my codé", ["~/my codé/", " ~//my codé/. "]),
    ("stop_programs", ["a.py"], ["a.py", ["a.py", "", None], "[a.py]"]),
    ("deploy_exclude", ["*.pt", "my data"], ["*.pt,my data", "*.pt\r\nmy data\r\n", "[*.pt, my data]"]),
    ("deploy_exclude", ["a,b", "c"], ['["a,b", "c"]', "[ 'a,b', c ]", ("a,b", "c")]),
    ("deploy_exclude", ["[ab]*"], ["[ab]*"]),
    ("stop_regexes", ["[t]rain x{1,2}"], ["[t]rain x{1,2}", '["[t]rain x{1,2}"]']),
    ("launch_command", ["python", "train.py"], ['["python", "train.py"]', "[python, train.py]"]),
    ("launch_command", "[ -f a ]", ["[ -f a ]"]),
    ("launch_command", "cd a\n./run.sh", ["cd a\r\n./run.sh\r\n"]),
    ("launch_args", ["--n", "3", "a b"], ["--n 3 'a b'", ["--n", 3, "a b"], "[ --n, 3, a b ]", "--n 3 \\\n 'a b'"]),
    ("launch_args", ["$(id)", ";"], ["$(id) ;"]),
    (
        "launch_env",
        {"N": "8", "IDS": "0,1"},
        [{"N": 8, "IDS": "0,1"}, "N=8 IDS=0,1", "N=8\r\nIDS=0,1", '{"N": 8, "IDS": "0,1"}', ["N=8", "IDS=0,1"]],
    ),
    ("launch_env", {}, [[], "{}", "[]", ""]),
    ("deploy_shared_paths", {"a": "", "b": ""}, ["a,b", ["a", "b"], "[a, b]", {"a": None, "b": ""}]),
    ("deploy_shared_paths", {"a": "/data"}, [[{"a": "/data"}], "{a: /data}", "a=/data"]),
    ("deploy_links", {"/root/a.py": "a.py"}, ["/root/a.py=a.py", "{/root/a.py: a.py}"]),
]


@pytest.mark.parametrize("name, clean, forms", FORMS, ids=[row[0] for row in FORMS])
def test_each_form_reads_as_its_clean_one(name, clean, forms):
    assert [settings(**{name: form})[name] for form in forms] == [clean] * len(forms)


@pytest.mark.parametrize(
    "name, value, cause",
    [
        ("job_name", "../x", "cannot name a job"),
        ("job_gpus", "5 6", "Cannot read"),
        ("job_gpus", True, "Cannot read"),
        ("pivot_force", "maybe", "true or false"),
        ("stop_grace", "30s", "no unit"),
        ("stop_grace", "nan", "a number"),
        ("stop_signal", "STAHP", "not a signal"),
        ("stop_programs", "[a.py,", "-e cuts"),
        ("stop_regexes", "[train, serve]", "could be a list"),
        ("stop_regexes", ["train("], "not a valid regex"),
        ("deploy_keep", 1.5, "whole number"),
        ("launch_ready_log", "step=(1", "not a valid regex"),
        ("launch_ready_log", "step=1\b", "backspace"),
        ("launch_ready_port", 70000, "1 to 65535"),
        ("launch_ready_url", "localhost:8000", "http://"),
        ("launch_label", False, "boolean"),
        ("launch_args", "'open", "quotation"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_cause(name, value, cause):
    with pytest.raises(OpsError, match=f"^{name}: .*{cause}"):
        settings(**{name: value}).check_all()


@pytest.mark.parametrize(
    "value, cause",
    [
        ({"TOKEN": "s3cret", "DEBUG": True}, "DEBUG: YAML read it as a boolean"),
        ({"TOKEN": ["s3cret"]}, "TOKEN: expected text"),
        ({"TOKEN=s3cret": None}, "entry 1"),
        ("TOKEN=s3cret,DEBUG=1", "not commas"),
        ("TOKEN=s3cret, DEBUG=1", "not commas"),
        ("{TOKEN: 's3cret", "not valid JSON or YAML"),
        ("TOKEN s3cret", "expected a mapping"),
        ({"PATH": "/s3cret:$PATH"}, "not expanded"),
        ({"CUDA_VISIBLE_DEVICES": 1}, "differs from job_gpus"),
    ],
)
def test_a_bad_environment_is_refused_without_showing_a_value(value, cause):
    with pytest.raises(OpsError, match=cause) as raised:
        settings(launch_env=value, job_gpus=0).check_launch()
    assert "s3cret" not in str(raised.value)


@pytest.mark.parametrize("cleared", [[], {}, "[]", " {} "])
def test_an_empty_list_or_mapping_clears_any_value(cleared):
    names = set(SETTINGS) - {"job_gpus", "stop_jobs", "trial_hold", "history_metrics"}
    read = settings(**dict.fromkeys(names, cleared))
    assert {name: read[name] for name in names} == {name: settings()[name] for name in names}
    assert [settings(**{name: []})[name] for name in ("job_gpus", "stop_jobs")] == [[], []]
    assert [settings(**{name: cleared})[name] for name in ("trial_hold", "history_metrics")] == [[], []]


def test_extra_values_override_and_remove():
    assert settings(launch_env={"A": 1, "B": 2}, launch_env_extra="{A: 3, B: null}").env == {"A": "3"}


@pytest.mark.parametrize(
    "variables",
    [
        {"launch_command": "/opt/venv/bin/python3.11"},
        {"launch_command": "torchrun"},
        {"launch_command": "./run.sh", "_raw_params": "--fast"},
    ],
)
def test_a_value_that_e_cut_is_refused(variables):
    with pytest.raises(OpsError, match="at its first space"):
        settings(**variables).check_all()


def test_what_may_be_a_slip_gets_a_warning():
    assert "read as the number 1.1" in settings(launch_label=1.10).check_all()[0]
    assert '"$@"' in settings(launch_command="./run.sh | tee log", launch_args="-v").check_all()[0]
    assert "like a comment" in settings(stop_programs="train.py  # the old one").check_all()[0]
    assert not settings(launch_command="./run.sh # comment", launch_label="try #2").check_all()
    assert not settings(launch_label=7, launch_command="python", launch_args="train.py").check_all()


@pytest.mark.parametrize(
    "typed, meant",
    [
        ("stop_program", "stop_programs"),
        ("deploy_source", "deploy_src"),
        ("launch_cmd", "launch_command"),
        ("lauch_command", "launch_command"),
        ("job_gpu", "job_gpus"),
        ("Stop_Grace", "stop_grace"),
    ],
)
def test_a_misspelt_variable_gets_the_nearest_name(typed, meant):
    (warning,) = misspelt([typed, *SETTINGS, "ansible_host", "job_id", "deploy_result", "demo_port"])
    assert warning.startswith(typed) and warning.endswith(f"{meant}?")


TEXT = st.text("ab1 ,=[]{}'\"\\\n-:~é", max_size=12)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT | st.integers(), inner, max_size=3),
    max_leaves=5,
)


@given(VALUES)
def test_any_value_is_read_or_refused_by_name(value):
    for name in SETTINGS:
        try:
            settings(**{name: value})[name]
        except OpsError as error:
            assert str(error).startswith(f"{name}: ")


@given(st.lists(TEXT.filter(lambda word: "\\\n" not in word), min_size=1))
def test_quoted_arguments_stay_as_they_are(words):
    assert settings(launch_args=shlex.join(words))["launch_args"] == words


def test_a_pivot_is_not_refused_for_a_variable_that_only_wait_reads():
    assert settings(wait_timeout="5m").check_all() == []
