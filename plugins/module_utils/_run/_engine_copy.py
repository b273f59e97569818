# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""A guard's or a queue runner's own copy of its code, so that no upgrade and no emptied cache can take that away."""

from __future__ import annotations

import ast
import importlib.util
import os
import zipfile
from typing import Any, cast

_ROOT = __name__.rsplit(".", 2)[0]
_PACKAGE = "dflash_guard"


def write(path: str, entry: str) -> None:
    """Make a zip file that Python can run. ``entry`` is the file with its ``main``."""
    files = {"__main__.py": f"from {_PACKAGE}.{entry} import main\nmain()\n"}
    for name, source in _sources(f"{_ROOT}.{entry}").items():
        parts = (_PACKAGE + name[len(_ROOT) :]).split(".")
        files["/".join(parts) + ".py"] = source
        files.update({"/".join([*parts[:depth], "__init__.py"]): "" for depth in range(1, len(parts))})
    with zipfile.ZipFile(f"{path}.tmp", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, source in files.items():
            archive.writestr(name, source)
    os.replace(f"{path}.tmp", path)


def _sources(entry: str) -> dict[str, str]:
    """A file and all of ours that it imports. They come from their loaders, since on a host they are no files."""
    found: dict[str, str] = {}
    pending = [entry]
    while pending:
        name = pending.pop()
        if name not in found:
            found[name] = _spec(name).loader.get_source(name)
            pending += _imports(found[name], name.rpartition(".")[0])
    return found


def _imports(source: str, package: str) -> list[str]:
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom) and node.level:
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            is_package = _spec(base).submodule_search_locations is not None
            names += [f"{base}.{alias.name}" for alias in node.names] if is_package else [base]
    return names


def _spec(name: str) -> Any:
    return cast(Any, importlib.util.find_spec(name))
