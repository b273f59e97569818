# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What git ignores in a source. Git is asked, so the rules are its own."""

from __future__ import annotations

import os
import subprocess
import tempfile
from pathlib import Path
from typing import Collection

from ...module_utils._base._errors import OpsError
from ...module_utils._base._text import printable

_SECONDS = 120
_STATUS = ("status", "--porcelain", "-z", "--no-renames", "--ignored=matching", "-unormal", "--ignore-submodules=all")
# A git hook that starts a play has these set for its own repository.
_OF_ANOTHER_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")


class Ignored:
    """Learns the ignored paths while a source is walked from the top, as each submodule has rules of its own."""

    def __init__(self, root: str, leave_out: bool) -> None:
        self._root = root
        self._leave_out = leave_out
        self._asked: tuple[str, ...] = ()
        self.paths: set[str] = set()
        """Of an ignored folder, only the folder."""
        self.left_out: list[str] = []
        """What would have been shipped but for git. A folder ends in a slash."""

    def enter(self, prefix: str, names: Collection[str]) -> None:
        """Take note of a folder with these names in it. Git is not started where it can have nothing to say."""
        has_new_rules = ".git" in names or (".gitignore" in names and not prefix.startswith(self._asked))
        lies_in_a_repository = not prefix and any(os.path.exists(each / ".git") for each in Path(self._root).parents)
        if not (has_new_rules or lies_in_a_repository or (not prefix and self._leave_out and _has_global_rules())):
            return
        self._asked += (prefix,)
        try:
            self.paths.update(prefix + path for path in _ask(os.path.join(self._root, prefix)))
        except OpsError as error:
            if self._leave_out:
                raise OpsError(f"deploy_gitignore: {error}. Fix that, or use deploy_exclude instead") from None

    def leaves_out(self, path: str) -> bool:
        return self._leave_out and path in self.paths


def _has_global_rules() -> bool:
    """Whether there is any file in which git could find some."""
    own = os.path.join(os.environ.get("XDG_CONFIG_HOME") or "~/.config", "git")
    files = (f"{own}/ignore", f"{own}/config", "~/.gitconfig", "/etc/gitconfig")
    is_configured = any(name.startswith("GIT_CONFIG") for name in os.environ)
    return is_configured or any(os.path.exists(os.path.expanduser(file)) for file in files)


def _ask(folder: str) -> list[str]:
    """A folder that no repository looks after, or that one ignores whole, goes by its own and the global rules."""
    try:
        prefix = _git(folder, "rev-parse", "--show-prefix").removesuffix("\n")
    except OpsError as error:
        if "not a git repository" not in str(error):
            raise
    else:
        paths = _status(folder)
        if not any(prefix.startswith(f"{path}/") for path in paths):
            return [path.removeprefix(prefix) for path in paths]
    with tempfile.TemporaryDirectory() as empty:
        _git(empty, "init", "--bare", "--template=")
        return _status(folder, f"--git-dir={empty}", "--work-tree=.")


def _status(folder: str, *options: str) -> list[str]:
    """The ignored paths, from the top of the work tree. A tracked file is never ignored."""
    entries = _git(folder, *options, *_STATUS, "--", ".").split("\0")
    return [entry[3:].rstrip("/") for entry in entries if entry.startswith("!! ")]


def _git(folder: str, *arguments: str) -> str:
    argv = ["git", "--no-optional-locks", *arguments]
    env = {name: value for name, value in os.environ.items() if name not in _OF_ANOTHER_REPOSITORY}
    try:
        done = subprocess.run(
            argv, cwd=folder, env={**env, "LC_ALL": "C"}, capture_output=True, timeout=_SECONDS, check=False
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise OpsError(f"cannot run git on the controller: {printable(str(error))}") from None
    if done.returncode:
        raise OpsError(f"git failed in {printable(folder)}: {printable(os.fsdecode(done.stderr).strip())}")
    return os.fsdecode(done.stdout)
