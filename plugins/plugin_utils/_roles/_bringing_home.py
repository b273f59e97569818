# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Receiving files on the controller, for ``fetch`` and for ``logs --fetch``."""

from __future__ import annotations

import hashlib
import os
import re
import stat
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Mapping

from ...module_utils._base._errors import OpsError
from ...module_utils._base._locks import take_lock
from ...module_utils._base._wire import Wire
from ...module_utils._files._transfer import Destination, Receiver
from .._base._own_files import FOLDER_MARK
from .._play._host_task import HostTask
from . import _talking

_LOCK_SECONDS = 5


def safe_name(text: str) -> str:
    """A plain file name. A text that is not one already gets a digest, so that no two share a name."""
    plain = re.sub(r"[^A-Za-z0-9_.-]+", "_", text).lstrip(".-")[:100]
    return text if plain == text else f"{plain}_{hashlib.sha256(os.fsencode(text)).hexdigest()[:8]}"


def folder_for(run: str, within: str) -> str:
    return os.path.join(os.path.abspath(os.path.expanduser(within)), safe_name(run))


def bring(
    task: HostTask, module: str, options: Mapping[str, Any], folder: str, root: str, total: int
) -> dict[str, Any]:
    """Into ``root``, which is the run's ``folder`` or lies in it. Returns the receiver's tally."""
    place, check = Destination(root, f"{folder}/.{safe_name(task.host)}.partial"), task.action.check_mode
    tally: dict[str, Any] = {}

    def talk(wire: Wire) -> None:
        progress = _talking.Progress(task.host, total)
        tally.update(Receiver(wire, lambda entry: (place, entry), check, progress.advance).receive())

    with ExitStack() as stack:
        if not check:
            _open(folder, place, stack)
        _talking.call(task, module, options, talk)
    return tally


def _open(folder: str, place: Destination, stack: ExitStack) -> None:
    """What is copied is not redacted, and never shipped. The user's own folder keeps its mode, if it is there."""
    os.makedirs(os.path.dirname(folder), 0o700, exist_ok=True)
    for each in (folder, place.root, place.drafts):
        os.makedirs(each, 0o700, exist_ok=True)
        found = os.lstat(each)
        if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.geteuid():
            raise OpsError(f"{each} is a link, or another user's folder: choose another folder to copy to")
    os.chmod(folder, 0o700)
    Path(folder, FOLDER_MARK).touch(0o600)
    lock = os.open(place.drafts, os.O_RDONLY)
    stack.callback(os.close, lock)
    with suppress(OSError):  # Some file systems have no locks.
        if not take_lock(lock, _LOCK_SECONDS):
            raise OpsError(f"another fetch is writing to {place.root}")
    stack.callback(_remove_if_empty, place.drafts)


def _remove_if_empty(folder: str) -> None:
    with suppress(OSError):
        os.rmdir(folder)
