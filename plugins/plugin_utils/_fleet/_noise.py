# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""How large a difference between runs must be to count.

The values within a run are not independent, so a run gives one number, and only repeated runs tell of the noise.
The noise belongs to the job and the metric, so every group of repeats adds to one estimate.
"""

from __future__ import annotations

import math
import statistics
from decimal import Decimal
from functools import lru_cache
from typing import Mapping, NamedTuple, Sequence

BETTER, SAME, WORSE, UNCLEAR = "better", "same", "worse", "unclear"

# How often noise alone passes each test. A trial looks several times, so each look gets a share of what it may risk.
_AFTER_ONE_RUN = 0.002
_WHILE_RUNS_ARE_LEFT = 0.012
_AT_THE_END = 0.03
_PLAINLY_NOISE = 0.25
_OUTLYING_VARIANCE = 25


class Noise(NamedTuple):
    deviation: float
    """Of one run. It is a share of the value if ``is_relative``."""
    freedom: int
    """The degrees of freedom: how many repeats it rests on."""
    is_relative: bool

    def error(self, new_runs: int, old_runs: int) -> float:
        return self.deviation * math.sqrt(1 / new_runs + 1 / old_runs)

    def margin(self, centre: float, new_runs: int, old_runs: int) -> float | None:
        """How far from ``centre`` a mean of new runs must lie at the end. None while the noise is unknown."""
        if not self.freedom:
            return None
        distance = _critical(self.freedom, _AT_THE_END) * self.error(new_runs, old_runs)
        return distance * abs(centre) if self.is_relative else distance


def pooled(compared: Sequence[Sequence[float]], earlier: Sequence[Sequence[float]] = ()) -> Noise:
    """Each group holds the runs of one code with one set of settings.

    An earlier group that is far noisier than the rest, as with a learning rate at the edge of diverging, is left out.
    """
    values = [value for group in (*compared, *earlier) for value in group]
    is_relative = all(value > 0 for value in values)

    def spreads(groups: Sequence[Sequence[float]]) -> list[tuple[float, int]]:
        scaled = (_scaled(group, is_relative) for group in groups if len(group) > 1)
        return [(_variance(group), len(group) - 1) for group in scaled]

    own, others = spreads(compared), spreads(earlier)
    usual = statistics.median_low(variance for variance, _count in (*own, *others)) if others else 0
    kept = [*own, *(each for each in others if not usual or each[0] <= _OUTLYING_VARIANCE * usual)]
    freedom = sum(count for _variance, count in kept)
    if not freedom:
        return Noise(0, 0, is_relative)
    # Repeats that are printed alike may still differ in the digits that the log leaves out.
    rounding = _last_digit(values) / math.sqrt(12) / (statistics.median(values) if is_relative else 1)
    deviation = math.sqrt(sum(variance * count for variance, count in kept) / freedom)
    return Noise(max(deviation, rounding), freedom, is_relative)


def compare(
    new: Sequence[float],
    old: Sequence[float],
    noise: Noise,
    goal: str,
    tolerance: float | None = None,
    is_last: bool = True,
    caution: Mapping[str, int] | None = None,
) -> str:
    """``unclear`` if more runs are needed. ``tolerance`` is in percent. ``caution`` divides the risk of a verdict."""
    centre = statistics.fmean(old)
    if abs(statistics.fmean(new) - centre) <= abs(centre) * max((tolerance or 0) / 100, 1e-12):
        return SAME
    difference = statistics.fmean(_scaled(new, noise.is_relative)) - statistics.fmean(_scaled(old, noise.is_relative))
    change = BETTER if (difference > 0) == (goal == "higher") else WORSE
    if not noise.freedom:
        return change if is_last and tolerance is not None else UNCLEAR
    error = noise.error(len(new), len(old))
    risk = _AT_THE_END if is_last else _AFTER_ONE_RUN if len(new) == 1 and noise.freedom > 4 else _WHILE_RUNS_ARE_LEFT
    if abs(difference) > error * _critical(noise.freedom, risk / (caution or {}).get(change, 1)):
        return change
    is_plainly_noise = noise.freedom > 1 and abs(difference) < error * _critical(noise.freedom, _PLAINLY_NOISE)
    return SAME if is_last or is_plainly_noise else UNCLEAR


def percent(part: float, whole: float) -> float | None:
    share = part / abs(whole) * 100 if whole else math.inf
    return share if math.isfinite(share) else None


def _scaled(values: Sequence[float], is_relative: bool) -> Sequence[float]:
    return list(map(math.log, values)) if is_relative else values


def _variance(values: Sequence[float]) -> float:
    mean = statistics.fmean(values)
    return sum((value - mean) * (value - mean) for value in values) / (len(values) - 1)


def _last_digit(values: Sequence[float]) -> float:
    return 10.0 ** min(int(Decimal(f"{value:.12g}").as_tuple().exponent) for value in values)


@lru_cache(maxsize=None)
def _critical(freedom: int, risk: float) -> float:
    """The value that Student's t passes this often, to either side."""
    low, high = 0.0, math.pi / 2
    for _halving in range(50):
        middle = (low + high) / 2
        low, high = (middle, high) if 1 - _within(middle, freedom) > risk else (low, middle)
    return math.tan(low) * math.sqrt(freedom)


def _within(angle: float, freedom: int) -> float:
    """The chance of ``|t| < tan(angle) * sqrt(freedom)``, which is a finite series in the angle's cosine."""
    is_odd, cosine = freedom % 2, math.cos(angle)
    term, total = cosine if is_odd else 1.0, 0.0
    for power in range(is_odd, freedom - 1, 2):
        total, term = total + term, term * cosine**2 * (power + 1) / (power + 2)
    return (angle + math.sin(angle) * total) * 2 / math.pi if is_odd else math.sin(angle) * total
