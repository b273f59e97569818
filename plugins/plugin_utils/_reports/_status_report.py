# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The fleet's status: a line a host, and then whatever needs attention."""

from __future__ import annotations

from collections import Counter
from typing import Any, Iterator, Mapping, Sequence

from ...module_utils._base._names import command
from ...module_utils._base._results import LIVE, LOST_MEANS, NEVER_RAN, is_unkept_trial
from ...module_utils._base._text import printable, size, some
from ...module_utils._log._peer_errors import chief
from .._base._table import by_hosts, duration, files_size, gpu_memory, latest, number, table
from .._fleet._readings import Readings
from . import _crashes, _guard_lines, _queue_lines
from ._report import Report

Reading = Mapping[str, Any]

_PUBLISHED = ("job", "state", "last_line", "gpus", "shm")
_PUBLISHED_OF_RUN = ("label", "release", "venv", "seconds", "exit", "cause", "guard", "log", "log_age_seconds", "files")
_MOST_METRICS = 8
_ON_TRIAL = "a trial or sweep has not ended, and nothing guards the job. If it was interrupted, use {}"


def present(readings: Readings, _check: bool) -> Report:
    counts = Counter(reading["state"] for reading in readings.values())
    several_jobs = len({reading["job"] for reading in readings.values()} - {None}) > 1
    rows = [_row(host, reading, several_jobs) for host, reading in readings.items()]
    notes = by_hosts(((host, note) for host, reading in readings.items() for note in _notes(reading)), list(readings))
    crashes = {host: (reading["run"].get("cause"), reading["traceback"]) for host, reading in _ended(readings)}
    problems = {host: f"the job {ending}" for host, reading in readings.items() if (ending := _bad_ending(reading))}
    queues = {host: text for host, reading in readings.items() if (text := _queue_lines.trouble(reading.get("queue")))}
    on_trial = [host for host, reading in readings.items() if _is_on_trial(reading)]
    problems = {**dict.fromkeys(on_trial, _ON_TRIAL.format(command("resume"))), **queues, **problems}
    notes += by_hosts(((host, _ON_TRIAL.format(command("resume"))) for host in on_trial), list(readings))
    finding = ", ".join(f"{count} {state}" for state, count in counts.most_common())
    if cause := chief(cause for cause, _lines in crashes.values()):
        finding += f". Cause: {cause}"
    data = {"hosts": {host: _facts(reading) for host, reading in readings.items()}}
    notes += _crashes.chief_traceback(crashes)
    notes += _guard_lines.evidence({host: reading.get("run") for host, reading in readings.items()})
    notes += _everything_else(readings)
    return Report(finding, rows, notes, data, problems, outcome="needs_attention" if problems else "well")


def _everything_else(readings: Mapping[str, Reading]) -> list[str]:
    """What ``status_all`` adds."""
    asked = {host: reading for host, reading in readings.items() if "all_jobs" in reading}
    jobs = [
        {
            "HOST": host,
            "JOB": job["job"],
            "LABEL": printable(job["label"] or "", 40),
            "OWNER": job["user"]
            + (f" ({job['started_by']})" if job["started_by"] not in (None, "", job["user"]) else ""),
            "GPUS": job["gpus"] or "none",
            "UPTIME": duration(job["seconds"]),
            "STEP": _step(job["step"], job["total"]),
        }
        for host, reading in asked.items()
        for job in reading["all_jobs"]
    ]
    holders = [
        f"{host}: GPU {each['gpu']}, {each['used_mib']} MiB: "
        + (_process(each) if each["pid"] else "a display, or a process that cannot be seen from here")
        for host, reading in asked.items()
        for each in reading["other_holders"]
    ]
    lines = ["", "All live jobs:", *table(jobs)] if jobs else ["", "No job is live."] if asked else []
    return [*lines, "", "Other holders of GPUs:", *holders] if holders else lines


def _step(step: int | None, total: int | None) -> str | None:
    return None if step is None else f"{step}/{total}" if total else str(step)


def _row(host: str, reading: Reading, with_job: bool) -> dict[str, Any]:
    run, gpus, shm = reading.get("run") or {}, reading.get("gpus", []), reading.get("shm")
    age, progress = run.get("log_age_seconds"), reading.get("progress") or {}
    step, total, left = map(progress.get, ("step", "total", "seconds_left"))
    return {
        "HOST": host,
        "JOB": with_job and reading["job"],
        "STATE": reading["state"],
        "LABEL": printable(run.get("label", ""), 40),
        "RELEASE": run.get("release"),
        "UPTIME": run.get("state") in LIVE and duration(run["seconds"]),
        "STEP": _step(step, total),
        "STEPS/S": run.get("state") in LIVE and progress.get("speed") and number(float(f"{progress['speed']:.3g}")),
        "LEFT": None if left is None else duration(left),
        "GPU MIB USED/TOTAL": "?" if gpus is None else _memory(gpus),
        "LOAD": _load(gpus or []),
        "SHM USED/TOTAL": shm and f"{size(shm['total_bytes'] - shm['available_bytes'])}/{size(shm['total_bytes'])}",
        "LOG AGE": None if age is None else duration(age),
        "LAST LINE": printable(reading.get("last_line", ""), 100),
    }


def _memory(gpus: Sequence[Reading]) -> str:
    """Busy GPUs all differ a little, so more than two figures become a range."""
    each = gpu_memory(gpus)
    if each.count(",") < 2:
        return each
    return f"{len(gpus)} GPUs: {_range(gpus, 'used_mib')}/{_range(gpus, 'total_mib')}"


