# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What each host is to do, decided from the hosts' records. The playbooks say in which order."""

from __future__ import annotations

from typing import Sequence

from ...module_utils._base._results import LIVE, RunRef
from ._fallbacks import unproven
from ._records import (
    HostRecord,
    Orders,
    OutputOrder,
    Plan,
    Records,
    StartOrder,
    StopOrder,
    Wave,
    superseded,
)


def reasons(records: Records) -> dict[str, list[str]]:
    """Why the fleet must restart: each difference, with the hosts that have it."""
    forced = [host for host, record in records.items() if record.settings.force]
    found: dict[str, list[str]] = {"pivot_force is set": forced} if forced else {}
    for host, record in records.items():
        for difference in record.survey["differs"]:
            found.setdefault(difference, []).append(host)
    return found


def restart(plan: Plan, records: Records, run_id: str, check: bool) -> Orders:
    """From the old job to the new one. Check mode ends with the stop."""
    orders = Orders(hooks=_hooks(plan, records, ["pivot_before_stop"]))
    if plan.verb.stops:
        orders.stop = {host: _stop(plan, record) for host, record in records.items()}
        orders.set_aside = [host for host, each in records.items() if each.settings.sets_aside and not each.target]
    if check:
        return orders
    if orders.stop and any(record.pivot != plan.pivot for record in records.values()):
        orders.take_over = list(records)
    orders.hooks.update(_hooks(plan, records, ["pivot_after_stop", "pivot_after_ready"]))
    if plan.verb.starts_again == "earlier":
        orders.bring_back = {
            host: {**_as_it_was(plan, [each.target]), "name": _job_left(each)}
            for host, each in records.items()
            if each.target
        }
    # A lone host that is ready is the whole fleet.
    is_good_once_ready = len(records) == 1 and "pivot_after_ready" not in orders.hooks and not plan.trial
    started: list[str] = []
    for group in plan.groups:
        started = [*started, *group.hosts]
        starts = {host: _start(plan, records[host], run_id) for host in group.hosts}
        orders.waves.append(Wave(title=group.name, starts=starts, waits=started, confirm=is_good_once_ready))
    if plan.trial:  # Its run becomes good only if the verdict keeps it.
        orders.measure = list(records)
    elif not is_good_once_ready:
        orders.confirm = list(records)
    return orders


def repeat(earlier: str, run_id: str) -> StartOrder:
    """An earlier run from its start, only to measure it. What is staged stays."""
    return StartOrder(from_run=earlier, notes={"run": run_id, "afresh": True})


def finish(plan: Plan, records: Records) -> Orders:
    """With nothing to change, only a pivot that was cut off at its very end has something left to do."""
    current = {host: run for host, record in records.items() if (run := record.survey["current"])}
    if not unproven(current.values()):
        return Orders()
    return Orders(hooks=_hooks(plan, records, ["pivot_after_ready"]), confirm=list(current))


def recovery(plan: Plan, records: Records, run_id: str) -> Orders:
    """Back to what was stopped. That is another play's concern once it has taken the job over."""
    if superseded(records):
        return Orders()
    touched = {host: record for host, record in records.items() if record.touched}
    orders = Orders(stop={host: _undo(plan, each) for host, each in records.items() if _has_something_to_stop(each)})
    if plan.verb.starts_again == "earlier":
        orders.bring_back = {host: {"state": "aside_again", "name": _job_left(each)} for host, each in touched.items()}
    elif plan.verb.starts_again != "newest":
        orders.bring_back = {
            host: _as_it_was(plan, each.fallbacks) for host, each in touched.items() if each.settings.sets_aside
        }
    started: list[str] = []
    for position in range(max((len(record.fallbacks) for record in touched.values()), default=0)):
        for group in plan.groups:
            hosts = [host for host in group.hosts if host in touched and len(touched[host].fallbacks) > position]
            starts = {host: _restore(plan, touched[host], touched[host].fallbacks[position], run_id) for host in hosts}
            if starts:
                started = list(dict.fromkeys([*started, *hosts]))
                orders.waves.append(Wave(title=group.name, starts=starts, waits=started, confirm=True))
    return orders


