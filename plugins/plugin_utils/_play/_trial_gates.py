# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The gates that a trial and a sweep have besides a pivot's."""

from __future__ import annotations

from typing import Any, Callable

from ansible.utils.display import Display

from ...module_utils._base._names import new_id
from ...module_utils._base._results import LIVE, Comparison
from ...module_utils._base._text import printable
from .._calls._action import Action
from .._fleet import _noise, _orders, _sweeps, _trial_words, _trials, _verdicts
from .._fleet._records import Attempt, Launch, Orders, failed, superseded
from .._fleet._trial_records import HostTrial, Result, Sample, Trial
from ._gates import Fleet


class TrialGates(Fleet):
    def __init__(self, action: Action) -> None:
        super().__init__(action)
        self._action = action

    def answer(self, question: str | None, opens: str | None) -> Orders:
        """Unlike any other question, those about what a run has shown are due after a failure too."""
        if question in _QUESTIONS:
            return self.decide(lambda: _QUESTIONS[question](self), opens)
        if question not in _ALSO_AFTER_A_FAILURE:
            return super().answer(question, opens)
        is_due = self.plan.trial is not None and not self.check
        self.plan.orders = _ALSO_AFTER_A_FAILURE[question](self) if is_due else Orders()
        self.save()
        return self.plan.orders

    @property
    def trial(self) -> Trial:
        if self.plan.trial is None:
            raise AssertionError("the trial has not begun")
        return self.plan.trial

    @property
    def _hosts(self) -> dict[str, HostTrial]:
        return {host: record.trial for host, record in self.records.items() if record.trial}

    def begin(self) -> Orders:
        """All that can refuse. Check mode ends with the first stop, so it has one run whatever the variants."""
        surveys = [record.survey for record in self.records.values()]
        is_busy = any(each["hand_started"] or any(run["state"] in LIVE for run in each["runs"]) for each in surveys)
        trial = self.plan.trial = _trials.begin(self._hosts, would_stop_a_job=is_busy)
        self.restart(also_because=f"a {self.plan.verb.name} measures a fresh run")
        if trial.baseline and trial.baseline.samples:
            _tell(_trial_words.about_baseline(trial))
        elif None not in trial.queue:
            _tell("There is no baseline, so this only measures")
        if trial.rules.variants and not any(record.settings.force for record in self.records.values()):
            for label, sample in _sweeps.measured_before(self._hosts, trial).items():
                trial.sides[label].samples, trial.sides[label].runs = [sample], [sample.run]
                trial.reused.append(label)
                trial.queue.remove(label)
                _tell(f"{label}: skipped, as an interrupted sweep has measured it. pivot_force measures it again")
        if self.check:
            return Orders(runs=1)
        return Orders(variants=[label for label in trial.queue if label], runs=len(trial.queue))

    def next_run(self) -> Orders:
        trial = self.trial
        if not trial.queue:
            return Orders()
        label, labels = trial.queue.pop(0), trial.rules.variants
        if trial.repeats:
            what = "the baseline" if label is None else label or "the change"
            _tell(f"Running {what} again: repeat {trial.repeats} of at most {trial.rules.repeats}")
        elif label is None:
            _tell("The baseline has too few values to compare with, so it runs first, from its start")
        elif label:
            _tell(f"Variant {labels.index(label) + 1} of {len(labels)}: {label}")
        trial.is_measuring = not self.check
        return self._restart_with(label)

    def fallbacks(self) -> Orders:
        super().fallbacks()
        return self._restart()

    def last_look(self) -> Orders:
        """At a run that has given its values, and may have died since."""
        if not self.trial.is_measuring or failed(self.records) or not isinstance(self._sample(), Sample):
            return Orders()
        return Orders(verdicts={host: {"run": self.trial.run} for host in self.records})

    def count_run(self) -> Orders:
        trial = self.trial
        if not trial.is_measuring:
            return Orders()
        side, found, trial.is_measuring = trial.current, self._failure() or self._sample(), False
        if any(each.forward.launch and each.forward.launch.id == trial.run for each in self.records.values()):
            side.runs.append(trial.run)
        name = "The baseline" if trial.on_baseline else trial.variant or "The change"
        if isinstance(found, Sample):
            side.samples.insert(0, found)
            _tell(f"{name}: {trial.rules.metric} {_trial_words.value(trial, found.values[trial.rules.metric])}")
        else:
            side.problem = found
            _tell(f"{name}: {found}")
        if trial.on_baseline and side.problem:
            trial.can_repeat_baseline = False
            trial.queue = trial.queue if side.samples else []
        can_go_on = bool(side.samples) if trial.on_baseline else bool(trial.rules.variants)
        if can_go_on and _sweeps.goes_on(self.records):
            self._forget_failures()
        return Orders()

    def repeat(self) -> Orders:
        trial = self.trial
        trial.queue = [] if self.check else _verdicts.next_runs(trial)
        trial.repeats += len(trial.queue)
        return Orders(runs=len(trial.queue))

    def winner(self) -> Orders:
        """It starts afresh, unless it was measured last and so still runs, or has finished."""
        trial = self.trial
        if self.check:
            return Orders()
        self._judge()
        trial.winner = _sweeps.winner(trial)
        trial.keeps = trial.winner is not None and _verdicts.is_kept(
            trial.results[trial.winner].verdict, trial.rules.keep
        )
        if trial.winner is None or not trial.keeps or (trial.winner == trial.variant and not trial.on_baseline):
            return Orders()
        orders = self._restart_with(trial.winner)
        if not (newest := trial.sides[trial.winner].samples[0]).finished:
            _tell(f"Starting the winner, {trial.winner}")
            return orders
        trial.run, orders.waves = newest.run, []
        return orders

    def verdict(self) -> Orders:
        """Each host notes it on the runs that it is about."""
        trial, is_well = self.trial, not failed(self.records)
        if not trial.results:
            self._judge()
        if is_well and not trial.rules.variants and trial.sides[""].runs:
            trial.winner, trial.keeps = "", _verdicts.is_kept(trial.results[""].verdict, trial.rules.keep)
        for record in self.records.values() if is_well and trial.keeps else ():
            if not record.forward.launch or record.forward.launch.id != trial.run:  # A winner that has finished.
                record.forward.launch = Launch(record.job, trial.run, started=True, ready=True)
        verdicts = {
            run: {"verdict": result.verdict, "comparison": self._comparison(result)}
            for label, result in trial.results.items()
            for run in trial.sides[label].runs
        }
        order: dict[str, Any] = {"verdicts": verdicts, "forget": is_well and bool(trial.rules.variants)}
        reached = [host for host, record in self.records.items() if not record.unknown]
        hosts = reached if (verdicts or order["forget"]) and not superseded(self.records) else []
        return Orders(verdicts=dict.fromkeys(hosts, order), confirm=reached if is_well and trial.keeps else [])

    def _judge(self) -> None:
        trial = self.trial
        trial.results = {label: _verdicts.judge(trial, label) for label in trial.sides}
        for label, result in trial.results.items():
            if trial.sides[label].runs:
                _tell(f"Verdict{label and ' on '}{label}: {_trial_words.finding(result, trial)}")

    def _comparison(self, result: Result) -> Comparison | None:
        return result.own and Comparison(
            metric=result.own.metric,
            value=result.own.value,
            against=result.own.against,
            baseline=_verdicts.baseline_runs(self.trial)[0].run,
            within_noise=result.own.verdict == _noise.SAME,
            failed_hold=result.broken and result.broken.figures,
        )

    def _sample(self) -> Sample | str:
        return _trials.sample({host: each.window for host, each in self._hosts.items() if each.window}, self.trial)

    def _failure(self) -> str | None:
        first = min(failed(self.records).items(), key=lambda item: item[1].order, default=None)
        return first and f"{first[1].phase} failed on {first[0]}: {first[1].msg}"

    def _restart_with(self, label: str | None) -> Orders:
        """The last launch stays on record, since the way back has to stop it if this restart gets no further."""
        trial = self.trial
        trial.variant, trial.on_baseline, trial.run = label or "", label is None, new_id()
        trial.restarts += 1
        for record in self.records.values():
            record.forward, record.wait = Attempt(launch=record.forward.launch), None
        for each in self._hosts.values():
            each.window, each.resume, each.deadline = None, None, 0
        return self._restart()

    def _restart(self) -> Orders:
        orders = _orders.restart(self.plan, self.records, self.trial.run, self.check)
        for wave in orders.waves if self.trial.on_baseline else ():
            for host in wave["starts"]:
                wave["starts"][host] = _orders.repeat(str(self._hosts[host].baseline), self.trial.run)
        return orders

    def _forget_failures(self) -> None:
        for host, record in self.records.items():
            record.forward.failure = None
            record.rescued = host not in self._action.variables["ansible_play_hosts"]
        self.notes.withdraw_failure()


def _tell(text: str) -> None:
    Display().display(printable(text, 1000))


_QUESTIONS: dict[str, Callable[[TrialGates], Orders]] = {
    "baseline": lambda gates: Orders(measure=list(gates.records)),
    "trial": TrialGates.begin,
    "next_run": TrialGates.next_run,
    "fallbacks": TrialGates.fallbacks,
    "repeat": TrialGates.repeat,
    "winner": TrialGates.winner,
}
_ALSO_AFTER_A_FAILURE: dict[str, Callable[[TrialGates], Orders]] = {
    "last_look": TrialGates.last_look,
    "count_run": TrialGates.count_run,
    "verdict": TrialGates.verdict,
}
