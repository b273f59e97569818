# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The ended entries of all hosts' queues as rankings, with what is inside the noise."""

from __future__ import annotations

from typing import Any, Sequence

from ...module_utils._queue import _ranking
from ...module_utils._queue._ranking import Brief, Place
from . import _noise

_NEWEST = 5
"""These are shown whatever their rank, since whoever has just submitted them is looking for them."""


def rankings(
    ended: Sequence[Brief], metric: str, goal: str, tolerance: float | None, rows: int
) -> list[dict[str, Any]]:
    found = []
    for basis, places in _ranking.rankings(ended, metric, goal).items():
        noise = _noise.pooled([place.values for place in places])
        newest = sorted((place.entries[0]["id"] for place in places), reverse=True)[:_NEWEST]
        shown = [
            _row(rank, place, places[0], noise, basis.goal, tolerance)
            for rank, place in enumerate(places, 1)
            if rank <= rows or place.entries[0]["id"] in newest
        ]
        percent = 100 * noise.deviation if noise.freedom and noise.is_relative else None
        runs = {entry["run"] for place in places for entry in place.entries}
        about = {"count": len(places), "noise_percent": percent, "caveat": _ranking.caveat(basis, places)}
        found.append({**basis._asdict(), **about, "rows": shown, "runs": runs})
    return found


def _row(
    rank: int, place: Place, best: Place, noise: _noise.Noise, goal: str, tolerance: float | None
) -> dict[str, Any]:
    """``within_noise`` is of its difference from the best. It is None while no repeats tell."""
    newest, result = place.entries[0], place.entries[0]["result"]
    verdict = _noise.compare(place.values, best.values, noise, goal, tolerance) if rank > 1 else _noise.UNCLEAR
    return {
        "rank": rank,
        **{key: newest[key] for key in ("label", "run", "host")},
        "value": place.value,
        "repeats": len(place.values),
        "change_percent": _noise.percent(place.value - best.value, best.value) if rank > 1 else None,
        "within_noise": None if verdict == _noise.UNCLEAR else verdict == _noise.SAME,
        "loss": result["metrics"].get(result["loss"]),
        **{key: result[key] for key in ("step", "seconds")},
    }
