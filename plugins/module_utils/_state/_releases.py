# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The releases on a host: ``releases/<name>/`` beside its record ``releases/<name>.json``."""

from __future__ import annotations

import os
import re
from contextlib import nullcontext, suppress
from functools import cached_property
from stat import S_ISDIR
from typing import Any, Iterator, Mapping

from .._base import _umask
from .._base._errors import OpsError, describe
from .._base._file_names import from_disk, locate, on_disk
from .._base._marker import absolute
from . import _runs
from ._spec import Spec
from ._store import KEPT, DamagedRecord, Store, read_record, update_record

_SHAPE = {"tree": dict, "stamps": dict, "interpreter": str}
_STAGED = "staged.json"
_STAGED_SHAPE = {"links": dict, "origin": dict}
_BYTECODE = re.compile(r"\.(pyc|nbi|nbc)(\.\d+)?$")


def stamp(path: str) -> list[int] | None:
    """Enough to notice that a file or link was changed on the host, or that a folder is gone."""
    try:
        stat = os.lstat(path)
    except OSError:
        return None
    return [] if S_ISDIR(stat.st_mode) else [stat.st_size, stat.st_mtime_ns, stat.st_mode]


class Release:
    """A complete release. Its folder gets its name in one step, after its record, so half a copy is never one."""

    def __init__(self, folder: str, record: Mapping[str, Any]) -> None:
        self.folder = folder
        self.name = os.path.basename(folder)
        self.record = record
        self.tree: dict[str, str] = record["tree"]

    @classmethod
    def open(cls, store: Store, name: str) -> Release | None:
        folder = store.path("releases", name)
        record = store.read(f"releases/{name}.json", _SHAPE) if os.path.isdir(folder) else None
        return cls(folder, record) if record else None

    @cached_property
    def altered(self) -> list[str]:
        """The shipped files that have been changed or removed since."""
        return [path for path, was in self.record["stamps"].items() if stamp(locate(self.folder, path)) != was]

    def intact(self) -> dict[str, str]:
        altered = set(self.altered)
        return {path: entry for path, entry in self.tree.items() if path not in altered}

    def added(self) -> Iterator[str]:
        """What deploy_check_command has built. In a release that ``holds_output``, also what jobs wrote there."""
        for folder in ["", *(f"{path}/" for path, entry in self.tree.items() if entry.startswith("d:"))]:
            added = (folder + name for name in self._names_in(folder) if folder + name not in self.tree)
            yield from (path for path in added if not self._is_bytecode(path))

    def written(self) -> Iterator[str]:
        """What must outlast the release: a job's output, and edits."""
        yield from self.added() if self.record["holds_output"] else ()
        yield from (path for path in self.altered if os.path.lexists(locate(self.folder, path)))

    def _is_bytecode(self, path: str) -> bool:
        is_cache = os.path.basename(path) == "__pycache__" and os.path.isdir(locate(self.folder, path))
        return is_cache and all(map(_BYTECODE.search, self._names_in(path)))

    def _names_in(self, folder: str) -> list[str]:
        try:
            return list(map(from_disk, os.listdir(locate(self.folder, folder))))
        except (FileNotFoundError, NotADirectoryError):
            return []


def names(store: Store) -> list[str]:
    """The releases, from the most recently staged."""
    staged_at = {}
    for name in store.names_in("releases"):
        with suppress(FileNotFoundError):
            if name.endswith(".json"):
                staged_at[name[: -len(".json")]] = os.stat(store.path("releases", name)).st_mtime_ns
    return sorted(staged_at, key=staged_at.__getitem__, reverse=True)


def newest_first(store: Store, prefix: str = "") -> Iterator[Release]:
    return filter(None, (Release.open(store, name) for name in names(store) if name.startswith(prefix)))


def output_folder(store: Store, release: str) -> str:
    """Where what was written in a release is, once that has been pruned."""
    return store.path(KEPT, f"release-{release}")


def storage(store: Store, tree: Mapping[str, str]) -> dict[str, str]:
    """Where each shared path leads."""
    shared = {path: on_disk(entry[2:]) for path, entry in tree.items() if entry.startswith("s:")}
    return {path: absolute(to) if to else store.path("shared", on_disk(path)) for path, to in shared.items()}


def make_storage(store: Store, tree: Mapping[str, str]) -> None:
    for path, target in storage(store, tree).items():
        try:
            if not os.path.exists(target):
                with _umask.of_the_login() if tree[path][2:] else nullcontext():
                    os.makedirs(target, exist_ok=True)
        except OSError as error:
            raise OpsError(f"deploy_shared_paths: cannot make the storage of {path}: {describe(error)}") from None


def staged(store: Store) -> dict[str, Any]:
    """What the last deploy left for the next launch: the release, its links and where its code came from."""
    return store.read(_STAGED, _STAGED_SHAPE) or {"release": None, "links": {}, "origin": {}}


def ever_staged(store: Store) -> bool:
    return os.path.exists(store.path(_STAGED))


def to_stage(spec: Spec, origin: Mapping[str, Any]) -> dict[str, Any]:
    return {"release": spec.release, "links": spec.links, "dependencies": spec.dependencies, "origin": origin}


def stage(store: Store, spec: Spec, origin: Mapping[str, Any]) -> None:
    record = to_stage(spec, origin)
    before = store.read(_STAGED, _STAGED_SHAPE)
    if not before or any(before.get(key) != value for key, value in record.items()):
        update_record(store.path(_STAGED), **record)
        if spec.release:
            os.utime(store.path("releases", f"{spec.release}.json"))


def spec_to_start(store: Store, spec: Spec, from_run: str | None, record: Mapping[str, Any] | None = None) -> Spec:
    """An earlier run as it was, or else ``spec`` on what is staged, unless ``record`` says what was."""
    if from_run:
        spec = _runs.find(store, from_run).spec
    else:
        try:
            record = record or read_record(store.path(_STAGED), _STAGED_SHAPE) or {}
        except DamagedRecord as error:
            raise OpsError(f"{error}, so the staged release is unknown: deploy again") from None
        spec = spec._replace(release=record.get("release"), links=record.get("links", {}))
        spec = spec._replace(dependencies=record.get("dependencies"))
    return spec


def require(store: Store, name: str) -> Release:
    release = Release.open(store, name)
    if release is None:
        raise OpsError(f"release {name} is no longer on this host: deploy its code again, and see deploy_keep")
    return release
