# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Giving a run the environment that deploy_requirements asks for."""

from __future__ import annotations

import fcntl
import json
import math
import os
import shutil
from contextlib import ExitStack
from typing import Any, Mapping, cast

from .._base._errors import OpsError
from .._base._redaction import Redactor
from .._base._text import printable, some
from .._process._programs import chosen_with_uv_run
from .._state import _environments, _tree
from .._state._spec import Dependencies, Spec, is_whole
from .._state._store import Store
from . import _background_build, _code_checks, _command_checks
from ._installing import Recipe
from ._requirement_files import RequirementFiles

_FIRST_WAIT_SECONDS = 2
_ABOUT = "import json, os, sys; print(json.dumps([sys.executable, sys.version_info[:2], os.uname().machine]))"
# Its installers put it there, and the PATH of a command over ssh lacks them.
_HOMES_OF_UV = ("~/.local/bin", "~/.cargo/bin")
_INSTALL_ELSEWHERE = ("PYTHONPATH", "PYTHONHOME", "VIRTUAL_ENV", "PIP_TARGET", "PIP_PREFIX", "UV_SYSTEM_PYTHON")


def named(store: Store, spec: Spec, folder: str, tree: Mapping[str, str], params: Mapping[str, Any]) -> Spec:
    """``spec`` with the environment for the code in ``folder``, which may be yet to build."""
    files = RequirementFiles(folder, tree, params["requirements"])
    _refuse_another_python(spec)
    python, about = _interpreter(spec, folder)
    system = params["system_packages"]
    digest = _tree.digest([files.file, files.digest, system, chosen_with_uv_run(spec.text)], 16)
    # Two virtual environments share an executable, but not their packages.
    seen = os.path.dirname(python) if system else None
    name = _tree.digest([digest, os.path.realpath(python), about, seen, bool(spec.python)], 12)
    path = os.path.join(_environments.folder(store), name)
    return spec._replace(dependencies=Dependencies(file=files.file, system_packages=system, digest=digest, path=path))


def provide(
    store: Store, spec: Spec, folder: str, tree: Mapping[str, str], detach: bool, check: bool, stack: ExitStack
) -> bool:
    """Whether the spec's environment is there. It then stays for as long as ``stack`` does.

    If not, it is being built, except in check mode. Without ``detach`` this waits for that.
    """
    path, redact = str(spec.venv), Redactor(spec.env)
    if check:
        if not is_whole(path):
            recipe = _recipe(spec, folder, tree)
            store.warn(
                f"an environment would be built from {printable(recipe.files.file)}, with {recipe.installer}. Check "
                "mode builds none, so the code and the command were not checked"
            )
        return is_whole(path)
    _make_private(store, os.path.dirname(path))
    while True:
        with ExitStack() as held:
            lock = held.enter_context(_environments.locked(path, fcntl.LOCK_SH))
            os.utime(f"{path}.lock")
            if lock is not None and is_whole(path):
                stack.push(held.pop_all())
                return True
        with _environments.locked(path, fcntl.LOCK_EX) as lock:
            if lock is not None and not is_whole(path):
                _background_build.start(_recipe(spec, folder, tree), path, _for_the_installer(spec), lock)
        if _background_build.wait(path, _FIRST_WAIT_SECONDS if detach else math.inf, redact):
            return False


def note_on_change(store: Store, old: str | None, new: str) -> str:
    record = _environments.record(new) or {"packages": {}, "hints": []}
    for hint in record["hints"]:
        store.warn(printable(hint, 600))
    changes = [
        f"{name} {before} to {after}" if before and after else f"{name} {after} added" if after else f"{name} removed"
        for name, (before, after) in _environments.changed_packages(old, new).items()
    ]
    count = len(record["packages"])
    about = some(changes, 8) or f"{count} package{'s' * (count != 1)}"
    return printable(f"environment {os.path.basename(new)}: {about}", 600)


def _interpreter(spec: Spec, folder: str) -> tuple[str, list[Any]]:
    """Asked, since it may be a shim. A security update of it is no reason to install everything anew."""
    bare = _command_checks.with_own_interpreter(spec._replace(dependencies=None), folder)
    env = bare.environment()
    python, *about = json.loads(_code_checks.ask(bare.interpreter(env), _ABOUT, folder, env))
    return python, about


def _recipe(spec: Spec, folder: str, tree: Mapping[str, str]) -> Recipe:
    wanted = cast(Dependencies, spec.dependencies)
    files = RequirementFiles(folder, tree, wanted["file"])
    search = os.pathsep.join([_for_the_installer(spec)["PATH"], *map(os.path.expanduser, _HOMES_OF_UV)])
    python, uv = _interpreter(spec, folder)[0], shutil.which("uv", path=search)
    recipe = Recipe(files, wanted["system_packages"], python, bool(spec.python), uv, chosen_with_uv_run(spec.text))
    recipe.check()
    return recipe


def _for_the_installer(spec: Spec) -> dict[str, str]:
    """The job's own, which may name an index."""
    env = spec._replace(dependencies=None).environment()
    own = {"UV_PROJECT_ENVIRONMENT": str(spec.venv), "NO_COLOR": "1", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
    return {**{name: value for name, value in env.items() if name not in _INSTALL_ELSEWHERE}, **own}


def _make_private(store: Store, folder: str) -> None:
    """Users may share a state folder, and the job runs what is in this one."""
    os.makedirs(folder, 0o700, exist_ok=True)
    if os.lstat(folder).st_uid != os.stat(store.folder).st_uid:
        raise OpsError(f"{folder} is another user's: remove it, or use a job_state_dir of your own")


def _refuse_another_python(spec: Spec) -> None:
    program = next(iter(_command_checks.leading_words(spec)), "")
    if "/" in program and _command_checks.PYTHON.fullmatch(os.path.basename(program)):
        raise OpsError(
            f"launch_command starts {printable(program)}, which would not see what deploy_requirements installs. "
            "Begin it with `python`, and give that path as job_python"
        )
