# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Telling people. Each delivery is a process of its own, which neither delays the guard nor ends with it."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from typing import Any, Mapping

from .._base._guard_settings import GuardSettings
from .._base._text import printable
from .._run._arming import ENGINE
from .._state._runs import Run
from .._state._spec import session_environment
from .._state._store import Store
from ._chat_services import inert

_HAND_OVER_SECONDS = 10
_WORDS = {
    "stalled": "is stalled",
    "unhealthy": "is unhealthy",
    "restarted": "was restarted",
    "gave_up": "stays down, as its guard gave up",
    "disk_low": "is short of disk space",
    "queue_paused": "has paused its queue",
    "queue_finished": "has finished its queue",
    "test": "sends this test",
}


def orders(run: Run, settings: GuardSettings, name: str, cause: str | None) -> list[dict[str, Any]]:
    """An event of a run, for each of the ways in which it is wanted."""
    about = {"run": run.id, "label": printable(run.spec.label), "attempt": run.attempt["number"]}
    return orders_of_the_job(run.store, run.spec.env, settings, name, cause, about)


def orders_of_the_job(
    store: Store,
    env: Mapping[str, str],
    settings: GuardSettings,
    name: str,
    cause: str | None,
    about: Mapping[str, Any],
) -> list[dict[str, Any]]:
    label, cause = about.get("label", ""), cause and printable(cause, 1000)
    text = f"{store.job}{f' ({label})' if label else ''} on {store.host} {_WORDS.get(name, name)}"
    event = {
        "event": name,
        "job": store.job,
        "host": store.host,
        "run": None,
        "label": label,
        "attempt": None,
        **about,
        "at": time.time(),
        "cause": cause,
        "text": inert(f"{text}: {cause}" if cause else text),
    }
    ways = {"url": settings.notify_url, "command": settings.notify_command}
    shared = {"event": event, "env": _proxies(env)}
    return [{"name": f"guard_notify_{way}", way: to, **shared} for way, to in ways.items() if to]


def heartbeat(run: Run, settings: GuardSettings) -> list[dict[str, Any]]:
    url = settings.heartbeat_url
    return [{"name": "guard_heartbeat_url", "url": url, "event": None, "env": _proxies(run.spec.env)}] if url else []


def _proxies(env: Mapping[str, str]) -> dict[str, str]:
    """The job's, in lower case, since that overrules the login's in either case."""
    given = {name.lower(): value for name, value in sorted(env.items())}
    return {name: given[name] for name in ("http_proxy", "https_proxy", "no_proxy") if name in given}


def dispatch(folder: str, deliveries: list[dict[str, Any]]) -> None:
    """``folder`` has the engine, and gets the note of a failure."""
    if deliveries:
        with suppress(OSError, subprocess.TimeoutExpired):
            subprocess.run(
                [sys.executable, "-I", "-S", os.path.join(folder, ENGINE), "deliver"],
                input=json.dumps({"folder": folder, "orders": deliveries}).encode(),
                env=session_environment(),
                start_new_session=True,
                timeout=_HAND_OVER_SECONDS,
                check=False,
            )
