# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The host's end of ``fetch``: which files a run has, and sending them."""

from __future__ import annotations

import fnmatch
import itertools
import math
import os
import stat
import tempfile
from contextlib import ExitStack
from typing import Any, Iterator, Mapping

from .._base import _wire
from .._base._errors import OpsError
from .._base._file_names import from_disk, holds, locate, on_disk
from .._base._text import printable, some
from .._files import _copying, _listing, _run_files, _saves, _transfer, _work
from .._files._shelf import Shelf
from .._files._transfer import Entry
from .._process._processes import Table
from .._state import _releases, _runs, _tree
from .._state._archive import Library
from .._state._runs import Run
from .._state._store import Store
from . import _open_saves
from ._reporting import _chosen

_MOST_ROWS = 200


def look(params: Mapping[str, Any], _check: bool) -> dict[str, Any]:
    """The call job_files. Unless ``run`` is given, the first of the paths may name the run."""
    store, wanted, paths = Store.of(params), params["run"], params["paths"]
    if not wanted and paths and _chosen(store, paths[0], 1):
        wanted, *paths = paths
    result = {"changed": False, "wanted": wanted or "", "paths": paths, "run": None, "hints": store.warnings}
    for run in _chosen(store, wanted or "current", 1):
        with ExitStack() as stack:
            entries, matched = _entries(run, paths, params["code"], stack)
        sizes = {entry.path: entry.size for entry in entries if not stat.S_ISDIR(entry.mode)}
        result.update(run=run.id, label=run.spec.label, matched=sorted(matched), pruned=_run_files.was_pruned(run))
        result.update(files=len(sizes), bytes=sum(sizes.values()), rows=_rows(sizes))
    return result


def send(params: Mapping[str, Any], _check: bool) -> dict[str, Any]:
    """The call job_fetch."""
    run = _runs.find(Store.of(params), params["run"])
    in_work = not params["code"] and _run_files.folder_of(run) == run.work_folder

    def unless_moved(_count: int) -> None:
        """After another start, the same names in the working folder are the next run's."""
        if in_work and os.path.isdir(os.path.join(run.folder, _run_files.FILES)):
            raise OpsError("the job was restarted meanwhile, which has moved the files. Fetch again to go on")

    with ExitStack() as stack:
        entries, _matched = _entries(run, params["paths"], params["code"], stack)
        saving = {path for process in run.processes(Table()) for path in _open_saves.saves_of(process)}

        def as_it_is_now(entry: Entry) -> Entry:
            is_half = saving and os.path.realpath(entry.source) in saving
            return entry._replace(trouble=_transfer.BEING_WRITTEN) if is_half else entry

        with _wire.to_the_controller() as wire:
            _transfer.send(wire, map(as_it_is_now, entries), unless_moved)
    return {"changed": False}


def send_log(params: Mapping[str, Any], _check: bool) -> dict[str, Any]:
    """The call log_fetch."""
    if not (params["path"] and params["called"]):
        raise OpsError("log_fetch needs a path, and a name for the copy")
    found = os.stat(params["path"])
    entry = Entry(params["called"], stat.S_IFREG | 0o600, found.st_size, found.st_mtime_ns, source=params["path"])
    with _wire.to_the_controller() as wire:
        _transfer.send(wire, [entry])
    return {"changed": False}


def _entries(run: Run, patterns: list[str], code: bool, stack: ExitStack) -> tuple[list[Entry], set[str]]:
    """Those that the patterns choose, and the patterns that chose any."""
    sources = _code(run, stack) if code else dict(_files(run, also_others=bool(patterns)))
    matches = {pattern: _matching(pattern, sources) for pattern in patterns}
    chosen = set().union(*matches.values()) if patterns else set(sources)
    lost = "its release was pruned, and the host has no copy of it" if code else "a later run has overwritten it"
    found = {
        path: _transfer.entry_of(path, sources[path], chosen.__contains__)
        if sources[path]
        else Entry(path, trouble=lost)
        for path in sorted(chosen)
    }
    if left_out := [path for path, entry in found.items() if not entry and os.path.lexists(sources[path])]:
        run.store.warn(f"left out, being no file, or a link to none that is fetched: {printable(some(left_out, 3))}")
    return list(filter(None, found.values())), {pattern for pattern in patterns if matches[pattern]}


