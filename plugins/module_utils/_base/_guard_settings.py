# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What a run's guard is to do. The controller seals it into one word, since its URLs are secrets."""

from __future__ import annotations

from typing import Any, Mapping, NamedTuple, Sequence

from ._settings import DEFAULTS

SWITCHES = {
    **{name: f"guard_{name}" for name in ("restarts", "progress", "stall", "fail_log", "limits")},
    **{name: f"guard_{name}" for name in ("notify_url", "notify_command", "heartbeat_url")},
    "time_limit": "launch_time_limit",
}
"""The fields of which any turns the guard on, each with its variable."""


class GuardSettings(NamedTuple):
    """The guard_* variables, and then those of the stop_* variables that a restart goes by."""

    restarts: int = DEFAULTS["guard_restarts"]
    progress: str | None = None
    stall: float | None = None
    fail_log: Sequence[str] = ()
    limits: Mapping[str, Mapping[str, Any]] = {}
    """For each metric, its ``regex``, ``min`` and ``max``, as far as it has them."""
    step: str | None = None
    window: int = DEFAULTS["guard_window"]
    action: str = DEFAULTS["guard_action"]
    notify_url: str | None = None
    notify_command: str | None = None
    heartbeat_url: str | None = None
    time_limit: float | None = None

    signal: str = DEFAULTS["stop_signal"]
    grace: float = DEFAULTS["stop_grace"]
    timeout: float = DEFAULTS["stop_timeout"]
    whole_tree: bool = False
    programs: Sequence[str] = ()
    regexes: Sequence[str] = ()
    users: Sequence[str] = ()
    shm_path: str = DEFAULTS["stop_shm_path"]
    gpu_max_used_mib: int = DEFAULTS["stop_gpu_max_used_mib"]
    gpu_timeout: float = DEFAULTS["stop_gpu_timeout"]
    gpu_processes_only: bool = False
    cuda_probe: bool = False
    nvidia_smi: str | None = None


def from_record(fields: Mapping[str, Any] | None) -> GuardSettings | None:
    """A later release may have written fields that the run's own copy of the engine does not know."""
    return GuardSettings(**{name: fields[name] for name in GuardSettings._fields if name in fields}) if fields else None
