# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Which Python a command is certain to start, and with what. Anything that could change the answer leaves none."""

from __future__ import annotations

import os
import re
from typing import Iterable, Mapping, NamedTuple, Sequence

from .._process import _programs
from .._state._spec import Spec
from . import _shell
from ._code_checks import first_line
from ._command_checks import PYTHON, Start

_ASSIGNMENT = re.compile(r"(\w+)(\+?)=(.*)", re.DOTALL)
_CHOOSES_THE_PYTHON = re.compile(r"PATH|HOME|PYENV_\w+|BASH_ENV|PYTHON(HOME|_EXEC|USERBASE)")
_DECLARATIONS = ("export", "readonly", "declare")
_HARMLESS = re.compile("export|set|echo|date|hostname|mkdir|ulimit|umask|sleep|tee|wait|trap|nvidia-smi|exit|true")
_PASS_THE_ENVIRONMENT_ON = ("env", "nohup", "setsid", "time", "timeout", "nice", "taskset", "numactl", "stdbuf")
_RUN_THEIR_OWN_PYTHON = ("torchrun", "accelerate", "accelerate-launch", "deepspeed")
_LAUNCHER_MODULES = ("torch.distributed.run", "torch.distributed.launch", "accelerate.commands.launch")
_DEPTH = 5


class Entry(NamedTuple):
    python: str
    folder: str
    script: str
    module: str
    """Instead of a script."""
    python_path: str


def find(spec: Spec, release_folder: str) -> Entry | None:
    start = Start(spec, release_folder)
    if not spec.command or {"BASH_ENV", "PYTHON_EXEC"} & set(start.env):
        return None
    entry = _Reader(start, spec.folder(release_folder), start.env, 0).command(spec.argv)
    return entry if entry and os.path.isdir(entry.folder) else None


