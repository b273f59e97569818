# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The closing summary: a headline, a line a host, and then whatever needs attention."""

from __future__ import annotations

import re
from typing import Any, Mapping, Sequence

from ...module_utils._base._results import LIVE, condition
from ...module_utils._base._text import printable, some
from ...module_utils._log._peer_errors import chief
from .._base._table import by_hosts
from .._fleet import _outcome
from .._fleet._records import Failure, HostRecord, Plan, Records, Stop, failed, superseded
from .._fleet._refusals import fingerprint
from . import _crashes, _guard_lines, _summary_rows
from ._report import Report

Facts = Mapping[str, Any]


def present(plan: Plan, records: Records, check: bool) -> Report:
    hosts, everyone = {host: _facts(record, check) for host, record in records.items()}, list(records)
    notes = []
    if models := sorted({gpu["name"] for facts in hosts.values() for gpu in facts["gpus"]}):
        notes.append(f"GPUs: {', '.join(models)}")
    if plan.left_alone:
        notes.append(f"Left alone, having no job_name: {some(plan.left_alone, 20)}")
    notes += by_hosts(((host, note) for host, record in records.items() for note in _notes(record, check)), everyone)
    on_the_way_back = {host: record.back.failure for host, record in records.items() if record.back.failure}
    return Report(
        _finding(plan, records, check),
        rows=[_summary_rows.row(host, facts, check) for host, facts in hosts.items()],
        notes=[*notes, *_failures(failed(records), everyone), *_failures(on_the_way_back, everyone)],
        data={"hosts": hosts, **({"fingerprint": fingerprint(records)} if plan.verb.ships else {})},
        title=f"{plan.verb.name.capitalize()} of {some(sorted(set(plan.jobs.values())))}{' (check mode)' * check}",
        outcome=_outcome.of_change(not failed(records), plan, records, check),
        shared_rows=None if failed(records) else _summary_rows.shared(hosts, check),
    )


def _finding(plan: Plan, records: Records, check: bool) -> str:
    if failures := failed(records):
        earliest_first = sorted(failures.values(), key=lambda failure: failure.at)
        finding = f"FAILED in {earliest_first[0].phase}. {_aftermath(plan, records, check)}".rstrip(". ")
        cause = chief(each.cause for each in earliest_first)
        return f"{finding}. Cause: {printable(cause)}" if cause else finding
    if not plan.reasons and any(record.queue_went_on for record in records.values()):
        return "the queue would go on" if check else "the queue goes on"
    if plan.reasons == {}:
        return "nothing to change"
    if check:
        return f"would restart ({some(list(plan.reasons))})" if plan.reasons else "nothing was changed"
    return "done"


def _aftermath(plan: Plan, records: Records, check: bool) -> str:
    if superseded(records):
        return "Another play has taken the job over, so nothing was rolled back"
    if plan.verb.only_stops:
        return ""
    if check or not any(record.touched or record.forward.launch for record in records.values()):
        return "Nothing was stopped"
    if not plan.rolls_back:
        return "pivot_rollback is off, so everything stays as it is"
    if any(record.back.failure or record.unknown for record in records.values()):
        return "The rollback is INCOMPLETE: fix the cause and run it again"
    if any(record.back.launch for record in records.values()):
        return "Rolled back"
    return "There was no managed run to go back to"


def _facts(record: HostRecord, check: bool) -> dict[str, Any]:
    stop = record.forward.stop or Stop()
    survey: Facts = record.found or {}
    run: Facts = {} if record.unknown else record.run or {}
    processes, shm = stop.processes or {}, stop.shm or survey.get("shm") or {}
    # A trial that was not kept has used the GPUs meanwhile.
    last_exit = (record.back.stop.processes or {}) if record.trial and record.back.stop else processes
    started = run.get("started_at", 0) - (last_exit.get("exited_at") or float("inf"))
    only_staged = survey.get("release") != run.get("release") and not record.forward.launch
    gpus: Sequence[Facts] = stop.gpus or survey.get("gpus") or ()
    return {
        "state": _state(record, check),
        "stopped_count": processes.get("stopped_count"),
        "signal": processes.get("signal"),
        "stop_seconds": processes.get("seconds"),
        "shm_freed_bytes": shm.get("freed_bytes"),
        "shm_available_bytes": shm.get("available_bytes"),
        "gpus": [{key: gpu[key] for key in ("index", "name", "used_mib", "total_mib")} for gpu in gpus],
        "idle_seconds": round(started, 3) if started >= 0 else None,
        "staged": survey.get("release") if only_staged else None,
        "run": run.get("id"),
        **{key: run.get(key) for key in ("label", "release", "command", "log")},
        "pid": run.get("pid") if run.get("state") in LIVE else None,
        "error": record.forward.failure and record.forward.failure.msg,
    }


def _state(record: HostRecord, check: bool) -> str:
    if record.unknown:
        return "unknown"
    restored, run, survey = record.back.launch, record.run, record.found
    if restored and restored.ready:
        return "rolled back" if restored.started else "running"
    stop = None if check else record.back.stop or record.forward.stop
    if stop and not (stop.exited and run):
        return "stopped" if stop.exited else "not stopped"
    if run:
        return condition(run)
    return "hand-started" if survey and survey["hand_started"] else "untouched"


def _notes(record: HostRecord, check: bool) -> list[str]:
    stop = record.forward.stop or Stop()
    processes, shm = stop.processes or {}, stop.shm or {}
    stopped = processes.get("stopped", [])
    names = list(dict.fromkeys(_short(each["command"]) for each in stopped if each["main"]))
    notes = [f"{'would stop' if check else 'stopped'} {some(names, 3, '; ')}"] if names else []
    if not stopped:
        notes += [
            f"spared pid {each['pid']} ({_short(each['command'])}): {each['reason']}"
            for each in processes.get("spared", [])
            if "job" not in each
        ][:3]
    if shm.get("kept_count") and shm["kept"]:
        notes += [f"kept {kept['path']}: {kept['reason']}" for kept in shm["kept"][:1] if "claim" not in kept["reason"]]
    launch = record.back.launch or record.forward.launch
    if launch and launch.started and record.run and record.run["restored_from"]:
        notes.append(f"started again as: {record.run['command']}")
    notes += [f"{'would move' if check else 'moved'} {move['from']} to {move['to']}" for move in record.moved]
    notes += [*record.notes, *_guard_lines.standing(record.run or {})]
    if record.queue and (record.queue_went_on or not record.touched):
        from . import _queue_lines  # Few plays meet a queue.

        notes += _queue_lines.standing(record.queue)
    return notes + [f"WARNING: {hint}" for hint in record.hints]


def _short(command: str) -> str:
    """A command without its folders and long options, which is where the hosts of a job differ."""
    return printable(re.sub(r"(?<!\S)\.*/\S*/|(?<!\S)\./", "", command.partition(" --")[0]), 100)


def _failures(failures: Mapping[str, Failure], everyone: Sequence[str]) -> list[str]:
    """Every host's cause, and the evidence of the one that failed first: the others often only follow it."""
    ordered = sorted(failures.items(), key=lambda item: item[1].order)
    lines = by_hosts(((host, f"{failure.phase} failed: {failure.msg}") for host, failure in ordered), everyone)
    lines += _crashes.first_traceback({host: failure.traceback for host, failure in ordered})
    for host, failure in [item for item in ordered if item[1].tail][:1]:
        if not set(failure.tail) <= set(failure.traceback):
            lines += _crashes.excerpt(f"End of the output on {host}", failure.tail)
    return ["", *lines] if lines else []
