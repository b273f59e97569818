# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What the modules return, as far as the controller decides by it. The modules' documentation describes each field."""

from __future__ import annotations

from typing import Any, Mapping, TypedDict

LIVE = ("starting", "running")
NEVER_RAN = "never ran"
LOST_MEANS = "gone with no exit status: the host restarted, or its supervisor was killed with it"
BY_USER, BY_HEAL, BY_QUEUE, BY_GUARD, FOR_RESTART = "user", "heal", "queue", "guard", "restart"
"""Who has stopped a run. The guard does so for good, or in order to start it again."""
ENTRIES_RUN = "entries of the queue run"
"""Among what a survey has found to differ."""
GAVE_WAY = "the queue is paused"
"""Begins the warning of a stop that has paused it."""
ATTEMPT_LINE = "--- dflash.ops: attempt {} ---"
"""In a log, before each restart by the guard."""
ROLLBACK_DEPTH = 200
"""How many runs back a rollback looks."""
TRIALS = ("trial", "sweep")
"""The playbooks whose runs become good only if a verdict keeps them."""


class RunRef(TypedDict):
    job: str
    id: str


class Fallback(RunRef, total=False):
    """A run that was stopped and has no good successor yet."""

    by: str
    """The playbook that stopped it."""


class CutOff(TypedDict):
    """A pivot that stopped a run and got no further."""

    job: str
    at: float


class Namesake(TypedDict):
    """A live run with the job's name that a stop here would not take."""

    state_dir: str
    host: str
    run: str
    pid: int
    user: str
    gpus: str | None


class RunBrief(RunRef):
    state: str
    good: bool
    replaced: list[RunRef]


class EndedAttempt(TypedDict):
    """One start of a run's command that has ended badly."""

    number: int
    started_at: float
    seconds: float
    cause: str


class Alarm(TypedDict):
    kind: str
    """``stalled`` or ``unhealthy``."""
    reason: str
    evidence: str
    excerpt: list[str]
    """Of the evidence."""


class GuardInfo(TypedDict):
    state: str
    """``waiting`` for the run to be good, ``watching``, ``restarting``, ``gave up``, ``down``, ``ended`` or ``off``."""
    why: str | None
    action: str | None
    has_progressed: bool
    alarm: Alarm | None
    attempts: list[EndedAttempt]
    undelivered: list[str]


class RunInfo(RunRef):
    state: str
    stopping: bool
    good: bool
    failure: str | None
    cause: str | None
    label: str
    release: str | None
    venv: str | None
    command: str
    pid: int | None
    process_count: int
    exit: str | None
    started_at: float
    seconds: float
    log: str
    origin: dict[str, Any]
    restored_from: str | None
    stopped_by: str | None
    guard: GuardInfo | None


class RunFiles(TypedDict):
    """Where the files are that a run wrote in its working folder."""

    path: str
    bytes: int
    whole: bool
    """False if there are too many to count, so that ``bytes`` is a lower bound."""


class Comparison(TypedDict):
    """What a trial's verdict rests on."""

    metric: str
    value: float
    against: float
    baseline: str
    """The id of its newest run."""
    within_noise: bool
    failed_hold: dict[str, Any] | None
    """The ``metric``, ``value`` and ``against`` of a held metric that got worse."""


class PastRun(RunInfo, total=False):
    """A run as job_info lists it."""

    waiting_for: str | None
    log_bytes: int | None
    log_age_seconds: float | None
    ready_seconds: float | None
    verdict: str | None
    comparison: Comparison | None
    resumed: bool
    files: RunFiles | None
    variant: int
    setup: int
    likeness: str
    replaced: list[RunRef]
    tail: list[str]
    tail_times: list[float | None]
    matches: int | None
    metrics: dict[str, dict[str, Any]]
    step: int | None
    names_cut: bool


class Progress(TypedDict):
    """How far a run has got, by its log."""

    step: int | None
    total: int | None
    speed: float | None
    seconds_left: float | None
    metrics: dict[str, dict[str, Any]]
    """Each one's ``last`` value, ``unit`` and ``kind``, and the ``count`` of its values that were read."""


class Window(TypedDict):
    """What a trial compares of one run on one host."""

    id: str
    values: dict[str, float]
    """The number for the trial's metric and for each that it holds, as far as the log has enough for one."""
    so_far: float | None
    unit: str
    count: int
    """Of the metric's values after the warm-up."""
    reached: float
    """The position of its last value: in steps since the run's start, or its count."""
    step: int | None
    total: int | None
    origin: int
    """The step from which the run began."""
    resumed: bool
    short: bool
    """Whether the log ends before the window does."""
    finished: bool
    seconds: float
    """How long the run took to log these values, or 0 if that is unknown."""
    diverged: str | None
    skipped: dict[str, int]
    """How often each metric was nan or infinite."""
    alarm: bool
    """Whether the guard has raised an alarm, or restarted the run."""


class QueueInfo(TypedDict):
    """How a host's queue stands."""

    state: str
    """``empty``, ``running``, ``waiting`` for ``why``, ``paused`` for ``why``, or ``down``: its runner is gone."""
    why: str | None
    pause: str | None
    """As it was noted. Entries that run go on after a pause that the queue has made itself."""
    has_given_way: bool
    """Whether that pause is a user's."""
    waiting: int
    running: list[str]
    """The runs' ids."""
    borrowed: str | None
    """The id of the job's own run, if the queue is to bring it back."""
    has_its_turn: bool
    """Whether the job's own newest run has made way for it."""


class Gpu(TypedDict, total=False):
    index: int
    uuid: str
    name: str
    used_mib: int | None
    total_mib: int | None
    state: str
    holders: list[dict[str, Any]]


class Obstacles(TypedDict):
    forbidden: list[str]
    unkept: str | None
    """Why the files that the start will see cannot be kept."""
    gpu_holders: list[str]
    other_jobs: list[dict[str, Any]]
    namesakes: list[Namesake]


class Survey(TypedDict):
    """What job_release and job_check found on a host."""

    release: str | None
    staged: dict[str, Any]
    differs: list[str]
    current: RunInfo | None
    runs: list[RunBrief]
    runs_to_restore: list[Fallback]
    hand_started: list[dict[str, Any]]
    obstacles: Obstacles
    gpus: list[Gpu]
    shm: dict[str, int]


def condition(run: Mapping[str, Any]) -> str:
    """A run's state, or what its guard knows better: ``restarting``, ``stalled`` or ``unhealthy``."""
    guard = run.get("guard")
    if guard and guard["state"] == "restarting":
        return "restarting"
    return str(guard["alarm"]["kind"] if guard and guard["alarm"] else run["state"])


def is_unkept_trial(run: Mapping[str, Any]) -> bool:
    """Whether it is still on trial, was discarded, or was never judged."""
    return run.get("origin", {}).get("by") in TRIALS and not run["good"] and not is_entry(run)


def is_entry(run: Mapping[str, Any]) -> bool:
    """Whether it is a run of the queue."""
    return "entry" in run.get("origin", {})


def cause_of_crash(run: Mapping[str, Any]) -> str:
    """A run that lost its supervisor has no exit status."""
    return str(run["exit"] or "its main process is gone")
