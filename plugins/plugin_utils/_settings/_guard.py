# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The variables of the guard, checked against each other and gathered for the host."""

from __future__ import annotations

from ...module_utils._base._errors import OpsError
from ...module_utils._base._guard_settings import SWITCHES, GuardSettings
from ...module_utils._base._redaction import seal
from ._variables import Settings


def sealed(settings: Settings) -> str | None:
    """None if the guard is off."""
    if not any(settings[name] for name in SWITCHES.values()):
        if settings["guard_action"] != "alert":
            raise OpsError("guard_action has nothing to act on: set guard_stall, guard_fail_log or guard_limits")
        return None
    _check(settings)
    regexes = settings["job_metrics"]
    limits = {name: {**each, "regex": regexes.get(name)} for name, each in settings["guard_limits"].items()}
    guard = GuardSettings(**settings.options_of("guard"))._replace(limits=limits, grace=settings.lasting_stop_grace)
    return seal(guard._asdict())


def _check(settings: Settings) -> None:
    if settings["guard_progress"] and not settings["guard_stall"]:
        raise OpsError("guard_progress needs guard_stall, the seconds without progress after which the run is stalled")
    has_service = settings["launch_ready_port"] or settings["launch_ready_url"]
    if settings["guard_stall"] and not (settings["guard_progress"] or has_service):
        raise OpsError("guard_stall has nothing to go by: set guard_progress, launch_ready_port or launch_ready_url")
    if settings["guard_action"] == "restart" and not settings["guard_restarts"]:
        raise OpsError("guard_action is restart, but guard_restarts is 0: allow some, or choose alert or stop")
