"""Helpers for every kind of test."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from plugins.module_utils._base._options import PRIVATE_CALLS
from plugins.plugin_utils._calls._caller import checked

ROOT = Path(__file__).resolve().parent.parent


def require(condition, why):
    """Skip a test that this machine cannot run. In CI that is a failure."""
    if not condition:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"cannot run here: {why}")


def wait_for(condition, what="the condition", timeout=60):
    """Poll until the condition returns something true, and return that."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.02)
    return value


def run_module(name, /, check=False, env=None, **options):
    """Run one of the collection's modules in a process of its own, and return its result.

    A mapping in ``env`` is for that process, and a sealed word is the module's option of that name.
    """
    if isinstance(env, str):
        options["env"], env = env, None
    if name in PRIVATE_CALLS:
        name, options = "job_call", {"call": name, "options": json.dumps(checked(name, options), default=os.fspath)}
    arguments = {"ANSIBLE_MODULE_ARGS": {**options, "_ansible_check_mode": check}}
    done = subprocess.run(
        [sys.executable, "-m", f"plugins.modules.{name}"],
        input=json.dumps(arguments),
        cwd=ROOT,
        env={**os.environ, **(env or {})},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.stdout.strip().startswith("{"), done.stdout + done.stderr
    return json.loads(done.stdout)
