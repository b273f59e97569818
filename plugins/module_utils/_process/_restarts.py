# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Noticing that something starts the job again, so that a stop never claims a success that will not last."""

from __future__ import annotations

import re

from . import _programs
from ._processes import Process
from ._progress import NEW, PARENT, now, started
from ._tracking import Tracker

# All in seconds.
_WATCH = 2
_LONGEST_SLEEP = 30
_CLOCK_TICK = 0.01
_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600}
_END_THE_LOOP = "End the loop at that shell's prompt with Ctrl-C, or close the shell."


class RestartWatch:
    """Watches the surviving parents of a hand-started job for a short while after it has gone."""

    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self._progress = tracker.progress

    def is_on(self) -> bool:
        progress = self._progress
        end = progress.emptied + _WATCH + min(max(progress.parent_wakes - progress.emptied, 0), _LONGEST_SLEEP + _WATCH)
        return bool(self._tracker.members(PARENT)) and not progress.restart and now() < end

    def follow_sleeps(self) -> None:
        """A restart loop often sleeps first, so the watch lasts until after a sleep that began in time."""
        tracker, progress = self._tracker, self._progress
        for parent in tracker.members(PARENT):
            for child in tracker.table.children(tracker.process(parent)):
                sleep = re.fullmatch(r"(?:\S*/)?sleep (\d*\.?\d+)([smh]?)", " ".join(child.argv))
                if not sleep or started(child) >= progress.emptied + _WATCH:
                    continue
                seconds, shell = float(sleep[1]) * _UNITS[sleep[2]], tracker.process(parent)
                if seconds <= _LONGEST_SLEEP:
                    progress.parent_wakes = max(progress.parent_wakes, started(child) + seconds)
                elif _programs.is_interactive_shell(shell.argv) and started(child) >= progress.began - _CLOCK_TICK:
                    progress.restart = progress.restart or (
                        f"The job's shell, {tracker.name(shell)}, has gone on to sleep for {seconds:g} s, as a loop "
                        f"does before it starts the job again. {_END_THE_LOOP}"
                    )

    def note_restart(self, process: Process) -> bool:
        """Any new match that appears while a stop runs is a restart."""
        above = list(self._tracker.table.ancestors(process))
        watched = {parent.pid for parent in self._tracker.members(PARENT)}
        suspects = [parent for parent in above if parent.pid in watched] or above
        culprit = self._tracker.name(suspects[0]) if suspects else "a process that cannot be seen from here"
        is_typed = bool(suspects) and _programs.is_interactive_shell(suspects[0].argv)
        advice = _END_THE_LOOP if is_typed else "Add that wrapper to the programs to stop, or stop its service first."
        self._progress.restart = self._progress.restart or (
            f"The job was started again, as {self._tracker.name(process)}, by {culprit}. {advice}"
        )
        return True

    def catch_up(self, longest_stop: float) -> bool:
        """Make a call's first scan, and say whether it found more to stop.

        A new match is a restart only if it was started by hand during a stop that can still be under way.
        """
        tracker, progress = self._tracker, self._progress
        is_recent = progress.stage != NEW and now() < progress.began + longest_stop

        def is_restart(process: Process) -> bool:
            is_newer = started(process) >= progress.began - _CLOCK_TICK
            return is_recent and is_newer and not tracker.table.run_of(process) and self.note_restart(process)

        earlier, progress.restart = progress.restart, ""
        has_new_work = bool(tracker.scan(is_restart))
        if is_recent and not has_new_work:  # New work may be the very wrapper that the earlier failure named.
            progress.restart = earlier or progress.restart
        return has_new_work

    def warn_of_survivor(self) -> None:
        parents = map(self._tracker.process, self._tracker.members(PARENT))
        for parent in [each for each in parents if not _programs.is_interactive_shell(each.argv)][:1]:
            self._progress.warn(
                f"The job's parent, {self._tracker.name(parent)}, is still running. "
                "If it starts the job again later, add it to the programs to stop."
            )
