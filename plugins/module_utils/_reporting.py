# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What a job's runs are doing and have done. Nothing here changes the host."""

from __future__ import annotations

import itertools
from typing import Any, Mapping

from . import _runs
from ._processes import Table
from ._store import Store


def report(params: Mapping[str, Any]) -> dict[str, Any]:
    """The module job_info."""
    store = Store.of(params)
    live = _runs.processes_by_run(store, Table())
    variants: list[dict[str, Any]] = []
    runs = []
    for run in itertools.islice(_runs.newest_first(store), max(params["runs"], 0)):
        identity = run.spec.identity()
        if identity not in variants:
            variants.append(identity)
        seen = run.observe(live.get(run.id, []))
        runs.append({**seen, "variant": variants.index(identity), "replaced": run.record["replaced"]})
    return {"changed": False, "runs": runs, "hints": store.warnings}
