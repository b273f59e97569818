# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""A run that has saved nothing yet may crash on its resume arguments. It is then started without them.

They are always tried first, since the job may save where nothing here can see. And a run that has a checkpoint never
starts cold, since it would begin days of work anew.
"""

from __future__ import annotations

import re
from typing import Any, Mapping

from .._log._peer_errors import is_echo
from .._process._matching import Selection
from .._state._runs import Run
from . import _supervising

_MISSING = r"(?i)no such file|not ?found|(?:not|n't|unable to) (?:exist|find)|\bno .{0,20}(?:checkpoint|ckpt)"
_GRACE_OF_REMAINS = 5


def is_due(run: Run, seen: Mapping[str, Any] | None) -> bool:
    """``seen`` is how it stands. A host that has only lost its peer takes that peer's crash for the same."""
    if not (seen and seen["state"] == "crashed" and seen["cause"] and run.is_resumed and run.resume_args):
        return False
    if run.attempt["sees_a_checkpoint"]:
        return False
    return bool(re.search(_MISSING, seen["cause"])) or (_has_peers(run) and is_echo([seen["cause"]]))


def is_due_alone(run: Run) -> bool:
    """For a run that has ended, where nobody can ask its peers whether they have a checkpoint."""
    could_be = run.is_resumed and run.resume_args and not _has_peers(run)
    return bool(could_be) and is_due(run, run.observe([]))


def start(run: Run) -> Run:
    """The caller holds the store's lock."""
    from .._process import _escalation, _killing  # Every start asks whether this is due, and few get here.

    store = run.store
    _killing.stop(
        Selection(jobs=[store.job], host=store.host, state_dir=store.state_dir, run=run.id),
        _escalation.Policy(grace=_GRACE_OF_REMAINS),
    )
    return _supervising.start_again(run, cold=True)


def _has_peers(run: Run) -> bool:
    return run.spec.ranks.get("DFLASH_HOST_COUNT", "1") != "1"
