# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""A guard's or a queue runner's own copy of its code, so that no upgrade and no emptied cache can take that away."""

from __future__ import annotations

import ast
import importlib.util
import os
import zipfile
from typing import Any, Sequence, cast

_ROOT = __name__.rsplit(".", 2)[0]
_PACKAGE = "dflash_guard"


def write(path: str, entry: str) -> None:
    """Make a zip file that Python can run. ``entry`` is the file with its ``main``."""
    with zipfile.ZipFile(f"{path}.tmp", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("__main__.py", f"from {_PACKAGE}.{entry} import main\nmain()\n")
        for name, source in files(_PACKAGE, [f"{_ROOT}.{entry}"]).items():
            archive.writestr(name, source)
    os.replace(f"{path}.tmp", path)


def files(package: str, entries: Sequence[str]) -> dict[str, str]:
    """These modules and all of ours that they import, by their paths in a package of this name."""
    found: dict[str, str] = {}
    pending = list(entries)
    while pending:
        name = pending.pop()
        parts = (package + name[len(_ROOT) :]).split(".")
        if (path := "/".join(parts) + ".py") not in found:
            found[path] = source_of(name)
            found.update({"/".join([*parts[:depth], "__init__.py"]): "" for depth in range(1, len(parts))})
            pending += _imports(found[path], name.rpartition(".")[0])
    return found


def source_of(name: str) -> str:
    """From its loader, since on a host it is no file."""
    return str(_spec(name).loader.get_source(name))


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
