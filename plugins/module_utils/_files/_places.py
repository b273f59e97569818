# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Where a run writes besides its working folder: its shared paths, and the folders that its arguments name."""

from __future__ import annotations

import os
import re
import shlex
from contextlib import suppress
from typing import Iterable

from .._base._file_names import holds
from .._base._marker import absolute
from .._process._processes import Process
from .._state import _releases
from .._state._runs import Run
from .._state._spec import Spec
from .._state._store import Store
from . import _listing

SYSTEM_FOLDERS = ("/bin", "/boot", "/etc", "/home", "/lib", "/lib64", "/opt", "/root", "/sbin", "/tmp", "/usr", "/var")
_BROAD = r"/(?:home|Users)/[^/]+|/(?:mnt|media|srv|run|var/tmp|var/log|dev/shm)|/(?:proc|sys)(?:/.*)?|/dev(?!/shm/).*"
_MOST_NAMED = 50
_MOST_LOOKED_AT = 10_000


def storage(store: Store, release: _releases.Release | None) -> list[str]:
    return sorted(set(map(os.path.realpath, _releases.storage(store, release.tree).values()))) if release else []


def storage_of(run: Run) -> list[str]:
    if run.record["in_release"] and run.spec.release:
        return storage(run.store, _releases.Release.open(run.store, run.spec.release))
    return list(run.record["storage"])


def named(run: Run, processes: Iterable[Process]) -> list[str]:
    """The paths outside the state folder that its command and these processes name, and that are not too broad."""
    folder = run.spec.folder(run.work_folder)
    words = {(folder, word) for word in (".", *run.as_started.args, *_words(run.spec.command))}
    for process in (each for each in processes if not each.is_supervisor):
        cwd = process.cwd or folder
        words.update((cwd, word) for word in process.argv[1:])
    texts = {(cwd, os.path.expanduser(word.rpartition("=")[2])) for cwd, word in words if "\0" not in word}
    paths = {os.path.realpath(path) for cwd, text in texts if text and os.path.exists(path := os.path.join(cwd, text))}
    found = {path for path in paths if not _is_broad(path, run.store)}
    return sorted(found.union(run.record["named"]))[:_MOST_NAMED]


def named_in_full(store: Store, spec: Spec) -> set[str]:
    """Those that a command names from the root or the home folder, whether or not they exist yet."""
    texts = (os.path.expanduser(word.rpartition("=")[2]) for word in (*spec.args, *_words(spec.command)))
    paths = (os.path.realpath(text) for text in texts if text.startswith("/") and "\0" not in text)
    return {path for path in paths if not _is_broad(path, store)}


def note_named(run: Run, processes: Iterable[Process]) -> None:
    """Only the living can tell what a wrapper has passed to them. The caller holds the store's lock."""
    if (found := named(run, processes)) != named(run, ()):
        with run.store.best_effort():
            run.update(named=found)


def written_elsewhere(run: Run, shared: list[str]) -> list[str]:
    """Those of the named paths in which the run wrote, unless another holds them."""
    found: list[str] = []
    for path in named(run, ()):
        if not any(holds(other, path) for other in (*shared, *found)):
            files = listing(path, _MOST_LOOKED_AT).files.values()
            found += [path] if any(file.written_at >= run.record["started_at"] for file in files) else []
    return found


def listing(place: str, limit: float = _listing.MOST_ENTRIES) -> _listing.Listing:
    """A place may be a single file."""
    if os.path.isdir(place):
        return _listing.read(place, None, limit)
    return _listing.read(os.path.dirname(place), [os.path.basename(place)])


def _words(command: str | list[str]) -> list[str]:
    with suppress(ValueError):
        return shlex.split(command) if isinstance(command, str) else command
    return []


def _is_broad(path: str, store: Store) -> bool:
    state, home = os.path.realpath(store.state_dir), os.path.realpath(absolute("~"))
    is_around_us = holds(path, home) or holds(path, state) or holds(state, path)
    return is_around_us or path in SYSTEM_FOLDERS or bool(re.fullmatch(_BROAD, path))
