# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The one real folder in which a job runs, so that its caches hit. Callers that change it hold the store's lock.

``code.json`` lists the code in it: each path with its entry in the release's tree, and its size, time and mode here.
Anything else there belongs to the newest run, unless it is listed as staying. While the code is switched,
``switch.json`` lists the paths that are being touched, so that what a cut leaves of them is never taken for output.
"""

from __future__ import annotations

import math
import os
import stat
from contextlib import suppress
from typing import Collection, Iterable, Iterator

from .._base._file_names import from_disk, locate, on_disk
from .._process._processes import list_folder
from .._state._links import unused_name
from .._state._releases import Release, stamp
from .._state._store import WORK, Store, write_record
from . import _copying, _listing
from ._staying import FOLDER, Staying, mark_of

_CODE, _SWITCH = "code.json", "switch.json"


def stays(path: str) -> bool:
    """Whether it is a cache or an environment, which belongs to no run."""
    return os.path.basename(path) == "__pycache__" or os.path.lexists(f"{path}/pyvenv.cfg")


def move(source: str, target: str, replace: bool) -> None:
    """Rename, and merge folders. A file in the way is replaced, or else keeps its name."""
    if _is_folder(source) and _is_folder(target):
        for name in os.listdir(source):
            move(f"{source}/{name}", f"{target}/{name}", replace)
        os.rmdir(source)
        return
    if replace and os.path.lexists(target):
        (_copying.remove_folder if _is_folder(target) else os.unlink)(target)
    if _is_folder(source) and not os.access(source, os.W_OK):  # A folder's parent is written in it.
        os.chmod(source, os.stat(source).st_mode | stat.S_IWUSR)
    os.rename(source, unused_name(target))


def code_in(store: Store) -> dict[str, str]:
    return dict((store.read(_CODE, {"code": dict}) or {}).get("code", {}))


class Work:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.folder = store.path(WORK)
        self._code = code_in(store)
        self._listed = Staying(store)
        self.staying: dict[str, str] = {}
        """With their marks."""
        self._touched = set((store.read(_SWITCH, {"paths": list}) or {}).get("paths", ()))
        self._intact: dict[str, str] = {}
        self.output = sorted(self._look(""))
        """What has appeared or changed. A folder stands for all that is in it."""

    @property
    def edited(self) -> list[str]:
        pushed = self._listed.paths() if len(self._listed) != len(self.staying) else ()
        return [path for path in self.output if self._code.get(path, "").startswith("f:") or path in pushed]

    def _look(self, prefix: str) -> Iterator[str]:
        for name, mark in _marks_in(locate(self.folder, prefix)):
            path = prefix + name
            entry, _bar, known = self._code.get(path, "").rpartition("|")
            if self._listed.has(path, mark):
                self.staying[path] = mark
            if path not in self._touched:
                if known == mark:
                    self._intact[path] = entry
                elif path not in self.staying or (mark == FOLDER and stays(locate(self.folder, path))):
                    yield from () if stays(locate(self.folder, path)) else [path]
                    continue
            if mark == FOLDER:
                yield from self._look(f"{path}/")

    def put_away(self, target: str, paths: Iterable[str]) -> None:
        for path in paths:
            os.makedirs(os.path.dirname(locate(target, path)), exist_ok=True)
            move(locate(self.folder, path), locate(target, path), replace=False)

    def forget_what_is_gone(self, removed: Collection[str] = ()) -> None:
        """A run could later bring a file with the same mark."""
        gone = tuple(f"{path}/" for path in removed)
        self._listed.keep_only({path: mark for path, mark in self.staying.items() if not f"{path}/".startswith(gone)})

    def switch_to(self, release: Release) -> None:
        """After ``put_away``. Only what differs is touched, and gets a new time, since builds go by that."""
        wanted = {**_what_stays_with_the_job(self._store, release), **_built(release), **release.tree}
        changed = (path for path, entry in wanted.items() if self._intact.get(path) != entry)
        differing = sorted({*changed, *(self._code.keys() - wanted.keys()), *self._touched})
        os.makedirs(self.folder, exist_ok=True)
        if not differing:
            return
        write_record(self._store.path(_SWITCH), {"paths": differing})
        for path in reversed(differing):
            self._remove(locate(self.folder, path), wanted.get(path))
            self._code.pop(path, None)
        for path in (path for path in differing if path in wanted):
            source, target = locate(release.folder, path), locate(self.folder, path)
            _place(source, target, wanted[path])
            is_as_shipped = path not in release.tree or release.record["stamps"].get(path) == stamp(source)
            if os.path.lexists(target):
                self._code[path] = f"{wanted[path] if is_as_shipped else 'f:edited'}|{mark_of(os.lstat(target))}"
        self._drop_bytecode(differing)
        write_record(self._store.path(_CODE), {"code": self._code})
        os.unlink(self._store.path(_SWITCH))

    def _remove(self, path: str, successor: str | None) -> None:
        if not _is_folder(path):
            with suppress(FileNotFoundError, NotADirectoryError):
                os.unlink(path)
        elif not (successor or "").startswith("d:"):
            _copying.remove_folder(f"{path}/__pycache__")
            if successor and os.listdir(path):  # An environment is in the way.
                os.rename(path, unused_name(path))
            with suppress(OSError):
                os.rmdir(path)

    def _drop_bytecode(self, paths: list[str]) -> None:
        """Python goes by a source's size and its time in whole seconds, which two versions may share."""
        modules = {on_disk(path[:-3]) for path in paths if path.endswith(".py")}
        for folder in set(map(os.path.dirname, modules)):
            with suppress(OSError):
                for entry in os.scandir(os.path.join(self.folder, folder, "__pycache__")):
                    if entry.name.endswith(".pyc") and os.path.join(folder, entry.name.partition(".")[0]) in modules:
                        os.unlink(entry.path)


