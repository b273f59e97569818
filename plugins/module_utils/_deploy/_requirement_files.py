# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Which files of a release decide its packages. Only the installer understands them: we search them for names."""

from __future__ import annotations

import fnmatch
import os
import re
from typing import Iterator, Mapping

from .._base._errors import OpsError
from .._base._file_names import locate
from .._base._text import printable
from .._state import _tree
from .._state._spec import PACKAGING_FILES

LOCK, PROJECT = "uv.lock", "pyproject.toml"
_SETTINGS = ("uv.toml", ".python-version")
_LISTS = (".txt", ".in", ".pip")
_ARCHIVES = (".whl", ".tar.gz", ".zip")
_OF_OTHER_TOOLS = re.compile(r".*\.(ya?ml|toml|py|cfg)|Pipfile.*|(poetry|pdm|pixi)\.lock")
_COMMENT = re.compile(r"(?m)(?:^|\s)#.*")
_INCLUDED = re.compile(r"""(?m)^\s*(?:-[rc]|--requirement|--constraint)[\s=]*["']?([^"'\n]*[^"'\s])""")
_WORD = re.compile(r"""(?:file:|\$\{PROJECT_ROOT\}/|(?<!\S)-[ef])|([^\s"'=,;@#:()\[\]{}$]+)""")
_QUOTED = re.compile(r""""([^"\n]+)"|'([^'\n]+)'""")
_LOCAL_IN_A_LOCK = re.compile(r'(?:editable|directory|virtual|path) = "([^"]+)"')


class RequirementFiles:
    def __init__(self, folder: str, tree: Mapping[str, str], file: str) -> None:
        self.folder, self._tree = folder, tree
        self.file = os.path.normpath(file)
        self.name = os.path.basename(self.file)
        self.is_a_project = self.name in (LOCK, PROJECT)
        if not self.is_a_project and _OF_OTHER_TOOLS.fullmatch(self.name):
            raise OpsError(f"deploy_requirements: {printable(file)} is no requirements.txt, {PROJECT} or {LOCK}")
        if not self._has(self.file):
            raise OpsError(
                f"deploy_requirements: {printable(file)} is not among the files that are shipped. Give its path "
                "inside deploy_src, and see that neither git's ignore rules nor deploy_exclude leave it out"
            )
        self.project = os.path.dirname(self.file)
        """Where the installer runs: the nearest folder with a package, at or above the file."""
        while self.project and not self._packaging(self.project):
            self.project = os.path.dirname(self.project)
        self.texts: dict[str, str] = {}
        """For an archive, its hash."""
        # uv looks in the folders above too, where a workspace has its lock.
        names = (*_SETTINGS, LOCK, *PACKAGING_FILES) if self.is_a_project else _SETTINGS
        parts = self.project.split("/")
        around = (os.path.join("", *parts[:depth], name) for depth in range(len(parts) + 1) for name in names)
        for path in (self.file, *filter(self._has, around)):
            self._follow(path)

    @property
    def digest(self) -> str:
        return _tree.digest(self.texts, 16)

    def _has(self, path: str) -> bool:
        return self._tree.get(path, "").startswith(("f:", "l:")) and os.path.isfile(locate(self.folder, path))

    def _packaging(self, folder: str) -> list[str]:
        paths = (os.path.normpath(os.path.join(folder, name)) for name in PACKAGING_FILES)
        return list(filter(self._has, paths))

    def _follow(self, path: str) -> None:
        if path in self.texts:
            return
        if path.endswith(_ARCHIVES):
            self.texts[path] = _tree.content_hash(self._tree[path]) or self._tree[path]
            return
        with open(locate(self.folder, path), "rb") as file:
            raw = file.read()
        # PowerShell's `pip freeze > requirements.txt` writes UTF-16, and both installers read that.
        encoding = "utf-16" if raw.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig"
        self.texts[path] = raw.decode(encoding, "replace").replace("\r\n", "\n")
        for named in self._named_in(path):
            self._follow(named)

    def _named_in(self, path: str) -> Iterator[str]:
        """Other lists, archives, and the packaging of folders. Never code, which is not installed."""
        text = _COMMENT.sub("", self.texts[path])
        included = set(_INCLUDED.findall(text))
        if os.path.basename(path) == LOCK:
            words = set(_LOCAL_IN_A_LOCK.findall(text))
        else:
            words = {*included, *_WORD.findall(text), *map("".join, _QUOTED.findall(text))} - {""}
        for word in words:
            for named in {os.path.normpath(os.path.join(at, word)) for at in (os.path.dirname(path), self.project)}:
                if self._has(named) and (word in included or named.endswith((*_LISTS, *_ARCHIVES))):
                    yield named
                for folder in fnmatch.filter(self._tree, named) if named.endswith("/*") else [named]:
                    yield from self._in_folder(folder)

    def _in_folder(self, folder: str) -> list[str]:
        """A package, or wheels for --find-links."""
        if folder != "." and not self._tree.get(folder, "").startswith("d:"):
            return []
        wheels = (name for name in os.listdir(locate(self.folder, folder)) if name.endswith(".whl"))
        return [*self._packaging(folder), *filter(self._has, (os.path.normpath(f"{folder}/{name}") for name in wheels))]
