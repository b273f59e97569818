# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Which run a fetch means, and whether it may go ahead, from what all hosts have listed."""

from __future__ import annotations

from typing import Any

from ...module_utils._base._names import command
from ._readings import Readings, why_no_run


def of_the_run(readings: Readings) -> dict[str, dict[str, Any]]:
    """The hosts' lists. A word that names a run on one host is no path on another."""
    found = {host: reading["found"] for host, reading in readings.items() if "found" in reading}
    wanted = max((each["wanted"] for each in found.values()), default="")
    return {host: each for host, each in found.items() if each["run"] and each["wanted"] == wanted}


def refusal(readings: Readings) -> str | None:
    """A path need only be on one host, since often only the first rank saves."""
    lists = list(of_the_run(readings).values())
    if not lists:
        asked = (why_no_run(reading, reading["found"]["wanted"]) for reading in readings.values() if "found" in reading)
        return next(asked, None)
    first = lists[0]
    if first["pruned"] and not any(each["files"] for each in lists):
        return f"the files of run {first['run']} were pruned"
    for path in first["paths"]:
        if not any(path in each["matched"] for each in lists):
            nor = "" if first["wanted"] or path != first["paths"][0] else ", and no run has that label or id"
            return f"run {first['run']} has no {path!r}{nor}. With no path, {command('fetch')} lists its files"
    return None
