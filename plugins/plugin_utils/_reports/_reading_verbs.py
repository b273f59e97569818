# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The end of a verb that only reads: one report from all hosts' readings, and each host's exit."""

from __future__ import annotations

from typing import Any, Callable

from ...module_utils._base._errors import OpsError
from ...module_utils._base._text import some
from .._base._table import by_hosts
from .._calls._action import Action
from .._fleet import _outcome
from .._fleet._readings import Reading, Readings, unread
from .._fleet._verbs import Verb
from .._play._reading_notes import readings
from . import _publishing
from ._report import Report

_NOT_IN_THE_RESULT = ("verb", "outside", "settings", "runs", "exit")


def compose(verb: Verb, found: Readings, check: bool) -> Report:
    """The verb's own report, with what all share. Its ``problems`` are then those of every host that is to fail."""
    watched = {host: reading for host, reading in found.items() if reading["job"] or reading["error"]}
    if watched:
        report: Report = _publishing.named(verb.report).present(watched, check)
    else:
        nothing = "no selected host has a job_name"
        advice = "Set job_name in the inventory, for the hosts that run the job."
        report = Report(nothing, notes=[advice], problems=dict.fromkeys(found, nothing))
    errors = {host: reading["error"] for host, reading in watched.items() if reading["error"]}
    hints = [(host, f"WARNING: {hint}") for host, reading in found.items() for hint in reading["hints"]]
    report.notes += ["", *by_hosts([*hints, *errors.items()], list(watched))]
    if left_alone := [host for host in found if host not in watched]:
        report.notes.append(f"Left alone, having no job_name: {some(left_alone, 20)}")
    jobs = sorted({reading["job"] for reading in watched.values() if reading["job"]})
    report.title = verb.name.capitalize() + (f" {verb.preposition} {some(jobs)}" if jobs else "")
    report.problems = {**report.problems, **errors}
    report.outcome = _outcome.of_report(watched, report.problems, report.outcome == "needs_attention")
    report.data["errors"] = errors
    return report


def _unshown(action: Action) -> Readings:
    found = {host: readings(action).read(host) for host in _everyone(action)}
    return {host: reading for host, reading in found.items() if reading and "exit" not in reading}


def _verb(found: Readings) -> Verb:
    """Only a host whose settings were read knows whether one of them changes the verb."""
    return max(found.values(), key=lambda reading: "settings" in reading)["verb"]


def _everyone(action: Action) -> list[str]:
    return list(map(str, action.variables["ansible_play_hosts_all"]))


def _report(action: Action, hosts: list[str]) -> Report:
    """Leaves each host its exit. One of these that has no reading has dropped out of the play."""
    unshown, dropped = _unshown(action), Reading(job=None, hints=[]) | unread(OpsError("its task failed: see above"))
    found = {host: unshown.get(host, dropped) for host in hosts}
    inside = {host: reading for host, reading in found.items() if not reading.get("outside")}
    report = compose(_verb(unshown), inside, action.check_mode)
    for host, reading in unshown.items():
        result = {key: value for key, value in reading.items() if key not in _NOT_IN_THE_RESULT and "state" in reading}
        if host in report.problems:
            result.update({"unreachable" if reading.get("connection_lost") else "failed": True})
            result["msg"] = report.problems[host]
        readings(action).write(Reading(exit=result), host)
    return report


def _listen(action: Action) -> dict[str, Any]:
    if unshown := _unshown(action):
        _publishing.named(str(_verb(unshown).live)).listen(action)
    return {}


def _summarise(action: Action) -> dict[str, Any]:
    return _publishing.publish(action, _report(action, _everyone(action))) if _unshown(action) else {"summary": None}


def _exit_of_host(action: Action) -> dict[str, Any]:
    return (readings(action).read(action.host) or {}).get("exit", {})


def _status_in_a_role(action: Action) -> dict[str, Any]:
    """The first host to come prints the report. With run_once, a condition on one host would decide for all."""
    with readings(action).locked():
        if action.host in (unshown := _unshown(action)):
            _publishing.show(_report(action, list(unshown)))
    return _exit_of_host(action)


PARTS: dict[str, Callable[[Action], dict[str, Any]]] = {
    "live": _listen,
    "summary": _summarise,
    "exit": _exit_of_host,
    "status": _status_in_a_role,
}
