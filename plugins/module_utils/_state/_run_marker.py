# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The marker that a run's processes get."""

from __future__ import annotations

from .._base._marker import Marker, absolute
from ._runs import Run


def run_marker(run: Run) -> Marker:
    store, owner = run.store, (run.record["project"], str(run.record["origin"].get("user") or ""))
    return Marker(store.job, store.host, run.id, store.state_dir, absolute("~"), tuple(run.spec.shm), *owner)
