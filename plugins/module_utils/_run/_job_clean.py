# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Removing shared memory and build locks after a kill. That finishes the stop that the kill has noted."""

from __future__ import annotations

from contextlib import ExitStack
from typing import Any, Mapping

from .._process import _build_locks
from .._shm import _shared_memory
from .._state import _journal
from .._state._store import Store


def clean(params: Mapping[str, Any], check: bool) -> dict[str, Any]:
    """The module shm_clean."""
    store = Store.of(params) if params["name"] else None
    if not store or check or not store.exists():
        return _remove(params, check)
    with ExitStack() as stack:
        with store.best_effort():
            stack.enter_context(store.locked())
        _journal.require_owner(store, (params["left_by"] or {}).get("owner", params["pivot"]))
        result = _remove(params, check)
        _journal.forget_stop(store)
    return {**result, "hints": store.warnings}


def _remove(params: Mapping[str, Any], check: bool) -> dict[str, Any]:
    left_by = params["left_by"] or {}
    files, ignoring = left_by.get("files", ()), left_by.get("still_alive", ())
    if not check:
        _build_locks.remove(entry for entry in files if "build" in entry)
    mapped = [entry for entry in files if "build" not in entry]
    return _shared_memory.clean(params["patterns"], params["path"], mapped, check, ignoring)
