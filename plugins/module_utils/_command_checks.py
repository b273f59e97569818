# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Whether a command could start, judged without running it."""

from __future__ import annotations

import os
import re
import shlex
import shutil

from ._code_checks import run
from ._errors import OpsError
from ._spec import Spec, find_bash
from ._text import printable

_SECONDS = 60
_SHELL_WORD = re.compile(
    r"[.:!]|case|cd|command|declare|echo|eval|exit|export|for|function|if|pushd|read|select|set|source|time|trap"
    r"|ulimit|umask|unset|until|wait|while|\w*PATH=.*"
)
_NEEDS_THE_SHELL = re.compile(r"[$`*?\[{}()<>|&;]|^$")
_PYTHON = re.compile(r"python[\d.]*")
# Finds a dotted module without importing its packages, which could take a minute.
_FIND_MODULE = """
import importlib.machinery, importlib.util, sys
top, *rest = sys.argv[1].split(".")
spec = importlib.util.find_spec(top)
for name in rest:
    if spec and spec.submodule_search_locations:
        spec = importlib.machinery.PathFinder.find_spec(name, list(spec.submodule_search_locations))
sys.exit(0 if spec else 3)
"""


def leading_words(command: str | list[str]) -> list[str]:
    """The command's first words, as far as they are certain without running a shell."""
    if not isinstance(command, str):
        return command
    lexer = shlex.shlex(command.strip().replace("\\\n", " ").partition("\n")[0], posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    words: list[str] = []
    try:
        for word in lexer:
            if _NEEDS_THE_SHELL.search(word) or (not words and _SHELL_WORD.fullmatch(word)):
                break
            if words or not re.match(r"\w+=|(exec|nohup)$", word):
                words.append(os.path.expanduser(word))
    except ValueError:
        pass
    return words


def check(spec: Spec, release_folder: str | None) -> None:
    env = spec.environment()
    folder = spec.folder(release_folder)

    def locate(path: str) -> str:
        """Where a path will lead once the links are switched."""
        path = os.path.normpath(os.path.join(folder, path))
        for link, inside in spec.links.items():
            if f"{path}/".startswith(f"{link}/"):
                return os.path.join(release_folder or "", inside) + path[len(link) :]
        return path

    if not os.path.isdir(locate(".")):
        raise OpsError(f"launch_chdir: there is no folder {folder}")
    if isinstance(spec.command, str):
        code, output = run([find_bash(), "-n", "-c", spec.command], "/", env, _SECONDS)
        if code:
            raise OpsError(f"launch_command is not valid bash: {printable(output.strip())}")
    words = leading_words(spec.command)
    if not words:
        return
    program = locate(words[0]) if "/" in words[0] else shutil.which(words[0], path=env["PATH"])
    _check_program(words[0], program)
    operands = [word for word in words[1:] if word not in ("-u", "-B", "-O", "-e", "-x")]
    is_python = _PYTHON.fullmatch(os.path.basename(words[0]))
    module = operands[1:2] if is_python and operands[:1] == ["-m"] else []
    if module and run([str(program), "-c", _FIND_MODULE, *module], locate("."), env, _SECONDS)[0] == 3:
        raise OpsError(f"launch_command: {program} has no module {module[0]}: install it, or set job_python")
    takes_script = is_python or os.path.basename(words[0]) in ("bash", "sh")
    if takes_script and operands and not operands[0].startswith("-") and not os.path.exists(locate(operands[0])):
        raise OpsError(f"launch_command: there is no script {operands[0]} (looked for {locate(operands[0])})")


def _check_program(name: str, path: str | None) -> None:
    if not path or not os.path.isfile(path):
        where = (
            f"looked for {path}"
            if path
            else "it is not on the job's PATH; for a file of the release, write ./ before it"
        )
        raise OpsError(f"launch_command: the program {name} was not found ({where})")
    if not os.access(path, os.X_OK):
        raise OpsError(f"launch_command: {name} is not executable: chmod +x it, or put its interpreter before it")
    if os.access(path, os.R_OK):
        with open(path, "rb") as file:
            first = file.readline(200)
        if first.startswith(b"\xef\xbb\xbf#!") or (first.startswith(b"#!") and first.endswith(b"\r\n")):
            raise OpsError(
                f"launch_command: {name} has Windows (CRLF) line endings or a BOM, so its #! line cannot work"
            )
