# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The gates of heal.yml. It takes the jobs in turn, so that no job's state or failure bears on another."""

from __future__ import annotations

import time
from dataclasses import replace

from ...module_utils._base._errors import OpsError
from ...module_utils._base._names import command
from ...module_utils._base._results import LIVE
from .._base._table import duration
from .._calls._action import Action
from .._fleet import _healing
from .._fleet._records import Orders, Plan, Records, failed
from . import _planning
from ._gates import Fleet


class HealGates(Fleet):
    def __init__(self, action: Action) -> None:
        super().__init__(action)
        self._action = action

    def answer(self, question: str | None, opens: str | None) -> Orders:
        """The questions about whose turn it is are due after a failure too."""
        turns = {
            "broken_jobs": self._broken_jobs,
            "next_job": self._next_job,
            "queues": self._queues,
            "all_jobs": self._all_jobs,
        }
        if question not in turns:
            return super().answer(question, opens)
        orders = turns[question]()
        self.plan.orders = orders
        self.save()
        return orders

    def target(self) -> Orders:
        if _is_left_alone(self.plan, self.records):
            return Orders()
        for host, record in self.records.items():
            budget, period = record.settings.heal_budget, record.settings.heal_period
            if _healing.heals_since(record.history, time.time() - period) >= budget:
                raise OpsError(
                    f"the job needs healing, but heal_budget ({budget} in {duration(period)}) is used up: "
                    f"see {command('history')} for the cause, and then use {command('resume')} or {command('pivot')}",
                    host=host,
                )
        self.plan.groups = _planning.waves(self._action, list(self.records))
        return super().target()

    def restart(self, also_because: str | None = None) -> Orders:
        for host, record in self.records.items() if self.plan.reasons is None else ():
            copies = [
                f"pid {each['pid']} ({each['command']}), started by hand," for each in record.survey["hand_started"]
            ]
            others = [run["job"] for run in record.survey["runs"] if run["job"] != record.job and run["state"] in LIVE]
            for obstacle in (*copies, *(f"the job {job}" for job in others)):
                raise OpsError(
                    f"the job needs healing, but {obstacle} is in its way, and heal stops nothing else. "
                    f"To replace that, use {command('resume')}",
                    host=host,
                )
        return super().restart(also_because)

    def _broken_jobs(self) -> Orders:
        orders = Orders()
        for job in dict.fromkeys(self.plan.jobs.values()):
            records = {host: record for host, record in self.records.items() if record.job == job}
            turn = self.plan.turns[job] = replace(self.plan, jobs=dict.fromkeys(records, job), turns={})
            if not failed(records) and not _is_left_alone(turn, records):
                orders.jobs.append(job)
        return orders

    def _next_job(self) -> Orders:
        whole = self._end_turn()
        self._take_up(replace(whole.turns[str(self._action.value("__broken_job"))], whole=whole))
        self.notes.withdraw_failure()
        return Orders(hosts=list(self.records))

    def _all_jobs(self) -> Orders:
        self._take_up(self._end_turn())
        return Orders()

    def _queues(self) -> Orders:
        """Those whose runner is gone, as it is after a heal's own stop. A pause is for a user to end."""
        self._all_jobs()
        return Orders(
            queue=[
                host
                for host, record in self.records.items()
                if (queue := record.queue) and not record.forward.failure
                if queue["state"] == "down" or (record.touched and queue["state"] in ("running", "waiting"))
            ]
        )

    def _end_turn(self) -> Plan:
        """Returns the plan for all jobs."""
        whole = self.plan.whole
        if whole is None:
            return self.plan
        for record in self.records.values():
            record.wait, whole.turns[record.job] = None, replace(self.plan, whole=None)
        self.save()
        return whole

    def _take_up(self, plan: Plan) -> None:
        self.plan = plan
        self.records = {host: self.notes.record(host, job) for host, job in plan.jobs.items()}


def _is_left_alone(plan: Plan, records: Records) -> bool:
    queued = [host for host, record in records.items() if record.queue and record.queue["has_its_turn"]]
    histories = {host: record.history for host, record in records.items()}
    why_not = f"it has made way for the queue on {queued[0]}" if queued else _healing.why_not(histories)
    if why_not:
        plan.reasons = {}
        for record in records.values():
            record.notes.append(f"left alone, as {why_not}")
    return bool(why_not)
