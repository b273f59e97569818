# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What a file that does not compile means for a pivot.

It refuses the pivot, unless the last good run had that same file. With no good run, it refuses if the command names it
or if a job would be stopped. Otherwise it gets a warning.
"""

from __future__ import annotations

import os
import re
import shlex
from contextlib import suppress
from typing import Any, Mapping

from .._base._errors import OpsError
from .._base._file_names import locate, on_disk
from .._base._text import printable, some
from .._process import _matching
from .._process._processes import Table
from .._state import _runs, _texts, _tree
from .._state._archive import Library
from .._state._request import selection_of
from .._state._runs import Run
from .._state._spec import Spec
from .._state._store import Store
from . import _code_checks
from ._code_report import CodeReport
from ._command_checks import Start

_WORD = re.compile(r"""[^\s=;&|()<>"']+""")
_MODULE = re.compile(r"(?<!\S)-m\s*([\w.]+)")
_UP_TO_A_VARIABLE = re.compile(r".*\$[^/]*/")
_MOST_FAULTS = 100


def check(store: Store, code: CodeReport, params: Mapping[str, Any]) -> None:
    """Going back to a run is never refused for a file that this run had, whether or not it became good."""
    if not code.faults:
        return
    last_good = next((run for run in _runs.newest_first(store) if run.good), None)
    earlier = _runs.find(store, params["from_run"]) if params.get("from_run") else None
    new = sorted(code.faults.keys() - _same_as_in(last_good, code) - _same_as_in(earlier, code))
    if new and last_good:
        raise _refusal(code, new)
    if named := _named_by_command(code.spec, code.folder, new):
        raise _refusal(code, named)
    if new and _would_stop_a_job(store, params):
        raise _refusal(code, new, ". The running job is not stopped for code that may need a broken file")
    store.warn(
        f"some files do not compile: {some(_described(code, sorted(code.faults)), separator='; ')}. "
        "Fix them, or leave them out with deploy_exclude"
    )


def _same_as_in(run: Run | None, code: CodeReport) -> set[str]:
    """The broken files that the run had too. They are read, since they may have been edited on the host."""
    had = Library(run.store).code(run.spec.release) if run and run.spec.release else None
    hashes = {path: _tree.content_hash(had.tree[path]) for path in code.faults if had and path in had.tree}
    return {path for path in hashes if _hash_of_file(locate(code.folder, path)) == hashes[path]}


def _hash_of_file(path: str) -> str:
    with open(path, "rb") as file:
        return _texts.hash_of(file.read())


def _named_by_command(spec: Spec, folder: str, paths: list[str]) -> list[str]:
    """A name that leads to no file, as after ``cd`` or a variable, means every path that ends with it."""
    start = Start(spec, folder)
    names = {os.path.normpath(_UP_TO_A_VARIABLE.sub("", name)) for name in _file_names_in(on_disk(spec.text))}
    files = {name: os.path.normpath(start.locate(os.path.expanduser(name))) for name in names}
    endings = tuple(f"/{name}" for name in names if not os.path.isfile(files[name]))
    return [path for path in paths if locate(folder, path) in files.values() or on_disk(f"/{path}").endswith(endings)]


def _file_names_in(command: str) -> list[str]:
    words = _WORD.findall(command)
    with suppress(ValueError):
        words += shlex.split(command)  # For names with spaces.
    modules = [module.replace(".", "/") for module in _MODULE.findall(command)]
    return [*words, *(module + ending for module in modules for ending in (".py", "/__main__.py", "/__init__.py"))]


def _would_stop_a_job(store: Store, params: Mapping[str, Any]) -> bool:
    selection = selection_of(params)._replace(jobs=[store.job, *params["jobs"]])
    return bool(_matching.select(Table(), selection).targets)


def _refusal(code: CodeReport, paths: list[str], why: str = "") -> OpsError:
    advice = "Fix it, or leave it out with deploy_exclude"
    if any(_code_checks.language(locate(code.folder, path)) == "python" for path in paths):
        advice += f". If {code.python} is the wrong Python, set job_python"
    faults = _described(code, paths[:_MOST_FAULTS])
    return OpsError(f"the new code does not compile: {some(faults, separator='; ')}{why}. {advice}", faults=faults)


def _described(code: CodeReport, paths: list[str]) -> list[str]:
    return [printable(f"{path}, {code.faults[path]}") for path in paths]
