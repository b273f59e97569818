# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The metrics that history has read before. They are kept on the controller, since it creates nothing on a host."""

from __future__ import annotations

import json
import os
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any, Sequence

from ...module_utils._state import _tree

_SPARE_RUNS = 100
_KEPT = ("metrics", "step", "names_cut")


class Cache:
    """One host's, by each log's stamp. It is only ever a saving, so a file that cannot be used is no error."""

    def __init__(self, job: str, host: str, state_dir: str) -> None:
        folder = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "dflash-ops-history")
        self._file = folder / f"{_tree.digest([job, host, state_dir], 20)}.json"
        self.known: dict[str, Any] = {}
        with suppress(OSError, ValueError, TypeError):
            self.known = dict(json.loads(self._file.read_bytes()))

    def fill(self, runs: Sequence[dict[str, Any]]) -> None:
        """Give each run the metrics that its host has left out."""
        for run in runs:
            if run.get("stamp") in self.known:
                run.update(self.known[run["stamp"]])

    def keep(self, runs: Sequence[dict[str, Any]]) -> None:
        """A regex that was given up as too slow gets another chance next time."""
        read = {run["stamp"]: {key: run[key] for key in _KEPT} for run in runs if "stamp" in run}
        sound = {
            stamp: run for stamp, run in read.items() if not any("error" in each for each in run["metrics"].values())
        }
        if sound.keys() <= self.known.keys():
            return
        spare = [item for item in self.known.items() if item[0] not in sound][:_SPARE_RUNS]
        with suppress(OSError):
            self._file.parent.mkdir(0o700, parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self._file.parent) as folder:
                draft = Path(folder, "draft")
                draft.write_text(json.dumps({**sound, **dict(spare)}))
                draft.replace(self._file)
