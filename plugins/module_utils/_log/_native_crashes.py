# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""How programs die without a Python traceback: native aborts, other languages, and plain error messages."""

from __future__ import annotations

import re

from ._log_end import Error, LogEnd, speaker_of, without_digits

# A word to look for, and the message around it.
_FATAL = {
    "Watchdog caught": r"(?:\[Rank \d+\] )?Watchdog caught.*",
    "terminate called": r"terminate called .*",
    "terminating due to": r"terminating due to .*",
    "Fatal Python error": r"Fatal Python error: .*",
    "Assertion": r"Assertion [`'].* failed.*",
    "Check failed": r"Check failed: .*",
    "LLVM ERROR": r"LLVM ERROR: .*",
    "Caught signal": r"Caught signal (?:4|6|7|8|11)\b.*",
    "double free": r"double free .*",
    "(): ": r"\b(?:free|malloc|realloc|munmap_chunk)\(\): (?:invalid|corrupted|unaligned).*",
    "stack smashing": r"stack smashing detected.*",
    "panicked at": r"thread '.{0,80} panicked at .*",
    "panic: ": r"(?<!\w )\bpanic: .*",
    "fatal error: ": r"(?<!\w )\bfatal error: .*",
    "FATAL ERROR: ": r"FATAL ERROR: .*",
    'in thread "': r'(?<=Exception in thread "main" ).*',
    "SyntaxError: ": r"\bSyntaxError: .*",
    "IndentationError: ": r"\bIndentationError: .*",
}
_DETAIL = re.compile(r"what\(\): +(.*)|Caused by: (.*)")
_FRAME = re.compile(r'File "(.*)", line (\d+) in (.*)')
_STACK = re.compile(
    r"^\s|^$|  File \"|\sat \S|frame #\d|what\(\)|Caused by: |[Tt]hread 0x|goroutine \d|^[\w./*()]+\(.*\)$"
    r"|^Exception raised from|^Extension modules|^note: "
)
_COMPLAINT = re.compile(
    r"(?i:\b(?:error|fatal|critical)\b(?![=:]? ?[-\d.])|not found|no such file|permission denied|out of memory"
    r"|no space left|already in use|\bcannot |\bcan't |\bfailed to |\bunable to )"
    r"|[a-z](?:Error|Exception)\b(?![=:]? ?[-\d.])|\b[EF]\d{3,4} \d\d:|No module named| at \S+ line \d+\.$"
)
_NO_COMPLAINT = re.compile(r"(?i:warn)|\bINFO\b|\bW\d{3,4} \d\d:|^\s+at |wandb: |elastic[/.]|launch\.py:\d|^srun: ")
_LAST_LINES = 10


def fatal(log: LogEnd) -> list[Error]:
    errors = []
    for number in log.lines_with(_FATAL):
        line = log.line(number)
        found = (re.search(pattern, line) for word, pattern in _FATAL.items() if word in line)
        message = next(filter(None, found), None)
        if message:
            errors.append(_with_stack(log, number, message))
    return errors


def _with_stack(log: LogEnd, first: int, message: re.Match[str]) -> Error:
    text, lines = message[0], [message.string]
    prefix = without_digits(message.string[: message.start()])
    for number in log.span(first + 1, 100):
        if text.endswith(":") and number == first + 1:
            text = f"{text} {log.line(number).strip()}"
        elif not _STACK.search(log.line(number)) and not prefix.startswith(without_digits(log.line(number)).rstrip()):
            break
        lines.append(log.line(number))
    details = [found[1] or found[2] for found in map(_DETAIL.search, lines) if found]
    if details:
        text = details[-1]
    elif frame := _FRAME.search("\n".join(lines).rpartition("Current thread")[2]):
        text = f"{text}, in {frame[3]} ({frame[1]}:{frame[2]})"
    # Only a prefix that names a rank: the rest of what stands before such a message is part of it.
    rank = re.match(r"\[\w+\]:|\(.{1,60}?pid=\d+.*?\)| *\d+: ", message.string)
    above = [log.line(each) for each in log.span(first - 3, 3)] if re.match(r"\w+Error: ", text) else []
    return Error(first, first + len(lines) - 1, speaker_of(rank[0]) if rank else "", text, [*above, *lines[:30]], True)


def complaint(log: LogEnd, start: int, end: int) -> Error | None:
    """An error message among the last few lines of this range, or the first of several in a row."""
    found = None
    for number in reversed(range(max(start, end - 200), end)):
        line = log.line(number)
        if _COMPLAINT.search(line) and not _NO_COMPLAINT.search(line):
            found = number
        elif found is not None or log.work_between(number, end, _LAST_LINES) == _LAST_LINES:
            break
    if found is None:
        return None
    excerpt = [log.line(number) for number in range(found, min(end, found + _LAST_LINES))]
    return Error(found, found, "", excerpt[0].strip(), excerpt)
