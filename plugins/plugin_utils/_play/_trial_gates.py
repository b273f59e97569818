# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The gates that a trial and a sweep have besides a pivot's."""

from __future__ import annotations

from typing import Callable

from ansible.utils.display import Display

from ...module_utils._base._errors import OpsError
from ...module_utils._base._names import new_id
from ...module_utils._base._text import printable
from .._calls._action import Action
from .._fleet import _orders, _sweeps, _trial_words, _trials
from .._fleet._records import Attempt, Orders, failed, superseded
from .._fleet._trial_records import HostTrial, Trial
from ._gates import Fleet


class TrialGates(Fleet):
    def __init__(self, action: Action) -> None:
        super().__init__(action)
        self._action = action

    def answer(self, question: str | None, opens: str | None) -> Orders:
        """Unlike any other question, the verdict is due after a failure too."""
        if question in _QUESTIONS:
            return self.decide(lambda: _QUESTIONS[question](self), opens)
        if question not in _ABOUT_THE_VERDICT:
            return super().answer(question, opens)
        is_due = self.plan.trial is not None and self.plan.trial.awaits_verdict
        self.plan.orders = _ABOUT_THE_VERDICT[question](self) if is_due else Orders()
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

    def begin_trial(self) -> Orders:
        self._begin()
        return self._try("")

    def begin_sweep(self) -> Orders:
        self._begin()
        trial = self.trial
        if not any(record.settings.force for record in self.records.values()):
            trial.results = _sweeps.measured_before(self._hosts, trial)
            trial.reused = list(trial.results)
        for label in trial.reused:
            _tell(f"{label}: skipped, as an interrupted sweep has measured it. pivot_force measures it again")
        return Orders(variants=[label for label in trial.rules.variants if label not in trial.results])

    def next_variant(self) -> Orders:
        if self.check and self.trial.restarts:
            return Orders()
        label = str(self._action.value("__variant"))
        labels = self.trial.rules.variants
        _tell(f"Variant {labels.index(label) + 1} of {len(labels)}: {label}")
        return self._try(label)

    def verdict(self) -> Orders:
        """Each host that has started the run notes it there."""
        trial = self.trial
        if not failed(self.records):
            windows = {host: each.window for host, each in self._hosts.items() if each.window}
            trial.results[trial.variant] = _trials.judge(windows, trial.baseline, trial.rules)
        self._count_failures()
        order = {"run": self._run_on_trial(), "verdict": trial.results[trial.variant].verdict}
        runs = {host: record.run["id"] for host, record in self.records.items() if record.run and not record.unknown}
        hosts = [] if superseded(self.records) else [host for host, run in runs.items() if run == order["run"]]
        return Orders(verdicts=dict.fromkeys(hosts, order))

    def what_follows(self) -> Orders:
        """The verdict stands, now that every host has had a last look at its run."""
        trial = self.trial
        self._count_failures()
        trial.awaits_verdict, result = False, trial.results[trial.variant]
        _tell(f"Verdict{trial.variant and ' on '}{trial.variant}: {_trial_words.finding(result, trial)}")
        if self.plan.verb.judges == "variants":
            if _sweeps.goes_on(self.records):
                self._forget_failures()
        elif not failed(self.records):
            trial.winner, trial.keeps = trial.variant, _trials.is_kept(result.verdict, trial.rules.keep)
        return Orders(confirm=list(self.records) if trial.keeps else [])

    def winner(self) -> Orders:
        """It starts afresh, unless it was measured last and so still runs."""
        trial = self.trial
        if self.check:
            return Orders()
        trial.winner, trial.keeps = (
            _sweeps.winner(trial.results, trial.rules),
            _sweeps.keeps(trial.results, trial.rules),
        )
        if trial.winner is None or not trial.keeps or trial.winner == trial.variant:
            return Orders()
        _tell(f"Starting the winner, {trial.winner}")
        return self._restart_with(trial.winner)

    def end_sweep(self) -> Orders:
        hosts = [] if self.check else list(self.records)
        return Orders(verdicts={host: {"forget": True} for host in hosts}, confirm=hosts if self.trial.keeps else [])

    def _begin(self) -> None:
        """All that can refuse. Only a trial that merely borrows the GPUs can do without a baseline."""
        hosts = self._hosts
        rules, baseline = _trials.agreed_rules(hosts), _trials.find_baseline(hosts)
        if baseline is None and (rules.keep != "never" or rules.baseline):
            raise OpsError(f"there is no baseline, as {_trials.why_no_baseline(hosts, rules)}")
        self.plan.trial = Trial(rules, baseline)
        self.restart(also_because=f"a {self.plan.verb.name} measures a fresh run")
        if baseline:
            _tell(_trial_words.about_baseline(baseline, rules))
        else:
            _tell(f"There is no baseline, so no verdict will come: {_trials.why_no_baseline(hosts, rules)}")

    def _try(self, label: str) -> Orders:
        self.trial.awaits_verdict = not self.check
        return self._restart_with(label)

    def _restart_with(self, label: str) -> Orders:
        """The last launch stays on record, since the way back has to stop it if this restart gets no further."""
        self.trial.variant = label
        self.trial.restarts += 1
        for record in self.records.values():
            record.forward, record.wait = Attempt(launch=record.forward.launch), None
        for each in self._hosts.values():
            each.window = each.resume = None
        return _orders.restart(self.plan, self.records, new_id(), self.check)

    def _count_failures(self) -> None:
        if failures := failed(self.records):
            self.trial.results[self.trial.variant] = _trials.of_failures(failures, self._run_on_trial())

    def _run_on_trial(self) -> str | None:
        """None if no host got as far as starting it."""
        earlier = {result.run for label, result in self.trial.results.items() if label != self.trial.variant}
        launches = (record.forward.launch for record in self.records.values())
        return next((launch.id for launch in launches if launch and launch.id not in earlier), None)

    def _forget_failures(self) -> None:
        for host, record in self.records.items():
            record.forward.failure = None
            record.rescued = host not in self._action.variables["ansible_play_hosts"]
        self.notes.withdraw_failure()


def _tell(text: str) -> None:
    Display().display(printable(text, 1000))


_QUESTIONS: dict[str, Callable[[TrialGates], Orders]] = {
    "baseline": lambda gates: Orders(measure=list(gates.records)),
    "trial": TrialGates.begin_trial,
    "sweep": TrialGates.begin_sweep,
    "next_variant": TrialGates.next_variant,
    "winner": TrialGates.winner,
    "end_of_sweep": TrialGates.end_sweep,
}
_ABOUT_THE_VERDICT: dict[str, Callable[[TrialGates], Orders]] = {
    "verdict": TrialGates.verdict,
    "what_follows": TrialGates.what_follows,
}
