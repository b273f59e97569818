# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Warnings about a run that works, but perhaps not as the user thinks."""

from __future__ import annotations

import os
import pwd
import re
from contextlib import suppress
from typing import Iterable, Sequence

from .._base import _state_folder
from .._base._errors import OpsError
from .._base._names import command
from .._base._text import printable, some
from .._gpu import _gpu_strays
from .._process import _programs
from .._process._processes import Process
from .._state._releases import Release
from .._state._runs import Run
from .._state._store import Store
from . import _logind


def about_namesakes(run: Run, processes: Iterable[Process]) -> None:
    """A wrapper with a fixed path in it runs the old code, whatever is deployed."""
    if not run.spec.release:
        return
    inside = os.path.realpath(run.work_folder or "") + os.sep
    paths = {path for one in processes if not one.is_supervisor for path in _programs.runs(one.argv, one.cwd)}
    scripts = [path for path in paths if path.endswith((".py", ".sh")) and "-packages/" not in path]
    outside = [path for path in scripts if os.path.isfile(path) and not os.path.realpath(path).startswith(inside)]
    release = Release.open(run.store, run.spec.release) if outside else None
    deployed = {os.path.basename(path): path for path in release.tree} if release else {}
    for path in sorted(outside):
        namesake = deployed.get(os.path.basename(path))
        if namesake:
            run.store.warn(
                printable(
                    f"the job runs {path}, not the deployed {namesake}, so it may be running OLD CODE. "
                    f"Call it by a relative path, or set deploy_links: {{{path}: {namesake}}}",
                    1000,
                )
            )


def about_resuming(run: Run) -> list[str]:
    kept_in = run.attempt["kept_in"]
    files = printable(f"Its files are kept in {some(kept_in)}", 2000) if kept_in else "It has no files to keep"
    if run.attempt["cold"]:
        return [f"started cold, as it has no checkpoint yet and crashed with launch_resume_args. {files}"]
    if run.is_resumed and not run.resume_args:
        return [f"it was given no resume arguments (launch_resume_args), so it may begin anew. {files}"]
    return []


def about_gpus(run: Run, processes: Sequence[Process], nvidia_smi: str | None) -> None:
    """A launcher's own options can override CUDA_VISIBLE_DEVICES. If nvidia-smi fails, other checks say so."""
    if run.spec.gpus is None:
        return
    with suppress(OpsError):
        if strays := _gpu_strays.outside(run.spec.gpus, processes, nvidia_smi):
            used = some([f"GPU {gpu['index']} (pid {gpu['pids'][0]})" for gpu in strays], 8)
            run.store.warn(
                f"the job uses {used}, outside its job_gpus ({','.join(run.spec.gpus) or 'none'}). Remove what "
                "overrides CUDA_VISIBLE_DEVICES, such as DeepSpeed's --num_gpus, --include and --exclude or "
                "accelerate's gpu_ids, or else change job_gpus"
            )


def is_output_held(processes: Iterable[Process]) -> bool:
    return any(_programs.holds_output_back(process.argv) for process in processes if "run" in process.argv)


def about_held_output(run: Run, processes: Iterable[Process]) -> None:
    if is_output_held(processes):
        run.store.warn(_programs.HELD_BACK)


def about_left_out(run: Run, cause: str | None) -> None:
    """A job that lacks a file names it, or the folder that it is in."""
    named = [
        path
        for path in (run.record["left_out"] if cause else ())
        if re.search(rf"(?<![\w.-]){re.escape(os.path.basename(path.rstrip('/')))}(?![\w-]|\.\w)", cause or "")
    ]
    if named:
        run.store.warn(
            f"the crash names {some(named)}, which was not shipped because git ignores it. Send data with "
            f"{command('push')}. To ship code, give it a line with ! in .gitignore"
        )


def about_project(run: Run, project: str) -> None:
    if project and run.record["project"] not in ("", project):
        by = printable(str(run.record["origin"].get("user") or "an unknown user"))
        run.store.warn(f"this run is another project's, started by {by}. Give your job another job_name")


def about_erased_state(store: Store) -> None:
    if _state_folder.is_erased_with_the_pod(store.state_dir):
        store.warn(
            f"{store.state_dir} is on the container's own disk, which a rented pod loses when it stops, with all runs "
            f"and their files. Stop the job, move that folder to {_state_folder.ON_THE_VOLUME}, and set job_state_dir "
            "to that"
        )


def about_logind(store: Store) -> None:
    """logind may end a user's processes, and by default removes their shared memory, at the last logout."""
    if not os.path.isdir("/run/systemd/system"):
        return
    try:
        user = pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return
    if threats := _logind.threats(user, os.getuid()):
        remedies = dict.fromkeys(
            f"run loginctl enable-linger {user}"
            if name == "RemoveIPC"
            else f"add {user} to KillExcludeUsers in logind.conf"
            for name in threats
        )
        store.warn(
            f"logind's {' and '.join(threats)} will hit the job when {user} logs out of SSH. "
            f"As root, {', and '.join(remedies)}"
        )
