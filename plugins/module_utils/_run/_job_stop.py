# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The whole stop, for job_stop and for a guard: process_kill, shm_clean and gpu_free_check in turn."""

from __future__ import annotations

import time
from typing import Any, Callable, Mapping

from .._base import _shapes
from .._base._errors import OpsError
from .._base._names import check_job_name
from .._gpu import _gpu_choice, _gpus
from .._shm import _shm_globs
from . import _job_clean, _job_kill

_NO_PIVOT: dict[str, Any] = {
    "pivot": None,
    "pivot_age": None,
    "runs_to_restore": [],
    "reject": None,
    "keeps_spares": False,
    "prepare_only": False,
}
_RESUME = {
    "left_by?": (_shapes.LEFT_BY, _shapes.NOTHING),
    "processes?": dict,
    "shm?": dict,
    "gpus?": {"resume?": _shapes.NUMBER},
}


def stop(params: Mapping[str, Any], check: bool) -> dict[str, Any]:
    """The module job_stop."""
    check_job_name(params["name"])
    _shm_globs.patterns(params["shm_patterns"], params["shm_path"])
    _gpu_choice.parse(params["gpus"])
    state = dict(params["resume"]) if isinstance(params["resume"], dict) else {}
    _shapes.require("resume", state, _RESUME)
    job = Stop(params, state, check)
    try:
        return job.result(done=job.kill_and_clean() and job.prove_gpus_free())
    except OpsError as error:
        raise OpsError(str(error), **job.result(done=False)) from None


class Stop:
    """It takes job_stop's options. With no ``name``, it keeps no notes and takes no lock.

    A step returns False when ``wait`` is over, and goes on from ``state`` when it is called again.
    """

    def __init__(self, options: Mapping[str, Any], state: dict[str, Any], check: bool = False) -> None:
        self.state = state
        self._options = {**options, **_NO_PIVOT}
        self._check = check
        self._began = time.monotonic()
        self._hints: list[str] = []
        self._last_line = ""

    def kill_and_clean(self) -> bool:
        options, state = self._options, self.state
        if "shm" not in state:
            killed = self._run("processes", _job_kill.kill, resume=state.get("token"), left_by=state.get("left_by"))
            state.update(token=killed.pop("resume", None), left_by=killed.pop("left_by"))
            self._last_line = killed.pop("last_line", "")
            if killed["done"]:
                patterns, path = options["shm_patterns"], options["shm_path"]
                self._run("shm", _job_clean.clean, patterns=patterns, path=path, left_by=state.pop("left_by"))
        return "shm" in state

    def prove_gpus_free(self) -> bool:
        options = self._options
        if self._check:
            self.state["gpus"] = {"gpus": _gpus.read(options["gpus"], options["nvidia_smi"])}
            return True
        limits = {name: options[f"gpu_{name}"] for name in ("max_used_mib", "timeout", "processes_only")}
        wait = None if options["wait"] is None else max(0, self._began + options["wait"] - time.monotonic())
        since = self.state.get("gpus", {}).get("resume")
        return bool(self._run("gpus", _gpus.check_free, **limits, wait=wait, resume=since)["done"])

    def result(self, done: bool) -> dict[str, Any]:
        parts = {part: self.state.get(part) for part in ("processes", "shm")}
        changed = any(report.get("changed") for report in parts.values() if report)
        gpus, hints = self.state.get("gpus", {}).get("gpus"), list(dict.fromkeys(self._hints))
        unfinished = {} if done else {"resume": self.state, "last_line": self._last_line}
        return {**parts, **unfinished, "gpus": gpus, "changed": changed, "done": done, "hints": hints}

    def _run(self, part: str, work: Callable[..., dict[str, Any]], **more: Any) -> dict[str, Any]:
        """Keep a part's report, also from a failure."""
        try:
            return self._keep(part, work({**self._options, **more}, self._check))
        except OpsError as error:
            self._keep(part, error.details)
            raise

    def _keep(self, part: str, report: dict[str, Any]) -> dict[str, Any]:
        self._hints += [*report.pop("hints", ()), *report.pop("warnings", ())]
        if report:
            self.state[part] = report
        return report
