# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What a spare's imports have depended on. If any of it has changed by the next start, the spare is not used."""

from __future__ import annotations

import os
import stat
import sys
from contextlib import contextmanager, suppress
from typing import Any, Callable, Iterable, Iterator, Sequence

from . import _installed

_NO_INPUTS = ("/proc/", "/sys/", "/dev/")
_METADATA = (".pth", ".dist-info", ".egg-info", ".egg-link")
_IMPORTABLE = (".py", ".pyc", ".so")


class _Arguments(list):  # type: ignore[type-arg]
    """Stands in for ``sys.argv``, and notes what is asked of it."""

    def __init__(self, words: Sequence[str]) -> None:
        super().__init__(words)
        self.was_read = False
        self.sought: list[object] = []

    def __contains__(self, word: object) -> bool:
        self.sought.append(word)
        return super().__contains__(word)

    def __getitem__(self, index: Any) -> Any:
        self.was_read = self.was_read or index != 0
        return super().__getitem__(index)

    def __iter__(self) -> Iterator[str]:
        self.was_read = True
        return super().__iter__()

    def __len__(self) -> int:
        self.was_read = True
        return super().__len__()

    def __bool__(self) -> bool:
        return True


class Inputs:
    """``refuse`` must not return. It is called before any code of the user's would run."""

    def __init__(self, own_files: Sequence[str], refuse: Callable[[str], None]) -> None:
        self._own_files = set(own_files)
        """Those that the leading lines are in, which have been checked by their text."""
        self._refuse = refuse
        self._given = list(sys.argv)
        self._arguments = _Arguments(sys.argv)
        self._names: set[str] = set()
        self._opened: set[str] = set()
        self._written: set[str] = set()
        self._variables: set[str] = set()
        self._is_recording = False
        self.expected: object = None
        """The code of the leading line that is being run."""

    @contextmanager
    def recorded(self) -> Iterator[None]:
        """``sys.path`` must begin as the program will find it."""
        self._folders = [each for each in sys.path if not _installed.is_installed(each)]
        self._packages, sys.argv = _packages(), self._arguments
        before = self._own_modules()
        sys.meta_path.insert(0, self)
        sys.addaudithook(self._audit)
        self._is_recording = True
        with self._noting_variables():
            yield
        self._is_recording = False
        sys.meta_path.remove(self)
        if list.__ne__(self._arguments, self._given) or sys.argv is not self._arguments:
            self._refuse("an import has changed sys.argv")
        loaded = (vars(module).get("__file__") for module in list(sys.modules.values()) if type(module) is type(sys))
        files = {*filter(None, loaded), *self._opened} - self._own_files
        self._stamps = {file: _stamp(file) for file in files if not file.startswith(_NO_INPUTS)}
        self._shadows = self._asked_for(before)

    @contextmanager
    def _noting_variables(self) -> Iterator[None]:
        """Every name that ``os.environ`` is asked for passes through this function of it."""
        encode = os.environ.encodekey

        def note(name: str) -> str:
            self._variables.add(name)
            return encode(name)

        os.environ.encodekey = note
        yield
        os.environ.encodekey = encode

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        """As an importer, it only listens."""
        self._names.add(name.partition(".")[0])

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Python cannot remove such a hook, so it stays, idle, for the job's life."""
        if not self._is_recording:
            return
        if event == "open" and isinstance(arguments[0], (str, bytes)):
            path = os.path.abspath(os.fsdecode(arguments[0]))
            if "/__pycache__/" not in path and ".pyc" not in os.path.basename(path):
                self._opened.add(path)
                self._written.update([path] if arguments[2] & (os.O_WRONLY | os.O_RDWR) else [])
        elif event == "exec" and arguments[0] is not self.expected:
            self._require_installed(getattr(arguments[0], "co_filename", ""))
        elif event == "import" and arguments[1]:
            self._require_installed(arguments[1])

    def _require_installed(self, path: str) -> None:
        """A library may also run a module that it has just written."""
        if os.path.isfile(path) and path not in self._written and not _installed.is_installed(path):
            self._refuse(f"a library imports {path}, which is not installed")

    def missed(self, variables: Iterable[str]) -> str | None:
        """Of those that name a run, which a spare lacks."""
        asked = self._variables.intersection(variables)
        return f"an import reads {min(asked)}" if asked else None

    def change(self, argv: list[str]) -> str | None:
        if _packages() != self._packages:
            return "an installed package changed"
        for file, stamp in self._stamps.items():
            if _stamp(file) != stamp:
                return "an installed package changed" if _installed.is_installed(file) else f"{file} changed"
        if shadows := self._asked_for(self._own_modules()) ^ self._shadows:
            return f"a library looks for {os.path.basename(min(shadows))}, which has come or gone"
        seen = self._arguments
        differs = any((word in argv) != (word in self._given) for word in seen.sought)
        return (
            "the arguments changed, and an import reads them"
            if differs or (seen.was_read and argv != self._given)
            else None
        )

    def hand_over(self, argv: list[str]) -> None:
        """A library may have kept the list, and Python has cached the folders and the lines of the old code."""
        self._arguments[:] = argv
        sys.argv = list(argv)
        for folder in self._folders:
            sys.path_importer_cache.pop(folder, None)
        for file in self._own_files:
            getattr(sys.modules.get("linecache"), "cache", {}).pop(file, None)

    def _own_modules(self) -> set[str]:
        """All that an import might find outside the installed folders. A folder with no __init__.py ends in a slash."""
        found = set()
        for folder in self._folders:
            with suppress(OSError), os.scandir(folder) as entries:
                for entry in entries:
                    if entry.name.endswith((*_IMPORTABLE, *_METADATA)) or os.path.exists(f"{entry.path}/__init__.py"):
                        found.add(entry.path)
                    elif entry.is_dir():
                        found.add(f"{entry.path}/")
        return found

    def _asked_for(self, paths: set[str]) -> set[str]:
        """A bare folder, such as the one that wandb makes, yields to an installed package of its name."""
        names = {path: os.path.basename(path.rstrip("/")).partition(".")[0] for path in paths}
        asked = {path for path, name in names.items() if name in self._names or path.endswith(_METADATA)}
        return {path.rstrip("/") for path in asked if not (path.endswith("/") and names[path] in sys.modules)}


def _stamp(path: str) -> tuple[int, ...] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return () if stat.S_ISDIR(status.st_mode) else (status.st_ino, status.st_size, status.st_mtime_ns)


def _packages() -> dict[str, object]:
    found: dict[str, object] = {}
    for folder in _installed.package_folders():
        with suppress(OSError), os.scandir(folder) as entries:
            found.update({each.path: each.name.endswith(_METADATA) and each.stat().st_mtime_ns for each in entries})
        found.pop(f"{folder}/__pycache__", None)
    return found
