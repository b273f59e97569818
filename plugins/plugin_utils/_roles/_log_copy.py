# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Copying a run's whole log to the controller."""

from __future__ import annotations

from ...module_utils._base._errors import OpsError, describe
from .._fleet._timeline import Run
from .._play._host_task import HostTask
from ._bringing_home import bring, folder_for, safe_name


def fetch(task: HostTask, run: Run, within: str) -> str:
    """Returns the copy's path. Check mode makes none."""
    folder, name = folder_for(f"{run['job']}-{run['id']}", within), f"{safe_name(task.host)}.log"
    try:
        tally = bring(task, "log_fetch", {"path": run["log"], "called": name}, folder, folder, run["log_bytes"])
        if tally["troubles"]:
            raise OpsError(tally["troubles"][0])
    except (OpsError, OSError) as error:
        raise OpsError(f"cannot fetch the log: {describe(error) if isinstance(error, OSError) else error}") from None
    return f"{folder}/{name}"
