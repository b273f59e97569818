# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""A sweep's decisions: what it can skip, whether it goes on after a failure, and which variant wins."""

from __future__ import annotations

import re
from typing import Mapping

from . import _trials, _verdicts
from ._records import Failure, Records, failed
from ._trial_records import INCONCLUSIVE, PASSING, HostTrial, Sample, Trial

_A_VARIANTS_OWN = ("Launch", "Measure")
_FULL = re.compile(r"No space left on device|Disk quota exceeded")
_OF_SHARED_MEMORY = re.compile(r"/dev/shm|shared memory|</torch_")


def measured_before(hosts: Mapping[str, HostTrial], trial: Trial) -> dict[str, Sample]:
    """A variant counts only if every host has noted the same run of it."""
    samples = {}
    for label in trial.rules.variants:
        windows = {host: each.measured[label] for host, each in hosts.items() if label in each.measured}
        is_one_run = len(windows) == len(hosts) and len({window["id"] for window in windows.values()}) == 1
        if is_one_run and isinstance(sample := _trials.sample(windows, trial), Sample):
            samples[label] = sample
    if len(samples) == len(trial.rules.variants):
        samples.popitem()  # Only a sweep that has started something can go back.
    return samples


def winner(trial: Trial) -> str | None:
    """The best that is not worse than the baseline. If all are, ``always`` takes the best of them."""
    results = trial.results
    judged = [label for label in _verdicts.ranked(results, trial) if results[label].verdict != INCONCLUSIVE]
    passing = [label for label in judged if results[label].verdict in PASSING]
    return next(iter(passing or (judged if trial.rules.keep == "always" else ())), None)


def goes_on(records: Records) -> bool:
    """Whether the failures are the run's own. Any other would fail every run that follows."""
    if any(record.unknown for record in records.values()):
        return False
    return all(each.phase in _A_VARIANTS_OWN and not _is_a_full_disk(each) for each in failed(records).values())


def _is_a_full_disk(failure: Failure) -> bool:
    """A job that has filled the shared memory says the same, but the next stop frees that."""
    return bool(_FULL.search(failure.msg)) and not _OF_SHARED_MEMORY.search(failure.cause or "")
