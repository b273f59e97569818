# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""A trial's decisions: what the baseline is, the verdict, and whether to keep the run."""

from __future__ import annotations

import statistics
from typing import Iterable, Mapping

from ...module_utils._base._errors import OpsError
from ...module_utils._base._names import command
from ...module_utils._base._results import Window
from ...module_utils._base._text import some
from . import _noise
from ._records import Failure
from ._trial_records import INCONCLUSIVE, PASSING, Baseline, HostTrial, Result, Rules

_KEPT = {"unless_worse": PASSING, "if_better": ("better",), "always": (*PASSING, "worse", INCONCLUSIVE), "never": ()}
_VARIABLE_OF = {"by_step": "job_step", "variants": "the labels in sweep_variants"}


def agreed_rules(hosts: Mapping[str, HostTrial]) -> Rules:
    rules, *others = (each.rules for each in hosts.values())
    for name, value in rules._asdict().items():
        if any(getattr(other, name) != value for other in others):
            variable = _VARIABLE_OF.get(name, f"trial_{name}")
            raise OpsError(f"the selected hosts differ in {variable}: set it once, for all of them")
    if not any(each.knows_metric for each in hosts.values()):
        raise OpsError(f"trial_metric: job_metrics has no {rules.metric!r}: add it there, with a regex for its number")
    return rules


def find_baseline(hosts: Mapping[str, HostTrial]) -> Baseline | None:
    """The runs that have a sound window on every host that logs the metric."""
    sound = {host: {each["id"]: each for each in trial.repeats if _is_sound(each)} for host, trial in hosts.items()}
    logging = {host: windows for host, windows in sound.items() if windows}
    if not logging:
        return None
    common = [run for run in next(iter(logging.values())) if all(run in windows for windows in logging.values())]
    repeats = [[windows[run] for windows in logging.values()] for run in common[: _noise.MOST_REPEATS]]
    # After a pivot under --limit the hosts may have no run in common. Then each one's newest makes up the baseline.
    repeats = repeats or [[next(iter(windows.values())) for windows in logging.values()]]
    return Baseline(
        runs=[repeat[0]["id"] for repeat in repeats],
        values=[_combined(repeat) for repeat in repeats],
        hosts=list(logging),
        nan_beside=any(window["nan_beside"] for repeat in repeats for window in repeat),
    )


def why_no_baseline(hosts: Mapping[str, HostTrial], rules: Rules) -> str:
    run = next((each.baseline for each in hosts.values() if each.baseline), None)
    if run is None and rules.baseline:
        return f"no run has the id or label {rules.baseline!r} (trial_baseline): see {command('history')}"
    if run is None:
        return f"the job has no good run to compare with: start one with {command('pivot')}"
    windows = [window for each in hosts.values() for window in each.repeats]
    if not windows:
        return f"run {run} was resumed, and its first start is too long ago: name another run in trial_baseline"
    furthest = max(windows, key=lambda window: window["reached"])
    if not furthest["reached"]:
        regexes = "job_step, and its regex" if rules.by_step else "its regex"
        return f"run {run} has logged no {rules.metric}: wait for it, or check {regexes} in job_metrics"
    return (
        f"in run {furthest['id']}, {_flaw(furthest, rules)}: let it run on, change trial_warmup or trial_samples, "
        "or name another run in trial_baseline"
    )


def is_spoilt(window: Window, baseline: Baseline | None) -> bool:
    """Whether further values can make no difference. A nan that the baseline prints as well is a placeholder."""
    new_nan = window["nan_beside"] and not (baseline and baseline.nan_beside)
    return bool(window["nan"] or window["alarm"] or new_nan)


def judge(windows: Mapping[str, Window], baseline: Baseline | None, rules: Rules) -> Result:
    """Any host can spoil a trial. Its value comes from those that logged the baseline's."""
    run = next(iter(windows.values()))["id"]
    counted = baseline.hosts if baseline else [host for host in windows if windows[host]["reached"]] or list(windows)
    spoilt = [host for host, window in windows.items() if is_spoilt(window, baseline)]
    flawed = spoilt or [host for host in counted if not windows[host]["complete"]]
    if flawed:
        return Result(
            INCONCLUSIVE, run, problem=f"on {some(flawed, 3)}, {_flaw(windows[flawed[0]], rules, bool(spoilt))}"
        )
    value = _combined(windows[host] for host in counted)
    if baseline is None:
        return Result(INCONCLUSIVE, run, value, "there is no baseline")
    return Result(_noise.compare(value, _noise.margins(baseline.values, rules.tolerance), rules.goal), run, value)


def of_failures(failures: Mapping[str, Failure], run: str | None) -> Result:
    host, first = min(failures.items(), key=lambda item: item[1].order)
    return Result(INCONCLUSIVE, run, problem=f"{first.phase} failed on {host}: {first.msg}")


def is_kept(verdict: str, keep: str) -> bool:
    return verdict in _KEPT[keep]


def _is_sound(window: Window) -> bool:
    return window["complete"] and not window["nan"]


def _combined(windows: Iterable[Window]) -> float:
    """As in history: a sum would be wrong for a loss, and for a rate that is global already."""
    return statistics.median(window["median"] for window in windows if window["median"] is not None)


def _flaw(window: Window, rules: Rules, is_spoilt: bool = False) -> str:
    if window["nan"]:
        return f"{window['nan']} was nan or infinite"
    if window["alarm"]:
        return "the guard raised an alarm or restarted the run"
    if is_spoilt:
        return f"a nan appeared beside {rules.metric} in the log"
    reached = f"got to step {window['reached']:.0f}" if rules.by_step else f"came {window['reached']:.0f} times"
    return f"{rules.metric} {reached}, which gives too few values ({window['count']}) for {rules.window}"
