# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The Python environments that deploy_requirements has built. All of a user's jobs in one state folder share them.

``<name>/`` is a virtual environment, which cannot be moved, and so is built in place and marked as whole at the end.
Whoever builds or removes it holds ``<name>.lock`` alone, and whoever is about to rely on it shares that lock.
``<name>.json`` lists its packages. It outlasts the environment, for a diff and for building the same one again.
"""

from __future__ import annotations

import fcntl
import os
import shutil
import time
from contextlib import contextmanager, suppress
from typing import Any, Iterator, NamedTuple
from urllib.parse import unquote

from .._base._errors import OpsError
from .._base._text import some
from .._process._processes import Table
from . import _needed_runs, _releases, _runs
from ._spec import WHOLE, Dependencies
from ._store import DamagedRecord, Store, read_record

_SHAPE = {"packages": dict, "installer": str, "pins": str, "lock": str, "hints": list}
_SPARED_SECONDS = 900


class Environment(NamedTuple):
    name: str
    path: str
    bytes: int
    needed_by: list[str]
    """Readable reasons. Empty if nothing needs it."""


def folder(store: Store) -> str:
    return os.path.join(store.state_dir, f".environments-{os.geteuid()}")


def listing(store: Store) -> list[Environment]:
    reasons = _reasons(store)
    return [
        Environment(os.path.basename(path), path, _bytes(path), [*why, *([] if is_idle(path) else ["a deploy"])])
        for path, why in reasons.items()
    ]


def remove(store: Store, name: str) -> None:
    path = os.path.join(folder(store), name)
    if path not in _paths(store):
        raise OpsError(f"there is no environment {name} in {folder(store)}")
    with locked(path, fcntl.LOCK_EX) as lock:
        if why := ["a deploy"] if lock is None else _reasons(store).get(path):
            raise OpsError(f"the environment {name} is needed by {some(why)}")
        erase(path)


def prune(store: Store) -> None:
    """One that was asked for just now may be what another job's rollback is about to start."""
    for path, why in _reasons(store).items():
        with suppress(OpsError, FileNotFoundError):
            if not why and time.time() - os.stat(f"{path}.lock").st_mtime > _SPARED_SECONDS:
                remove(store, os.path.basename(path))


def erase(path: str) -> None:
    """The caller holds its lock alone."""
    with suppress(FileNotFoundError):
        os.unlink(os.path.join(path, WHOLE))
    if os.path.lexists(path):
        shutil.rmtree(path)


@contextmanager
def locked(path: str, how: int) -> Iterator[int | None]:
    """The lock's descriptor, or None if another holds it."""
    descriptor = os.open(f"{path}.lock", os.O_RDWR | os.O_CREAT, 0o600)
    try:
        try:
            fcntl.flock(descriptor, how | fcntl.LOCK_NB)
            held: int | None = descriptor
        except BlockingIOError:
            held = None
        yield held
    finally:
        os.close(descriptor)


def is_idle(path: str) -> bool:
    with locked(path, fcntl.LOCK_EX) as lock:
        return lock is not None


def record(path: str | None) -> dict[str, Any] | None:
    with suppress(DamagedRecord):
        return read_record(f"{path}.json", _SHAPE) if path else None
    return None


def changed_packages(old: str | None, new: str | None) -> dict[str, tuple[str | None, str | None]]:
    """Each package's version in the two environments, where it differs. Empty if either is unknown."""
    earlier, later = record(old), record(new)
    before, after = (earlier["packages"], later["packages"]) if earlier and later else ({}, {})
    versions = {name: (before.get(name), after.get(name)) for name in sorted({*before, *after})}
    return {name: pair for name, pair in versions.items() if pair[0] != pair[1]}


def _needs(store: Store) -> Iterator[tuple[str, Dependencies | None]]:
    """Who of one job needs which environment. A live run is its job's newest, on whichever machine it runs."""
    yield "the staged release", _releases.staged(store).get("dependencies")
    yield from ((f"run {run.id}", run.spec.dependencies) for run in _needed_runs.history(store))
    if store.has_a_queue:
        from . import _queue

        yield from (("an entry of the queue", spec.dependencies) for spec in _queue.specs(store))
    for each in _needed_runs.promised_by(store):
        with suppress(OpsError):
            yield "a rollback", _runs.find(store.sibling(each["job"]), each["id"]).spec.dependencies


def _reasons(store: Store) -> dict[str, list[str]]:
    """By name, since two jobs may spell one state folder differently."""
    paths = {os.path.basename(path): path for path in _paths(store)}
    if not paths:
        return {}
    needs = [(f"{who} of {each.job}", one["path"]) for each in _stores(store) for who, one in _needs(each) if one]
    needed = {os.path.basename(path) for _who, path in needs}
    # Such as a shell, or a run whose record is damaged.
    used = ((f"pid {process.pid}", process.environment.get("VIRTUAL_ENV", "")) for process in Table())
    needs += [(who, path) for who, path in used if os.path.basename(path) not in needed]
    return {
        path: list(dict.fromkeys(who for who, wanted in needs if os.path.basename(wanted) == name))
        for name, path in paths.items()
    }


def _stores(store: Store) -> Iterator[Store]:
    """Of every job and inventory host, but not other users'."""
    for job in sorted(os.listdir(store.state_dir)):
        with suppress(OpsError, NotADirectoryError, PermissionError):
            found = [Store(job, unquote(host), store.state_dir) for host in os.listdir(f"{store.state_dir}/{job}")]
            yield from (each for each in found if os.access(each.path("runs"), os.R_OK))


def _paths(store: Store) -> list[str]:
    with suppress(FileNotFoundError), os.scandir(folder(store)) as entries:
        return sorted(entry.path for entry in entries if entry.is_dir(follow_symlinks=False))
    return []


def _bytes(path: str) -> int:
    total = 0
    for parent, _folders, files in os.walk(path):
        with suppress(FileNotFoundError):
            total += sum(os.lstat(os.path.join(parent, name)).st_size for name in files)
    return total
