# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Patterns as .gitignore has them."""

from __future__ import annotations

import functools
import re
import string
from typing import Sequence

_TOKEN = re.compile(r"\\.|\[[!^]?\]?(?:\[:\w+:\]|\\.|[^\]\\])*\]|\*+|.", re.DOTALL)
_MEMBER = re.compile(r"\[:(\w+):\]|\\?(.)(?:-\\?(.))?", re.DOTALL)
_CLASSES = {
    **{"alnum": "a-zA-Z0-9", "alpha": "a-zA-Z", "blank": r" \t", "cntrl": r"\0-\x1f\x7f", "digit": "0-9"},
    **{"graph": "!-~", "lower": "a-z", "print": " -~", "punct": re.escape(string.punctuation), "space": r" \t-\r"},
    **{"upper": "A-Z", "xdigit": "0-9a-fA-F"},
}


def excludes(pattern: str, name: str, is_folder: bool) -> bool:
    """As in .gitignore: a pattern with a slash starts at the top, and one that ends in a slash means folders."""
    if pattern.endswith("/") and not is_folder:
        return False
    pattern = pattern.rstrip("/")
    if "/" not in pattern:
        return _fits(name.rpartition("/")[2], pattern)
    return _matches(pattern.removeprefix("./").lstrip("/").split("/"), name.split("/"))


def _matches(globs: Sequence[str], parts: Sequence[str]) -> bool:
    """Only ``**`` crosses folders. At the end it stands for what is in a folder, not for the folder."""
    if not globs or not parts:
        return not globs and not parts
    if globs[0] == "**":
        return len(globs) == 1 or _matches(globs[1:], parts) or _matches(globs, parts[1:])
    return _fits(parts[0], globs[0]) and _matches(globs[1:], parts[1:])


def _fits(name: str, glob: str) -> bool:
    return _regex(glob).fullmatch(name) is not None


@functools.cache
def _regex(glob: str) -> re.Pattern[str]:
    return re.compile("".join(map(_translated, _TOKEN.findall(glob))), re.DOTALL)


def _translated(token: str) -> str:
    if token[0] in "*?":
        return ".*" if token[0] == "*" else "."
    if token[0] != "[" or len(token) == 1:
        return re.escape(token[-1])
    negated = token[1] in "!^"
    members = "".join(
        _CLASSES.get(kind, "") if kind else f"{re.escape(first)}-{re.escape(max(first, last))}"
        for kind, first, last in _MEMBER.findall(token[1 + negated : -1])
    )
    return f"[{'^' * negated}{members}]" if members else "(?!)"
