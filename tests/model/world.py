"""What the state machine asks of a fleet, simulated or real."""

import json
from collections import Counter
from pathlib import Path
from typing import NamedTuple

JOBS = ("train", "serve")
BY_HAND = "by_hand.py"
"""A program that the jobs' stop_programs match."""


class Code(NamedTuple):
    job: str
    version: int


class Process(NamedTuple):
    code: Code
    release: str
    pid: int


class Record(NamedTuple):
    """A run, as its host has written it down."""

    id: str
    code: Code
    good: bool
    is_restart: bool
    is_trial: bool


class Fault(NamedTuple):
    """``killed`` for the controller, or a host whose disk fills. ``at`` is how far into the play, from 0 to 1."""

    what: str
    at: float


class Outcome(NamedTuple):
    ok: bool
    summary: dict
    """Empty if the play was killed."""


class World:
    """Subclasses give ``hosts``, ``play``, ``running``, ``crash``, ``reboot``, ``skew`` and ``state_dir``.

    For the guards, they give ``is_guarded``, ``end_guard``, ``pass_time`` and ``settle``. For the files, they give
    ``assert_no_save_is_lost``. For what strangers do, they give ``terminate``, ``start_by_hand`` and ``end_by_hand``.
    """

    def __init__(self, source):
        self.source = source
        self.source.mkdir()
        self._code_of = {}
        self.tally = Counter()
        self.of_hosts = {}
        """The variables that single hosts have in the inventory."""

    def write(self, code, crashes_on=None, speed=100):
        """Each job has a file of its own name, so that no two share a release. With no ``speed``, it logs none."""
        for file in self.source.iterdir():
            file.unlink()
        (self.source / "code").write_text(json.dumps(code))
        (self.source / "log").write_text(f"speed={speed}\n" * 3 if speed else "")
        if crashes_on:
            (self.source / f"crash-{crashes_on}").touch()

    def variables(self, job):
        return {
            "job_name": job,
            "job_gpus": [],
            "stop_jobs": list(JOBS),
            "stop_programs": [BY_HAND],
            "deploy_src": str(self.source),
            "deploy_keep": 1,
            "launch_resume_args": "--resume",
            "guard_restarts": 100,
            "heal_budget": 20,
            "job_metrics": {"speed": r"speed=(\S+)"},
            **{"trial_metric": "speed", "trial_goal": "higher", "trial_warmup": 1, "trial_samples": 2},
            "trial_timeout": 0,
        }

    def records(self, host):
        """Its runs of both jobs, from the first that was written."""
        found = []
        for path in sorted(self.state_dir(host).glob(f"*/{host}/runs/0*/run.json")):
            run = json.loads(path.read_text())
            code = (
                self.code_in(path.parents[2] / "releases" / run["spec"]["release"]) if run["spec"]["release"] else None
            )
            kind = bool(run["restored_from"]), run["origin"]["by"] in ("trial", "sweep")
            found.append(Record(path.parent.name.partition("_")[2], code, bool(run.get("good")), *kind))
        return found

    def code_in(self, release):
        """Remembered, since the release may be pruned later."""
        if release.name not in self._code_of:
            self._code_of[release.name] = Code(*json.loads(Path(release, "code").read_text()))
        return self._code_of[release.name]
