# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What the closing summary says of a trial or a sweep."""

from __future__ import annotations

import statistics
from typing import Any

from ...module_utils._base._names import command
from ...module_utils._base._text import printable, some
from .._base._table import table
from .._fleet import _noise, _outcome, _trial_words, _verdicts
from .._fleet._records import Plan, Records, failed
from .._fleet._trial_records import INCONCLUSIVE, Result, Trial
from . import _summary
from ._report import Report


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
        report.data[plan.verb.name] = {**nothing, "kept": False, "logged": _logged(records)}
        return report
    if failures and (trial.winner is not None or not is_sweep):  # Whatever its runs had shown before.
        host, first = min(failures.items(), key=lambda item: item[1].order)
        problem = f"{first.phase} failed on {host}: {first.msg}"
        trial.results[trial.winner or ""] = Result(INCONCLUSIVE, trial.results[trial.winner or ""].run, problem=problem)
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


def _logged(records: Records) -> dict[str, Any]:
    """The baseline's metrics, for a caller who has yet to choose one."""
    hosts = [record.trial for record in reversed(records.values()) if record.trial]
    return {name: metric["last"] for each in hosts for name, metric in each.logged.items()}


def _about_the_baseline(trial: Trial) -> list[str]:
    if not _verdicts.baseline_runs(trial):
        return []
    return [_trial_words.about_baseline(trial), _trial_words.about_noise(trial, trial.winner)]


def _of_a_trial(trial: Trial) -> Report:
    result = trial.results[""]
    notes = [f"Note: {note}." for note in (*result.notes, *[result.problem] * (result.value is not None)) if note]
    return Report(_trial_words.finding(result, trial), notes=notes, data=_facts(trial, ""))


def _of_a_sweep(trial: Trial) -> Report:
    labels = _verdicts.ranked(trial.results, trial)
    variants = [{"label": label, **_facts(trial, label), "reused": label in trial.reused} for label in labels]
    finding = "no winner"
    if trial.winner is not None:
        finding = f"{trial.winner} wins: {_trial_words.finding(trial.results[trial.winner], trial)}"
    rows = [_row(trial, rank, label) for rank, label in enumerate(labels, 1)]
    return Report(finding, rows, _advice(trial, labels), {"winner": trial.winner, "variants": variants})


def _advice(trial: Trial, labels: list[str]) -> list[str]:
    lines, metric, results = [], trial.rules.metric, trial.results
    rivals = [each for each in labels if each != trial.winner and results[each].value is not None]
    if trial.winner is not None and rivals and not results[rivals[0]].broken:
        first, second = (
            [each.values[metric] for each in trial.sides[one].samples] for one in (trial.winner, rivals[0])
        )
        noise, goal = _verdicts.noise_of(trial, metric), trial.goals[metric].direction
        lead = _noise.compare(first, second, noise, goal, trial.rules.tolerance)
        if lead != _noise.BETTER:
            how = "may be noise, since no run was repeated" if lead == _noise.UNCLEAR else "is inside the noise"
            lines.append(f"The lead of {trial.winner} over {rivals[0]} {how}.")
    if trial.keeps:
        lines.append(f"Add the args and env of {trial.winner} to the job's settings, or the next pivot will drop them.")
    return lines


def _row(trial: Trial, rank: int, label: str) -> dict[str, Any]:
    result = trial.results[label]
    change = _trial_words.change_percent(result.own)
    broken = result.broken and _trial_words.comparison(result.broken, trial)
    notes = [result.problem, broken, *result.notes, "measured earlier" * (label in trial.reused)]
    return {
        "RANK": None if result.value is None else rank,
        "VARIANT": printable(label, 60),
        "VALUE": _trial_words.value(trial, result.value),
        "CHANGE": None if change is None else f"{change:+.1f}%",
        "VERDICT": result.verdict,
        "NOTE": printable("; ".join(filter(None, notes)), 240),
    }


def _facts(trial: Trial, label: str) -> dict[str, Any]:
    result = trial.results[label]
    return {
        **{key: getattr(result, key) for key in ("verdict", "run", "value", "problem")},
        "change_percent": _trial_words.change_percent(result.own),
        "runs": trial.sides[label].runs,
        "failed_hold": result.broken and result.broken.figures,
        "notes": list(result.notes),
    }


def _about_the_rules(trial: Trial) -> dict[str, Any]:
    rules, baseline = trial.rules, None
    if samples := _verdicts.baseline_runs(trial):
        values, margin = [each.values[rules.metric] for each in samples], _trial_words.margin(trial, trial.winner)
        baseline = {
            "value": statistics.fmean(values),
            "runs": [each.run for each in samples],
            "values": values,
            "hosts": list(trial.hosts),
            "to_be_better": margin,
            "to_be_worse": margin,
        }
    about = {"metric": rules.metric, "goal": trial.goals[rules.metric].direction, "by": rules.by}
    return {**about, "hold": list(trial.goals)[1:], "repeats": trial.repeats, "baseline": baseline}


def _aftermath(trial: Trial, records: Records) -> str:
    if trial.keeps:
        return "Kept"
    if any(record.back.failure or record.unknown for record in records.values()):
        return f"Not kept, but the way back is INCOMPLETE: fix the cause and run {command('resume')}"
    if any(record.back.launch for record in records.values()):
        return "What ran before is back"
    return "Not kept, and there was no managed run to go back to"
