# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What diff and history ask job_diff. As with all that a report reads, a failure is only noted."""

from __future__ import annotations

from typing import Any, Iterable, Mapping, NamedTuple

from ...module_utils._base._errors import OpsError
from .._base._board import Topic
from .._fleet import _pairs, _timeline
from .._fleet._readings import Reading
from .._play._host_task import HostTask
from .._play._reading_notes import amending, readings
from .._shipping import _comparison


class _Choice(NamedTuple):
    ids: list[str]
    problem: str | None = None
    describer: str | None = None
    """A host of the older run, if none has both, as with two entries of the queue."""


def ask(task: HostTask, options: Mapping[str, Any]) -> dict[str, Any]:
    """``ids`` are the runs that this host has compared, for the task that reads their metrics."""
    with amending(task.action) as reading:
        if reading["error"]:
            return {"ids": []}
        if "find" in options:
            found = task.call("job_diff", options)
            reading["candidates"] = _timeline.dated(found["runs"], found["clock"])
        elif "describe" in options:
            _describe(task, options)
        elif "diff_runs" not in reading["settings"]:
            ids = [run["id"] for run in reading["runs"]]
            reading["changes"] = task.call("job_diff", {**options, "runs": ids})["changes"] if ids else {}
        else:
            _compare(task, options, reading)
        reading["hints"] = list(dict.fromkeys([*reading["hints"], *task.record.hints]))
    return {"ids": [] if "not_compared" in reading else _here(reading, reading.get("compared", ()))}


def _here(reading: Reading, ids: Iterable[str]) -> list[str]:
    return [each for each in ids if any(run["id"] == each for run in reading["candidates"])]


def _choice(task: HostTask) -> _Choice:
    return Topic[_Choice](task.action.board, "runs to compare").once(task.record.job, lambda: _choose(task))


def _descriptions(task: HostTask) -> Topic[dict[str, Any]]:
    return Topic(task.action.board, "run on another host")


def _describe(task: HostTask, options: Mapping[str, Any]) -> None:
    if (choice := _choice(task)).describer == task.host:
        found = task.call("job_diff", {**options, "since": choice.ids[0]})
        _descriptions(task).write(found["elsewhere"], task.record.job)


def _compare(task: HostTask, options: Mapping[str, Any], reading: Reading) -> None:
    choice = _choice(task)
    ids = reading["compared"] = choice.ids
    here, elsewhere = _here(reading, ids), _descriptions(task).read(task.record.job)
    if choice.problem:
        reading["not_compared"] = choice.problem
    elif elsewhere and here:
        if here == ids[1:]:
            asked = {**options, "since": ids[0], "runs": here, "elsewhere": elsewhere}
            reading["change"] = task.call("job_diff", asked)["change"]
    elif missing := [each for each in ids if each not in here]:
        reading["not_compared"] = f"left out, as run {missing[0]} was not started here"
    else:

        def call(more: Mapping[str, Any]) -> dict[str, Any]:
            return task.call("job_diff", {**options, "since": ids[0], **more})

        answer = call({"runs": ids[1:]}) if ids[1:] else _comparison.with_the_source(task.action, call)
        reading["change"] = answer["change"]


def _choose(task: HostTask) -> _Choice:
    """Once for all of the job's hosts, each of which has listed its runs by now."""
    found = {host: readings(task.action).read(host) or Reading() for host in task.hosts}
    peers = {host: each for host, each in found.items() if each.get("job") == task.record.job and "candidates" in each}
    wishes = {tuple(each["settings"]["diff_runs"]) for each in peers.values()}
    if len(wishes) > 1:
        return _Choice([], "diff_runs differs between the selected hosts: set it once, for all of them")
    try:
        ids = _pairs.choose({host: each["candidates"] for host, each in peers.items()}, wishes.pop())
    except OpsError as error:
        return _Choice([], str(error))
    older = {host: here for host, each in peers.items() if ids[0] in (here := _here(each, ids))}
    return _Choice(ids, describer=None if ids in older.values() else next(iter(older)))
