# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What an argument spec cannot say about an option: what its lists and mappings hold, and what no text may hold.

A shape is a type, a tuple of alternatives, ``[shape]`` for a list, ``{str: shape}`` for any names, or a mapping of
fields, of which those that end in ``?`` may be missing.
"""

from __future__ import annotations

from typing import Any, Iterator, Mapping

from ._errors import OpsError

NOTHING = type(None)
NUMBER = (int, float)
_SEGMENT = {"identity": [int], "is_own": bool, "attachments": int}
LEFT_BY = {"files?": [{"path": str, "device": int, "inode": int, "segment?": _SEGMENT}], "still_alive?": [int]}
_DEPENDENCIES = ({"file": str, "system_packages": bool, "digest": str, "path": str}, NOTHING)
AS_RETURNED = "what an earlier task returned under that name"

_OPTIONS: dict[str, tuple[Any, str]] = {
    "command": ((str, [(str, *NUMBER)]), "a command line or a list of words"),
    "env": (str, "a mapping of names to values"),
    "guard": (str, "left out, since it is private to the roles"),
    "left_by": (LEFT_BY, AS_RETURNED),
    "links": ({str: str}, "a mapping of paths on the host to paths in the release"),
    "metrics": ({str: str}, "a mapping of names to regexes"),
    "runs_to_restore": ([{"job": str, "id": str}], "a list of runs, each with its job and id"),
    "ranks": ({str: (str, *NUMBER)}, "a mapping of names to values"),
    "terminal": ({"name": str, "size": [int]}, "left out, since it is private to dfops"),
    "verdicts": ({str: {"verdict": str, "comparison": (dict, NOTHING)}}, "a verdict for each run's id"),
    "staged": (
        {"release?": (str, NOTHING), "links?": {str: str}, "dependencies?": _DEPENDENCIES, "origin?": dict},
        AS_RETURNED,
    ),
}
_FREE_FORM = ("origin", "resume")


def check_options(params: Mapping[str, Any]) -> None:
    for name, value in params.items():
        if value is not None and name in _OPTIONS:
            require(name, value, *_OPTIONS[name])
        for leaf in () if name in _FREE_FORM else _leaves(value):
            if isinstance(leaf, str) and "\0" in leaf:
                raise OpsError(f"{name} holds a NUL character, which no path or command can")
            if leaf != leaf:
                raise OpsError(f"{name} must be a number, not nan")


def require(name: str, value: Any, shape: Any, in_words: str = AS_RETURNED) -> None:
    if not fits(value, shape):
        raise OpsError(f"{name} must be {in_words}")


def fits(value: Any, shape: Any) -> bool:
    if isinstance(shape, tuple):
        return any(fits(value, each) for each in shape)
    if isinstance(shape, list):
        return isinstance(value, list) and all(fits(item, shape[0]) for item in value)
    if not isinstance(shape, dict):
        return isinstance(value, shape)
    if not isinstance(value, dict):
        return False
    if str in shape:
        return all(fits(item, shape[str]) for item in value.values())
    fields = {name.rstrip("?"): name for name in shape}
    return all(fits(value[key], shape[name]) if key in value else name != key for key, name in fields.items())


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, (dict, list)):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _leaves(item)
    else:
        yield value
