# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Filling one environment, with uv or with venv and pip."""

from __future__ import annotations

import json
import os
import re
import shutil
from typing import Any, Callable, Mapping, NamedTuple, Sequence, cast

from .._base._errors import OpsError
from .._base._file_names import locate, on_disk
from .._base._text import printable
from . import _in_the_environment
from ._requirement_files import LOCK, PROJECT, RequirementFiles

_STEPS = cast(Any, _in_the_environment.__loader__).get_source(_in_the_environment.__name__) + "main()"
_PINS, _DECLARED = ".dflash-pins.txt", ".dflash-declared.txt"
_SITES = "import json, site, sys; own = [*site.getsitepackages(), site.USER_SITE]\n"
_SITES += "print(); print(json.dumps([each for each in sys.path if each in own]))"
_GET_UV = "install uv there (https://docs.astral.sh/uv/)"

Run = Callable[[Sequence[str], str], str]
"""Runs a program in a folder, and returns its last line."""


class Recipe(NamedTuple):
    files: RequirementFiles
    system_packages: bool
    python: str
    is_python_chosen: bool
    """By job_python. Otherwise uv picks the one that a project asks for."""
    uv: str | None
    choice: Sequence[str]
    """The extras and groups that `uv run` in the command asks for."""

    @property
    def installer(self) -> str:
        """uv cannot see the system's packages, and would install a second PyTorch."""
        if self.files.name == LOCK:
            return "uv sync"
        if not self.uv or self.system_packages:
            return "pip"
        return "uv sync" if self.files.is_a_project and self.has_table("project") else "uv pip"

    def has_table(self, name: str) -> bool:
        return bool(re.search(rf"(?m)^\s*\[{name}\]", self.files.texts[self.files.file]))

    def check(self) -> None:
        if self.files.name == LOCK and not self.uv:
            raise OpsError(f"deploy_requirements: only uv reads {LOCK}: {_GET_UV}, or name {PROJECT} instead")
        if self.choice and self.installer != "uv sync":
            raise OpsError(
                f"launch_command has `uv run {printable(self.choice[0])}`, which {self.installer} would not install. "
                f"Name {LOCK} in deploy_requirements, or drop that option"
            )