def _files(run: Run, also_others: bool) -> Iterator[tuple[str, str]]:
    """Each path as the job saw it, with where it is now. Those that the run did not write must be asked for."""
    own = _run_files.listing_of(run, math.inf)
    yield from ((from_disk(path), f"{own.root}/{path}") for path in (*own.folders, *own.files))
    if also_others and own.root == run.work_folder:
        yield from ((path, locate(own.root, path)) for path in _work.Work(run.store).staying)
    code = Library(run.store).code(run.spec.release) if run.spec.release else None
    for inner, place in _releases.storage(run.store, code.tree if code else {}).items():
        yield from ((f"{inner}/{from_disk(path)}", source) for path, source in _shared(run, place, also_others))


def _shared(run: Run, place: str, also_others: bool) -> Iterator[tuple[str, str]]:
    """A shared path as the run left it. A file that is lost has no source."""
    shelf = Shelf(run.store, os.path.realpath(place), 0)
    left = shelf.index["left"].get(run.id)
    found = shelf.listing(left["state"]) if left else _listing.read(shelf.place, None, math.inf)
    if found is None:
        return
    later = itertools.takewhile(lambda each: each.number > run.number, () if left else _runs.newest_first(run.store))
    until = min((each.record["started_at"] for each in later), default=math.inf)
    since = -math.inf if also_others else run.record["line_began_at"]
    for path, file in found.files.items():
        if since <= file.written_at < until:
            source = f"{found.root}/{path}"
            is_lost = left and not _saves.is_log(path) and not _copying.is_unchanged(source, file)
            yield path, "" if is_lost else source


def _code(run: Run, stack: ExitStack) -> dict[str, str]:
    """As it was shipped. What is no longer in its release is put together from the archive and later releases."""
    library = Library(run.store)
    code = library.code(run.spec.release) if run.spec.release else None
    if code is None:
        raise OpsError(f"this host has no code of run {run.id}")
    release = _releases.Release.open(run.store, run.spec.release or "")
    intact = release.intact() if release else {}
    sources, scratch = {}, stack.enter_context(tempfile.TemporaryDirectory(prefix="dflash-ops-"))
    for number, (path, entry) in enumerate(code.tree.items()):
        if entry.startswith("s:"):
            continue
        sources[path] = copy = f"{scratch}/{number}"
        if release and path in intact:
            sources[path] = locate(release.folder, path)
        elif entry.startswith("d:"):
            os.mkdir(copy)
        elif entry.startswith("l:"):
            os.symlink(on_disk(entry[2:]), copy)
        elif library.restore(_tree.content_hash(entry) or "", copy):
            os.chmod(copy, int(entry.split(":")[1], 8))
            os.utime(copy, (run.record["started_at"],) * 2)
        else:
            sources[path] = ""
    return sources


def _matching(pattern: str, paths: Mapping[str, str]) -> set[str]:
    """A path with all below it. In a glob, ``*`` also matches ``/``, so ``*.pt`` finds every such file."""
    plain = os.path.normpath(pattern)
    if exact := {path for path in paths if plain == "." or holds(plain, path)}:
        return exact
    globs = {plain, plain.replace("**/", "")}
    return {path for glob in globs for each in (glob, f"{glob}/*") for path in fnmatch.filter(paths, each)}


def _rows(sizes: Mapping[str, int]) -> list[tuple[str, int, int]]:
    """Each with its number of files and their bytes. Where there are too many, deep folders stand for their files."""
    for depth in range(max((path.count("/") for path in sizes), default=0) + 1, 0, -1):
        rows: dict[str, list[int]] = {}
        for path, count in sizes.items():
            parts = path.split("/")
            rows.setdefault("/".join(parts[:depth]) + "/" * (len(parts) > depth), []).append(count)
        if len(rows) <= _MOST_ROWS:
            break
    return [(printable(name), len(each), sum(each)) for name, each in list(rows.items())[:_MOST_ROWS]]
