# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Whether a command could start, judged without running it."""

from __future__ import annotations

import os
import re
import shlex
from typing import Mapping, Sequence

from .._base._errors import OpsError
from .._base._file_names import on_disk
from .._base._text import printable
from .._process import _programs
from .._state._spec import Spec, find_bash
from ._code_checks import first_line, run

_SECONDS = 60
_ASSIGNMENT = re.compile(r"\w+\+?=")
_CHANGES_THE_SEARCH = re.compile(r"(\w*PATH|\w*HOME|PYENV_\w+)\+?=|-")
_NEEDS_THE_SHELL = re.compile(r"[$`*?\[{}()<>|&;]|^[#~]|^$")
PYTHON = re.compile(r"python[\d.]*")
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


def leading_words(spec: Spec) -> list[str]:
    """The first words of the command's first program, as far as they are certain without running a shell."""
    if not isinstance(spec.command, str):
        return spec.argv if spec.command else []
    script = on_disk(spec.command).replace("\\\n", "")
    lines = [line for line in script.split("\n") if line.strip()[:1] not in ("", "#")]
    if not lines or "||" in lines[0] or re.match(r"\s*[^\s(]+\s*\(", lines[0]):
        return []  # It may fail on purpose, or it defines a function.
    lexer = shlex.shlex(re.sub(r"(?<!\S)\d+(?=[<>])", "", lines[0]), posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    words: list[str] = []
    try:
        for typed in lexer:
            word = typed if "HOME" in spec.env else os.path.expanduser(typed)
            if _NEEDS_THE_SHELL.search(word) or (not words and _CHANGES_THE_SEARCH.match(word)):
                break
            if words or not (_ASSIGNMENT.match(word) or word in ("exec", "nohup")):
                words.append(word)
    except ValueError:
        pass
    return words


def with_own_interpreter(spec: Spec, release_folder: str) -> Spec:
    """Without job_python, the Python that the command begins with is the one to compile with."""
    words = [] if spec.python or spec.venv else leading_words(spec)
    if words and PYTHON.fullmatch(os.path.basename(words[0])):
        path = Start(spec, release_folder).which(words[0])
        if path and os.access(path, os.X_OK):
            return spec._replace(python=path)
    return spec


def check(spec: Spec, release_folder: str | None) -> None:
    start = Start(spec, release_folder)
    if not os.path.isdir(start.locate(".")):
        raise OpsError(f"launch_chdir: there is no folder {spec.folder(release_folder)}")
    if isinstance(spec.command, str):
        code, output = run([find_bash(), "-O", "extglob", "-n", "-c", on_disk(spec.command)], "/", start.env, _SECONDS)
        if code:
            raise OpsError(f"launch_command is not valid bash: {printable(output.strip())}")
    words = leading_words(spec)
    if not words:
        return
    if spec.ready["log"] and _programs.holds_output_back(words):
        raise OpsError(f"launch_ready_log could never match: {_programs.HELD_BACK}")
    program = start.which(words[0])
    if program:
        _check_program(start, words[0], program)
        _check_operands(start, program, os.path.basename(words[0]), words[1:])
    elif "/" in words[0]:
        raise OpsError(f"launch_command: the program {words[0]} was not found ({start.looked_for(words[0])})")
    elif not (isinstance(spec.command, str) and _known_to_bash(words[0], start.env)):
        raise OpsError(
            f"launch_command: the program {words[0]} was not found on the job's PATH. Give its whole path, set "
            "job_python, or for a file of the release write ./ before it"
        )


class Start:
    """What the job will find when it starts, by when its links have been switched."""

    def __init__(self, spec: Spec, release_folder: str | None) -> None:
        self.spec = spec
        self.env = spec.environment(release_folder)
        self._release_folder = release_folder

    def locate(self, path: str) -> str:
        path = os.path.normpath(os.path.join(self.spec.folder(self._release_folder), path))
        for link, inside in self.spec.links.items():
            if f"{path}/".startswith(f"{link}/"):
                return os.path.join(self._release_folder or "", inside) + path[len(link) :]
        return path

    def which(self, name: str) -> str | None:
        """The file of that name, an executable one for choice."""
        folders = [""] if "/" in name else self.env["PATH"].split(os.pathsep)
        files = [path for folder in folders if os.path.isfile(path := self.locate(os.path.join(folder, name)))]
        return min(files, key=lambda path: not os.access(path, os.X_OK), default=None)

    def looked_for(self, path: str) -> str:
        return f"looked for {self.locate(path)}" + ("" if self._release_folder else "; no release is staged")


def _known_to_bash(name: str, env: Mapping[str, str]) -> bool:
    """A keyword, a builtin, or a function from the environment, such as ``module``."""
    return run([find_bash(), "-c", 'type -t -- "$0"', name], "/", env, _SECONDS)[0] == 0


def _check_program(start: Start, name: str, path: str) -> None:
    if not os.access(path, os.X_OK):
        raise OpsError(f"launch_command: {name} is not executable: chmod +x it, or put its interpreter before it")
    first = first_line(path)
    if first.startswith(b"\xef\xbb\xbf#!") or (first.startswith(b"#!") and first.endswith(b"\r\n")):
        raise OpsError(
            f"launch_command: {name} has Windows (CRLF) line endings or a BOM, so its #! line cannot work: "
            "save it with LF and no BOM, or put its interpreter before it"
        )
    shebang = re.match(r"#! *(?:/usr/bin/env +([\w.]+)\s*$|(/\S+))", os.fsdecode(first))
    if shebang and not start.which(interpreter := shebang[1] or shebang[2]):
        raise OpsError(f"launch_command: {name} needs {printable(interpreter)}, which was not found: fix its #! line")


def _check_operands(start: Start, program: str, name: str, words: Sequence[str]) -> None:
    """The script or module that an interpreter is given."""
    is_python = bool(PYTHON.fullmatch(name))
    flags = re.compile(r"-[uBO]+" if is_python else r"-[eux]+")
    operand, *rest = [word for word in words if not flags.fullmatch(word)] or ["-"]
    if is_python and operand == "-m" and rest:
        _check_module(start, program, rest[0])
    elif (is_python or name in ("bash", "sh")) and not operand.startswith(("-", "+")):
        found = os.path.exists(start.locate(operand)) or (not is_python and start.which(operand))
        if not found:
            raise OpsError(f"launch_command: there is no script {operand} ({start.looked_for(operand)})")


def _check_module(start: Start, python: str, module: str) -> None:
    linked = {os.path.splitext(os.path.basename(link))[0] for link in start.spec.links}
    if linked.intersection(module.split(".")) or (linked and "PYTHONPATH" in start.spec.environment()):
        return  # It may come from a link that is yet to be made.
    if run([python, "-B", "-c", _FIND_MODULE, module], start.locate("."), start.env, _SECONDS)[0] == 3:
        raise OpsError(f"launch_command: {python} has no module {module}: install it, or set job_python")
