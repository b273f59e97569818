# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What the queue's verbs add to their calls."""

from __future__ import annotations

from typing import Any, Mapping, cast

from ...module_utils._base._guard_settings import GuardSettings
from ...module_utils._base._redaction import seal, unseal
from ...module_utils._base._results import GAVE_WAY
from ...module_utils._base._settings import SETTINGS
from ...module_utils._log._window import Terms
from ...module_utils._state import _tree
from .._fleet import _ranks
from .._fleet._readings import Reading
from .._fleet._records import NewEntry
from .._play._host_task import HostTask
from .._play._reading_notes import amending
from .._settings import _guard
from ._launch import origin

_LONGEST_PAUSE_IN_WAITING = 5


def read(task: HostTask, options: Mapping[str, Any]) -> dict[str, Any]:
    """job_queue: for the gate that places new entries, for the report, or again and again for a wait."""
    if task.plan:
        found = task.call("job_queue", options)
        task.record.queue, task.record.queued_work = found["queue"], sum(each["share"] for each in found["waiting"])
    elif options.get("once_at_rest"):
        from .._play import _pollers

        _pollers.start(task, "job_queue", options, _LONGEST_PAUSE_IN_WAITING)
    else:
        with amending(task.action) as reading:
            _take(reading, task.call("job_queue", options), "waiting", "ended")
    return {}


def cancel(task: HostTask, options: Mapping[str, Any]) -> dict[str, Any]:
    with amending(task.action) as reading:
        _take(reading, task.call("job_cancel", options), "cancelled")
    return {"changed": bool(reading.get("cancelled"))}


def _take(reading: Reading, found: Mapping[str, Any], *lists: str) -> None:
    reading.update(cast(Reading, {key: found[key] for key in ("queue", *lists)}))
    reading["hints"] += found.get("hints", [])


def go_on(task: HostTask, options: Mapping[str, Any]) -> dict[str, Any]:
    record, plan = task.record, task.planned
    seen = record.queue["pause"] if record.queue and not plan.verb.unattended else None
    found = task.call("job_go_on", {**options, "pivot": plan.pivot, "pauses": [seen] if seen else []})
    record.queue, record.queue_went_on = found["queue"], found["changed"]
    if found["changed"]:
        record.hints = [hint for hint in record.hints if not hint.startswith(GAVE_WAY)]
    return {"changed": found["changed"]}


def submit(task: HostTask, options: Mapping[str, Any]) -> dict[str, Any]:
    """No task has the options, since the environments and the guard's settings may be secret."""
    settings, survey = task.action.settings, task.record.survey
    names = settings["job_gpus"] or [str(gpu["index"]) for gpu in survey["gpus"]]
    terms = {name: settings[f"trial_{name}"] for name in ("goal", "by", "warmup", "samples")}
    guard = GuardSettings(**settings.options_of("guard"))._replace(grace=settings.lasting_stop_grace)
    shared = {
        "pool": [{"id": name, "uuid": gpu["uuid"], "name": gpu["name"]} for name, gpu in zip(names, survey["gpus"])],
        "gpus": settings["submit_gpus"] or len(names),
        "guard": unseal(_guard.sealed(settings)) or guard._asdict(),
        "terms": Terms(settings["trial_metric"] or "", nan_window=settings["guard_window"], **terms)._asdict(),
        "timeout": settings["trial_timeout"],
        "metrics": settings["job_metrics"],
        "step": settings["job_step"],
    }
    entries = [_entry(task, each) for each in task.planned.orders.submit[task.host]]
    order = {"shared": shared, "entries": entries, "borrow": settings["submit_borrow"]}
    given = {"env": settings.sealed_env(), "grace": settings.lasting_stop_grace, "order": seal(order)}
    start = {**settings.options_of("job_submit"), **options, **given}
    found = task.call("job_submit", {**start, "staged": survey["staged"], "origin": origin(task)})
    task.record.queue = found["queue"]
    task.record.submitted = [{"id": each["id"], "label": each["options"]["label"]} for each in entries]
    return {"changed": True}


def _entry(task: HostTask, entry: NewEntry) -> dict[str, Any]:
    """It is a job of one host. As in a trial, a repeat must not find the saves of its original."""
    settings = task.action.settings
    settings = settings.with_variant(entry["variant"]) if entry["variant"] else settings
    label, hosts = settings["launch_label"], [task.host]
    ranks = _ranks.variables(task.host, hosts, "", hosts, lambda host: _ranks.address(host, settings))
    if entry["repeat"]:
        ranks["DFLASH_LABEL"] = f"{label}.repeat-{entry['id']}"
    code = (task.record.survey["release"] or "").partition(".")[0]
    alike = [settings[name] for name, row in SETTINGS.items() if row.restarts and name != "job_gpus"]
    options = {"label": label, "args": settings["launch_args"], "env": settings.sealed_env(), "ranks": ranks}
    return {"id": entry["id"], "setup": _tree.digest([code, alike], 16), "options": options}
