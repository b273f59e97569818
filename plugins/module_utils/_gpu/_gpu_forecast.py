# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What would still hold the job's GPUs after the stop, as far as that is certain while the job runs."""

from __future__ import annotations

import os
import re
import shlex
import time
from contextlib import suppress
from typing import Any, Mapping, NamedTuple, Sequence

from .._base._errors import OpsError
from .._base._text import printable
from .._process import _patterns, _programs
from .._process._processes import Process, Table
from ._gpu_holders import Holder, Search
from ._gpus import holder_text
from ._nvidia_smi import NvidiaSmi

_DEVICE = r"/nvidia[0-9]+$|^/dev/dxg$"
_PAUSES = (0.3, 1, 2)
"""Seconds between readings, while memory that nobody holds may be that of a process which has just ended."""


class Forecast(NamedTuple):
    gpus: list[dict[str, Any]]
    strangers: list[str]
    """What keeps a GPU over its allowance, each in words, with the option that gets past it."""
    other_jobs: list[dict[str, Any]]


def read(smi: NvidiaSmi, table: Table, leaving: Sequence[Process], allowance: int, processes_only: bool) -> Forecast:
    for pause in (*_PAUSES, 0):
        gpus, apps = smi.gpus_and_apps(likely_idle=not leaving)
        search, own = Search(smi, apps, table), {process.pid for process in leaving}
        forecast, unheld = Forecast(gpus, [], []), []
        for gpu in gpus:
            traced = search.traced(gpu)
            staying = [each for each in traced if each.process.pid not in own and each.used_mib]
            strangers = [each for each in staying if not table.run_of(each.process)]
            forecast.other_jobs.extend(_described(gpu, each, table) for each in staying if each not in strangers)
            held = sum(each.used_mib or 0 for each in strangers)
            rest = 0 if processes_only else (gpu["used_mib"] or 0) - sum(each.used_mib or 0 for each in traced)
            if held > allowance:
                forecast.strangers.extend(_with_remedy(gpu, each, table) for each in strangers)
            elif held + rest > allowance and not _may_be_ours(gpu, search, leaving):
                unheld.append(
                    f"GPU {gpu['index']}: {held + rest} MiB are held by a display, or by processes that are small or "
                    f"cannot be seen from here. To allow that, set stop_gpu_max_used_mib above {held + rest}"
                )
        if not (unheld and pause):
            break
        time.sleep(pause)
    forecast.strangers.extend(unheld)
    return forecast


def _may_be_ours(gpu: Mapping[str, Any], search: Search, leaving: Sequence[Process]) -> bool:
    """In a container, under MPS and for graphics, nvidia-smi does not list what the job holds under the job's pids."""
    users = [each for each in leaving if any(re.search(_DEVICE, target) for _link, target in each.open_files())]
    listed = {app.pid for app in search.apps if app.used_mib is not None}
    is_unlisted = any(each.pid not in listed and not (each.is_fork and each.stat.ppid in listed) for each in users)
    return is_unlisted or bool(users and search.untraced(gpu))


def _described(gpu: Mapping[str, Any], holder: Holder, table: Table) -> dict[str, Any]:
    facts = {**table.describe(holder.process), "used_mib": holder.used_mib}
    return {**facts, "text": f"GPU {gpu['index']}: {holder_text(facts)}"}


def _with_remedy(gpu: Mapping[str, Any], holder: Holder, table: Table) -> str:
    process, text = holder.process, str(_described(gpu, holder, table)["text"])
    programs = list(_programs.programs(process.argv, process.cwd))
    if programs and process.cwd:  # Another user's folder is hidden, and that user's process is not ours to stop.
        with suppress(OpsError):
            _patterns.validate([programs[-1].text], [])
            option = shlex.quote(f"stop_programs={shlex.quote(programs[-1].text)}")
            users = "" if process.uid == os.getuid() else f" -e stop_users={process.user}"
            return f"{text}. To stop it, add -e {printable(option, 500)}{users}"
    return text
