# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What init writes about a project's packages."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

_UV_RUN = re.compile(r"\buv run\b")
# What picks a Python or its packages by itself, and so would not use the environment that is built.
_OWN_ENVIRONMENT = re.compile(
    r"\bactivate\b|\b(conda|mamba|micromamba|poetry|pdm|pipenv|pixi|hatch|docker|apptainer|singularity) +(run|exec)\b"
    r"|/bin/(python|torchrun|accelerate|deepspeed)|\buv run( +--(frozen|locked))* +-(?!m\b|-frozen|-locked)"
)
# Stage installs these, if it can see them in the command itself.
_UV_CHOICES = re.compile(r" --(extra|group)[ =]\S+| --(all-extras|all-groups|no-dev)\b")
_DEPENDENCIES = re.compile(r"(?ms)^\[project\].*^dependencies\s*=\s*\[\s*[^\]\s]")
_VERSION_FROM_GIT = re.compile(r"setuptools[-_]scm|hatch-vcs|dynamic-versioning|versioneer")


def lines(command: Sequence[str]) -> list[str]:
    """Without a lock, what the host's Python has stays in use, so that a rented machine keeps its image's PyTorch."""
    scripts = (_text(word) for word in " ".join(command).split() if word.endswith(".sh") or word.startswith("./"))
    started_by = "\n".join([_UV_CHOICES.sub("", " ".join(command)), *scripts])
    uses_uv = bool(_UV_RUN.search(started_by))
    project = _text("pyproject.toml")
    candidates = {
        "uv.lock": True,
        "requirements.txt": not (uses_uv and _DEPENDENCIES.search(project)),
        "pyproject.toml": bool(_DEPENDENCIES.search(project)),
    }
    file = next((name for name, fits in candidates.items() if fits and _is_shipped(name)), None)
    if not file:
        return []
    # A release has no .git to take a version from.
    cannot_be_built = file != "requirements.txt" and _VERSION_FROM_GIT.search(project)
    found = [f"deploy_requirements: {file}  # installed on the hosts, before the old job is stopped"]
    if file == "requirements.txt" or (file == "pyproject.toml" and not uses_uv):
        found.append("deploy_system_packages: true  # but only what their Python lacks")
    return [f"# {line}" for line in found] if cannot_be_built or _OWN_ENVIRONMENT.search(started_by) else found


def _text(path: str) -> str:
    with suppress(OSError), Path(path).open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(1 << 20)
    return ""


def _is_shipped(name: str) -> bool:
    with suppress(FileNotFoundError):
        if subprocess.run(["git", "check-ignore", "-q", name], capture_output=True, check=False).returncode == 0:
            return False
    return os.path.isfile(name)
