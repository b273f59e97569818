# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Changing the guard of a run that goes on, and testing its notifications."""

from __future__ import annotations

from contextlib import nullcontext
from typing import Any, Mapping

from .._base._errors import OpsError
from .._base._guard_settings import from_record
from .._base._redaction import unseal
from .._base._results import LIVE, condition
from .._process._processes import Table
from .._run import _arming
from .._state import _runs
from .._state._runs import Run
from .._state._store import Store
from . import _delivery, _events


def apply(params: Mapping[str, Any], check: bool) -> dict[str, Any]:
    """The module job_guard."""
    store, settings = Store.of(params), unseal(params["guard"])
    run = _runs.current(store)
    if run is None:
        raise OpsError(f"{store.job} has no run on this host: a pivot starts it with its guard")
    with nullcontext() if check else store.locked():
        run = Run(store, run.name)
        seen = run.observe(run.processes(Table()))
        changed = _arming.configure(run, settings, seen, check)
    if not settings:
        store.warn("nothing is guarded, as no guard_* variable is set: begin with guard_restarts or guard_notify_url")
    elif seen["state"] not in LIVE and condition(seen) != "restarting":
        store.warn(f"nothing is guarded, as the run is {seen['state']}")
    tested = _test(run, settings, check) if params["test"] else []
    seen = run.observe(run.processes(Table()))
    if check and changed:
        seen["guard"] = None  # How it stands now is not how the real play would leave it.
    return {"changed": changed, "run": seen, "tested": tested, "hints": store.warnings}


def _test(run: Run, fields: Mapping[str, Any], check: bool) -> list[str]:
    settings = from_record(fields)
    orders = [*_events.orders(run, settings, "test", None), *_events.heartbeat(run, settings)] if settings else []
    if not orders:
        raise OpsError("there is nothing to test: set guard_notify_url, guard_notify_command or guard_heartbeat_url")
    if check:
        return []
    for order in orders:
        _delivery.deliver(order)
    return [order["name"] for order in orders]
