"""Every option of every module, given each of a set of wrong values, gets a result or a message."""

import json
import sys

import pytest
from support import run_module

from plugins.module_utils import _engine
from plugins.module_utils._base._errors import OpsError
from plugins.module_utils._base._options import MODULES, spec
from plugins.plugin_utils._calls._caller import checked

SCALARS = [
    *("", "(", "a\0b", "a\nb", "x" * 5000, "~nobody-at-all", "http://[", "http://127.0.0.1:x", "a{9999999999}"),
    *(-1, 10**30, 0.5, "nan", "inf", True),
]
FIELDS = ("files", "links", "release", "offset", "left_by", "processes")
NESTED = [
    *([], [None], [{}], [[1]], ["a\0b"], ["("], [{"job": 1}], {"a": None}, {"a": {"b": 1}}, {"a\0": "b"}, {"a": "("}),
    *({name: value} for name in FIELDS for value in ("x", [1])),
]
RUN = {"name": "train", "command": ["true"], "gpus": [], "settle": 0}
SOUND = {
    "gpu_free_check": {"gpus": []},
    "job_build": {"path": "environment"},
    "job_check": RUN,
    "job_diff": {"name": "train"},
    "job_exec": {"name": "train", "command": ["true"]},
    "job_fetch": {"name": "train", "run": "first"},
    "job_files": {"name": "train"},
    "job_guard": {"name": "train"},
    "job_info": {"name": "train", "status": True, "gpus": []},
    "job_measure": {"name": "train", "metric": "v", "metrics": {"v": "v=(.)"}},
    "job_prune": {"name": "train"},
    "job_push": {"name": "train", "paths": ["data"]},
    "job_release": {**RUN, "check_command": "true"},
    "job_set_aside": {"name": "train", "paths": ["output"]},
    "job_start": RUN,
    "job_stop": {"name": "train", "jobs": ["train"], "gpus": []},
    "job_submit": RUN,
    "job_queue": {"name": "train", "ended": True},
    "job_cancel": {"name": "train", "all": True},
    "job_go_on": {"name": "train"},
    "job_verdict": {"name": "train", "verdicts": {"first": {"verdict": "same", "comparison": None}}},
    "job_wait": {"name": "train"},
    "job_watch": {"name": "train", "run": "first"},
    "log_fetch": {"path": sys.executable, "called": "copy"},
    "log_follow": {"name": "train"},
    "process_kill": {"name": "train", "jobs": ["train"]},
    "proxmox_gpu_info": {},
    "proxmox_pct_kill": {"vmid": 200},
    "shm_clean": {"name": "train", "patterns": ["no_such_shard_*"]},
}


def answer(module, options):
    try:
        return _engine.answer(module, json.loads(json.dumps(checked(module, options))), check=False)
    except OpsError as error:
        return {"failed": True, "msg": str(error)}


@pytest.fixture(autouse=True)
def _own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("module", MODULES)
def test_no_option_ends_in_a_traceback(module):
    assert answer("job_start", {**RUN, "run": "first"})["done"]
    tracebacks = {}
    for name, option in spec(module).items():
        if module == "job_start" and name in ("board", "programs", "regexes", "users", "jobs", "shm_patterns"):
            continue  # A start is slow, and job_check hands these to the same code.
        for value in [*SCALARS, *(NESTED if option["type"] in ("raw", "list", "dict") else [{}])]:
            result = answer(module, {**SOUND[module], name: value})
            assert result.get("msg") or not result.get("failed")
            if "exception" in result:
                tracebacks[name, repr(value)[:40]] = result["msg"][:70]
    assert tracebacks == {}


@pytest.mark.parametrize(
    ("module", "options", "message"),
    [
        ("job_wait", {"resume": {"offset": "x"}}, "resume must be what an earlier task returned"),
        ("job_release", {"links": {"a": None}}, "links must be a mapping of paths"),
        ("job_start", {"chdir": "a\0b"}, "chdir holds a NUL"),
        ("process_kill", {"runs_to_restore": [{}]}, "runs_to_restore must be a list of runs"),
    ],
)
def test_the_message_names_the_option_in_an_ordinary_call_too(module, options, message):
    assert message in run_module(module, **{**SOUND[module], **options})["msg"]
