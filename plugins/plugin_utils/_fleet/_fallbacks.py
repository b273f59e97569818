# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The runs that come back if a play fails."""

from __future__ import annotations

from typing import Iterable, Mapping

from ...module_utils._base._results import LIVE, RunBrief, RunInfo, RunRef, Survey


def unproven(runs: Iterable[RunBrief | RunInfo]) -> set[str]:
    """The ids of the runs that some host never marked good."""
    return {run["id"] for run in runs if not run["good"]}


def choose(surveys: Mapping[str, Survey]) -> dict[str, list[RunRef]]:
    """For each host, what runs now, or what an unfinished play has stopped.

    If that never became good on the whole fleet, as after an interruption, it is what that run replaced.
    A crashed rank comes back with its living peers.
    """
    runs = [run for survey in surveys.values() for run in survey["runs"]]
    doubtful, living = unproven(runs), {run["id"] for run in runs if run["state"] in LIVE}
    found: dict[str, list[RunRef]] = {}
    for host, survey in surveys.items():
        chosen = {run["job"]: run["id"] for run in survey["runs_to_restore"]}
        for run in survey["runs"]:
            if run["state"] in LIVE or (run["id"] in living and run["state"] in ("crashed", "lost")):
                earlier = run["replaced"] if run["id"] in doubtful else []
                chosen.update({each["job"]: each["id"] for each in earlier or [run]})
        found[host] = [{"job": job, "id": run_id} for job, run_id in chosen.items()]
    return found
