# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Removing old releases, and what interrupted copies left. Callers hold the store's lock."""

from __future__ import annotations

import os
import shutil
import time
from contextlib import suppress
from typing import Iterator

from .._base._errors import OpsError
from .._base._file_names import locate
from .._files import _work
from .._process._processes import Table
from .._state import _archive, _links, _needed_runs, _releases, _runs
from .._state._releases import Release
from .._state._store import Store

_ABANDONED_SECONDS = 900


def prune(store: Store, keep: int) -> list[str]:
    """Remove the releases past the newest ``keep`` that nothing needs."""
    old = _releases.names(store)[keep:]
    if not old:
        return []
    table = Table()
    live = _runs.processes_by_run(store, table)
    specs = {run.id: run.spec for run in _named_runs(store, {*live, *_promised_runs(store)})}
    if not specs.keys() >= live.keys():
        return []  # A live run whose record is damaged could be using any of them.
    needed = {_releases.staged(store).get("release"), *(spec.release for spec in specs.values())}
    needed.update(run.spec.release for run in _needed_runs.history(store))
    if store.has_a_queue:
        from .._state import _queue

        needed.update(spec.release for spec in _queue.specs(store))
    in_use = {f"{path}/" for path in (*(process.cwd for process in table), *_links.targets(store))}
    staged = _releases.staged(store).get("release")
    heir = Release.open(store, staged) if staged else None
    pruned = []
    for release in filter(None, (Release.open(store, name) for name in old if name not in needed)):
        inside = (f"{release.folder}/", f"{os.path.realpath(release.folder)}/")
        if not any(path.startswith(inside) for path in in_use):
            with store.best_effort():  # On a full disk, room matters more.
                _archive.keep(store, release, heir)
            _save_what_was_written(store, release)
            scrap = store.path("releases", f".scrap-{release.name}")
            os.rename(release.folder, scrap)
            os.unlink(f"{release.folder}.json")
            shutil.rmtree(scrap, ignore_errors=True)
            pruned.append(release.name)
    return pruned


def _save_what_was_written(store: Store, release: Release) -> None:
    folder = _releases.output_folder(store, release.name)
    for path in list(release.written()):
        os.makedirs(os.path.dirname(locate(folder, path)), exist_ok=True)
        _work.move(locate(release.folder, path), locate(folder, path), replace=False)


def clear_leftovers(store: Store) -> None:
    """Uploads are made without the lock, so only old ones count as left."""
    for name in store.names_in("releases"):
        path = store.path("releases", name)
        if name.startswith((".draft-", ".scrap-")):
            shutil.rmtree(path, ignore_errors=True)
        elif name.startswith(".upload-"):
            with suppress(FileNotFoundError):
                if time.time() - os.stat(path).st_mtime > _ABANDONED_SECONDS:
                    os.unlink(path)
        elif name.endswith(".json") and not os.path.lexists(path[: -len(".json")]):
            os.unlink(path)


def _named_runs(store: Store, ids: set[str]) -> Iterator[_runs.Run]:
    for run_id in ids:
        with suppress(OpsError):
            yield _runs.find(store, run_id)


def _promised_runs(store: Store) -> set[str]:
    """This job's runs that a pivot, of any job of this host, would bring back if it failed or were rolled back."""
    promised = []
    for each in (store, *store.siblings()):
        with suppress(OpsError, OSError):
            promised += _needed_runs.promised_by(each)
    return {run["id"] for run in promised if run["job"] == store.job}
