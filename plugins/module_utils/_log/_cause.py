# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Which of the errors at the end of a log made the job crash."""

from __future__ import annotations

import re
import signal
from typing import NamedTuple, Sequence

from . import _exits, _native_crashes, _peer_errors, _tracebacks
from ._log_end import Error, LogEnd

# Above a traceback that ends nothing.
_HARMLESS = re.compile(r"--- Logging error ---|Exception ignored|Error in atexit|\bWARN(?:ING)?\b.*Traceback")
# Above that of a child process or a thread, which its parent's may follow.
_OF_A_CHILD = re.compile(r"Process [\w:-]+:$|Exception in thread ")
_CLOSING_REPORT = re.compile(r"ChildFailedError")
# Lines of ordinary output after an error: as many as a long message has, as a job prints when it winds up, and as
# show that it went on.
_MESSAGE, _WINDING_UP, _WENT_ON = 5, 20, 200


class Cause(NamedTuple):
    """Not yet redacted or cut."""

    errors: list[str]
    """The error, and for a chain of exceptions the one that began it."""
    ending: str
    """What the launcher says, if that adds anything."""
    excerpt: list[str]


def find(text: str, exit_code: int | None) -> Cause:
    """``exit_code`` is that of the job's main process, if it is known."""
    log = LogEnd(text)
    tracebacks = _tracebacks.find(log)
    raised = {number for error in tracebacks for number in range(error.last - 1, error.last + 2)}
    errors = sorted([*tracebacks, *(error for error in _native_crashes.fatal(log) if error.first not in raised)])
    end, exits = _closing(log, errors)
    exits = exits or _exits.of_the_job(log, exit_code)
    error = _choose(log, errors, end, exits)
    shown = [each for each in exits[:1] if each.code < 0 or not error]
    return Cause(
        error.text.split("\n") if error else [],
        shown[0].describe() if shown else "",
        [*(error.excerpt if error else ()), *(shown[0].excerpt if shown else ())],
    )


def _closing(log: LogEnd, errors: Sequence[Error]) -> tuple[int, list[_exits.Exit]]:
    """Where the job's own output ends, and the failures that its launcher reports."""
    report = next((error for error in reversed(errors) if _CLOSING_REPORT.search(error.text)), None)
    exits = _exits.find(log, report.first if report else len(log) - _WENT_ON)
    last = max((each.line for each in exits), default=report.last if report else 0)
    if log.work_between(last, len(log), 2 * _WINDING_UP) == 2 * _WINDING_UP:
        return len(log), []  # A script went on after that failure.
    return report.first if report else min((each.line for each in exits), default=len(log)), exits


def _choose(log: LogEnd, errors: Sequence[Error], end: int, exits: Sequence[_exits.Exit]) -> Error | None:
    """An error that nothing much follows, or a last complaint, or an older error, or at least an echo."""
    serious = [error for error in errors if not _above(log, error, _HARMLESS)]
    own = [error for error in serious if not _is_echo(error)]
    echoes = [error for error in serious if _is_echo(error) and not _CLOSING_REPORT.search(error.text)]
    echoes = [error for error in echoes if log.work_between(error.last, end, _WINDING_UP) < _WINDING_UP]
    before = min([end, *(error.first for error in echoes)])
    start = max((error.last + 1 for error in errors if error.last < before), default=0)
    complaint = _native_crashes.complaint(log, start, before)

    by_itself = by_anyone = _WENT_ON
    if own:
        # A peer's complaint about it is no sign that the job went on.
        noticed = min([end, *(echo.first for echo in echoes if echo.first > own[-1].last)])
        by_itself = log.work_between(own[-1].last, noticed, _WENT_ON, own[-1].speaker)
        by_anyone = log.work_between(own[-1].last, noticed, _WENT_ON)
    if exits and exits[0].code < 0:
        # A signal is cause enough. A process that is killed says nothing, but one that aborts may.
        if by_itself < _MESSAGE and by_anyone < _WINDING_UP:
            return _first_of_the_last(log, own, exits)
        return None if exits[0].code == -signal.SIGKILL else complaint
    # The other ranks may go on for long, but then they or their launcher tell of the one that has gone.
    stayed_silent = by_itself < _WINDING_UP and (by_anyone < _WENT_ON or exits or echoes)
    if stayed_silent or (by_anyone < _WENT_ON and not complaint):
        return _first_of_the_last(log, own, exits)
    return complaint or next(iter(echoes), None)


def _above(log: LogEnd, error: Error, pattern: re.Pattern[str]) -> bool:
    return not error.native and any(pattern.search(log.line(number)) for number in log.span(error.first - 1, 2))


def _is_echo(error: Error) -> bool:
    return _peer_errors.is_echo(error.text.split("\n"))


def _first_of_the_last(log: LogEnd, errors: Sequence[Error], exits: Sequence[_exits.Exit]) -> Error:
    """The first of the errors that came together at the end. One of a rank that is known to have failed is better."""
    together = [errors[-1]]
    for earlier in reversed(errors[:-1]):
        if not _leads_to(log, earlier, together[0]):
            break
        together.insert(0, earlier)
    failed = {each.rank for each in exits}
    ranks = (re.search(r"(?:rank|default|^)(\d+)", error.speaker) for error in together)
    return next((error for error, rank in zip(together, ranks) if not rank or rank[1] in failed), together[0])


def _leads_to(log: LogEnd, earlier: Error, later: Error) -> bool:
    """Whether the later error may be a consequence, and the earlier one was not survived."""
    between = log.work_between(earlier.last, later.first, _WINDING_UP)
    if between == 0:
        return True
    if earlier.speaker and earlier.speaker != later.speaker:
        return between < _WINDING_UP or _said_nothing_between(log, earlier, later)
    return between < _MESSAGE and (earlier.native or later.native or _above(log, earlier, _OF_A_CHILD))


def _said_nothing_between(log: LogEnd, earlier: Error, later: Error) -> bool:
    """Whether all the lines between come from the later one's speaker, who may take long to notice."""
    numbers = (earlier.last, later.first, _WENT_ON)
    return bool(later.speaker) and log.work_between(*numbers, later.speaker) >= log.work_between(*numbers) - _MESSAGE
