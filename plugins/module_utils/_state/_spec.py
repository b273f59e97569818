# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What a run is made of: enough to start it, to start it again, and to tell whether anything has changed."""

from __future__ import annotations

import os
import re
import shlex
from typing import Any, Mapping, NamedTuple, TypedDict

from .._base._errors import OpsError
from .._base._file_names import on_disk
from .._base._marker import absolute
from .._base._text import some

WHOLE = "dflash-ops.whole"
"""The file that marks an environment as completely built."""
PACKAGING_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
_OWN_ARGUMENTS = re.compile(r"\$\{?[@*]")
_SESSION_VARIABLES = ("SSH_", "SUDO_", "ANSIBLE_", "_ANSIBLE_", "DFLASH_OPS_", "DFLASH_RESUMED", "DFLASH_ATTEMPT")


class Dependencies(TypedDict):
    """What deploy_requirements asks for, and where it is built."""

    file: str
    system_packages: bool
    digest: str
    """Of the files that decide the packages. It is the same on every host."""
    path: str


class Spec(NamedTuple):
    command: str | list[str]
    args: list[str]
    env: dict[str, str]
    ranks: dict[str, str]
    chdir: str | None
    python: str | None
    gpus: list[str] | None
    label: str
    ready: dict[str, Any]
    grace: float
    shm: list[str]
    release: str | None = None
    """The release's name: the digest of its code, and a suffix if it is a second copy."""
    links: dict[str, str] = {}  # noqa: RUF012 - never changed in place
    login_env: bool = False
    dependencies: Dependencies | None = None

    @property
    def venv(self) -> str | None:
        return self.dependencies["path"] if self.dependencies else None

    @property
    def argv(self) -> list[str]:
        if not isinstance(self.command, str):
            return list(map(on_disk, [*self.command, *self.args]))
        script = self.command.strip()
        if self.args and not _OWN_ARGUMENTS.search(script):
            script += ' "$@"'
        return [find_bash(), "-o", "pipefail", "-c", on_disk(script), "bash", *map(on_disk, self.args)]

    @property
    def text(self) -> str:
        command = self.command.strip() if isinstance(self.command, str) else shlex.join(self.command)
        return f"{command} {shlex.join(self.args)}".strip()

    def resumed(self, resume_args: list[str]) -> Spec:
        return self._replace(args=[*self.args, *resume_args], ranks={**self.ranks, "DFLASH_RESUMED": "1"})

    def identity(self) -> dict[str, Any]:
        """The parts whose change calls for a restart, under the names that users see."""
        return {
            "code": (self.release or "").partition(".")[0],
            "links": self.links,
            "dependencies": self.dependencies and self.dependencies["digest"],
            "command": [self.text, self.chdir, self.python, self.login_env],
            "environment": self.env,
            "ranks": self.ranks,
            "GPUs": self.gpus,
            "label": self.label,
        }

    def setup(self) -> dict[str, Any]:
        """Runs with the same setup are repeats of each other, whatever their labels."""
        return {**self.identity(), "label": None}

    def differences(self, other: Spec) -> list[str]:
        theirs = other.identity()
        names = sorted(name for name in {*self.env, *other.env} if self.env.get(name) != other.env.get(name))
        return [
            f"environment ({some(names)})" if part == "environment" else part
            for part, value in self.identity().items()
            if value != theirs[part]
        ]

    def folder(self, code_folder: str | None) -> str:
        """Where the command starts."""
        chdir = self.chdir or "."
        return absolute(chdir) if chdir.startswith(("~", "/")) else absolute(on_disk(chdir), code_folder)

    def environment(self, code_folder: str | None = None) -> dict[str, str]:
        env = session_environment()
        if self.login_env:
            from . import _login_environment

            env = dict(_login_environment.read(tuple(env.items())))
        env.update(PYTHONUNBUFFERED="1", CUDA_DEVICE_ORDER="PCI_BUS_ID")
        # Without these, setproctitle wipes the run's marker, and torchrun kills a saving rank after 30 s.
        env.update(SPT_NOENV="1", TORCH_ELASTIC_SHUTDOWN_TIMEOUT=str(max(30, int(min(self.grace, 1e9)) + 1)))
        if self.gpus is not None:
            env["CUDA_VISIBLE_DEVICES"] = ",".join(self.gpus)
        env.update({**self.ranks, **self.env})
        if self.python:
            env["PATH"] = os.path.dirname(self._job_python(env)) + os.pathsep + env["PATH"]
        if self.venv:
            env.pop("PYTHONHOME", None)
            env.update(PATH=f"{self.venv}/bin{os.pathsep}{env['PATH']}", VIRTUAL_ENV=self.venv)
            # `uv run` takes the environment as it is, and the project's own package finds the code.
            env.update(UV_PROJECT_ENVIRONMENT=self.venv, UV_PYTHON=self.interpreter(env), UV_NO_SYNC="1")
            env.update({"DFLASH_RELEASE_DIR": code_folder} if code_folder else {})
        if code_folder and os.pathsep not in code_folder:
            env["PYTHONPATH"] = os.pathsep.join(filter(None, [*_import_roots(code_folder), env.get("PYTHONPATH")]))
        return env

    def interpreter(self, env: Mapping[str, str]) -> str:
        if self.venv and not is_whole(self.venv):
            raise OpsError(f"the job's environment {self.venv} is gone: a deploy, rollback or resume builds it again")
        return f"{self.venv}/bin/python" if self.venv else self._job_python(env)

    def _job_python(self, env: Mapping[str, str]) -> str:
        name = self.python or "python3"
        found = _which(absolute(name) if "/" in name else name, env["PATH"])
        if not found:
            raise OpsError(
                f"the job's interpreter {name} was not found (PATH is {os.environ.get('PATH')}): set job_python"
            )
        return found


def is_whole(venv: str) -> bool:
    """Its Python is a link, which may lead to a disk that was erased."""
    return os.path.exists(os.path.join(venv, WHOLE)) and os.path.exists(f"{venv}/bin/python")


def _import_roots(folder: str) -> list[str]:
    """They lead the import path, or an editable install of another checkout would stand in for the shipped code."""

    def has(name: str) -> bool:
        return os.path.exists(os.path.join(folder, name))

    is_src_layout = has("src") and not has("src/__init__.py") and any(map(has, PACKAGING_FILES))
    return [os.path.join(folder, "src"), folder] if is_src_layout else [folder]


def session_environment() -> dict[str, str]:
    """Our own environment, less what belongs to this connection."""
    env = {name: value for name, value in os.environ.items() if not name.startswith(_SESSION_VARIABLES)}
    return {"PATH": os.defpath, **env}


def find_bash() -> str:
    found = _which("bash", os.environ.get("PATH", "")) or _which("bash", os.defpath)
    if not found:
        raise OpsError("bash is not installed on this host: install it, or give the command as a list")
    return found


def _which(name: str, path: str) -> str | None:
    """As shutil.which. That module loads three compressors, which would keep the GPUs idle at every start."""
    files = [name] if "/" in name else [os.path.join(folder, name) for folder in path.split(os.pathsep) if path]
    return next((file for file in files if os.path.isfile(file) and os.access(file, os.X_OK)), None)
