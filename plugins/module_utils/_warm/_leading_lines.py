# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""A program's leading lines: its imports of installed libraries and its fixed assignments to ``os.environ``.

They are read in the order in which Python would reach them, through the user's own modules too, which are never run.
They end at the first statement that could have any other effect.
"""

from __future__ import annotations

import ast
import importlib.util
import os
import sys
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from types import CodeType
from typing import NamedTuple, Sequence

from . import _installed


class Line(NamedTuple):
    node: ast.stmt
    path: str
    module: str

    @property
    def is_import(self) -> bool:
        return isinstance(self.node, (ast.Import, ast.ImportFrom))

    def compiled(self) -> CodeType:
        return compile(ast.Module([self.node], []), self.path, "exec", dont_inherit=True)


class _End(Exception):
    pass


class LeadingLines:
    """``sys.path`` must begin as the program will find it."""

    def __init__(self, program: str, is_module: bool) -> None:
        self.lines: list[Line] = []
        self.has_a_library = False
        self.files: list[str] = []
        self.end = ""
        """Where they end, for a message."""
        self._seen: set[str] = set()
        with suppress(_End, ImportError, OSError, SyntaxError, ValueError):  # Python will report what is wrong.
            self._main_module(program) if is_module else self._file(os.path.abspath(program), "__main__", "")

    @property
    def texts(self) -> list[str]:
        return [ast.dump(line.node) for line in self.lines]

    def _main_module(self, name: str) -> None:
        """Of an installed one, only the package above it can be imported."""
        package = name.rpartition(".")[0]
        if self._is_installed(name):
            self.lines += [Line(ast.parse(f"import {package}").body[0], "<runpy>", "runpy")] if package else []
            self.has_a_library = self.has_a_library and bool(package)
            return
        spec = self._find(name)
        if spec.submodule_search_locations is not None:
            package, spec = name, self._find(f"{name}.__main__")
        self._own_module(package)
        self._file(spec.origin or "", "__main__", package)

    def _file(self, path: str, module: str, package: str) -> None:
        if not path.endswith(".py") and module != "__main__":
            raise _End
        self.files.append(path)
        with open(path, "rb") as file:
            tree = ast.parse(file.read())
        for node in tree.body:
            self.end = f"line {node.lineno} of {os.path.basename(path)}"
            if isinstance(node, ast.Import):
                for alias in node.names:
                    self._import(Line(ast.copy_location(ast.Import([alias]), node), path, module), alias.name, [])
            elif isinstance(node, ast.ImportFrom):
                name = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                self._import(Line(node, path, module), name, [alias.name for alias in node.names])
            elif _sets_a_variable(node):
                self.lines.append(Line(node, path, module))
            elif not _has_no_effect(node):
                raise _End

    def _import(self, line: Line, name: str, members: Sequence[str]) -> None:
        if self._is_installed(name):
            self.lines += [line] if name != "__future__" else []
            return
        self._own_module(name)
        folders = self._find(name).submodule_search_locations
        for member in members if folders is not None else ():
            if PathFinder.find_spec(member, list(folders or ())):
                self._own_module(f"{name}.{member}")

    def _own_module(self, name: str) -> None:
        if not name or name in self._seen:
            return
        parent = name.rpartition(".")[0]
        self._own_module(parent)
        self._seen.add(name)
        spec = self._find(name)
        if spec.has_location:
            self._file(spec.origin or "", name, parent if spec.submodule_search_locations is None else name)

    def _find(self, name: str) -> ModuleSpec:
        """With no import of its parents. Below the top, only the last word is asked for, which needs none."""
        parent, _dot, last = name.rpartition(".")
        folders = self._find(parent).submodule_search_locations if parent else None
        spec = PathFinder.find_spec(last, list(folders or ())) if parent else importlib.util.find_spec(name)
        if spec is None:
            raise _End
        return spec

    def _is_installed(self, name: str) -> bool:
        top = name.partition(".")[0]
        if top in sys.builtin_module_names:
            return True
        spec = self._find(top)
        paths = [spec.origin or ""] if spec.has_location else list(spec.submodule_search_locations or ())
        self.has_a_library = self.has_a_library or any(map(_installed.is_of_a_package, paths))
        return all(map(_installed.is_installed, paths))


def _sets_a_variable(node: ast.stmt) -> bool:
    """``os.environ["A"] = "b"``, or the same through setdefault or update."""
    if isinstance(node, ast.Assign) and len(node.targets) == 1 and isinstance(target := node.targets[0], ast.Subscript):
        key = getattr(target.slice, "value", None) if sys.version_info < (3, 9) else target.slice
        return _is_environ(target.value) and _is_literal(key) and _is_literal(node.value)
    call = node.value if isinstance(node, ast.Expr) else None
    if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Attribute):
        return False
    is_fixed = all(map(_is_literal, [*call.args, *(each.value for each in call.keywords)]))
    return is_fixed and call.func.attr in ("setdefault", "update") and _is_environ(call.func.value)


def _is_environ(node: ast.expr) -> bool:
    return isinstance(node, ast.Attribute) and node.attr == "environ" and getattr(node.value, "id", None) == "os"


def _has_no_effect(node: ast.stmt) -> bool:
    """A docstring, a constant, or a plain function."""
    if isinstance(node, ast.Expr):
        return _is_literal(node.value)
    if isinstance(node, ast.Assign):
        return _is_literal(node.value) and all(isinstance(target, ast.Name) for target in node.targets)
    if not isinstance(node, ast.FunctionDef) or node.decorator_list:
        return False
    head = [node.args, *filter(None, [node.returns])]
    return not any(isinstance(each, ast.Call) for part in head for each in ast.walk(part))


def _is_literal(node: ast.expr | None) -> bool:
    try:
        return node is not None and ast.literal_eval(node) is not NotImplemented
    except (TypeError, ValueError):
        return False
