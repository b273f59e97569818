# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The runs that a rollback, a resume or a failed pivot can return to, so that what they need is not pruned."""

from __future__ import annotations

import itertools
from typing import Iterator

from .._base._results import ROLLBACK_DEPTH, RunRef
from . import _journal, _runs
from ._spec import Spec
from ._store import Store

# What runs now, what a rollback goes to, and one more in case another host never saw that one become good.
_GOOD_VARIANTS = 3


def history(store: Store) -> Iterator[_runs.Run]:
    """The newest run, and the good ones as far back as a rollback may choose."""
    variants: list[Spec] = []
    for index, run in enumerate(itertools.islice(_runs.newest_first(store), ROLLBACK_DEPTH)):
        if index == 0 or run.good:
            yield run
        if run.good and all(run.spec.differences(other) for other in variants):
            variants.append(run.spec)
        if len(variants) == _GOOD_VARIANTS:
            return


def promised_by(store: Store) -> list[RunRef]:
    """The runs, of any job, that a pivot of this one would bring back if it failed or were rolled back."""
    return [*_journal.read(store)["owed"], *(each for run in history(store) for each in run.record["replaced"])]
