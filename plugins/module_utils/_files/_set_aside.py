# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Renaming worthless output aside, once, and bringing it back. Nothing is ever deleted.

``set_aside.json`` lists each path with its reason. A path that was absent is listed too: what a later job writes
there is not the output that the reason speaks of. ``at`` is the play's id, and ``after`` has the number of each job's
newest run at the time. The path of a ``run``'s own file is relative, since that run's files move.
"""

from __future__ import annotations

import glob
import os
import time
from typing import Any, Mapping

from .._base._errors import OpsError
from .._base._file_names import holds
from .._base._marker import absolute
from .._base._names import new_id
from .._process._processes import read
from .._state import _journal, _runs
from .._state._links import unused_name
from .._state._store import Store, read_record, update_record
from . import _places, _run_files

_NAME = "set_aside.json"
_NO_REASON = "listed in stop_set_aside"


def apply(params: Mapping[str, Any], check: bool) -> dict[str, Any]:
    """The module job_set_aside."""
    if params["state"] == "returned" and not params["since"]:
        raise OpsError("state is returned but all of the following are missing: since")
    store = Store.of(params)
    paths = check_paths(store, params["paths"])
    if params["state"] == "aside":
        _warn_of_absent(store, params["paths"], params["reason"])
    if check:
        due = _due(_read(store), paths, params["reason"]) if params["state"] == "aside" else []
        places = [_place(store, path) for path in due]
        moved = [{"from": path, "to": _aside_name(path)} for path in places if os.path.lexists(path)]
    else:
        store.create()
        with store.locked():
            _journal.require_owner(store, params["pivot"])
            moved = {"aside": _set_aside, "returned": _bring_back, "aside_again": _undo_return}[params["state"]](
                store, paths, params
            )
    return {"changed": bool(moved), "moved": moved, "hints": store.warnings}


def check_paths(store: Store, typed: list[str]) -> list[str]:
    """Returns the paths that these may mean. Those in the working folder stay relative."""
    paths = list(dict.fromkeys(path for each in typed for path in _meanings(store, each)))
    if paths:
        _read(store)
    for path in (_place(store, each) for each in paths):
        inside = os.path.join(os.path.realpath(path), "")
        if path in _places.SYSTEM_FOLDERS or any(
            f"{os.path.realpath(own)}/".startswith(inside) for own in (store.folder, absolute("~"))
        ):
            raise OpsError(f"stop_set_aside: {path} is a system, home or state folder: name the job's output itself")
        if os.path.ismount(path):
            raise OpsError(f"stop_set_aside: {path} is a mount point, which cannot be renamed: name a folder in it")
        if any(sign in path for sign in "*?[") and not os.path.lexists(path):
            raise OpsError(f"stop_set_aside: {path} looks like a pattern: name each path as it is")
        if os.path.lexists(path) and not os.access(os.path.dirname(path), os.W_OK):
            raise OpsError(f"stop_set_aside: this user may not rename {path}")
    return paths


def _meanings(store: Store, typed: str) -> list[str]:
    """A relative path may start in the home folder or in the working folder, and there lead through a shared path."""
    inside, run = os.path.normpath(typed), _runs.current(store)
    if typed.startswith(("/", "~")) or inside.partition("/")[0] in (".", "..") or not (run and run.work_folder):
        return [absolute(typed)]
    real = os.path.realpath(os.path.join(run.work_folder, inside))
    is_shared = any(holds(place, real) for place in _places.storage_of(run))
    return [absolute(typed), real if is_shared else inside]


def _place(store: Store, path: str, run_id: str | None = None) -> str:
    """Where a path is now. By default, a relative one is the newest run's."""
    if os.path.isabs(path):
        return path
    run = _runs.find(store, run_id) if run_id else _runs.current(store)
    return os.path.join(_run_files.folder_of(run) if run else store.folder, path)


def _warn_of_absent(store: Store, typed: list[str], reason: str) -> None:
    entries = _read(store)
    for each in typed:
        meanings = _meanings(store, each)
        places = [_place(store, path) for path in meanings]
        if _due(entries, meanings, reason) == meanings and not any(map(os.path.lexists, places)):
            store.warn(f"stop_set_aside: nothing was set aside for {each}, as there is no {' or '.join(places)}")


def returned(store: Store, pivot: str | None) -> list[str]:
    """The paths that this play has brought back."""
    entries = (store.read(_NAME, {"entries": list}) or {}).get("entries", [])
    paths = (entry["path"] for entry in entries if entry["state"] == "returned" and entry["returned_by"] == pivot)
    return [os.path.realpath(path) for path in paths if os.path.isabs(path)]


def _read(store: Store) -> list[dict[str, Any]]:
    """Unlike other records this one must be sound: without it, good output would be set aside."""
    return list((read_record(store.path(_NAME), {"entries": list}) or {}).get("entries", []))


