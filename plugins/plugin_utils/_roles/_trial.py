# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What a trial adds to its modules: progress, turns at waiting, and notes for its gates."""

from __future__ import annotations

import time
from typing import Any, Mapping

from ansible.utils.display import Display

from ...module_utils._base import _shapes
from ...module_utils._base._errors import Kind, OpsError
from ...module_utils._base._results import Window
from ...module_utils._base._settings import SETTINGS
from ...module_utils._base._text import printable, some
from ...module_utils._state import _tree
from .._fleet import _trial_words, _trials
from .._fleet._records import Launch, Wait
from .._fleet._trial_records import HostTrial, Rules, Trial
from .._play._host_task import LONGEST_SILENCE, HostTask

# All in seconds.
_WATCH_EVERY = 2
_MOST_A_CALL = 3
_TO_READ_WHOLE_LOGS = 45 * 60
_FOR_A_SILENT_HOST_TO_END = 10
_RETRY_EVERY = 2

_TIMES_THE_BASELINES_LENGTH = 3
_WINDOW = dict.fromkeys(Window.__annotations__, object)


def measure(task: HostTask, options: Mapping[str, Any]) -> dict[str, Any]:
    """job_measure: of the baseline before the trial has begun, and then of each run. The answers are for the gates."""
    plan = task.planned
    if plan.trial and task.record.trial and task.record.forward.launch:
        _Watch(task, plan.trial, task.record.trial, task.record.forward.launch, options).take_turn()
    else:
        _read_baseline(task, options, is_sweep=plan.verb.judges == "variants")
    return {"changed": False}


def note_verdict(task: HostTask, options: Mapping[str, Any]) -> dict[str, Any]:
    """job_verdict. A sweep's hosts also keep each sound measurement, in case it is interrupted."""
    plan, own = task.planned, task.record.trial
    order = plan.orders.verdicts[task.host]
    if plan.trial and own and plan.trial.variant and "run" in order:
        order = {**order, "remember": {own.digests[plan.trial.variant]: own.window}}
    return _call_patiently(task, "job_verdict", {**options, **order, "pivot": task.record.pivot})


