# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Following a run's step through its log.

A step that the log names counts before a progress bar's. Of several bars, only the training's counts. A count that
begins anew with each epoch is added up.
"""

from __future__ import annotations

from ._fields import Bar, Count, Line

_LARGEST = 1e15
_MOST_NAMES_OF_A_BAR = 50


class Steps:
    """Its attributes are plain data, so that a later call can go on from them."""

    def __init__(self) -> None:
        self.step: int | None = None
        self.highest: int | None = None
        self.total: int | None = None
        """The step at which the run is to end, if the log says so."""
        self.origin: int | None = None
        """The step from which the run began. It is known once the step has risen."""
        self.numbering = 0
        """Rises when what passed for the step turns out to have counted something else."""
        self._first: int | None = None
        self._is_named = self._has_learnt = self._counts_epochs = False
        self._count: float | None = None
        self._base = self._epoch_length = 0.0
        self._epoch: float | None = None
        self._epochs: float | None = None
        self._first_epoch = self._counted_epoch = 0.0
        self._bar: list[float | None] | None = None
        """The training bar's last number and total."""
        self._bar_names: list[str] = []

    def set(self, step: float) -> None:
        if not 0 <= step < _LARGEST:
            return
        self.step = int(step)
        self.highest = max(self.step, self.highest or 0)
        if not self._first:
            self._first = self.step
        elif self.origin is None and self.step > self._first:
            interval = self.step - self._first
            self.origin = self._first - interval if self._first > 4 * interval else 0

    def restart(self) -> None:
        """The job has been started again, and counts on from its checkpoint."""
        self._count, self._bar, self._base = None, None, 0

    def take(self, line: Line) -> list[tuple[str, float, str]]:
        """Returns the line's values, without those of another bar that would pass for the training's."""
        values = line.values
        if line.epoch:
            self._note_epoch(line.epoch)
        if line.counter and line.bar:
            if not self._is_training(line.counter, line.bar):
                return [each for each in values if each[0] != each[2] and each[0] not in self._bar_names]
            self._bar = list(line.counter)
            if line.has_loss and len(self._bar_names) < _MOST_NAMES_OF_A_BAR:
                self._bar_names += [name for name, _value, _unit in values if name not in self._bar_names]
            if line.step:
                self._advance(line.step, is_bar=False)
            elif not self._is_named:
                self._advance(line.counter, is_bar=True)
        elif line.step:
            self._take_named(line.step)
        self._has_learnt = self._has_learnt or (line.has_loss and self.step is not None)
        return values

    def _take_named(self, step: Count) -> None:
        if not self._is_named and self.step is not None:
            if abs(step.number - self.step) <= 1:
                return  # It agrees with the bar, which moves more often.
            self._start_over()
        self._is_named = True
        self._advance(step, is_bar=False)

    def _note_epoch(self, epoch: Count) -> None:
        if self._epoch is None:
            self._first_epoch = self._counted_epoch = epoch.number
            self._counts_epochs = not self.step
        self._epoch, self._epochs = epoch.number, epoch.total or self._epochs

    def _is_training(self, counter: Count, bar: Bar) -> bool:
        """The first bar keeps its place. It loses it only if it has ended, or lacks the loss, before any is logged."""
        if not bar.may_train or self._bar is None or counter.total == self._bar[1]:
            return bar.may_train
        if self._has_learnt:
            return bar.has_loss and (self._epoch or 0) > self._counted_epoch
        number, total = self._bar
        takes_over = bar.has_loss or (number or 0) >= (total or 0)
        if takes_over and not self._is_named:
            self._start_over()
        return takes_over

    def _start_over(self) -> None:
        self._count, self._base, self._epoch_length = None, 0, 0
        if not self._has_learnt:
            self.numbering += 1
            self._first = self.origin = self.highest = None

    def _advance(self, count: Count, is_bar: bool) -> None:
        number, total = count
        last, epoch = self._count, self._epoch or 0
        if last is None and is_bar and total and self._epochs and self._counts_epochs and epoch > 1:
            self._first_epoch, self._epoch_length = min(self._first_epoch, 1), total  # It was resumed.
        elif is_bar and total and number == last == total and epoch > self._counted_epoch:
            self._epoch_length, self._base = total, self._base + total  # Only each epoch's end is logged.
        elif last is not None and number < last:
            was_near_its_end = total is not None and last >= total / 2
            if number <= last / 2 and (epoch > self._counted_epoch or was_near_its_end):
                self._epoch_length = total or max(self._epoch_length, last)
                self._base += self._epoch_length
            elif is_bar:
                return  # Another rank draws the same bar, a little behind.
        if number != last:  # Whole epochs may lie in a part of the log that was skipped.
            self._base = max(self._base, (epoch - self._first_epoch) * self._epoch_length)
        self._count, self._counted_epoch = number, epoch
        self.set(self._base + number)
        if self._epoch_length or (is_bar and self._counts_epochs):
            total = total and self._epochs and total * self._epochs
        self.total = int(total) if total and total < _LARGEST else None