class Installation:
    def __init__(self, recipe: Recipe, path: str, earlier: Mapping[str, Any] | None, run: Run) -> None:
        """``earlier`` is the record of the same environment before it was pruned, whose versions it gets again."""
        self._recipe, self._path, self._earlier, self._run = recipe, path, earlier, run
        self._uv, self._python = recipe.uv or "uv", f"{path}/bin/python"
        # Installers write in the folder that they build, so they get a copy.
        self._source = os.path.join(os.path.realpath(path), "source")
        self._project = locate(self._source, recipe.files.project)

    def carry_out(self) -> dict[str, Any]:
        """Returns the environment's record."""
        recipe = self._recipe
        self._create()
        shutil.copytree(recipe.files.folder, self._source, symlinks=True)
        _write(f"{self._path}/.gitignore", "")  # Hatchling would obey the one that uv leaves, and find no code.
        lock, hints = self._sync() if recipe.installer == "uv sync" else self._install_listed()
        if copies := self._step("copies", self._source):
            again = "--force-reinstall" if recipe.installer == "pip" else "--reinstall"
            self._install("--no-deps", again, *(word for folder in copies for word in ("-e", folder)))
        found = self._step("finish", self._source)
        hints += self._about_compiled_code()
        shutil.rmtree(self._source)
        if recipe.uv and not os.path.lexists(f"{self._path}/bin/uv"):
            os.symlink(recipe.uv, f"{self._path}/bin/uv")
        return {**found, "installer": recipe.installer, "lock": lock, "hints": hints}

    def _create(self) -> None:
        recipe = self._recipe
        if recipe.uv:
            is_free = recipe.installer == "uv sync" and not (recipe.is_python_chosen or recipe.system_packages)
            choice = [] if is_free else ["--no-project", "--python", recipe.python]
            self._run([self._uv, "venv", *choice, self._path], locate(recipe.files.folder, recipe.files.project))
        else:
            self._with_venv(recipe.python, "-m", "venv", "--without-pip", self._path)
        sites = json.loads(self._run([recipe.python, "-c", _SITES], self._path)) if recipe.system_packages else []
        sees_pip = sites and self._step("see", *sites, folder=self._path)
        if recipe.installer == "pip" and not sees_pip:
            if recipe.uv:
                self._run([self._uv, "pip", "install", "--python", self._python, "pip"], self._path)
            else:
                self._with_venv(self._python, "-m", "ensurepip", "--default-pip")

    def _with_venv(self, *argv: str) -> None:
        try:
            self._run(argv, "/")
        except OpsError as error:
            raise OpsError(
                f"The host has no uv, and {self._recipe.python} cannot make a virtual environment with pip: "
                f"run `apt install python3-venv`, or {_GET_UV}. {error}"
            ) from None

    def _sync(self) -> tuple[str, list[str]]:
        """As `uv run` would. Returns the lock, and warnings."""
        files, lock = self._recipe.files, os.path.join(self._project, LOCK)
        if self._earlier and self._earlier["lock"]:
            _write(lock, self._earlier["lock"])
        self._run(
            [self._uv, "sync", "--python", self._python, "--compile-bytecode", *self._recipe.choice], self._project
        )
        if not os.path.exists(lock):  # A workspace has one, at its root.
            return "", []
        with open(lock, encoding="utf-8") as file:
            used = file.read()
        shipped = files.texts.get(os.path.join(files.project, LOCK), used)
        stale = f"{LOCK} does not fit {PROJECT} or the host's index, so uv updated it there: run `uv lock`"
        return used, [] if _versions(shipped) == _versions(used) else [stale]

    def _install_listed(self) -> tuple[str, list[str]]:
        recipe, files = self._recipe, self._recipe.files
        if not files.is_a_project:
            wanted = ["-r", on_disk(os.path.relpath(files.file, files.project or "."))]
        elif recipe.has_table("build-system") or os.path.exists(f"{self._project}/setup.py"):
            wanted = ["-e", "."]
        else:
            _write(os.path.join(self._project, _DECLARED), "\n".join(self._step("declared")))
            wanted = ["-r", _DECLARED]
        # Where there are hashes, all is pinned already, and a pin without one would be refused.
        if self._earlier and not any("--hash" in text for text in files.texts.values()):
            _write(os.path.join(self._project, _PINS), self._earlier["pins"])
            wanted += ["-c", _PINS]
        self._install(*wanted)
        return "", []

    def _install(self, *words: str) -> None:
        if self._recipe.installer == "pip":
            # The old way of an editable install would keep the package's metadata in the copy of the source.
            tool = [self._python, "-I", "-m", "pip", "install", "--use-pep517", "--no-input", "--no-user"]
        else:
            tool = [self._uv, "pip", "install", "--python", self._python, "--compile-bytecode"]
        self._run([*tool, *words], self._project)

    def _step(self, *words: str, folder: str | None = None) -> Any:
        return json.loads(self._run([self._python, "-I", "-c", _STEPS, *words], folder or self._project))

    def _about_compiled_code(self) -> list[str]:
        for parent, _folders, names in os.walk(self._source):
            for path in (os.path.relpath(f"{parent}/{name}", self._source) for name in names if name.endswith(".so")):
                if not os.path.exists(os.path.join(self._recipe.files.folder, path)):
                    return [
                        f"the job runs the shipped code, so it lacks {path}, which the install compiled. Build it "
                        "with deploy_check_command, such as `python setup.py build_ext --inplace`"
                    ]
        return []


def _versions(lock: str) -> list[str]:
    return re.findall(r'(?m)^(?:name|version) = ".*', lock)


def _write(path: str, text: str) -> None:
    with open(path, "w", encoding="utf-8") as file:
        file.write(text)
