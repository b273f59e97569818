# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Which files of a release do not compile, and which modules that its command must import are missing.

A release's record keeps the findings, so that the job's interpreter is started only when they could have changed:
``interpreter`` is the one that compiled it, ``faults`` are the files that did not compile, and ``imports`` tells
for which entry point and which installed packages no import was missing.
"""

from __future__ import annotations

import os
from typing import Any, Mapping

from .._base._errors import OpsError
from .._base._file_names import locate, on_disk
from .._base._text import printable, some
from .._state import _tree
from .._state._releases import Release
from .._state._spec import Spec
from .._state._store import write_record
from . import _code_checks, _command_checks, _entry_point
from ._entry_point import Entry

_MODULE_ENDINGS = (".py", ".pyc", ".pyx", ".so")


class CodeReport:
    def __init__(self, folder: str, tree: Mapping[str, str], spec: Spec, earlier: Release | None) -> None:
        """``earlier`` is this release, or the one that it was built from."""
        self.folder = folder
        self._tree = tree
        self.spec = spec
        self._entry = _entry_point.find(spec, folder)
        self._compiler = _command_checks.with_own_interpreter(spec, folder)
        if self._entry and not (self._compiler.python or spec.venv):
            self._compiler = spec._replace(python=self._entry.python)
        self._interpreter = _code_checks.interpreter_identity(self._compiler, folder)
        self.faults: dict[str, str] = {}
        self._imports: dict[str, Any] = {}
        self.missing: list[str] = []
        self._examine(earlier if earlier and earlier.record["interpreter"] == self._interpreter else None)

    @property
    def findings(self) -> dict[str, Any]:
        return {"interpreter": self._interpreter, "faults": self.faults, "imports": self._imports}

    def remember(self, release: Release) -> None:
        record = {**release.record, **self.findings}
        if record != release.record:
            write_record(f"{release.folder}.json", record)

    def require_imports(self) -> None:
        if self.missing and self._entry:
            file = self.spec.dependencies["file"] if self.spec.dependencies else ""
            listed = printable(file.replace("uv.lock", "pyproject.toml"))
            remedy = f"Add it to {listed}, set deploy_system_packages" if listed else "Install it, set job_python"
            raise OpsError(
                f"the job's interpreter {self._entry.python} lacks {some(self.missing, separator='; ')}. {remedy}, "
                "or set PYTHONPATH in launch_env. If the job gets it in another way, put that import "
                "in a try block, which is not checked"
            )

    def _examine(self, earlier: Release | None) -> None:
        proven = earlier.intact() if earlier else {}
        record = earlier.record if earlier else self.findings
        files = {path for path, entry in self._tree.items() if entry.startswith("f:")}
        fresh = {path for path in files if proven.get(path) != self._tree[path]}
        kept = files - fresh
        self.faults = {path: fault for path, fault in record["faults"].items() if path in kept}
        whole = {path: locate(self.folder, path) for path in sorted(fresh)}
        kinds = {path: _code_checks.language(file) for path, file in whole.items() if os.path.isfile(file)}
        env = self.spec.environment()
        for path in (path for path, kind in kinds.items() if kind == "shell"):
            if fault := _code_checks.shell_fault(whole[path], env):
                self.faults[path] = fault
        python_files = [path for path, kind in kinds.items() if kind == "python"]
        entry = self._entry if self._entry and self._is_shipped(self._entry) else None
        is_same_code = earlier and not (python_files or earlier.altered)
        if entry and is_same_code and self._still_holds(record["imports"]):
            self._imports, entry = record["imports"], None
        if entry and python_files and not _is_same_python(entry.python, self.python):
            self._probe(python_files, None)
            python_files = []
        if entry or python_files:
            self._probe(python_files, entry)

    def _probe(self, paths: list[str], entry: Entry | None) -> None:
        files = [locate(self.folder, path) for path in paths]
        env = self.spec.environment()
        if not entry:
            found = _code_checks.probe(self.python, files, None, self.folder, env)
        else:
            start = {"release": self.folder, "script": entry.script, "module": entry.module, "names": self._names()}
            found = _code_checks.probe(
                entry.python, files, start, entry.folder, {**env, "PYTHONPATH": entry.python_path}
            )
            self.missing = found.missing
            searched = [*found.search_path, *filter(None, entry.python_path.split(":"))]
            changed_at = {folder: _changed_at(folder) for folder in searched if not folder.startswith(self.folder)}
            self._imports = {} if found.missing else {"for": self._question(), "folders": changed_at}
        self.faults.update((path, fault) for path, fault in zip(paths, found.faults) if fault)

    def _still_holds(self, imports: Mapping[str, Any]) -> bool:
        """Installing or removing a package changes the time of its folder."""
        folders = imports.get("folders", {})
        return imports.get("for") == self._question() and all(_changed_at(each) == folders[each] for each in folders)

    def _question(self) -> str:
        entry = [part.replace(self.folder, "") for part in self._entry or ()]
        return _tree.digest([entry, sorted(self._names()), [path for path in sorted(self._tree) if ".py" in path]], 16)

    def _is_shipped(self, entry: Entry) -> bool:
        """Whether the entry point is in the release. Only the release's files are followed."""
        if entry.module:
            return entry.module.partition(".")[0] in self._names()
        return os.path.realpath(entry.script).startswith(f"{os.path.realpath(self.folder)}/")

    def _names(self) -> set[str]:
        """All that could be a top-level module from somewhere in the release, or through a link into it."""
        modules = (
            path
            for path, entry in self._tree.items()
            if (entry[0] != "f" or path.endswith(_MODULE_ENDINGS))
            and f"{os.path.dirname(path)}/__init__.py" not in self._tree
        )
        return {os.path.basename(path).partition(".")[0] for path in (*map(on_disk, modules), *self.spec.links)}

    @property
    def python(self) -> str:
        return self._compiler.interpreter(self.spec.environment())


def _is_same_python(one: str, other: str) -> bool:
    """Two virtual environments may share one executable."""
    return os.path.dirname(one) == os.path.dirname(other) and os.path.samefile(one, other)


def _changed_at(folder: str) -> int | None:
    return os.stat(folder).st_mtime_ns if os.path.exists(folder) else None
