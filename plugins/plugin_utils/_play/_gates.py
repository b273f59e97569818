# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The gates between the phases. Each reads every host's record once all hosts have reached it."""

from __future__ import annotations

from typing import Callable

from ansible.utils.display import Display

from ...module_utils._base._errors import OpsError
from ...module_utils._base._names import command, is_under_dfops, new_id
from ...module_utils._base._text import printable
from .._base._table import by_hosts
from .._calls._action import Action
from .._fleet import _fallbacks, _orders, _refusals, _targets
from .._fleet._records import RECOVERY, Failure, Launch, Orders, Target, failed, fell_short
from .._fleet._timeline import Start
from ._notes import Notes

FROM_THE_START = "this play must run from its first task, which finds the job's hosts"


class Fleet:
    """The plan and every host's record."""

    def __init__(self, action: Action) -> None:
        self.check = action.check_mode
        self.notes = Notes(action.board, planned=True)
        if self.notes.plan is None:
            raise OpsError(FROM_THE_START)
        self.plan = self.notes.plan
        self.records = {host: self.notes.record(host, job) for host, job in self.plan.jobs.items()}
        for host, record in self.records.items():
            # After a run_once task has failed, Ansible lists hosts as gone that were rescued and carry on.
            if host not in action.variables["ansible_play_hosts"] and not record.rescued:
                self._blame(OpsError("unreachable during a hook", host=host), "a hook")
                record.unknown = record.unreachable = True

    def answer(self, question: str | None, opens: str | None) -> Orders:
        return self.decide((lambda: _QUESTIONS[question](self)) if question else None, opens)

    def decide(self, question: Callable[[], Orders] | None, opens: str | None) -> Orders:
        """Answer a question, if there is one. After a failure on any host, only the way back is open."""
        plan = self.plan
        plan.phase = opens or plan.phase
        if failed(self.records):
            plan.orders = self._way_back() if plan.phase == RECOVERY else Orders()
        elif plan.phase == RECOVERY:
            plan.orders = _orders.recovery(plan, self.records, new_id()) if self._discards else Orders()
        elif question:
            everyone = self.records
            try:
                self._spare(plan.spared)
                plan.orders = question()
            except OpsError as error:
                self._blame(error, "Stage")
                plan.orders = Orders()
            finally:
                self.records = everyone
        if plan.verb.starts_again == "newest" and not plan.verb.unattended and plan.phase != RECOVERY:
            plan.orders.queue = [] if failed(self.records) else _orders.queues_to_resume(plan, self.records)
        self.save()
        return plan.orders

    def _spare(self, hosts: list[str]) -> None:
        """The question goes on without them, and so do the later ones."""
        if hosts:
            plan = self.plan
            self.records = {host: record for host, record in self.records.items() if host not in hosts}
            groups = (
                group._replace(hosts=[host for host in group.hosts if host not in hosts]) for group in plan.groups
            )
            plan.spared, plan.groups = hosts, [group for group in groups if group.hosts]

    @property
    def is_over(self) -> bool:
        """Whether the play can end here, with nothing to do or undo and no host to fail."""
        has_failed = failed(self.records) or self._discards or fell_short(self.plan, self.check)
        return not has_failed and self.plan.orders == Orders()

    @property
    def _discards(self) -> bool:
        return self.plan.trial is not None and not self.plan.trial.keeps and not self.check

    def save(self) -> None:
        self.notes.save_plan(self.plan)
        for host, record in self.records.items():
            self.notes.save(host, record)

    def target(self) -> Orders:
        """The recorded run that each host is to start again."""
        return self._earlier() if self.plan.verb.starts_again == "earlier" else self._newest()

    def _earlier(self) -> Orders:
        records = self.records
        wanted = {record.settings.rollback_to for record in records.values()} - {None}
        if len(wanted) > 1:
            raise OpsError("rollback_to differs between the selected hosts: set it once, for all of them")
        histories = {host: record.history for host, record in records.items()}
        if entries := {host: record.entry for host, record in records.items() if record.entry}:
            return self._to_an_entry(_targets.for_an_entry(histories, entries, str(next(iter(wanted)))))
        return self._aim_at(_targets.for_rollback(histories, next(iter(wanted), None)), "going back to")

    def _to_an_entry(self, runs: Start) -> Orders:
        for host, record in self.records.items():
            if host not in runs:
                record.notes.append("left as it is, since that entry of the queue ran on another host")
            elif runs[host] not in record.history:
                record.history.insert(0, runs[host])
        self._spare([host for host in self.records if host not in runs])
        return self._aim_at(runs, "going back to")

    def _newest(self) -> Orders:
        self._spare(_orders.left_to_the_queue(self.records))
        if not self.records:
            self.plan.reasons = {}
            return Orders()
        histories = {host: record.history for host, record in self.records.items()}
        return self._aim_at(_targets.for_resume(histories), "the newest is")

    def _aim_at(self, runs: Start, words: str) -> Orders:
        orders = Orders()
        for host, record in self.records.items():
            run = runs[host]
            since = record.history[: record.history.index(run) + 1]
            jobs = list(dict.fromkeys([*record.settings.stop_jobs, *(each["job"] for each in since)]))
            record.target = orders.check[host] = Target(job=run["job"], id=run["id"], jobs=jobs)
        self._say([(host, f"{words} run {run['id']} of {run['job']}") for host, run in runs.items()])
        return orders

    def fit(self) -> Orders:
        _refusals.refuse_shared_gpus(self.records)
        self.plan.rolls_back = all(record.settings.rollback for record in self.records.values())
        return Orders()

    def launch(self) -> Orders:
        self.fit()
        _refusals.refuse_running(self.records)
        return _orders.restart(self.plan, self.records, new_id(), self.check)

    def restart(self, also_because: str | None = None) -> Orders:
        if self.plan.reasons == {}:
            return Orders()
        self.fit()
        if self.plan.verb.ships:
            _refusals.refuse_unapproved(self.records)
        self._choose_fallbacks()
        self.plan.reasons = _orders.reasons(self.records) or (
            {also_because: list(self.records)} if also_because else {}
        )
        if not self.plan.reasons:
            self._mention_force()
            return Orders() if self.check else self._finish()
        _refusals.refuse_doomed_stop(self.records)
        self._announce_restart()
        return _orders.restart(self.plan, self.records, new_id(), self.check)

    def fallbacks(self) -> Orders:
        """Again, from the runs as they stood at the takeover."""
        self._choose_fallbacks()
        return _orders.restart(self.plan, self.records, new_id(), self.check)

    def _choose_fallbacks(self) -> None:
        for host, runs in _fallbacks.choose({host: record.survey for host, record in self.records.items()}).items():
            self.records[host].fallbacks = runs

    def _mention_force(self) -> None:
        """Exit status 0 is all that is known of some interruptions."""
        force = "--force" if is_under_dfops() else "-e pivot_force=true"
        for record in self.records.values() if self.plan.verb.starts_again == "newest" else ():
            if record.run and record.run["state"] == "finished" and not self.plan.verb.unattended:
                record.notes.append(f"it has finished. To go on all the same, use {command('resume')} {force}")

    def _finish(self) -> Orders:
        orders = _orders.finish(self.plan, self.records)
        current = {host: run for host in orders.confirm if (run := self.records[host].survey["current"])}
        doubtful = _fallbacks.unproven(current.values())
        for host, run in current.items():
            self.records[host].forward.launch = Launch(run["job"], run["id"], ready=True)
            self.records[host].touched = run["id"] in doubtful
        return orders

    def _way_back(self) -> Orders:
        goes_back = self.plan.rolls_back and not self.check
        return _orders.recovery(self.plan, self.records, new_id()) if goes_back else Orders()

    def _announce_restart(self) -> None:
        texts = []
        for host, record in self.records.items():
            reasons = [reason for reason, hosts in (self.plan.reasons or {}).items() if host in hosts]
            if reasons:
                texts.append((host, f"restart needed: {', '.join(reasons)}"))
            if record.survey["hand_started"]:
                texts.append((host, "the job was started by hand, so it cannot be brought back once it is stopped"))
        self._say(texts)

    def _blame(self, error: OpsError, phase: str) -> None:
        for host in [error.details["host"]] if "host" in error.details else self.records:
            forward = self.records[host].forward
            forward.failure = forward.failure or Failure.of(error, phase)
        self.notes.announce_failure()

    def _say(self, texts: list[tuple[str, str]]) -> None:
        for line in by_hosts(texts, list(self.records)):
            Display().display(printable(line, 1000))


_QUESTIONS: dict[str, Callable[[Fleet], Orders]] = {
    "target": lambda fleet: fleet.target(),
    "fit": Fleet.fit,
    "launch": Fleet.launch,
    "restart": lambda fleet: fleet.restart(),
    "fallbacks": Fleet.fallbacks,
}
