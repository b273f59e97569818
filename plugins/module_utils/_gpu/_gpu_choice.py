# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Which GPUs a variable or an option names."""

from __future__ import annotations

import re

from .._base._errors import OpsError
from .._base._text import printable

_UUID = re.compile(r"(GPU-)?[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_RANGE = re.compile(r"([0-9]{1,3})(?: *- *([0-9]{1,3}))?")


def parse(value: object) -> list[str] | None:
    """Indices and UUIDs from whatever an inventory makes of them. None stands for all GPUs."""
    if value is None or (isinstance(value, str) and value.strip().lower() in ("", "all")):
        return None
    if isinstance(value, str) and value.strip()[0] + value.strip()[-1] in ("[]", "()"):
        inside = value.strip()[1:-1].strip().rstrip(",")
        value = [item.strip().strip("'\"") for item in inside.split(",")] if inside else []
    items = value if isinstance(value, (list, tuple)) else [value]
    names = [name for item in items for word in str(item).split(",") for name in _expand(word.strip(), value)]
    if len(set(names)) < len(names):
        raise OpsError(f"The GPUs {printable(repr(value))} name one GPU twice. Name each once.")
    return names


def _expand(word: str, value: object) -> list[str]:
    if _UUID.fullmatch(word):
        return [word.lower().replace("gpu-", "GPU-")]  # A Jetson's has no prefix.
    match = _RANGE.fullmatch(word)
    indices = range(int(match[1]), int(match[2] or match[1]) + 1) if match else ()
    if not indices:
        raise OpsError(
            f"Cannot read {printable(repr(value))} as GPUs. Give indices such as 5,6,7 or 5-7, "
            "whole UUIDs, all, or [] for none."
        )
    return [str(index) for index in indices]
