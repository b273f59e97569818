# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The releases on a host: ``releases/<name>/`` beside its record ``releases/<name>.json``."""

from __future__ import annotations

import os
import shutil
from functools import cached_property
from typing import Any, Collection, Iterator, Mapping

from . import _runs
from ._errors import OpsError
from ._processes import Table
from ._spec import Spec
from ._store import Store, write_record
from ._tree import Tree

_SHAPE = {"tree": dict, "stamps": dict, "interpreter": str}
_STAGED = "staged.json"


def stamp(path: str) -> list[int] | None:
    """Enough to notice that a file or link was changed on the host."""
    try:
        stat = os.lstat(path)
    except OSError:
        return None
    return [stat.st_size, stat.st_mtime_ns, stat.st_mode]


class Release:
    """A complete release. Its folder gets its name in one step, after its record, so half a copy is never one."""

    def __init__(self, folder: str, record: Mapping[str, Any]) -> None:
        self.folder = folder
        self.name = os.path.basename(folder)
        self.record = record
        self.tree: Tree = record["tree"]

    @classmethod
    def open(cls, store: Store, name: str) -> Release | None:
        folder = store.path("releases", name)
        record = store.read(f"releases/{name}.json", _SHAPE) if os.path.isdir(folder) else None
        return cls(folder, record) if record else None

    @cached_property
    def altered(self) -> list[str]:
        """The shipped files that have been changed or removed since."""
        return [path for path, was in self.record["stamps"].items() if stamp(f"{self.folder}/{path}") != was]

    def intact(self) -> Tree:
        altered = set(self.altered)
        return {path: entry for path, entry in self.tree.items() if path not in altered}

    def written(self) -> Iterator[str]:
        """What a job, or a person, has added to the release or changed in it."""
        for folder in ["", *(f"{path}/" for path, entry in self.tree.items() if entry.startswith("d:"))]:
            names = os.listdir(f"{self.folder}/{folder}") if os.path.isdir(f"{self.folder}/{folder}") else []
            yield from (folder + name for name in names if folder + name not in self.tree and name != "__pycache__")
        yield from (path for path in self.altered if os.path.lexists(f"{self.folder}/{path}"))


def names(store: Store) -> list[str]:
    """The releases, from the most recently staged."""
    records = [name for name in store.names_in("releases") if name.endswith(".json")]
    records.sort(key=lambda name: os.stat(store.path("releases", name)).st_mtime_ns, reverse=True)
    return [name[: -len(".json")] for name in records]


def newest_first(store: Store, prefix: str = "") -> Iterator[Release]:
    return filter(None, (Release.open(store, name) for name in names(store) if name.startswith(prefix)))


def staged(store: Store) -> dict[str, Any]:
    """What the last deploy left for the next launch: the release, its links and where its code came from."""
    return store.read(_STAGED, {"links": dict, "origin": dict}) or {"release": None, "links": {}, "origin": {}}


def stage(store: Store, release: str | None, links: Mapping[str, str], origin: Mapping[str, Any]) -> None:
    record = {"release": release, "links": links, "origin": origin}
    before = staged(store)
    if any(before.get(key) != value for key, value in record.items()):
        write_record(store.path(_STAGED), record)
        if release:
            os.utime(store.path("releases", f"{release}.json"))


def spec_to_start(store: Store, spec: Spec, from_run: str | None, release: str | None = None) -> Spec:
    """An earlier run as it was, or else ``spec`` on the staged release, which ``release`` names if it is known."""
    if from_run:
        spec = _runs.find(store, from_run).spec
    else:
        record = staged(store)
        if release is not None and release != (record.get("release") or ""):
            raise OpsError(
                f"release {record.get('release')} has been staged since, in place of {release}: run it again"
            )
        spec = spec._replace(release=record.get("release"), links=record["links"])
    if spec.release and not os.path.isdir(store.path("releases", spec.release)):
        raise OpsError(f"release {spec.release} is no longer on this host: deploy its code again, and see deploy_keep")
    return spec


def prune(store: Store, keep: int, needed: Collection[str | None], table: Table) -> list[str]:
    """Remove old releases that nothing needs and that hold nothing but what was shipped."""
    old = [name for name in names(store)[keep:] if name not in needed]
    in_use = {process.cwd + "/" for process in table} if old else set()
    pruned = []
    for release in filter(None, (Release.open(store, name) for name in old)):
        real = os.path.realpath(release.folder) + "/"
        if not any(cwd.startswith(real) for cwd in in_use) and next(release.written(), None) is None:
            scrap = store.path("releases", f".scrap-{release.name}")
            os.rename(release.folder, scrap)
            os.unlink(f"{release.folder}.json")
            shutil.rmtree(scrap, ignore_errors=True)
            pruned.append(release.name)
    return pruned
