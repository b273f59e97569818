# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Which commit a source is at. No commit is better than a wrong one."""

from __future__ import annotations

import os
import re
import subprocess
from pathlib import Path
from typing import Any, Callable

_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
# A git hook sets these. They would make git answer for the hook's repository.
_OTHER_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")
_PLACEHOLDERS = (".gitignore", ".gitkeep", ".keep")


def of(path: str, variable: Callable[[str], Any]) -> dict[str, Any]:
    """The ``commit`` and whether the source is ``dirty``, or nothing where that cannot be known."""
    source = Path(path).resolve()
    commit = _commit_of_awx_job(variable)
    if commit and _came_with_the_project(source):
        return {"commit": commit, "dirty": False}
    try:
        return _from_git(source)
    except (OSError, subprocess.SubprocessError):
        return {}


def _commit_of_awx_job(variable: Callable[[str], Any]) -> str | None:
    """AWX tells a job the project's revision, even if the job runs another branch."""

    def told(name: str) -> str:
        return str(variable(f"awx_{name}") or "")

    branch = told("job_scm_branch")
    overridden = branch not in ("", told("project_scm_branch"))
    revision = branch if overridden else told("project_revision")
    return revision if _COMMIT.fullmatch(revision) else None


def _came_with_the_project(source: Path) -> bool:
    """A job works in its copy of the project. That has no .git, so a checkout in it was made later."""
    project = Path.cwd()
    within = [folder for folder in (source, *source.parents) if folder.is_relative_to(project)]
    return bool(within) and not any((folder / ".git").exists() for folder in within)


def _from_git(source: Path) -> dict[str, Any]:
    """A repository around the source says nothing about it, unless its commit holds some of the source's files."""
    folder, name = (source, ".") if source.is_dir() else (source.parent, source.name)
    commit = _git(folder, "rev-parse", "--verify", "HEAD").strip()
    committed = _git(folder, "ls-tree", "-r", "-z", "--name-only", commit, "--", name).split("\0")
    if all(os.path.basename(file) in _PLACEHOLDERS for file in committed if file):
        return {}
    changes = _git(folder, "status", "--porcelain", "--untracked-files=normal", "--", name)
    return {"commit": commit, "dirty": bool(changes)}


def _git(folder: Path, *arguments: str) -> str:
    argv = ["git", "--no-optional-locks", "--literal-pathspecs", *arguments]
    env = {name: value for name, value in os.environ.items() if name not in _OTHER_REPOSITORY}
    done = subprocess.run(argv, cwd=folder, env=env, capture_output=True, timeout=30, check=True)
    return done.stdout.decode(errors="replace")
