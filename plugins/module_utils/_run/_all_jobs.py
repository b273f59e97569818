# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Every live job on a machine, whoever started it, and what else holds its GPUs."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import Any

from .._base._errors import OpsError
from .._base._text import printable
from .._gpu._gpu_holders import Search
from .._gpu._nvidia_smi import NvidiaSmi
from .._log._patterns import Patterns
from .._process._processes import Process, Table
from .._process._progress import now, started
from .._state import _runs, _same_name_runs
from .._state._store import Store
from . import _log_reading

_OVERHEAD_MIB = 100


def read(store: Store, table: Table, nvidia_smi: str | None) -> dict[str, Any]:
    supervisors = {each.pid: each for each in table if _same_name_runs.is_supervisor(each)}
    held: dict[int, set[int]] = {pid: set() for pid in supervisors}
    others = []
    try:
        smi = NvidiaSmi(None, nvidia_smi)
        gpus, apps = smi.gpus_and_apps()
        search = Search(smi, apps)
        for gpu in gpus:
            holders = [each for each in search.holders(gpu) if each.used_mib is not None]
            for process, mib in holders:
                if above := [each.pid for each in table.ancestors(process) if each.pid in supervisors]:
                    held[above[0]].add(gpu["index"])
                else:
                    others.append({**table.describe(process), "gpu": gpu["index"], "used_mib": mib})
            if (unseen := (gpu["used_mib"] or 0) - sum(each.used_mib or 0 for each in holders)) > _OVERHEAD_MIB:
                others.append({"pid": None, "user": None, "command": None, "gpu": gpu["index"], "used_mib": unseen})
    except OpsError as error:
        store.warn(str(error))
    return {"all_jobs": [_job(each, held[pid]) for pid, each in supervisors.items()], "other_holders": others}


def _job(supervisor: Process, held: set[int]) -> dict[str, Any]:
    """Another user's records and log are private, so such a job has no step."""
    place, marker = _same_name_runs.place_of(supervisor), supervisor.marker
    job: dict[str, Any] = {
        "job": place and printable(place.job),
        "run": place and printable(place.run),
        "user": supervisor.user,
        "started_by": printable(marker.started_by) if marker else None,
        "project": printable(marker.project) if marker else None,
        "gpus": ",".join(map(str, sorted(held))) or printable(_same_name_runs.gpus_of(supervisor) or ""),
        "seconds": round(now() - started(supervisor), 1),
        **dict.fromkeys(("label", "step", "total")),
    }
    if place and os.geteuid() in (0, supervisor.uid):
        with suppress(OpsError, OSError):
            run = _runs.find(Store(place.job, place.host, place.state_dir), place.run)
            job.update(label=printable(run.spec.label), started_by=printable(run.record["origin"].get("user") or ""))
            progress = _log_reading.progress(run, Patterns(), is_live=True)
            job.update(step=progress["step"], total=progress["total"])
    return job
