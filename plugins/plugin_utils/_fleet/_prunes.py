# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Which runs a prune takes, from what all hosts have listed."""

from __future__ import annotations

from contextlib import suppress

from ...module_utils._base._errors import OpsError
from ...module_utils._base._names import command
from ...module_utils._base._text import some
from . import _targets
from ._readings import Reading, Readings

_DAY = 86400


def deletes(reading: Reading) -> bool:
    """Otherwise it only lists."""
    return bool(reading["settings"]["prune_runs"]) or reading["settings"]["prune_older_than"] != ""


def needed(readings: Readings) -> dict[str, str]:
    """Why a run's files stay, by its id. A rollback or resume may be of all the job's hosts, or of one."""
    listed = _listed(readings)
    found = {}
    for job in {reading["job"] for reading in listed.values()}:
        histories = {host: reading["runs"] for host, reading in listed.items() if reading["job"] == job}
        for part in (histories, *({host: runs} for host, runs in histories.items())):
            with suppress(OpsError):
                found.update({run["id"]: "the next rollback" for run in _targets.for_rollback(part, None).values()})
    own = (run for reading in listed.values() for run in reading["found"]["runs"])
    return {**found, **{run["id"]: run["needed_by"] for run in own if run["needed_by"]}}


def asked_for(readings: Readings) -> set[str]:
    """The ids of the runs that are named, and old enough on all their hosts."""
    named: set[str] = set()
    young: set[str] = set()
    for reading in filter(deletes, _listed(readings).values()):
        found, days = reading["found"], reading["settings"]["prune_older_than"]
        named.update(*found["named"].values() if found["named"] else [[run["id"] for run in found["runs"]]])
        young.update(run["id"] for run in found["runs"] if days != "" and run["seconds"] < days * _DAY)
    return named - young


def chosen(readings: Readings) -> set[str]:
    return asked_for(readings) - needed(readings).keys()


def refusal(readings: Readings) -> str | None:
    """Nothing is deleted if any name is wrong, or if a host cannot say what it needs."""
    listed, reasons = _listed(readings), needed(readings)
    if not any(map(deletes, listed.values())):
        return None
    if silent := [host for host in readings if host not in listed]:
        return f"{some(silent)} could not say which runs it needs. To prune the others, leave it out with --limit"
    for name in dict.fromkeys(name for reading in listed.values() for name in reading["found"]["named"]):
        ids = sorted({run for reading in listed.values() for run in reading["found"]["named"].get(name, ())})
        if not ids:
            return f"no run has the id or label {name!r}: {command('prune')} with no name lists the runs"
        if reasons.keys() >= set(ids):
            return f"the files of {name!r} are needed by {reasons[ids[-1]]}"
    return None


def _listed(readings: Readings) -> Readings:
    return {host: reading for host, reading in readings.items() if "found" in reading}
