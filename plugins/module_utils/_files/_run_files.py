# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The files that a run wrote in the working folder: where they are now, and how much they are."""

from __future__ import annotations

import os

from .._base._results import RunFiles
from .._state._runs import Run
from . import _listing


def describe(run: Run) -> RunFiles | None:
    found = _listing.read(os.path.join(run.folder, "files"))
    return RunFiles(path=found.root, bytes=found.bytes, whole=found.whole) if found.files else None