def _marks_in(folder: str) -> list[tuple[str, str]]:
    """By a descriptor, since walking the whole path for each of thousands of files would keep the GPUs idle."""
    try:
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    except FileNotFoundError:
        return []
    marks = []
    try:
        for name in os.listdir(descriptor):
            try:
                marks.append((from_disk(name), mark_of(os.lstat(name, dir_fd=descriptor))))
            except FileNotFoundError:  # A live job has just removed it.
                continue
    finally:
        os.close(descriptor)
    return marks


def _built(release: Release) -> dict[str, str]:
    """What deploy_check_command has added, as entries. An environment cannot be moved, and so gets a link."""
    added = [] if release.record["holds_output"] else [on_disk(path) for path in release.added()]
    environments = [path for path in added if stays(f"{release.folder}/{path}")]
    found = _listing.read(release.folder, set(added) - set(environments), math.inf)
    entries = {
        **{path: f"e:{release.name}" for path in environments if os.path.basename(path) != "__pycache__"},
        **{path: f"d:{stat.S_IMODE(mode):o}" for path, mode in found.folders.items()},
        **{path: f"b:{file.version}" for path, file in found.files.items() if not stat.S_ISFIFO(file.mode)},
    }
    return {from_disk(path): entry for path, entry in entries.items()}


def _what_stays_with_the_job(store: Store, release: Release) -> dict[str, str]:
    """For a lane: entries that link to each file of the job's working folder which is neither code nor a run's."""
    if store.of_the_job is store:
        return {}
    job, found, folders = Work(store.of_the_job), {}, [""]
    output = {*job.output, *job._touched}
    for prefix in folders:
        for name in map(from_disk, list_folder(locate(job.folder, prefix))):
            path, place = prefix + name, locate(job.folder, prefix + name)
            if path in output or name == "__pycache__" or not release.tree.get(path, "d:").startswith("d:"):
                continue
            if _is_folder(place) and not stays(place):
                folders.append(f"{path}/")
            elif path not in job._code and path not in release.tree:
                found[path] = f"j:{from_disk(place)}"
                found.update({path[:at]: "d:755" for at, letter in enumerate(path) if letter == "/"})
    return found


def _place(source: str, target: str, entry: str) -> None:
    if entry.startswith("d:"):
        os.makedirs(target, exist_ok=True)
        os.chmod(target, int(entry[2:], 8) | 0o700)
    elif entry.startswith("e:"):
        os.symlink(source, target)
    elif entry.startswith("j:"):
        os.symlink(on_disk(entry[2:]), target)
    elif os.path.islink(source):
        os.symlink(os.readlink(source), target)
    elif os.path.isfile(source):
        _copying.write_copy(source, target)


def _is_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)
