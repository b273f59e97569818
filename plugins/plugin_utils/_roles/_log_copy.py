# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Copying a whole log to the controller."""

from __future__ import annotations

import hashlib
import os
import re
import stat
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from ...module_utils._base._errors import OpsError, describe
from ...module_utils._base._text import size
from ...module_utils._log import _log_pieces
from .._base._own_files import FOLDER_MARK
from .._calls._call_deadline import tell
from .._fleet._timeline import Run
from .._play._host_task import HostTask

_PROGRESS_SECONDS = 4


def fetch(task: HostTask, run: Run, folder: str) -> str:
    """Returns the copy's path. Check mode makes none."""
    names = safe_name(f"{run['job']}-{run['id']}"), f"{safe_name(task.host)}.log"
    path = os.path.abspath(os.path.join(os.path.expanduser(folder), *names))
    try:
        if not task.action.check_mode:
            _copy(task, run["log"], run["log_bytes"] or 0, path)
    except (OpsError, OSError) as error:
        raise OpsError(f"cannot fetch the log: {describe(error) if isinstance(error, OSError) else error}") from None
    return path


def safe_name(text: str) -> str:
    """A plain file name. A text that is not one already gets a digest, so that no two share a name."""
    plain = re.sub(r"[^A-Za-z0-9_.-]+", "_", text).lstrip(".-")[:100]
    return text if plain == text else f"{plain}_{hashlib.sha256(os.fsencode(text)).hexdigest()[:8]}"


def _copy(task: HostTask, source: str, length: int, path: str) -> None:
    """Copy the log as far as it was written. An earlier copy stays until this one is whole."""
    make_private(os.path.dirname(path))
    descriptor, draft = tempfile.mkstemp(".part", ".", os.path.dirname(path))
    try:
        with open(descriptor, "wb") as file:
            began = told = time.time()
            while (done := file.tell()) < length:
                if time.time() - told >= _PROGRESS_SECONDS:
                    told = time.time()
                    tell(task.host, began, f"its log: {size(done)} of {size(length)}")
                piece = task.call("log_fetch", {"path": source, "start": done, "end": length})["piece"]
                file.writelines(_log_pieces.unpack(piece))
                if file.tell() == done:
                    raise OpsError(f"{source} was cut short meanwhile: try again")
        os.replace(draft, path)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft)


def make_private(folder: str) -> None:
    """What is copied is not redacted, and never shipped. The folder above keeps its mode, if it is there already."""
    for each in (os.path.dirname(folder), folder):
        os.makedirs(each, 0o700, exist_ok=True)
    found = os.lstat(folder)
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.geteuid():
        raise OpsError(f"{folder} is a link, or another user's folder: choose another folder to copy to")
    os.chmod(folder, 0o700)
    Path(folder, FOLDER_MARK).touch(0o600)
