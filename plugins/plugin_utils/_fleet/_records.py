# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What a play knows: its plan, and a record of each host's job. Tasks fill the records, and gates decide by them."""

from __future__ import annotations

import os
import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Dict, Mapping, NamedTuple, Sequence, TypedDict

from ...module_utils._base._errors import Kind, OpsError
from ...module_utils._base._results import Gpu, QueueInfo, RunInfo, RunRef, Survey
from ._verbs import Verb

if TYPE_CHECKING:
    from ._trial_records import HostTrial, Trial

RECOVERY = "Rollback"
"""The phase that follows a failure."""


class Group(NamedTuple):
    """Hosts that are launched together. The name is empty without ``pivot_order``."""

    name: str
    hosts: list[str]


class StopOrder(TypedDict, total=False):
    """Values that override the settings in the stop role's tasks."""

    jobs: list[str]
    programs: list[str]
    regexes: list[str]
    gpus: list[str]
    notes: dict[str, Any]
    """Private options for the host's own records, which no task shows."""


class StartOrder(TypedDict, total=False):
    """The same for the launch role."""

    name: str
    from_run: str
    resume_args: list[str]
    notes: dict[str, Any]
    jobs: list[str]
    programs: list[str]
    regexes: list[str]


class OutputOrder(TypedDict, total=False):
    """Options for job_set_aside."""

    name: str
    state: str
    since: str


class Target(RunRef):
    """The earlier run that rollback.yml or resume.yml starts again on a host."""

    jobs: list[str]
    """The jobs that make way for it."""


class NewEntry(TypedDict):
    """Of the queue. Its arguments and environment stay out of the orders, which a task's result shows."""

    id: str
    variant: str | None
    repeat: int


class Wave(TypedDict):
    title: str
    starts: dict[str, StartOrder]
    waits: list[str]
    """The hosts that start, and those of earlier waves, which are watched meanwhile."""
    confirm: bool


@dataclass
class Orders:
    """What a gate lets through. Each part is by host, and the playbook skips a host that is not in it."""

    check: dict[str, Target] = field(default_factory=dict)
    hooks: dict[str, dict[str, str]] = field(default_factory=dict)
    """For each hook that is due, the hosts' task files."""
    take_over: list[str] = field(default_factory=list)
    stop: dict[str, StopOrder] = field(default_factory=dict)
    set_aside: list[str] = field(default_factory=list)
    bring_back: dict[str, OutputOrder] = field(default_factory=dict)
    waves: list[Wave] = field(default_factory=list)
    confirm: list[str] = field(default_factory=list)
    variants: list[str] = field(default_factory=list)
    """The labels of those that a sweep has to measure."""
    jobs: list[str] = field(default_factory=list)
    """Those that heal.yml takes in turn."""
    hosts: list[str] = field(default_factory=list)
    """Those of the job whose turn begins."""
    runs: int = 0
    """How many runs a trial or sweep is to measure next."""
    measure: list[str] = field(default_factory=list)
    verdicts: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Options for job_verdict."""
    submit: dict[str, list[NewEntry]] = field(default_factory=dict)
    queue: list[str] = field(default_factory=list)
    """The hosts whose queue is to go on."""

    @property
    def has_work(self) -> bool:
        """Whether the phase that the gate opens takes place."""
        return bool(self.stop or self.bring_back or self.waves or self.measure)


@dataclass
class Plan:
    verb: Verb
    jobs: dict[str, str]
    """The job of each host that takes part."""
    phase: str = "Stage"
    pivot: str | None = None
    """The id under which this play claims the job, if it is one that stops it."""
    began: float = 0
    salt: str = field(default_factory=lambda: os.urandom(16).hex())
    left_alone: list[str] = field(default_factory=list)
    spared: list[str] = field(default_factory=list)
    """The hosts whose own run a rollback or resume leaves as it is, because of the queue."""
    groups: list[Group] = field(default_factory=list)
    reasons: dict[str, list[str]] | None = None
    """Each difference that calls for a restart, with the hosts that have it. None until that has been asked."""
    rolls_back: bool = False
    orders: Orders = field(default_factory=Orders)
    trial: Trial | None = None
    turns: dict[str, Plan] = field(default_factory=dict)
    """heal.yml has a plan for each job, which takes this one's place during that job's turn."""
    whole: Plan | None = None
    """In such a turn, the plan for all jobs."""


class GateSettings(NamedTuple):
    """The settings of a host that the gates and reports go by."""

    force: bool = False
    rollback: bool = True
    rollback_to: str | None = None
    hooks: dict[str, str] = {}  # noqa: RUF012 - never changed in place
    sets_aside: bool = False
    processes_only: bool = False
    stop_jobs: Sequence[str] = ()
    heal_budget: int = 0
    heal_period: float = 0
    approved: str | None = None
    digest: str = ""
    """Of all the settings that say what runs and what is stopped."""


class Failure(NamedTuple):
    phase: str
    msg: str
    at: float
    traceback: Sequence[str] = ()
    tail: Sequence[str] = ()
    cause: str | None = None
    """Of a crash, in one line."""
    kind: Kind = Kind.FAILED

    @classmethod
    def of(cls, error: OpsError, phase: str) -> Failure:
        traceback, tail, run = map(error.details.get, ("traceback", "tail", "run"))
        return cls(phase, str(error), time.time(), traceback or (), tail or (), run and run.get("cause"), error.kind)

    @property
    def order(self) -> tuple[bool, float]:
        """Sorts the likely cause first."""
        return self.kind is Kind.FOLLOWS, self.at


@dataclass
class Stop:
    """What process_kill, shm_clean and gpu_free_check returned."""

    processes: dict[str, Any] | None = None
    shm: dict[str, Any] | None = None
    gpus: list[Gpu] | None = None
    left_by: dict[str, Any] | None = None
    exited: bool = False
    container_stopped: bool = False
    seen_from_node: str = ""
    """Who holds the GPUs, where that cannot be seen in the container."""

    @property
    def report(self) -> dict[str, Any]:
        """``stop_result``."""
        changed = any(part and part.get("changed") for part in (self.processes, self.shm))
        return {"changed": changed, "processes": self.processes, "shm": self.shm, "gpus": self.gpus}


@dataclass
class Launch:
    job: str
    id: str
    started: bool = False
    """False if the very same run was there already."""
    ready: bool = False
    awaited: bool = False
    """Whether its wave has been told that it is ready."""
    seen_at: float = 0
    needs_a_peers_log: bool = False


@dataclass
class Attempt:
    """One way through the phases: to the new run, or back after a failure."""

    stop: Stop | None = None
    launch: Launch | None = None
    failure: Failure | None = None


@dataclass
class Wait:
    """A wait that may last several rounds."""

    topic: str
    """Where hosts note on the board that theirs is over."""
    peers: int
    since: float = field(default_factory=time.time)
    told_at: float = field(default_factory=time.time)
    resume: Any = None
    over: bool = False
    is_launch: bool = False
    """Such a wait ends with any host's failure, and otherwise lasts until the whole wave is ready."""