def _call_patiently(task: HostTask, module: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """The run goes on while the network is down, so that is no reason to throw it away."""
    since = None
    while True:
        try:
            return task.call(module, options)
        except OpsError as error:
            if error.kind not in (Kind.UNREACHABLE, Kind.NO_ANSWER) or task.notes.called_off():
                raise
            if since is None:
                since = time.monotonic()  # It stands still while this machine sleeps.
                Display().display(printable(f"{task.host}: cannot be read, and is tried again: {error}", 400))
            if time.monotonic() - since >= LONGEST_SILENCE:
                raise
        time.sleep(_RETRY_EVERY)


def _read_baseline(task: HostTask, options: Mapping[str, Any], is_sweep: bool) -> None:
    settings = task.action.settings
    variants = tuple(settings["sweep_variants"]) if is_sweep else ()
    rules = Rules(
        **{name: settings[f"trial_{name}"] for name in Rules._fields if name != "variants"}, variants=variants
    )
    hold = None if rules.hold is None else list(_trials.held(rules.hold))
    with task.reaching_host("the baseline's logs to be read", _TO_READ_WHOLE_LOGS):
        found = task.call("job_measure", {**options, "hold": hold})
    digests = {label: _digest(task, label) for label in variants}
    measured = {label: found["measured"].get(digest) for label, digest in digests.items()}
    own = task.record.trial = HostTrial(
        rules,
        logged=found["logged"],
        hold=found["hold"],
        repeats=found["repeats"],
        others=found["others"],
        digests=digests,
        measured={label: window for label, window in measured.items() if _shapes.fits(window, _WINDOW)},
    )
    if baseline := found["baseline"]:
        own.baseline, own.baseline_finished = baseline["id"], baseline["finished"]
        # Only today's GPUs are proved free.
        own.can_repeat = baseline["has_code"] and baseline["gpus"] == settings["job_gpus"]


def _digest(task: HostTask, label: str) -> str:
    settings, code = task.action.settings.with_variant(label), (task.record.survey["release"] or "").partition(".")[0]
    of_the_run = [settings[name] for name, row in SETTINGS.items() if row.restarts]
    of_the_window = {**settings.options_of("job_measure"), "baseline": None}
    return _tree.digest([code, of_the_run, of_the_window, task.record.ranks, sorted(task.hosts)], 32)


class _Watch:
    """Every host watches its run until all have their values, since any may crash or diverge meanwhile."""

    def __init__(
        self, task: HostTask, trial: Trial, own: HostTrial, launch: Launch, options: Mapping[str, Any]
    ) -> None:
        self.task, self.trial, self.own, self.launch = task, trial, own, launch
        self.hold = trial.hosts.get(task.host, [])[1:]
        self.options = {**options, "hold": self.hold, "goal": trial.goals[trial.rules.metric].direction}
        self.wait: Wait = task.wait_for("values", len(task.hosts))
        own.deadline = own.deadline or self.wait.since + self._timeout()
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

    def _timeout(self) -> float:
        """A run needs about as long for its values as the baseline did."""
        rules, samples = self.trial.rules, self.trial.baseline.samples if self.trial.baseline else []
        lengths = [each.window["seconds"] for each in samples]
        return max(rules.timeout, _TIMES_THE_BASELINES_LENGTH * max(lengths, default=0))

    def _attempt(self, seconds: float) -> str | None:
        """What this host still waits for."""
        rules, own, notes = self.trial.rules, self.own, self.task.notes
        to_the_end, step_before = rules.by != "window", own.window and own.window["step"]
        is_silent = bool(self.trial.hosts) and self.task.host not in self.trial.hosts
        seconds = 0 if is_silent and not to_the_end else max(min(seconds, own.deadline - time.time(), _MOST_A_CALL), 0)
        asked_at = time.time()  # An answer may be hours old, if this machine has slept since.
        window, done = self._look(seconds)
        others_have_theirs = notes.through(self._measured) > 0
        if not self.trial.hosts and not window["reached"]:  # Only now can it show which hosts log the metric.
            is_silent = others_have_theirs
        if to_the_end and is_silent and others_have_theirs:
            own.deadline = min(own.deadline, time.time() + _FOR_A_SILENT_HOST_TO_END)
        elif to_the_end and window["total"] and (step_before or 0) < (window["step"] or 0) <= window["total"]:
            own.deadline = max(own.deadline, time.time() + rules.timeout)
        if done or (is_silent and not to_the_end) or notes.through(self._spoilt) or asked_at >= own.deadline:
            return None
        return self._awaited(window)

    def _awaited(self, window: Window) -> str:
        rules = self.trial.rules
        if rules.metric in window["values"]:
            missing = [name for name in self.hold if name not in window["values"]]
            return f"a value of {some(missing)}, which is held" if missing else "further values, after a nan"
        so_far = f", so far {_trial_words.value(self.trial, window['so_far'])}" if window["count"] else ""
        if rules.by != "window":
            at = f": step {window['step']}" + f" of {window['total']}" * bool(window["total"])
            return f"the run's end{at * bool(window['step'])}{so_far}"
        at = (
            f"{'value' if window['step'] is None else 'step'} {window['reached']:.0f} of {rules.warmup + rules.samples}"
        )
        return f"{rules.metric}: {at}{so_far}"

    def _look(self, seconds: float) -> tuple[Window, bool]:
        task, own = self.task, self.own
        given = {"run": self.launch.id, "pivot": task.record.pivot, "wait": seconds, "resume": own.resume}
        try:
            result = _call_patiently(task, "job_measure", {**self.options, **given})
        except OpsError as error:
            task.record.run = error.details.get("run", task.record.run)
            raise
        task.record.run, self.launch.seen_at = result["run"], time.time()
        window: Window = result["window"]
        own.window, own.resume, self.wait.resume = window, result["resume"], True
        if self.trial.rules.metric in window["values"]:
            task.notes.note_through(self._measured, task.host)
        if window["alarm"] or (result["done"] and window["diverged"]):
            task.notes.note_through(self._spoilt, task.host)
        return window, result["done"]