def _due(entries: list[dict[str, Any]], paths: list[str], reason: str) -> list[str]:
    """The note beside a path counts too, as another host on the same file system may have left it."""
    done = {(entry["path"], entry["reason"]) for entry in entries if entry["state"] != "returned"}
    due = (path for path in paths if (path, reason) not in done)
    return [path for path in due if not (os.path.isabs(path) and _has_note(path, reason or _NO_REASON))]


def _has_note(path: str, reason: str) -> bool:
    notes = glob.glob(f"{glob.escape(path)}.set-aside-*.txt")
    return any(read(note).decode(errors="replace").endswith(f"\nWhy: {reason}\n") for note in notes)


def _aside_name(path: str) -> str:
    return unused_name(f"{path}.set-aside-{time.strftime('%Y%m%d-%H%M%S')}")


def _set_aside(store: Store, paths: list[str], params: Mapping[str, Any]) -> list[dict[str, str]]:
    entries = _read(store)
    newest = _runs.current(store)
    for path in _due(entries, paths, params["reason"]):
        place = _place(store, path)
        entries.append(
            {
                "path": path,
                "reason": params["reason"],
                "to": path + _aside_name(place)[len(place) :],
                "run": newest.id if newest and place != path else None,
                "state": "planned",
                "at": params["pivot"] or new_id(),
                "after": {name: max(numbers.values(), default=0) for name, numbers in _run_numbers(store).items()},
            }
        )
    planned = [entry for entry in entries if entry["state"] == "planned" and entry["path"] in paths]
    if not planned:
        return []
    # The plan is on disk first, so that a rerun can tell which renames took place.
    update_record(store.path(_NAME), entries=entries)
    moved = []
    for entry in planned:
        path, aside = _places_of(store, entry)
        if not os.path.lexists(aside):
            moved += _move_aside(store, path, aside, entry["reason"] or _NO_REASON)
        entry["state"] = "aside"
    update_record(store.path(_NAME), entries=entries)
    return moved


def _bring_back(store: Store, _paths: list[str], params: Mapping[str, Any]) -> list[dict[str, str]]:
    entries, moved = _read(store), []
    for entry in reversed(entries):
        if entry["state"] != "returned" and all(_is_later(store, entry, each) for each in params["since"].split(",")):
            path, aside = _places_of(store, entry)
            newer = _aside_name(path)
            if os.path.lexists(aside):
                moved += _move_aside(store, path, newer, "written by a run that was rolled back")
                moved += _move_back(store, aside, path)
                entry["displaced"] = newer
            entry.update(state="returned", returned_by=params["pivot"])
            update_record(store.path(_NAME), entries=entries)
    return moved


def _places_of(store: Store, entry: Mapping[str, Any]) -> tuple[str, str]:
    return _place(store, entry["path"], entry["run"]), _place(store, entry["to"], entry["run"])


def _run_numbers(store: Store) -> dict[str, dict[str, int]]:
    """By job and id."""
    stores = (store, *store.siblings())
    return {each.job: {_runs.id_of(name): _runs.number_of(name) for name in _runs.names(each)} for each in stores}


def _is_later(store: Store, entry: Mapping[str, Any], since: str) -> bool:
    """Whether it was set aside after that run began. For a play, or an entry with no ``after``, only ids tell."""
    for job, numbers in _run_numbers(store).items():
        if since in numbers and entry["after"] is not None:
            return bool(entry["after"].get(job, 0) >= numbers[since])
    return bool(entry["at"] >= since)


def _undo_return(store: Store, _paths: list[str], params: Mapping[str, Any]) -> list[dict[str, str]]:
    """For a rollback that has failed in its turn."""
    entries, moved = _read(store), []
    for entry in entries:
        if entry["state"] == "returned" and entry["returned_by"] == params["pivot"]:
            if "displaced" in entry:
                path, aside = _places_of(store, entry)
                moved += _move_aside(store, path, aside, entry["reason"] or _NO_REASON)
                moved += _move_back(store, entry.pop("displaced"), path)
            entry["state"] = "aside"
            update_record(store.path(_NAME), entries=entries)
    return moved


def _move_aside(store: Store, path: str, target: str, reason: str) -> list[dict[str, str]]:
    if not _rename(path, target):
        return []
    with store.best_effort(), open(f"{target}.txt", "x", encoding="utf-8", errors="replace") as note:
        note.write(f"Was: {path}\nWhen: {time.strftime('%Y-%m-%d %H:%M:%S %z')}\nJob: {store.job}\nWhy: {reason}\n")
    return [{"from": path, "to": target}]


def _move_back(store: Store, aside: str, path: str) -> list[dict[str, str]]:
    if not _rename(aside, path):
        return []
    with store.best_effort():
        os.unlink(f"{aside}.txt")
    return [{"from": aside, "to": path}]


def _rename(path: str, target: str) -> bool:
    """False if it is not there: another host on the same file system may have been first."""
    try:
        os.rename(path, target)
    except FileNotFoundError:
        return False
    return True
