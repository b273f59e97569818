# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What the closing summary says of a trial or a sweep."""

from __future__ import annotations

from typing import Any

from ...module_utils._base._names import command
from ...module_utils._base._text import printable, some
from .._base._table import number, table
from .._fleet import _noise, _outcome, _sweeps, _trial_words, _trials
from .._fleet._records import Plan, Records, failed
from .._fleet._trial_records import INCONCLUSIVE, Result, Trial
from . import _summary
from ._report import Report

_ONE_RUN = (
    "This rests on one run of the baseline, so how much its runs differ is unknown, and noise can pass for a change. "
    f"To learn that, run {command('trial')} three times with the baseline's code and settings."
)
_UNMEASURED = Result(INCONCLUSIVE, problem="it was not measured")


def present(plan: Plan, records: Records, check: bool) -> Report:
    """A pivot's summary, with the verdict in its headline."""
    report, trial, failures = _summary.present(plan, records, check), plan.trial, failed(records)
    is_sweep = plan.verb.judges == "variants"
    if trial is None or check:
        if trial and is_sweep and not failures:
            report.notes.append(f"Would try {some([printable(label, 60) for label in trial.rules.variants], 50)}")
        nothing: dict[str, Any] = (
            {"winner": None, "variants": []} if is_sweep else {"verdict": INCONCLUSIVE if failures else None}
        )
        report.data[plan.verb.name] = {**nothing, "kept": False}
        return report
    if failures and trial.winner is not None:  # It failed after its verdict.
        trial.results[trial.winner] = _trials.of_failures(failures, trial.results[trial.winner].run)
        trial.winner, trial.keeps = None, False
    found = _of_a_sweep(trial) if is_sweep else _of_a_trial(trial)
    if not failures:
        report.finding = f"{found.finding}. {_aftermath(trial, records)}"
    elif not is_sweep:
        report.finding = f"{INCONCLUSIVE}. {report.finding}"
    report.notes += ["", *_about_the_baseline(trial), *found.notes, "", *(table(found.rows) if found.rows else ())]
    report.data[plan.verb.name] = {**found.data, "kept": trial.keeps, **_about_the_rules(trial)}
    is_ok = trial.passed and not any(record.back.failure for record in records.values())
    report.outcome = _outcome.of_change(is_ok, plan, records, check)
    return report


def _about_the_baseline(trial: Trial) -> list[str]:
    if trial.baseline is None:
        return []
    return [_trial_words.about_baseline(trial.baseline, trial.rules), *[_ONE_RUN] * (len(trial.baseline.runs) == 1)]


def _of_a_trial(trial: Trial) -> Report:
    result = trial.results.get("", _UNMEASURED)
    return Report(_trial_words.finding(result, trial), data=_facts(result, trial))


def _of_a_sweep(trial: Trial) -> Report:
    results = {label: trial.results.get(label, _UNMEASURED) for label in trial.rules.variants}
    variants = [
        {"label": label, **_facts(results[label], trial), "reused": label in trial.reused}
        for label in _sweeps.ranked(results, trial.rules)
    ]
    finding = "no winner"
    if trial.winner is not None:
        finding = f"{trial.winner} wins: {_trial_words.finding(results[trial.winner], trial)}"
    rows = [_row(rank, each) for rank, each in enumerate(variants, 1)]
    return Report(finding, rows, _advice(trial, variants), {"winner": trial.winner, "variants": variants})


def _advice(trial: Trial, variants: list[dict[str, Any]]) -> list[str]:
    lines, values = [], [each["value"] for each in variants if each["value"] is not None]
    if trial.winner is not None and trial.baseline and len(values) > 1:
        margin = _noise.margins(trial.baseline.values, trial.rules.tolerance).to_be_better
        if abs(values[0] - values[1]) <= margin:
            lines.append(f"The lead of {trial.winner} over {variants[1]['label']} is inside the noise.")
    if trial.keeps:
        lines.append(f"Add the args and env of {trial.winner} to the job's settings, or the next pivot will drop them.")
    return lines


def _row(rank: int, variant: dict[str, Any]) -> dict[str, Any]:
    change = variant["change_percent"]
    return {
        "RANK": None if variant["value"] is None else rank,
        "VARIANT": printable(variant["label"], 60),
        "VALUE": number(variant["value"]),
        "CHANGE": None if change is None else f"{change:+.1f}%",
        "VERDICT": variant["verdict"],
        "NOTE": "measured earlier" if variant["reused"] else printable(variant["problem"] or "", 240),
    }


def _facts(result: Result, trial: Trial) -> dict[str, Any]:
    return {**result._asdict(), "change_percent": _trial_words.change_percent(result, trial)}


def _about_the_rules(trial: Trial) -> dict[str, Any]:
    rules, baseline = trial.rules, None
    if trial.baseline:
        limits = _noise.margins(trial.baseline.values, rules.tolerance)
        baseline = {
            "value": limits.centre,
            "runs": trial.baseline.runs,
            "values": trial.baseline.values,
            "hosts": trial.baseline.hosts,
            "to_be_better": limits.to_be_better,
            "to_be_worse": limits.to_be_worse,
        }
    return {"metric": rules.metric, "goal": rules.goal, "baseline": baseline}


def _aftermath(trial: Trial, records: Records) -> str:
    if trial.keeps:
        return "Kept"
    if any(record.back.failure or record.unknown for record in records.values()):
        return f"Not kept, but the way back is INCOMPLETE: fix the cause and run {command('resume')}"
    if any(record.back.launch for record in records.values()):
        return "What ran before is back"
    return "Not kept, and there was no managed run to go back to"
