# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The gates of submit.yml, and of a sweep that is detached."""

from __future__ import annotations

import json
import re

from ...module_utils._base._errors import OpsError
from ...module_utils._base._names import new_id
from ...module_utils._base._results import LIVE
from ...module_utils._state._queue import LONGEST
from .._calls._action import Action
from .._fleet import _placing, _refusals, _trials
from .._fleet._records import HostRecord, NewEntry, Orders
from .._settings._variables import Settings
from ._gates import Fleet

_OF_SEVERAL_HOSTS = re.compile(r"DFLASH_(?:GROUP_)?(?:RANK|HOST_COUNT|FIRST_ADDR)")
_SEVERAL_NODES = re.compile(r"--(?:nnodes|num[_-]machines|num[_-]nodes)\W+(?!1\b)\d+")


class SubmitGates(Fleet):
    def __init__(self, action: Action) -> None:
        super().__init__(action)
        self._settings = {host: action.settings_of(host) for host in self.records}

    def answer(self, question: str | None, opens: str | None) -> Orders:
        questions = {"fitness_to_queue": self._fitness, "places": self._places}
        return self.decide(questions[question] if question else None, opens)

    def _fitness(self) -> Orders:
        self.fit()
        _refusals.refuse_unapproved(self.records)
        for host, record in self.records.items():
            try:
                _refuse_unfit(self._settings[host], record)
            except OpsError as error:
                raise error.amended(host=host) from None
        variants, _repeats = self._wanted()
        return Orders(variants=list(filter(None, variants)), hosts=list(self.records))

    def _wanted(self) -> tuple[tuple[str | None, ...], int]:
        found = {
            (tuple(each["sweep_variants"]) if self.plan.verb.has_variants else (None,), each["submit_repeat"])
            for each in self._settings.values()
        }
        if len(found) > 1:
            raise OpsError("sweep_variants or submit_repeat differs between the selected hosts: set it once, for all")
        variants, repeats = found.pop()
        if len(variants) * repeats > LONGEST * len(self.records):
            raise _placing.full()
        return variants, repeats

    def _places(self) -> Orders:
        """Each variant runs once before any runs again."""
        (variants, repeats), first = self._wanted(), new_id()
        order = [(variant, repeat) for repeat in range(repeats) for variant in variants]
        digits = len(str(len(order)))
        entries = [
            NewEntry(id=f"{first}-{place:0{digits}d}" if len(order) > 1 else first, variant=variant, repeat=repeat)
            for place, (variant, repeat) in enumerate(order, 1)
        ]
        return Orders(submit=_placing.place(entries, {host: self._candidate(host) for host in self.records}))

    def _candidate(self, host: str) -> _placing.Candidate:
        record, settings = self.records[host], self._settings[host]
        queue, current = record.queue, record.survey["current"]
        is_taken = bool(current and current["state"] in LIVE and not settings["submit_borrow"])
        return _placing.Candidate(
            models=[gpu["name"] for gpu in record.survey["gpus"]],
            wanted=settings["submit_gpus"],
            length=queue["waiting"] + len(queue["running"]) if queue else 0,
            work=record.queued_work,
            is_held_up=is_taken or bool(queue and queue["state"] != "empty" and queue["pause"]),
        )


def _refuse_unfit(settings: Settings, record: HostRecord) -> None:
    if sign := _sign_of_spanning(settings, record):
        raise OpsError(f"the job spans hosts, as {sign} shows, and an entry of the queue runs on one")
    if settings["deploy_links"]:
        raise OpsError(
            "deploy_links lead to the job's own working folder, so an entry would run other code than its own. "
            "Call the code by relative paths, and remove them"
        )
    if settings["submit_gpus"] and settings["job_gpus"] is None and "CUDA_VISIBLE_DEVICES" in settings.env:
        raise OpsError("launch_env has CUDA_VISIBLE_DEVICES, which the queue sets for each entry: use job_gpus")
    if settings["trial_metric"]:
        _trials.goal_of(settings["trial_metric"], settings["trial_goal"], {}, "set trial_goal (--goal)")


def _sign_of_spanning(settings: Settings, record: HostRecord) -> str | None:
    """Hosts that only have the same job_name, as those that ``dfops init`` writes, each run it alone."""
    text = json.dumps([settings["launch_command"], settings["launch_args"]])
    if nodes := _SEVERAL_NODES.search(text):
        return re.sub(r'[\s",]+', " ", nodes[0])
    if record.ranks["DFLASH_HOST_COUNT"] == "1":
        return None
    if settings["pivot_order"] or settings["job_rank"] is not None:
        return "pivot_order" if settings["pivot_order"] else "job_rank"
    used = _OF_SEVERAL_HOSTS.search(text)
    return f"{used[0]} in its command" if used else None
