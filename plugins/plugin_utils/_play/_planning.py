# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The start of a playbook: which hosts take part, in which waves, and with which ranks."""

from __future__ import annotations

import functools
import time
from contextlib import suppress
from typing import Any, Callable, Collection, Iterable

from ...module_utils._base._errors import OpsError
from ...module_utils._base._names import HEAL_SUFFIX, STOP_SUFFIX, TRIAL_SUFFIX, new_id
from ...module_utils._base._text import printable, some
from .._calls._action import Action
from .._fleet import _layout, _ranks
from .._fleet._records import Group, HostRecord, Plan
from .._fleet._verbs import Verb
from .._settings._hosts import matching
from ._notes import Notes

_OWN_HEARTBEAT = "\"https://hc-ping.com/{{ vault_ping_key }}/{{ inventory_hostname | replace('.', '-') }}?create=1\""


def begin(action: Action, verb: Verb) -> Plan:
    """Put the plan, and an empty record for each of its hosts, on the board."""
    if not verb.has_job:
        return _begin_without_a_job(action, verb)
    settings_of, setting = action.settings_of, functools.partial(_setting, action)
    in_play = list(map(str, action.variables["ansible_play_hosts_all"]))
    with_a_job = [host for host in in_play if setting(host, "job_name")]
    pattern = _agreed("job_hosts", (setting(host, "job_hosts") for host in with_a_job)) or "all"
    population = matching(pattern, action, action.variables)
    selected = [host for host in in_play if host in population or host not in action.variables["groups"]["all"]]
    if verb.switch and _agreed(verb.switch[0], (setting(host, verb.switch[0]) for host in selected)):
        verb = verb.switch[1]
    suffix = HEAL_SUFFIX * verb.unattended + TRIAL_SUFFIX * bool(verb.judges) + STOP_SUFFIX * verb.only_stops
    plan = Plan(
        verb,
        jobs={host: setting(host, "job_name") for host in selected if host in with_a_job},
        phase=verb.first_phase,
        pivot=new_id() + suffix if verb.stops else None,
        began=time.time(),
        left_alone=[host for host in selected if host not in with_a_job],
    )
    if not plan.jobs:
        raise OpsError("no selected host has a job_name: set it in the inventory, for the hosts that run the job")
    ranks = {}
    if not verb.only_stops and not verb.unattended:  # heal.yml starts recorded runs, and has waves for each job.
        groups, order = _groups(action), _order(action, plan.jobs)
        jobs = {host: job for host in (*population, *selected) if (job := setting(host, "job_name"))}
        if len(jobs) > 1 and not verb.starts_again:  # Bringing a job back must not wait for this.
            _refuse_shared_heartbeat(action, jobs, plan.jobs)
        address_of: Callable[[str], str] = functools.cache(lambda host: _ranks.address(host, settings_of(host)))
        plan.groups = _layout.waves(order, groups, list(plan.jobs))
        ranks = _layout.ranks(jobs, order, groups, address_of, lambda host: setting(host, "job_rank"))
    notes = Notes(action.board, planned=True)
    for host, job in plan.jobs.items():
        notes.save(host, HostRecord(job, ranks=ranks.get(host, {})))
    notes.save_plan(plan)
    return plan


def waves(action: Action, hosts: list[str]) -> list[Group]:
    return _layout.waves(_order(action, hosts), _groups(action), hosts)


def _setting(action: Action, host: str, name: str) -> Any:
    try:
        return action.settings_of(host)[name]
    except OpsError as error:
        raise OpsError(f"{host}: {printable(str(error))}") from None


def _refuse_shared_heartbeat(action: Action, everyone: Iterable[str], selected: Collection[str]) -> None:
    hosts_by_url: dict[str | None, list[str]] = {}
    for host in everyone:
        with suppress(OpsError):  # Stage reports that, if the host is selected.
            hosts_by_url.setdefault(action.settings_of(host)["guard_heartbeat_url"], []).append(host)
    for url, hosts in hosts_by_url.items():
        if url and len(hosts) > 1 and any(host in selected for host in hosts):
            raise OpsError(
                f"{some(hosts)} have the same guard_heartbeat_url, so the pings of one would hide another's death. "
                f"Give each its own, as in: guard_heartbeat_url: {_OWN_HEARTBEAT}"
            )


def _groups(action: Action) -> dict[str, list[str]]:
    return {str(group): list(map(str, hosts)) for group, hosts in action.variables["groups"].items()}


def _order(action: Action, hosts: Iterable[str]) -> tuple[str, ...]:
    return _agreed("pivot_order", filter(None, (tuple(_setting(action, host, "pivot_order")) for host in hosts))) or ()


def _begin_without_a_job(action: Action, verb: Verb) -> Plan:
    """Every host of the play takes part."""
    hosts = map(str, action.variables["ansible_play_hosts_all"])
    plan = Plan(verb, jobs=dict.fromkeys(hosts, ""), phase=verb.first_phase, began=time.time())
    Notes(action.board, planned=True).save_plan(plan)
    return plan


def _agreed(name: str, values: Iterable[Any]) -> Any:
    distinct = set(values)
    if len(distinct) > 1:
        raise OpsError(f"{name} differs between the selected hosts: set it once, for all of them")
    return next(iter(distinct), None)
