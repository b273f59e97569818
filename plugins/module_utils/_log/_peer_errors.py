# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What a process says when another has failed, on its own host or on a different one."""

from __future__ import annotations

import re
from typing import Iterable

_ECHO = (
    r"ChildFailedError|CalledProcessError|ProcessExitedException|SignalException|KeyboardInterrupt|SystemExit"
    r"|BrokenPipeError|BrokenProcessPool|EngineDeadError|ActorDiedError|CancelledError|^EOFError$|ncclRemoteError"
    r"|Connection (?:closed|reset) by|remote process exited|communicator was aborted|exited unexpectedly"
    r"|killed by signal: Terminated|without an active exception|(?i:see (?:\w+ ){0,3}\(?above)"
)


def is_echo(errors: Iterable[str]) -> bool:
    return all(re.search(_ECHO, error) for error in errors)


def chief(causes: Iterable[str | None]) -> str | None:
    """Of the hosts' causes, earliest first, the one to show. A host that only lost its peer often ends first."""
    known = [cause for cause in causes if cause]
    own = (cause for cause in known if "(SIGKILL)" in cause or not is_echo(cause.split(", after ")))
    return next(own, known[0] if known else None)
