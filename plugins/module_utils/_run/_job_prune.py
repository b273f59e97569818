# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The host's end of ``prune``. One call lists, and once the controller has heard all hosts, a second deletes."""

from __future__ import annotations

import itertools
import os
import time
from contextlib import nullcontext, suppress
from typing import Any, Collection, Mapping, Sequence

from .._base._errors import OpsError
from .._base._text import printable
from .._files import _holdings, _run_files, _usage
from .._files._holdings import Holding
from .._files._shelf import Shelf
from .._files._usage import Usage
from .._process._processes import Table
from .._state import _environments, _journal, _runs
from .._state._runs import Run
from .._state._store import KEPT, Store
from . import _following
from ._reporting import _chosen

_SCRAP = ".scrap"
_DAY = 86400


def prune(params: Mapping[str, Any], check: bool) -> dict[str, Any]:
    """The call job_prune."""
    store = Store.of(params)
    runs = list(_runs.with_entries(store))
    shelves = _holdings.shelves_of(store, runs)
    if params["ids"] is None:
        return {"changed": False, **_listing(store, runs, shelves, params), "hints": store.warnings}
    with store.locked() if store.exists() and not check else nullcontext():
        needed = _needed(store, runs, params["project"])
        chosen = [run for run in runs if run.id in params["ids"] and run.id not in needed]
        gone = {run.id for run in runs if run in chosen or (_run_files.was_pruned(run) and run.id not in needed)}
        everything = list(_holdings.of(store, runs, shelves))
        holdings = [each for each in everything if _may_go(each, gone, params["older_than"])]
        logs = [run.log.path for run in chosen if params["logs"] and os.path.exists(run.log.path)]
        paths = [*(each.path for each in holdings), *logs]
        if not check:
            _withdraw([run for run in chosen if any(run.id in each.runs for each in everything)], holdings)
            paths = [*(each.path + _SCRAP for each in holdings), *logs]
    freed = Usage(paths, _versions(shelves)).figures()
    if not check:
        _delete(store, runs, shelves, paths)
    environments = _prune_environments(store, chosen, check)
    result = {"runs": [run.id for run in chosen], "logs": len(logs), "environments": environments, **freed}
    return {"changed": bool(paths or environments), **result, "hints": store.warnings}


def _listing(store: Store, runs: list[Run], shelves: list[Shelf], params: Mapping[str, Any]) -> dict[str, Any]:
    needed, spare = _needed(store, runs, params["project"]), _versions(shelves)
    holdings = {each: Usage([each.path], spare) for each in _holdings.of(store, runs, shelves)}
    pruned = {run.id for run in runs if _run_files.was_pruned(run)}
    rows = []
    for run in runs:
        own = [usage for each, usage in holdings.items() if run.id in each.runs]
        if (folder := _run_files.folder_of(run)) == run.work_folder:
            own.append(Usage(f"{folder}/{path}" for path in _run_files.listing_of(run, float("inf")).files))
        alone = (usage for each, usage in holdings.items() if run.id in each.runs and _may_go(each, {run.id, *pruned}))
        log = run.log.size_and_age()
        age = time.time() - run.record["started_at"] if log["log_bytes"] is None else log["log_age_seconds"]
        about = {"id": run.id, "label": printable(run.spec.label), "seconds": age, "log_bytes": log["log_bytes"]}
        sizes = {**Usage.of_all(alone).figures(), "bytes": Usage.of_all(own).figures()["bytes"]}
        rows.append({**about, **sizes, "needed_by": needed.get(run.id, "")})
    return {
        "runs": rows,
        "named": {name: [run.id for run in _chosen(store, name, len(runs))] for name in params["runs"]},
        "others": [{"path": each.path, **usage.figures()} for each, usage in holdings.items() if not each.runs],
        "environments": [each._asdict() for each in _environments.listing(store)],
        "bytes": Usage.of_all(holdings.values()).figures()["bytes"],
    }


def _needed(store: Store, runs: Sequence[Run], project: str) -> dict[str, str]:
    """Why a run's files must stay, as far as this host can tell. The controller adds the next rollback."""
    good = (run for run in _runs.newest_first(store) if run.good)
    needed = {run.id: "the last good run" for run in itertools.islice(good, 1)}
    needed.update({run.id: "another project" for run in runs if project and run.record["project"] not in ("", project)})
    for each in (store, *store.siblings()):
        needed.update({run["id"]: "an unfinished pivot" for run in _journal.read(each)["owed"]})
    live = _runs.processes_by_run(store, Table())
    for user in (run for run in runs if run.id in live or run.is_newest):
        words = " ".join([user.as_started.text, *user.spec.env.values()])
        needed.update({run.id: f"the command of run {user.id}" for run in runs if run.name in words})
        is_live = user.id in live or not _following.is_over(_following.observe(user))
        needed[user.id] = "the live run" if is_live else "the newest run"
    return needed


def _may_go(holding: Holding, gone: Collection[str], days: float | None = None) -> bool:
    if not holding.runs:
        return days is not None and time.time() - _touched_at(holding.path) > days * _DAY
    return not holding.is_in_use and holding.runs.issubset(gone)


def _touched_at(folder: str) -> float:
    return max(os.lstat(path).st_ctime for path in (folder, *(f"{folder}/{name}" for name in os.listdir(folder))))


def _versions(shelves: Sequence[Shelf]) -> list[str]:
    return [shelf.path("versions") for shelf in shelves]


def _withdraw(runs: Sequence[Run], holdings: Sequence[Holding]) -> None:
    """In one step each, so that no start can see half of a run's files. Deleting them may take long."""
    for run in runs:
        with suppress(OSError):  # A link can be made on a full disk.
            os.symlink(_run_files.FILES, os.path.join(run.folder, _run_files.PRUNED))
    for each in holdings:
        with each.shelf.opened() if each.shelf else nullcontext(), suppress(FileNotFoundError):
            _usage.remove(each.path + _SCRAP)
            os.rename(each.path, each.path + _SCRAP)


def _delete(store: Store, runs: Sequence[Run], shelves: Sequence[Shelf], paths: list[str]) -> None:
    """With what an interrupted prune has left."""
    folders = (store.folder, store.path(KEPT), *(run.folder for run in runs), *(each.folder for each in shelves))
    left = (f"{top}/{name}" for top in filter(os.path.isdir, folders) for name in os.listdir(top))
    for path in {*paths, *(path for path in left if path.endswith(_SCRAP))}:
        with store.best_effort(), suppress(FileNotFoundError):  # A host that shares the storage does the same.
            _usage.remove(path)
    for shelf in shelves:
        with shelf.opened():
            shelf.drop_unused()


def _prune_environments(store: Store, runs: Sequence[Run], check: bool) -> list[dict[str, Any]]:
    """Those that nothing needs. A way back builds one again."""
    theirs = {os.path.basename(run.spec.venv or "") for run in runs}
    removed = []
    for each in _environments.listing(store):
        if not each.needed_by and each.name in theirs:
            frees = Usage([each.path]).figures()["frees"]
            with suppress(OpsError):  # A deploy has just asked for it.
                if not check:
                    _environments.remove(store, each.name)
                removed.append({"name": each.name, "frees": frees})
    return removed
