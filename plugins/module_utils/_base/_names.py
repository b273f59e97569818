# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The names of jobs and commands, and the ids of runs and pivots."""

from __future__ import annotations

import os
import re
import time

from ._errors import OpsError

HEAL_SUFFIX = "-heal"
"""Ends the id under which heal.yml claims a job. Such a play gives way to any that a user runs."""
TRIAL_SUFFIX = "-trial"
"""Ends the id of a trial or sweep."""

STOP_SUFFIX = "-stop"
"""Ends the id of a play that starts nothing after its stop."""
CALLER_VARIABLE = "DFLASH_OPS_CALLER"
"""dfops sets it for Ansible, and every call passes it on to its host."""


def is_under_dfops() -> bool:
    return os.environ.get(CALLER_VARIABLE) == "dfops"


def command(verb: str) -> str:
    """What the reader of a message would type."""
    return f"dfops {verb}" if is_under_dfops() else f"{verb}.yml"


def check_job_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.+@-]{0,99}", name):
        raise OpsError(f"{name!r} cannot name a job: use up to 100 letters, digits, dots, dashes and underscores")
    return name


def of_heal(pivot: str) -> bool:
    return pivot.endswith(HEAL_SUFFIX)


def new_id() -> str:
    """An id for a run or a pivot that sorts by time: UTC to the millisecond, and two random digits."""
    now = time.time()
    return f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime(now))}-{int(now % 1 * 1000):03d}{os.urandom(1).hex()}"