def left_to_the_queue(records: Records) -> list[str]:
    """The hosts on which a resume starts no run of the job's own: it has made way for the queue, or there is none."""
    if not any(record.queue and record.queue["state"] != "empty" for record in records.values()):
        return []
    return [
        host
        for host, record in records.items()
        if not record.history or (record.queue and record.queue["has_its_turn"] and not record.settings.force)
    ]


def queues_to_resume(plan: Plan, records: Records) -> list[str]:
    """A resume's own stop pauses a queue too. One that is forced is for the job's own run alone."""
    return [
        host
        for host, record in records.items()
        if (queue := record.queue) and queue["state"] != "empty" and (host in plan.spared or not record.settings.force)
        if queue["pause"] or queue["state"] == "down" or record.touched
    ]


def hook_files(records: Records, hook: str) -> dict[str, str]:
    return {host: record.settings.hooks[hook] for host, record in records.items() if hook in record.settings.hooks}


def _hooks(plan: Plan, records: Records, names: Sequence[str]) -> dict[str, dict[str, str]]:
    """Those of these hooks that the verb runs and some host has."""
    return {name: files for name in names if name in plan.verb.hooks and (files := hook_files(records, name))}


def _stop(plan: Plan, record: HostRecord) -> StopOrder:
    by = "pivot" if plan.verb.ships else plan.verb.name
    to_restore = [{**run, "by": by} for run in record.fallbacks]
    order = StopOrder(notes={"runs_to_restore": to_restore, "keeps_spares": plan.verb.launches})
    if plan.verb.unattended:
        order.update({"programs": [], "regexes": []})
    if record.target:
        gpus = [gpu["uuid"] for gpu in record.survey["gpus"]]
        return {**order, "jobs": [record.job] if plan.verb.unattended else record.target["jobs"], "gpus": gpus}
    return order


def _has_something_to_stop(record: HostRecord) -> bool:
    """A new run, or an old one that has to come back and whose stop broke off."""
    if record.forward.launch:
        return record.touched or record.forward.launch.started
    return record.touched and record.unknown and bool(record.fallbacks)


def _undo(plan: Plan, record: HostRecord) -> StopOrder:
    """This never takes what cannot come back, such as a job that was started by hand."""
    launch = record.forward.launch
    order: StopOrder = {**_stop(plan, record), "programs": [], "regexes": []}
    if launch:
        return {**order, "jobs": [launch.job], "notes": {**order["notes"], "reject": launch.id}}
    return {**order, "jobs": [run["job"] for run in record.fallbacks]}


def _as_it_was(plan: Plan, returning: Sequence[RunRef]) -> OutputOrder:
    """Bring back the output that was set aside after these runs began."""
    return {"state": "returned", "since": ",".join(run["id"] for run in returning) or plan.pivot or ""}


def _job_left(record: HostRecord) -> str:
    """The job whose pivot a rollback undoes, and which therefore knows what that has set aside."""
    return next((run["job"] for run in record.history if run["good"] or not run["restored_from"]), record.job)


def _again(record: HostRecord, earlier: RunRef, run_id: str, restage: bool) -> StartOrder:
    """Today's ``launch_resume_args`` are no other job's."""
    order = StartOrder(name=earlier["job"], from_run=earlier["id"], notes={"run": run_id, "restage": restage})
    return order if earlier["job"] == record.job else {**order, "resume_args": []}


def _start(plan: Plan, record: HostRecord, run_id: str) -> StartOrder:
    if record.target:
        return _again(record, record.target, run_id, restage=plan.verb.starts_again == "earlier")
    return {"notes": {"run": run_id, "staged": record.survey["staged"]}}


def _restore(plan: Plan, record: HostRecord, earlier: RunRef, run_id: str) -> StartOrder:
    launch = record.forward.launch
    rejected = [launch.job] if launch and all(run["job"] != launch.job for run in record.fallbacks) else []
    restage = plan.verb.starts_again != "newest"
    order: StartOrder = {**_again(record, earlier, run_id, restage), "jobs": rejected}
    # If the run was not there in Stage, a hand-started job may be its copy, and must keep it from starting.
    if any(run["id"] == earlier["id"] and run["state"] in LIVE for run in record.survey["runs"]):
        return {**order, "programs": [], "regexes": []}
    return order
