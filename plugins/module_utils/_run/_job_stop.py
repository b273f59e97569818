# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""process_kill, shm_clean and gpu_free_check in one call."""

from __future__ import annotations

import time
from typing import Any, Callable, Mapping

from .._base import _shapes
from .._base._errors import OpsError
from .._base._names import check_job_name
from .._gpu import _gpu_choice, _gpus
from .._shm import _shm_globs
from . import _job_clean, _job_kill

_PARTS = ("processes", "shm", "gpus")
_RESUME = {
    "left_by?": (_shapes.LEFT_BY, _shapes.NOTHING),
    "processes?": dict,
    "shm?": dict,
    "gpus_since?": (*_shapes.NUMBER, _shapes.NOTHING),
}


def stop(params: Mapping[str, Any], check: bool) -> dict[str, Any]:
    """The module job_stop."""
    check_job_name(params["name"])
    _shm_globs.patterns(params["shm_patterns"], params["shm_path"])
    _gpu_choice.parse(params["gpus"])
    job = _Stop(params, check)
    _shapes.require("resume", job.state, _RESUME)
    try:
        return job.result(done=job.kill_and_clean() and job.prove_gpus_free())
    except OpsError as error:
        raise error.amended(**job.result(done=False)) from None


class _Stop:
    """``state`` goes back to the caller as ``resume`` while there is more to do."""

    def __init__(self, params: Mapping[str, Any], check: bool) -> None:
        self.params = params
        self.check = check
        self.state: dict[str, Any] = dict(params["resume"]) if isinstance(params["resume"], dict) else {}
        self.began = time.monotonic()
        self.hints: list[str] = []
        self.last_line = ""

    def result(self, done: bool) -> dict[str, Any]:
        parts = {part: self.state.get(part) for part in _PARTS}
        changed = any((parts[part] or {}).get("changed") for part in ("processes", "shm"))
        unfinished = {} if done else {"resume": self.state, "last_line": self.last_line}
        return {**parts, **unfinished, "changed": changed, "done": done, "hints": list(dict.fromkeys(self.hints))}

    def kill_and_clean(self) -> bool:
        params, state = self.params, self.state
        if "shm" in state:
            return True
        options = {**params, "resume": state.get("token"), "left_by": state.get("left_by")}
        killed = self._part("processes", lambda: _job_kill.kill(options, self.check))
        state.update(token=killed.pop("resume", None), left_by=killed.pop("left_by"))
        self.last_line = killed.pop("last_line", "")
        if params["prepare_only"]:
            del state["processes"]
        if killed["done"]:
            options.update(patterns=params["shm_patterns"], path=params["shm_path"], left_by=state.pop("left_by"))
            self._part("shm", lambda: _job_clean.clean(options, self.check))
        return bool(killed["done"])

    def prove_gpus_free(self) -> bool:
        params, state = self.params, self.state
        if self.check:
            state["gpus"] = _gpus.read(params["gpus"], params["nvidia_smi"])
            return True
        options = {
            **params,
            **{name: params[f"gpu_{name}"] for name in ("max_used_mib", "timeout", "processes_only")},
            "wait": None if params["wait"] is None else max(0, self.began + params["wait"] - time.monotonic()),
            "resume": state.get("gpus_since"),
        }
        try:
            report = _gpus.check_free(options, check=False)
        except OpsError as error:
            state["gpus"] = error.details.get("gpus")
            raise OpsError(str(error)) from None
        state.update(gpus=report["gpus"], gpus_since=report.get("resume"))
        return bool(report["done"])

    def _part(self, name: str, work: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        """Keep a part's report, also from a failure."""
        try:
            return self._keep(name, work())
        except OpsError as error:
            if "changed" not in error.details:
                raise
            self._keep(name, error.details)
            raise OpsError(str(error)) from None

    def _keep(self, name: str, report: dict[str, Any]) -> dict[str, Any]:
        self.hints += [*report.pop("hints", ()), *report.pop("warnings", ())]
        self.state[name] = report
        return report
