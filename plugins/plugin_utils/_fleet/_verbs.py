# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What each verb does. The gates and the reports go by these records, never by a playbook's name."""

from __future__ import annotations

from typing import Literal, NamedTuple

from .._settings._variables import HOOKS

_ON_FAILURE = ("pivot_on_failure",)


class Verb(NamedTuple):
    name: str
    reads: tuple[str, ...] = ()
    """The roles and verbs whose settings its tasks take, besides its own."""
    needs: tuple[str, ...] = ()
    """The settings that it cannot do without."""
    report: str = "_summary"
    """The file of ``_reports`` that presents it."""
    live: str | None = None
    """The file of ``_reports`` that listens to the hosts before that."""
    preposition: str = "of"
    """In the report's title."""
    first_phase: str = "Stage"
    has_job: bool = True
    ships: bool = False
    """It stages the source, which an approval then covers."""
    stops: bool = False
    """It claims the job, and stops it."""
    launches: bool = False
    hooks: tuple[str, ...] = ()
    starts_again: Literal["newest", "earlier"] | None = None
    """Which recorded run it starts. An earlier one undoes the pivots since, and becomes the staged release."""
    unattended: bool = False
    """It takes each job by itself, stops nothing but that job, and gives way to any play that a user runs."""
    judges: Literal["one", "variants"] | None = None
    """Its runs become good only if a verdict keeps them."""

    queues: Literal["one", "variants"] | None = None
    """What it submits to the hosts' queues."""
    switch: tuple[str, Verb] | None = None
    """A setting, and what the verb is instead while that is on."""

    @property
    def has_variants(self) -> bool:
        return "variants" in (self.judges, self.queues)

    @property
    def only_stops(self) -> bool:
        return self.stops and not self.launches


_PIVOT = Verb("pivot", ("deploy", "pivot"), ("launch_command",), ships=True, stops=True, launches=True, hooks=HOOKS)
_RESUME = Verb("resume", _PIVOT.reads, stops=True, launches=True, hooks=_ON_FAILURE, starts_again="newest")
_TRIAL = _PIVOT._replace(
    name="trial",
    reads=(*_PIVOT.reads, "trial"),
    report="_trial_summary",
    judges="one",
)

_SUBMIT = Verb("submit", _TRIAL.reads, _PIVOT.needs, "_submit_summary", ships=True, queues="one")
_SWEEP = _TRIAL._replace(name="sweep", needs=(*_TRIAL.needs, "sweep_variants"), judges="variants")
_DETACHED = _SUBMIT._replace(name="sweep", reads=(*_SUBMIT.reads, "submit"), needs=_SWEEP.needs, queues="variants")
_WAIT_FOR_THE_QUEUE = Verb("wait", ("queue",), report="_queue_report", live="_live_queue", preposition="for")

VERBS = {
    verb.name: verb
    for verb in (
        _PIVOT,
        _TRIAL,
        _SWEEP._replace(switch=("sweep_detach", _DETACHED)),
        _SUBMIT,
        Verb("queue", report="_queue_report"),
        Verb("cancel", report="_cancel_report", preposition="in"),
        _RESUME,
        _RESUME._replace(name="heal", unattended=True, report="_heal_summary"),
        _RESUME._replace(name="rollback", starts_again="earlier"),
        Verb("deploy", _PIVOT.reads, ships=True),
        Verb("launch", _PIVOT.reads, _PIVOT.needs, launches=True),
        Verb("guard", _PIVOT.reads, first_phase="Guard"),
        Verb("stop", first_phase="Stop", stops=True),
        Verb("clear", ("stop",), report="_clear_summary", first_phase="Clear", has_job=False),
        Verb("push", report="_push_report", preposition="to"),
        Verb("fetch", report="_fetch_report", preposition="from"),
        Verb("exec", report="_exec_report", preposition="in"),
        Verb("prune", report="_prune_report"),
        Verb("status", report="_status_report"),
        Verb("logs", report="_logs_report", live="_live_logs"),
        Verb(
            "wait",
            report="_wait_report",
            live="_live_wait",
            preposition="for",
            switch=("wait_queue", _WAIT_FOR_THE_QUEUE),
        ),
        Verb("history", report="_history_report"),
        Verb("diff", report="_diff_report"),
    )
}
