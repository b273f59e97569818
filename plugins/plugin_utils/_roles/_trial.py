# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What a trial adds to its modules: progress, turns at waiting, and notes for its gates."""

from __future__ import annotations

import time
from typing import Any, Mapping

from ...module_utils._base import _shapes
from ...module_utils._base._errors import OpsError
from ...module_utils._base._results import Window
from ...module_utils._base._settings import SETTINGS
from ...module_utils._state import _tree
from .._base._table import number
from .._fleet import _trials
from .._fleet._records import Launch, Wait
from .._fleet._trial_records import HostTrial, Rules, Trial
from .._play._host_task import HostTask

_WATCH_EVERY = 2
_MOST_SECONDS_A_CALL = 3
_RULES = ("metric", "goal", "warmup", "samples", "timeout", "tolerance", "baseline", "keep")
_WINDOW = dict.fromkeys(Window.__annotations__, object)


def measure(task: HostTask, options: Mapping[str, Any]) -> dict[str, Any]:
    """job_measure: of the baseline before the trial has begun, and then of its run. The answers are for the gates."""
    plan = task.planned
    if plan.trial and task.record.trial and task.record.forward.launch:
        _Watch(task, plan.trial, task.record.trial, task.record.forward.launch, options).take_turn()
    else:
        _read_baseline(task, options, is_sweep=plan.verb.judges == "variants")
    return {"changed": False}


def note_verdict(task: HostTask, options: Mapping[str, Any]) -> dict[str, Any]:
    """job_verdict. A sweep's hosts also keep each sound measurement, in case it is interrupted."""
    trial, own, remember = task.plan and task.plan.trial, task.record.trial, {}
    if trial and own and trial.variant and "verdict" in options and trial.results[trial.variant].value is not None:
        remember = {own.digests[trial.variant]: own.window}
    return task.call("job_verdict", {**options, "remember": remember, "pivot": task.record.pivot})


def _read_baseline(task: HostTask, options: Mapping[str, Any], is_sweep: bool) -> None:
    settings = task.action.settings
    rules = Rules(
        **{name: settings[f"trial_{name}"] for name in _RULES},
        by_step=bool(settings["job_step"]),
        variants=tuple(settings["sweep_variants"]) if is_sweep else (),
    )
    found = task.call("job_measure", options)
    digests = {label: _digest(task, label) for label in rules.variants}
    measured = {label: found["measured"].get(digest) for label, digest in digests.items()}
    task.record.trial = HostTrial(
        rules,
        knows_metric=rules.metric in settings["job_metrics"],
        baseline=found["baseline"],
        repeats=found["repeats"],
        digests=digests,
        measured={label: window for label, window in measured.items() if _shapes.fits(window, _WINDOW)},
    )


def _digest(task: HostTask, label: str) -> str:
    settings, code = task.action.settings.with_variant(label), (task.record.survey["release"] or "").partition(".")[0]
    of_the_run = [settings[name] for name, row in SETTINGS.items() if row.restarts]
    of_the_window = {**settings.options_of("job_measure"), "baseline": None}
    return _tree.digest([code, of_the_run, of_the_window, task.record.ranks, sorted(task.hosts)], 32)


class _Watch:
    """Every host watches its run until all have their values, since any may crash or log a nan meanwhile."""

    def __init__(
        self, task: HostTask, trial: Trial, own: HostTrial, launch: Launch, options: Mapping[str, Any]
    ) -> None:
        self.task, self.trial, self.own, self.launch, self.options = task, trial, own, launch, options
        self.wait: Wait = task.wait_for("values", len(task.hosts))
        self._spoilt = f"spoilt in {task.phase}"
        self._measured = f"measured in {task.phase}"

    def take_turn(self) -> None:
        task, wait, crowded = self.task, self.wait, self.task.outnumber_forks(len(self.task.hosts))
        wait.is_launch = True
        if not wait.over and not task.notes.called_off():
            task.take_turn(wait, self._attempt, crowded)
            if crowded:
                return
        while task.notes.still_waiting(task.record):
            if time.time() - self.launch.seen_at >= _WATCH_EVERY:
                self._look(0)
            if crowded:
                return
            time.sleep(0.02)

    def _attempt(self, seconds: float) -> str | None:
        """What this host still waits for."""
        rules, baseline, notes = self.trial.rules, self.trial.baseline, self.task.notes
        is_silent = baseline is not None and self.task.host not in baseline.hosts
        left = self.wait.since + rules.timeout - time.time()
        window, done = self._look(0 if is_silent else max(min(seconds, left, _MOST_SECONDS_A_CALL), 0))
        if baseline is None and not window["reached"]:  # Only now can it show which hosts log the metric.
            is_silent = notes.through(self._measured) > 0
        if done or is_silent or notes.through(self._spoilt) or time.time() >= self.wait.since + rules.timeout:
            return None
        so_far = f", median so far {number(window['median'])}" if window["count"] else ""
        at = f"{'step' if rules.by_step else 'value'} {window['reached']:.0f} of {rules.warmup + rules.samples}"
        return f"{rules.metric}: {at}{so_far}"

    def _look(self, seconds: float) -> tuple[Window, bool]:
        task, own = self.task, self.own
        given = {"run": self.launch.id, "pivot": task.record.pivot, "wait": seconds, "resume": own.resume}
        try:
            result = task.call("job_measure", {**self.options, **given})
        except OpsError as error:
            task.record.run = error.details.get("run", task.record.run)
            raise
        task.record.run, self.launch.seen_at = result["run"], time.time()
        window: Window = result["window"]
        own.window, own.resume, self.wait.resume = window, result["resume"], True
        if window["complete"]:
            task.notes.note_through(self._measured, task.host)
        if _trials.is_spoilt(window, self.trial.baseline):
            task.notes.note_through(self._spoilt, task.host)
        return window, result["done"]