class _Reader:
    """One shell, with its working folder and its variables."""

    def __init__(self, start: Start, folder: str, variables: Mapping[str, str], depth: int) -> None:
        self.start = start
        self.folder = folder
        self.variables = {**variables, "PWD": folder}
        self.depth = depth

    def command(self, words: Sequence[str]) -> Entry | None:
        while words and (words[0] == "exec" or _ASSIGNMENT.match(words[0])):
            if not self._assign(words[0]):
                return None
            words = words[1:]
        if not words or words[0].startswith("-") or self.depth > _DEPTH:
            return None
        name = os.path.basename(words[0])
        if name in _PASS_THE_ENVIRONMENT_ON:
            return self.command(words[1:] if name == "env" else _after_the_tool(words))
        if name == "uv" and len(words) > 2 and words[1] == "run" and self.start.spec.venv:
            return self.command(["python", *words[2:]] if words[2].endswith(".py") else words[2:])
        program = self._which(words[0])
        if not program:
            return None
        if PYTHON.fullmatch(name):
            return self._python(program, words)
        if name in ("bash", "sh"):
            return self._shell(words[1:])
        shebang = os.fsdecode(first_line(program))
        interpreter = shebang[2:].split() if shebang.startswith("#!") else []
        if name in _RUN_THEIR_OWN_PYTHON:
            is_built = os.path.dirname(program) == f"{self.start.spec.venv}/bin"
            python = self._which("python" if is_built else interpreter[-1]) if interpreter else None
            return self._python(python, words) if python and PYTHON.fullmatch(os.path.basename(python)) else None
        if interpreter and os.path.basename(interpreter[0]) == "env":
            del interpreter[0]
        self.depth += 1
        return self.command([*interpreter, program, *words[1:]]) if interpreter else None

    def _python(self, python: str, words: Sequence[str]) -> Entry | None:
        _first, *programs = _programs.programs(words, self.folder)
        if not programs or any(each.text not in _LAUNCHER_MODULES for each in programs[:-1]):
            return None
        target, python_path = programs[-1], self.variables.get("PYTHONPATH", "")
        if _shell.UNKNOWN in target.text + python_path or {"--no-python", "--no_python", "--run-path"} & set(words):
            return None
        script, module = ("", target.text) if target.is_module else (self._locate(target.text), "")
        folders = [self._locate(each) for each in python_path.split(":")] if python_path else []
        return Entry(python, self._locate("."), script, module, ":".join(folders))

    def _shell(self, words: Sequence[str]) -> Entry | None:
        options: list[str] = []
        while words and re.fullmatch(r"-[euxo]+|pipefail", words[0]):
            options, words = [*options, words[0]], words[1:]
        if len(words) > 1 and words[0] == "-c":
            text, arguments, here = words[1], words[3:], _shell.UNKNOWN
        elif words and os.path.isfile(path := self._locate(words[0])):
            with open(path, "rb") as file:
                text, arguments, here = os.fsdecode(file.read(1 << 20)), words[1:], os.path.dirname(path)
        else:
            return None
        numbered = {str(number): word for number, word in enumerate(arguments, 1)}
        variables = {**self.variables, **numbered, "@": "\n".join(arguments), _shell.HERE: here}
        return _Reader(self.start, self.folder, variables, self.depth + 1).script(text, _ends_on_error(options))

    def script(self, text: str, ends_on_error: bool) -> Entry | None:
        """The first command that is not harmless decides, if the script cannot get by without it."""
        commands = _shell.commands(text)
        for typed, separator in commands:
            words = [word for each in typed for word in self._expand(each)] or ["true"]
            if all(_ASSIGNMENT.match(word) for word in words) or words[0] in _DECLARATIONS:
                if not all(map(self._assign, words)):
                    return None
            elif words[0] == "cd" and len(words) == 2 and _shell.UNKNOWN not in words[1]:
                self.folder = self.variables["PWD"] = os.path.normpath(os.path.join(self.folder, words[1]))
            elif words[0] == "set":
                ends_on_error = _ends_on_error(words[1:]) or (ends_on_error and "+e" not in words)
            elif not _is_harmless(words):
                return self.command(words) if _fails_with_it(separator, list(commands), ends_on_error) else None
            if separator == "||" and next(commands, (["exit"], ""))[0][0] != "exit":
                return None
        return None

    def _expand(self, word: str) -> list[str]:
        array = re.fullmatch(r"(\w+\+?=)\((.*)\)", word, re.DOTALL)
        if array:
            items = [item for words, _separator in _shell.commands(array[2]) for item in words]
            return [array[1] + "".join(f"\n{_shell.expand(item, self.variables)}" for item in items)]
        text = _shell.expand(word, self.variables)
        return [text] if _ASSIGNMENT.match(word) else list(filter(None, text.split("\n")))

    def _assign(self, word: str) -> bool:
        """Returns whether it is still certain which Python runs."""
        found = _ASSIGNMENT.match(word)
        if found:
            name, appends, value = found.groups()
            self.variables[name] = (self.variables.get(name, "") if appends else "") + value
        return not (found and _CHOOSES_THE_PYTHON.fullmatch(found[1]))

    def _locate(self, path: str) -> str:
        return self.start.locate(os.path.join(self.folder, path))

    def _which(self, name: str) -> str | None:
        if _shell.UNKNOWN in name:
            return None
        path = self.start.which(os.path.join(self.folder, name) if "/" in name else name)
        return path if path and os.access(path, os.X_OK) else None


def _after_the_tool(words: Sequence[str]) -> Sequence[str]:
    """What nice, timeout or the like runs: all from the first word that is no option, number or signal."""
    starts = (index for index, word in enumerate(words) if index and not re.match(r"-|\d|[A-Z]+$|all$", word))
    return words[next(starts, len(words)) :]


def _fails_with_it(separator: str, later: Sequence[tuple[list[str], str]], ends_on_error: bool) -> bool:
    """Whether a script gets no further work done once the command before ``separator`` has failed."""
    for words, after in later:
        if separator == "||":
            return words[0] == "exit"
        if separator == "&" or (separator in ";\n" and not ends_on_error):
            return all(_is_harmless(each) for each, _after in later)
        if separator in ";\n":
            break
        separator = after
    return True


def _ends_on_error(options: Iterable[str]) -> bool:
    return any(re.fullmatch(r"-[a-z]*e[a-z]*|errexit", option) for option in options)


def _is_harmless(words: Sequence[str]) -> bool:
    return bool(_HARMLESS.fullmatch(words[0])) or all(_ASSIGNMENT.match(word) for word in words)
