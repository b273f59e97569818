# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The controller's end of ``fetch``. Every host lists first, so that a mistyped name copies nothing."""

from __future__ import annotations

import os
from contextlib import ExitStack, suppress
from typing import Any, Mapping

from ...module_utils._base._errors import OpsError
from ...module_utils._base._locks import take_lock
from ...module_utils._base._wire import Wire
from ...module_utils._files._transfer import Destination, Receiver
from .._calls import _lasting
from .._fleet import _fetches
from .._play._host_task import HostTask
from .._play._reading_notes import amending
from . import _talking
from ._log_copy import make_private, safe_name

_LISTING_SECONDS, _LOCK_SECONDS = 3600, 5


def look(task: HostTask, options: Mapping[str, Any]) -> dict[str, Any]:
    """job_files."""
    with amending(task.action) as reading, task.reaching_host("the list of files", _LISTING_SECONDS):
        reading["found"] = task.call("job_files", options)
        reading["hints"] += reading["found"]["hints"]
    return {}


def fetch(task: HostTask, options: Mapping[str, Any]) -> dict[str, Any]:
    """job_fetch, of what ``look`` found."""
    everyone, check = _talking.everyone(task), task.action.check_mode
    found = _fetches.of_the_run(everyone).get(task.host)
    if not found or not found["files"] or _fetches.refusal(everyone):
        return {}
    options = {**options, "run": found["run"], "paths": found["paths"]}
    of_run = os.path.join(
        os.path.abspath(os.path.expanduser(options.pop("dir"))), safe_name(found["label"] or found["run"])
    )
    host = safe_name(task.host)
    place = Destination(f"{of_run}/{host}", f"{of_run}/.{host}.partial")
    with amending(task.action) as reading, ExitStack() as stack:

        def talk(wire: Wire) -> None:
            progress = _talking.Progress(task.host, found["bytes"])
            tally = Receiver(wire, lambda entry: (place, entry), check, progress.advance).receive()
            reading["done"] = {**tally, "to": [place.root]}

        if not check:
            _open(place, stack)
        _lasting.without_compression(task.action)
        _talking.call(task, "job_fetch", options, talk)
        if not check:
            with suppress(OSError):
                os.rmdir(place.drafts)
        return {"changed": reading["done"]["files"] > 0}
    return {}


def _open(place: Destination, stack: ExitStack) -> None:
    make_private(os.path.dirname(place.root))
    for folder in (place.drafts, place.root):
        if os.path.islink(folder):
            raise OpsError(f"{folder} is a link: choose another folder")
    os.makedirs(place.root, exist_ok=True)
    lock = os.open(place.root, os.O_RDONLY)
    stack.callback(os.close, lock)
    with suppress(OSError):  # Some file systems have no locks.
        if not take_lock(lock, _LOCK_SECONDS):
            raise OpsError(f"another fetch is writing to {place.root}")