def _load(gpus: Sequence[Reading]) -> str | None:
    return f"{_range(gpus, 'utilization')}%" if gpus else None


def _range(gpus: Sequence[Reading], key: str) -> str:
    known = sorted({gpu[key] for gpu in gpus} - {None}) or ["?"]
    return f"{known[0]}-{known[-1]}" if len(known) > 1 else str(known[0])


def _is_on_trial(reading: Reading) -> bool:
    run = reading.get("run")
    return bool(reading.get("on_trial") or (run and is_unkept_trial(run) and run["state"] in LIVE))


def _bad_ending(reading: Reading) -> str | None:
    if reading["state"] in ("stalled", "unhealthy"):
        return _guard_lines.alarm(reading["run"])
    if reading["state"] == "crashed":
        return _crashes.describe(reading["run"])
    if reading["state"] == "lost":
        return f"is {LOST_MEANS}"
    return None


def _notes(reading: Reading) -> Iterator[str]:
    run = reading.get("run")
    if reading["state"] == NEVER_RAN:
        yield f"{reading['job']} has never been launched here"
    if run:
        yield f"run {run['id']} {_bad_ending(reading) or _condition(run, reading['state'])}"
        progress = reading.get("progress") or {}
        if run["state"] in ("crashed", "lost"):
            yield f"it {_crashes.when(run['started_at'] + run['seconds'], progress.get('step'))}"
        if metrics := {
            name: each for name, each in progress.get("metrics", {}).items() if not _is_in_the_row(name, each)
        }:
            yield f"latest: {some(latest(metrics), _MOST_METRICS)}"
        if run.get("venv"):
            yield f"its packages are in {run['venv']}"
        if run.get("files"):
            yield f"its files are in {run['files']['path']} ({files_size(run['files'])})"
        if reading["state"] in ("stalled", "unhealthy"):
            stopped = "" if run["state"] in LIVE else "its guard has stopped it; "
            yield f"{stopped}the evidence is in {run['guard']['alarm']['evidence']}"
        yield from (*_guard_lines.attempts(run), *_guard_lines.standing(run))
        if is_unkept_trial(run) and not run["failure"]:
            yield _about_trial(run)
        if run["failure"] and run["state"] != "crashed":
            yield f"its launch failed: {run['failure']}"
        if run["log_bytes"] is None:
            yield f"its log is gone: {run['log']}"
    yield from _queue_lines.standing(reading.get("queue"))
    if reading.get("lingering"):
        yield f"still alive: {some([_process(each) for each in reading['lingering']])}. {command('stop')} ends them"
    if reading.get("spares"):
        spares = [
            f"{each['program']} (pid {each['pid']}, {each['state']}, {each['mib']} MiB)" for each in reading["spares"]
        ]
        yield f"spares for a warm start: {some(spares, 9)}"
    if reading.get("hand_started"):
        yield f"started by hand: {some([_process(each) for each in reading['hand_started']], 5, '; ')}"


def _is_in_the_row(name: str, metric: Reading) -> bool:
    return (name, metric["unit"]) == ("speed", "step/s")


def _condition(run: Reading, state: str) -> str:
    if state == "restarting":
        return f"is waiting for {run['waiting_for']}" if run["waiting_for"] else "is between two attempts"
    if run["stopping"]:
        return "has been told to stop"
    if run["state"] == "starting":
        return f"is waiting for {run['waiting_for']}"
    if run["state"] == "running":
        return "is running" if run["good"] else "is ready, but no pivot has confirmed it yet"
    return "has finished" if run["state"] == "finished" else "was stopped"


def _about_trial(run: Reading) -> str:
    if run["restored_from"]:
        return f"it is a trial's repeat of the baseline. Unless it is still measured, use {command('resume')}"
    judged = f"was judged {run['verdict']}, and not kept" if run["verdict"] else "was never judged"
    advice = f"Unless it is still measured, {command('resume')} brings the old run back and {command('pivot')} keeps it"
    return f"it is a trial that {judged}. {advice}" if run["state"] in LIVE else f"it is a trial that {judged}"


def _process(process: Reading) -> str:
    return f"pid {process['pid']} ({process['user']}: {printable(process['command'], 120)})"


def _ended(readings: Readings) -> list[tuple[str, Reading]]:
    """The hosts whose run ended badly, earliest first: the others often only follow the first."""
    ended = [(host, reading) for host, reading in readings.items() if _bad_ending(reading)]
    return sorted(ended, key=lambda each: each[1]["run"]["started_at"] + each[1]["run"]["seconds"])


def _facts(reading: Reading) -> dict[str, Any]:
    run, progress = reading.get("run") or {}, reading.get("progress") or {}
    return {
        **{key: progress.get(key) for key in ("step", "total", "speed", "seconds_left")},
        "metrics": {name: metric["last"] for name, metric in progress.get("metrics", {}).items()},
        **{key: reading.get(key) for key in _PUBLISHED},
        "run": run.get("id"),
        **{key: run.get(key) for key in _PUBLISHED_OF_RUN},
        **{key: reading[key] for key in ("all_jobs", "other_holders") if key in reading},
        "queue": _queue_lines.facts(reading["queue"]) if "queue" in reading else None,
        "hand_started_count": len(reading.get("hand_started", ())),
    }
