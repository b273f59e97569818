# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The run that a module's options ask for. It is apart from ``_options``, so that light modules load no engine."""

from __future__ import annotations

import os
from typing import Any, Mapping

from .._base._errors import OpsError
from .._base._redaction import unseal
from .._base._regexes import compiled
from .._gpu import _gpu_choice, _gpu_strays
from .._process._matching import Selection
from .._shm import _shm_globs
from ._spec import Spec


def spec_of(params: Mapping[str, Any]) -> Spec:
    """The run that job_start's options describe, as yet without a release."""
    command = params["command"] or ""
    compiled(params["ready_log"] or "", "ready_log")
    if params["ready_url"]:
        _check_url(params["ready_url"])
    checks = {check: params[f"ready_{check}"] for check in ("log", "log_on", "port", "url", "timeout")}
    return Spec(
        command=command if isinstance(command, str) else [_from_home(str(word)) for word in command],
        args=[_from_home(word) for word in params["args"]],
        env=unseal(params["env"]),
        ranks={name: str(value) for name, value in params["ranks"].items()},
        chdir=params["chdir"] and _from_home(params["chdir"]),
        python=params["python"] and _from_home(params["python"]),
        gpus=_gpu_choice.parse(params["gpus"]),
        label=params["label"],
        ready={**checks, "settle": params["settle"]},
        grace=params["grace"],
        shm=_shm_globs.patterns(params["shm_patterns"], params["shm_path"]),
        login_env=params["login_env"],
    )


def resume_args_of(params: Mapping[str, Any]) -> list[str]:
    return [_from_home(word) for word in params["resume_args"]]


def _check_url(url: str) -> None:
    from urllib.parse import urlsplit

    try:
        _port = urlsplit(url).port
    except ValueError as error:
        raise OpsError(f"ready_url is not a valid URL: {error}") from None


def _from_home(word: str) -> str:
    """``~/`` means what it would at a prompt, also where no shell reads the word."""
    return os.path.expanduser(word) if word.startswith("~/") else word


def selection_of(params: Mapping[str, Any]) -> Selection:
    """What has to be gone before that run starts."""
    names = ("programs", "regexes", "jobs", "users", "host", "state_dir", "project")
    return _gpu_strays.sparing(Selection(*(params[name] for name in names)), params["gpus"], params["nvidia_smi"])
