# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Following one attempt of a run, to tell whether it is stalled or unhealthy."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from typing import Callable, Sequence

from .._base._guard_settings import GuardSettings
from .._base._regexes import SlowRegex
from .._base._text import printable
from .._log._batches import batches, unless_truncated
from .._process._processes import Process, read
from .._run import _readiness
from .._state import _guard_notes
from .._state._runs import Run
from ._health import Health

STALLED, UNHEALTHY = "stalled", "unhealthy"
_LOOKS_BACK_BYTES = 16 << 20
_SAVING_BYTES = 1 << 20
_LONGEST_SAVE = 3
"""In multiples of ``stall``, besides that time itself."""
_PROBE_EVERY = 10


class Symptoms:
    """Times are seconds for which the guard has watched. ``blind`` says why the log cannot be judged."""

    def __init__(
        self, run: Run, settings: GuardSettings, now: float, has_progressed: bool = False, must_progress: bool = False
    ) -> None:
        self.blind: str | None = None
        self.has_progressed = has_progressed
        """Often only rank 0 logs, so a host that never has is judged only if ``must_progress``."""
        self._must_progress = must_progress
        self._run, self._settings = run, settings
        self._health = Health(settings, run.redact)
        self._advanced_at = self._saved_at = self._served_at = now
        self._next_probe = now
        self._written: int | None = None
        self._may_be_saving = True
        """Until two readings of what the silent job writes have been compared."""
        self._unmet: str | None = None
        self._slow_regex: str | None = None
        self._inode: int | None = None
        self._offset: int | None = None

    def look(self, now: float, processes: Callable[[], Sequence[Process]]) -> tuple[str, str] | None:
        """The kind of alarm, and its reason."""
        self.blind = self._slow_regex or _guard_notes.why_blind(self._run.log.path) or self._follow(now)
        if self.blind:
            self._advanced_at = now
        stall = self._settings.stall
        if stall and now >= self._next_probe:
            self._next_probe = now + min(stall / 4, _PROBE_EVERY)
            self._probe_service(now, processes)
            self._probe_saving(now, stall, processes)
        if complaint := self._health.complaint():
            return UNHEALTHY, complaint
        reason = self._stall(now, stall) if stall else None
        return (STALLED, reason) if reason else None

    def seen_working_until(self, now: float) -> float:
        """A silence that is still too short for an alarm is no sign of health."""
        if not self._settings.stall:
            return now
        return min(self._advanced_at if self._is_to_progress else now, self._served_at if self._unmet else now)

    @property
    def lacks_only_a_first_step(self) -> bool:
        return not self.has_progressed and not self._unmet

    @property
    def _is_to_progress(self) -> bool:
        return self.has_progressed or (self._must_progress and bool(self._settings.progress))

    def take_up(self, settings: GuardSettings, now: float) -> None:
        """Go on with other settings. The clocks run on, and an alarm stands unless its own setting has gone.

        The lines seen so far are read again for progress and metrics, but a new ``fail_log`` is only for later ones.
        """
        if settings.progress != self._settings.progress:
            self._advanced_at, self.has_progressed = now, False
        if not self._settings.stall:
            self._served_at = now
        failures = {pattern: line for pattern, line in self._health.failures.items() if pattern in settings.fail_log}
        self._settings, self._health = settings, Health(settings, self._run.redact)
        self._slow_regex, self._next_probe = None, now
        log, end = self._run.log, self._offset or 0
        with suppress(OSError, SlowRegex):  # The next look meets these too.
            for lines, _offset in batches(log.path, self._look_back_from(end), end=end):
                self.has_progressed |= self._health.read(lines)
        self._health.failures = failures

    def _look_back_from(self, end: int) -> int:
        return max(unless_truncated(self._run.log.start, end), end - _LOOKS_BACK_BYTES)

    def _follow(self, now: float) -> str | None:
        log, is_first = self._run.log, self._offset is None
        try:
            stat = os.stat(log.path)
            self._inode = self._inode or stat.st_ino
            if stat.st_ino != self._inode:
                return f"the log {log.path} has been replaced, and the job writes to the old one"
            offset = self._look_back_from(stat.st_size) if self._offset is None else self._offset
            if offset > stat.st_size:  # It was truncated, perhaps with the latest progress in it.
                offset, self._advanced_at = 0, now
            self._offset = offset
            for lines, self._offset in batches(log.path, offset, growing=True, end=stat.st_size):
                if self._health.read(lines):
                    self._advanced_at, self.has_progressed = now, True
            self._health.note_time(stat.st_mtime)
        except OSError as error:
            return f"the log cannot be read: {error.strerror}"
        except SlowRegex as error:
            self._slow_regex = str(error)
        if is_first and self._run.record["guard_set_at"] > self._run.attempt["started_at"]:
            self._health.failures.clear()  # A new pattern does not condemn what the job has long got over.
        return self._slow_regex

    def _probe_service(self, now: float, processes: Callable[[], Sequence[Process]]) -> None:
        ready = self._run.spec.ready
        self._unmet = _readiness.unmet_service(self._run, processes()) if ready["port"] or ready["url"] else None
        if not self._unmet:
            self._served_at = now

    def _probe_saving(self, now: float, stall: float, processes: Callable[[], Sequence[Process]]) -> None:
        """A job that is silent while it writes a lot besides its log is saving a checkpoint."""
        if not self._is_to_progress or now - self._advanced_at < stall / 4:
            self._written, self._may_be_saving = None, True
            return
        before, self._written = self._written, sum(map(_bytes_written, processes())) - (self._offset or 0)
        self._may_be_saving = before is None
        if before is not None and self._written - before >= _SAVING_BYTES:
            self._saved_at = min(now, self._advanced_at + _LONGEST_SAVE * stall)

    def _stall(self, now: float, stall: float) -> str | None:
        if self._unmet and now - self._served_at >= stall:
            return f"no answer for {stall:g} s on {self._unmet}"
        if not self._is_to_progress or self._may_be_saving or now - max(self._advanced_at, self._saved_at) < stall:
            return None
        if not self.has_progressed:
            patience = max(stall, self._run.spec.ready["timeout"])
            never = f"no first match of /{printable(self._settings.progress or '')}/ within {patience:g} s"
            return never if now - self._advanced_at >= patience else None
        step = " ".join(filter(None, self._health.last_step or ()))
        stuck_at = f", which stays at {printable(self._run.redact(step), 60)}" if step else ""
        return f"no progress for {stall:g} s in /{printable(self._settings.progress or '')}/{stuck_at}"


def _bytes_written(process: Process) -> int:
    found = re.search(rb"^wchar: (\d+)", read(f"/proc/{process.pid}/io"), re.MULTILINE)
    return int(found[1]) if found else 0
