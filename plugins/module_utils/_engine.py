# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The way into this folder for a call that brings no AnsibleModule. The controller has checked its options."""

from __future__ import annotations

import importlib
import os
from typing import Any, Iterable, Mapping

from ._base import _boundary

ENTRIES = {
    "gpu_free_check": ("_gpu._gpus", "check_free"),
    "job_build": ("_deploy._background_build", "await_build"),
    "job_cancel": ("_queue._managing", "cancel"),
    "job_check": ("_deploy._launch_checks", "check_host"),
    "job_diff": ("_run._job_diff", "answer"),
    "job_exec": ("_run._exec", "run_command"),
    "job_fetch": ("_run._fetching", "send"),
    "job_files": ("_run._fetching", "look"),
    "job_go_on": ("_queue._managing", "go_on"),
    "job_guard": ("_guard._setting", "apply"),
    "job_info": ("_run._reporting", "report"),
    "job_measure": ("_run._measuring", "measure"),
    "job_prune": ("_run._job_prune", "prune"),
    "job_push": ("_files._pushing", "receive"),
    "job_queue": ("_queue._managing", "read"),
    "job_release": ("_deploy._staging", "stage"),
    "job_set_aside": ("_files._set_aside", "apply"),
    "job_start": ("_run._launching", "start"),
    "job_stop": ("_run._job_stop", "stop"),
    "job_submit": ("_queue._submitting", "submit"),
    "job_verdict": ("_run._measuring", "note_verdict"),
    "job_wait": ("_run._waiting", "wait_for_job"),
    "job_watch": ("_run._milestones", "look"),
    "log_fetch": ("_run._fetching", "send_log"),
    "log_follow": ("_run._following", "follow"),
    "process_kill": ("_run._job_kill", "kill"),
    "proxmox_gpu_info": ("_proxmox._gpu_node", "report"),
    "proxmox_pct_kill": ("_proxmox._container", "stop"),
    "shm_clean": ("_run._job_clean", "clean"),
}
"""The file and function behind each module and private call. As text, so that a call loads only its own."""


def answer(module: str, params: Mapping[str, Any], check: bool, paths: Iterable[str] = ()) -> dict[str, Any]:
    """``paths`` names the options that AnsibleModule would expand."""
    file, function = ENTRIES[module]
    work = getattr(importlib.import_module(f".{file}", __package__), function)
    expanded = {name: os.path.expanduser(os.path.expandvars(params[name])) for name in paths if params[name]}
    return _boundary.outcome(work, {**params, **expanded}, check)
