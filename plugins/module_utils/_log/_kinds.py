# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What a metric's name and unit say about it: which way is better, and how its values add up."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Iterable, Sequence

RATE, DURATION, LOSS, SCORE, GRADIENT, OTHER = "rate", "duration", "loss", "score", "gradient", "other"
TIMINGS = (RATE, DURATION)
GOALS = {RATE: "higher", SCORE: "higher", DURATION: "lower", LOSS: "lower"}
SPEED = "speed"
"""The metric that comes from the log's clock, in steps a second."""
HOLD_PERCENT = 2
"""A loss counts as worse only beyond this. With a fixed seed it has no noise, and any faster kernel moves it."""
EVALUATION = r"val|valid\w*|eval\w*|test\w*|dev|sanity|predict\w*"
LARGEST = 1e300  # Beyond it, sums and differences overflow.

_SECONDS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1, "sec": 1, "secs": 1, "seconds": 1, "min": 60}
# Of a name's words, joined by spaces. The first that matches counts.
_NAMES = {
    OTHER: r"\b(?:scale|weight|coef\w*)\b",
    LOSS: r"loss\b|\b(?:ppl|perplexity|bpb|bpc|nll|mse|rmse|mae)\b",
    GRADIENT: r"\bg(?:rad(?:ient)?s? ?)?norm\b",
    RATE: r"(?:/|\bper) s(?:ec|econd)?\b|\b(?:tok|tokens|it|img|samples) s(?:ec)?$"
    r"|\b(?:throughput|speed|[tfw]ps|mfu|[tg]flops)\b",
    DURATION: r"time\b|\b(?:dt|secs?|seconds|ms|latency|duration|elapsed)\b|^s /| s$",
    SCORE: r"\b(?:acc\d*|accuracy|reward|f1|auc|bleu)\b",
}


def _words(name: str) -> str:
    return " ".join(re.findall(r"[a-z\d]+|/", name.lower()))


@lru_cache(maxsize=1024)
def kind(name: str, unit: str = "") -> str:
    if unit.partition("/")[0] in _SECONDS:
        return DURATION
    if unit.endswith("/s"):
        return RATE
    return next((each for each, pattern in _NAMES.items() if re.search(pattern, _words(name))), OTHER)


@lru_cache(maxsize=1024)
def is_training_loss(name: str) -> bool:
    words = _words(name)
    return kind(name) == LOSS and "loss" in words and not re.search(rf"\b(?:{EVALUATION}|best|final)\b", words)


def the_loss(counts: dict[str, int]) -> str | None:
    """Of these metrics, each with its number of values: the training loss that is logged most, or else any loss."""
    losses = [name for name in counts if kind(name) == LOSS]
    losses.sort(key=lambda name: (not is_training_loss(name), name.lower() != "loss", -counts[name]))
    return next(iter(losses), None)


def conversion(unit: str) -> tuple[str, float, bool]:
    """The unit to use in its place, the factor, and whether the result is then inverted.

    A duration is in seconds, and a time for each thing, such as ``s/it``, becomes things a second.
    """
    time, _slash, thing = unit.partition("/")
    if time in _SECONDS:
        return (f"{thing}/s" if thing else "s"), _SECONDS[time], bool(thing)
    return (f"{time}/s" if thing == "sec" else unit), 1, False


def converted(value: float, factor: float, inverts: bool) -> float:
    value = value if factor == 1 else rounded(value * factor)
    return value if not inverts else rounded(1 / value) if value else float("inf")


def rounded(value: float) -> float:
    """Without the error of binary arithmetic."""
    return float(f"{value:.12g}")


def is_finite(value: float) -> bool:
    return abs(value) < LARGEST


def median(values: Iterable[float]) -> float | None:
    ordered = sorted(values)
    return (ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2 if ordered else None


class Totals:
    """Total work over total time. Unlike a median, this counts a stall in every tenth step."""

    def __init__(self, of: str) -> None:
        self._is_rate = of == RATE
        self._weight = self._sum = self._seconds = 0.0

    def add(self, value: float, weight: float = 1) -> None:
        # A rate of zero was not measured for each piece of work, but for each period, as a server does.
        self._is_rate = self._is_rate and value > 0
        self._weight += weight
        self._sum += weight * value
        self._seconds += weight / value if self._is_rate else 0

    @property
    def value(self) -> float | None:
        if not self._weight:
            return None
        return rounded(self._weight / self._seconds if self._is_rate else self._sum / self._weight)


def typical(of: str, weighted: Sequence[Sequence[float]]) -> float | None:
    """One number for a metric of this kind, from pairs of a value and its weight."""
    if of not in TIMINGS:
        return median(value for value, _weight in weighted)
    totals = Totals(of)
    for value, weight in weighted:
        totals.add(value, weight)
    return totals.value
