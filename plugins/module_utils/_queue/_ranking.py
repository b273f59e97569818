# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Which entries are compared with each other, and their order. The runner and the controller both go by this."""

from __future__ import annotations

from typing import Any, Iterable, Mapping, NamedTuple, Sequence

from .._base._text import printable
from .._log import _kinds
from .._state import _queue

Brief = Mapping[str, Any]


class Basis(NamedTuple):
    """What entries must share to be ranked together."""

    gpus: str
    metric: str
    goal: str
    by: str
    window: str
    """How long they were let run."""


class Place(NamedTuple):
    """The repeats of one code with one set of settings."""

    entries: list[Brief]
    values: list[float]

    @property
    def value(self) -> float:
        return sum(self.values) / len(self.values)


def brief(entry: _queue.Entry) -> dict[str, Any]:
    """What leaves the host. It has no secrets."""
    models = sorted({gpu["name"] for gpu in entry["pool"]})
    terms = entry["terms"]
    is_windowed = terms["metric"] and terms["by"] == "window"
    return {
        "id": entry["id"],
        "run": _queue.run_id(entry) if entry["starts"] else None,
        "label": printable(entry["spec"]["label"], 100),
        "setup": entry["setup"],
        "gpus": f"{entry['gpus']} x {' or '.join(models)}" if models else "no GPU",
        "share": entry["gpus"] / len(entry["pool"]) if models else 1,
        **{key: terms[key] for key in ("metric", "goal", "by")},
        "window": f"{terms['samples']} steps after {terms['warmup']}" if is_windowed else "",
        "result": entry.get("result"),
    }


def rankings(ended: Iterable[Brief], metric: str = "", goal: str = "") -> dict[Basis, list[Place]]:
    """The best first, and the ranking with the newest entry first.

    Without ``metric``, an entry is ranked by the one that it was submitted with, or else by its loss. Of any other
    metric than its own, only the last value is known.
    """
    groups: dict[Basis, dict[str, Place]] = {}
    for entry in sorted(ended, key=lambda entry: entry["id"], reverse=True):
        result = entry["result"]
        if not result or result["problem"]:
            continue
        name = metric or entry["metric"] or result["loss"]
        is_own = name == entry["metric"]
        value = result["value"] if is_own else result["metrics"].get(name)
        direction = goal or (is_own and entry["goal"]) or _kinds.GOALS.get(result["kinds"].get(name))
        if direction and isinstance(value, (int, float)):
            basis = Basis(entry["gpus"], name, direction, entry["by"] if is_own else "final", entry["window"])
            place = groups.setdefault(basis, {}).setdefault(entry["setup"], Place([], []))
            place.entries.append(entry)
            place.values.append(value)
    return {
        basis: sorted(places.values(), key=lambda place: place.value, reverse=basis.goal == "higher")
        for basis, places in groups.items()
    }


def caveat(basis: Basis, places: Sequence[Place]) -> str | None:
    """What speaks against the first: the quickest entry may have learnt the least."""
    name = places[0].entries[0]["result"]["loss"]
    if not name or _kinds.kind(basis.metric) == _kinds.LOSS:
        return None
    losses = []
    for place in places:
        last = (entry["result"]["metrics"].get(name) for entry in place.entries)
        if numbers := [value for value in last if isinstance(value, (int, float))]:
            losses.append((sum(numbers) / len(numbers), place))
    if not losses or losses[0][1] is not places[0]:
        return None
    own, (lowest, other) = losses[0][0], min(losses, key=lambda each: each[0])
    if own - lowest <= abs(lowest) * _kinds.HOLD_PERCENT / 100:
        return None
    return f"{_name(places[0])} ended with {name} {own:g}, and {_name(other)} with {lowest:g}"


def _name(place: Place) -> str:
    return str(place.entries[0]["label"] or place.entries[0]["run"])


def outcome(ended: Sequence[Brief]) -> tuple[str, dict[str, Any] | None]:
    """For the event at a queue's end: a sentence, and the best entry."""
    results = [entry["result"] for entry in ended if entry["result"]]
    failed = sum(bool(result["problem"]) for result in results)
    text = f"{len(results) - failed} finished and {failed} failed"
    for basis, places in rankings(ended).items():
        first, but = places[0], caveat(basis, places)
        run, label = first.entries[0]["run"], first.entries[0]["label"]
        best = {"run": run, "label": label, "metric": basis.metric, "value": first.value}
        text += f". The best is {_name(first)}, with {basis.metric} {first.value:g}"
        return f"{text}. But {but}" if but else text, best
    return text, None
