# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""When a run has turned to nan. Trials and the guard share this rule.

One nan is a step that mixed precision has skipped. A run has diverged once most of the last values of its training
loss, its gradient's norm, or a metric that is being watched, are nan or infinite.
"""

from __future__ import annotations

from typing import Collection

from . import _kinds

_MOST_NAMES = 200


class Divergence:
    def __init__(self, watched: Collection[str], window: int, recent: dict[str, str] | None = None) -> None:
        self._watched, self._window = watched, window
        self.recent = recent or {}
        """For each metric, its last values: ``x`` for one that is not finite, and else a dot."""

    def take(self, name: str, value: float) -> bool:
        """Returns whether it is a value that counts against the run."""
        if name not in self.recent and not (name in self._watched or self._has_room_for(name)):
            return False
        is_finite = _kinds.is_finite(value)
        self.recent[name] = (self.recent.get(name, "") + ("." if is_finite else "x"))[-self._window :]
        return not is_finite

    def _has_room_for(self, name: str) -> bool:
        is_vital = _kinds.is_training_loss(name) or _kinds.kind(name) == _kinds.GRADIENT
        return is_vital and len(self.recent) < _MOST_NAMES

    def complaint(self, is_final: bool = False) -> str | None:
        """If no more values will come, those that there are must do, and only a gradient may end on a nan."""
        for name, recent in self.recent.items():
            bad = recent.count("x")
            is_judged = len(recent) == self._window or (is_final and bad > 1)
            if is_judged and bad > len(recent) / 2:
                return f"{name} is nan or inf in {bad} of its last {len(recent)} values"
            if is_final and recent.endswith("x") and _kinds.kind(name) != _kinds.GRADIENT:
                return f"the last value of {name} is nan or inf"
        return None

    @property
    def is_in_doubt(self) -> bool:
        """Whether only further values can tell."""
        return self.complaint() is None and self.complaint(is_final=True) is not None
