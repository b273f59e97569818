# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Which of a host's Pythons runs our modules, where the inventory names none.

A job inherits their environment. Ansible takes the newest Python on PATH, which may be a shim such as pyenv's. That
puts its own version first on PATH, before the user's venv, or else fails because the version is not selected.
"""

from __future__ import annotations

import re
from typing import Sequence

FACT = "dflash_ops_python"
"""Ansible's own fact stays as the user's tasks expect it."""
_MINORS = range(8, 20)


def system_first(names: Sequence[str]) -> list[str]:
    """Ansible's list, after the system's Pythons from the oldest version in it on."""
    minors = [int(found[1]) for name in names if (found := re.fullmatch(r"python3\.(\d+)", name))]
    return [*(f"/usr/bin/python3.{minor}" for minor in _MINORS if minors and minor >= min(minors)), *names]
