# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""A shipped file's name has the same bytes on every machine, whatever its locale.

Between machines, a name is those bytes read as UTF-8, with surrogates for the ones that are not.
"""

from __future__ import annotations

import os


def on_disk(name: str) -> str:
    """The name as this Python must spell it to reach those bytes."""
    return name if name.isascii() else os.fsdecode(name.encode(errors="surrogateescape"))


def from_disk(name: str) -> str:
    return name if name.isascii() else os.fsencode(name).decode(errors="surrogateescape")


def for_any_python(name: str) -> str:
    """One of this Python's names, spelt so that a Python with another encoding reaches the same bytes."""
    return os.fsencode(name).decode("ascii", "surrogateescape")


def locate(folder: str, path: str) -> str:
    return f"{folder}/{on_disk(path)}"


def holds(folder: str, path: str) -> bool:
    """Whether the path is that folder, or lies below it. Links are not followed."""
    return f"{path}/".startswith(folder.rstrip("/") + "/")