@dataclass
class HostRecord:
    job: str
    ranks: dict[str, str] = field(default_factory=dict)
    settings: GateSettings = field(default_factory=GateSettings)
    found: Survey | None = None
    history: list[Mapping[str, Any]] = field(default_factory=list)
    target: Target | None = None
    fallbacks: list[RunRef] = field(default_factory=list)
    """The runs to bring back if this play fails."""
    pivot: str | None = None
    """The pivot that has the job on this host, as far as we know."""
    claimed: bool = False
    """Whether this play's stop has taken the job over."""
    touched: bool = False
    """Whether the job that was there may have been harmed."""
    forward: Attempt = field(default_factory=Attempt)
    back: Attempt = field(default_factory=Attempt)
    wait: Wait | None = None
    run: RunInfo | None = None
    """The newest run, as last seen."""
    moved: list[dict[str, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """For the summary, like ``hints``, but no warnings."""
    hints: list[str] = field(default_factory=list)
    unknown: bool = False
    """Whether the host's state is unknown, as it did not answer or another play has it."""
    unreachable: bool = False
    given_up: bool = False
    rescued: bool = False
    trial: HostTrial | None = None
    queue: QueueInfo | None = None
    queue_went_on: bool = False
    queued_work: float = 0
    """In entries that take all of the host's GPUs."""
    submitted: list[dict[str, Any]] = field(default_factory=list)
    entry: Mapping[str, Any] | None = None
    """The run of the queue that ``rollback_to`` names."""

    @property
    def survey(self) -> Survey:
        """For decisions that come only after Stage has succeeded."""
        if self.found is None:
            raise AssertionError("the host has not been surveyed")
        return self.found


Records = Dict[str, HostRecord]


def failed(records: Records) -> dict[str, Failure]:
    return {host: record.forward.failure for host, record in records.items() if record.forward.failure}


def fell_short(plan: Plan, check: bool) -> bool:
    """Whether a trial's verdict fails the play, even if no host has failed."""
    return plan.trial is not None and not plan.trial.passed and not check


def superseded(records: Records) -> bool:
    """Whether another play has taken the job over on some host."""
    failures = (each.failure for record in records.values() for each in (record.forward, record.back))
    return any(failure and failure.kind is Kind.SUPERSEDED for failure in failures)
