# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Whether heal.yml starts the job again. It runs unattended, so in doubt it does not. Histories are newest first."""

from __future__ import annotations

import itertools
from typing import Sequence

from ...module_utils._base._results import BY_GUARD, BY_HEAL, BY_USER, LIVE, condition
from ...module_utils._state._early_exits import INTERRUPTED, LONGEST_SAVE
from ._targets import Histories
from ._timeline import Run


def why_not(histories: Histories) -> str | None:
    """None if some host needs it, and no host forbids it."""
    newest = [runs[0] for runs in histories.values() if runs]
    for host, runs in histories.items():
        if objection := _objection(runs[0], newest) if runs else "it has never run":
            return f"{objection} on {host}"
    if any(_is_broken(run, newest) for run in newest):
        return None
    return f"it is {' or '.join(sorted({condition(runs[0]) for runs in histories.values()}))}"


def heals_since(runs: Sequence[Run], moment: float) -> int:
    """Any run that a user has started opens a new budget."""
    unattended = itertools.takewhile(lambda run: run["origin"].get("by") in ("heal", "automatic rollback"), runs)
    return sum(run["origin"]["by"] == "heal" and run["moment"] > moment for run in unattended)


def _objection(run: Run, peers: Sequence[Run]) -> str | None:
    if run["state"] == "finished" and not any(_has_followed(run, peer) for peer in peers):
        return "it has finished"
    if run["stopped_by"] in (BY_USER, BY_GUARD) and (run["state"] not in LIVE or run["stopping"]):
        return "its guard has stopped it" if run["stopped_by"] == BY_GUARD else "it was stopped"
    if condition(run) == "unhealthy":
        return "it is unhealthy"
    return None if run["good"] or run["restored_from"] else "its last pivot has not succeeded"


def _has_followed(run: Run, peer: Run) -> bool:
    """When one rank is interrupted, all may save and exit with 0, and the others cannot tell why."""
    if not (peer["cause"] or "").startswith(INTERRUPTED):
        return False
    return bool(abs(run["moment"] + run["seconds"] - peer["moment"] - peer["seconds"]) < LONGEST_SAVE)


def _is_broken(run: Run, peers: Sequence[Run]) -> bool:
    """A heal that was cut off has left runs stopped."""
    if condition(run) == "stalled":
        return run["state"] not in LIVE or any(map(_is_down, peers)) or _awaits_a_restart(run, peers)
    return condition(run) in ("crashed", "lost") or (run["stopped_by"] == BY_HEAL and run["state"] not in LIVE)


def _is_down(run: Run) -> bool:
    return run["state"] in ("crashed", "lost") or condition(run) == "restarting"


def _awaits_a_restart(run: Run, peers: Sequence[Run]) -> bool:
    """Only from here can it be seen that no host has logged a first step, so a guard leaves that restart to heal."""
    has_progressed = any((peer["guard"] or {}).get("has_progressed") for peer in peers)
    return run["guard"].get("action") == "restart" and not has_progressed
