# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""How the files that we write on the controller begin. One that lands in the source is thereby never taken for code."""

from __future__ import annotations

import re

JSON_MARK = {"generator": "dflash.ops"}
"""The first key of a JSON file."""
PAGE_MARK = "<!DOCTYPE html>\n<!-- Written by dflash.ops -->"
FOLDER_MARK = ".dflash-ops"
"""An empty file in a folder that is all ours."""

_START = re.compile(rb'\{\s*"generator": "dflash\.ops"|' + re.escape(PAGE_MARK.encode()))


def is_ours(start: bytes) -> bool:
    return bool(_START.match(start))
