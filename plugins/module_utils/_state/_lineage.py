# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What a job's runs replaced and were replaced by, across a switch to another job of the same inventory host."""

from __future__ import annotations

import itertools
import time
from contextlib import suppress
from typing import Iterable, Iterator

from .._base._errors import OpsError
from .._base._names import STOP_SUFFIX, TRIAL_SUFFIX
from .._base._results import ROLLBACK_DEPTH, CutOff, Fallback, RunRef
from . import _journal, _runs
from ._runs import Run
from ._store import Store


def awaiting_return(store: Store) -> list[Fallback]:
    """The runs that a play of this job has stopped, and that no good run has followed."""
    journal = _journal.read(store)
    if not journal["owed"] or _was_rolled_back_to_another_job(store, journal["claimed_at"]):
        return []
    return [run for run in journal["owed"] if not _has_good_successor(store, run)]


def is_lent_to_a_trial(store: Store) -> bool:
    """Whether a trial or sweep has stopped the job, and has neither kept a run nor brought the old one back."""
    return _journal.read(store)["pivot"].endswith(TRIAL_SUFFIX) and bool(awaiting_return(store))


def is_in_a_play(store: Store) -> bool:
    """Whether a play has stopped the job a short while ago, and may be about to start it."""
    journal, newest = _journal.read(store), _runs.current(store)
    if not journal["switching"] or journal["pivot"].endswith(STOP_SUFFIX):
        return False
    if awaiting_return(store):
        return _journal.seconds_of_silence(store) < _journal.LONGEST_STAGE
    has_started = newest and newest.record["started_at"] > journal["claimed_at"]
    return not has_started and 0 <= time.time() - journal["claimed_at"] < _journal.LONGEST_STAGE


def cut_off(store: Store) -> CutOff | None:
    """A pivot of this job, or away from it, that has stopped a run and got no further."""
    for each in (store, *store.siblings()):
        stopped_at, stopped = _journal.read(each)["pivot_stopped_at"], awaiting_return(each)
        if stopped_at and any(store.job in (each.job, run["job"]) for run in stopped):
            return {"job": each.job, "at": stopped_at}
    return None


def newest_first(store: Store) -> list[Run]:
    """The job's runs, with the other job's run on each side of a switch."""
    own = _recent(store)
    line = [*_successor(store, own), *_switched_from(store, awaiting_return(store))]
    for run in own:
        line += [run, *_switched_from(store, run.record["replaced"])]
    oldest_place = {run.folder: run for run in reversed(line)}
    return list(oldest_place.values())[::-1]


def _recent(store: Store) -> list[Run]:
    return list(itertools.islice(_runs.newest_first(store), ROLLBACK_DEPTH))


def _last_good(runs: Iterable[Run]) -> Run | None:
    return next((run for run in runs if run.good), None)


def _has_good_successor(store: Store, stopped: RunRef) -> bool:
    later = itertools.takewhile(lambda run: run.id != stopped["id"], _runs.newest_first(store.sibling(stopped["job"])))
    return _last_good(later) is not None


def _was_rolled_back_to_another_job(store: Store, since: float) -> bool:
    """By a run that neither closed this job's journal nor noted what it replaced."""
    newest = filter(None, map(_runs.current, store.siblings()))
    return any(run.record["left_journal_open"] and run.good and run.record["started_at"] > since for run in newest)


def _switched_from(store: Store, replaced: list[Fallback]) -> Iterator[Run]:
    """The other job's run, unless that job has gone on by itself since."""
    if replaced and all(run["job"] != store.job for run in replaced) and not _has_good_successor(store, replaced[0]):
        with suppress(OpsError):
            yield _runs.find(store.sibling(replaced[0]["job"]), replaced[0]["id"])


def _successor(store: Store, own: list[Run]) -> list[Run]:
    """The run of another job that took the place of this job's last."""
    last = {(store.job, run.id) for run in (*own[:1], _last_good(own)) if run}
    others = (run for other in store.siblings() for run in _recent(other))
    found = [run for run in others if any((each["job"], each["id"]) in last for each in run.record["replaced"])]
    return sorted(found, key=lambda run: (run.good, run.number))[-1:]
