# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The controller's end of ``push``."""

from __future__ import annotations

import os
import stat
from pathlib import PurePath
from typing import Any, Iterator, Mapping

from ...module_utils._base._errors import OpsError
from ...module_utils._base._file_names import from_disk, holds
from ...module_utils._base._text import printable, some
from ...module_utils._files import _transfer
from ...module_utils._files._listing import OURS
from ...module_utils._files._transfer import Entry
from .._calls import _lasting
from .._calls._action import Action
from .._play._host_task import HostTask
from .._play._reading_notes import amending
from .._shipping._source import inside
from . import _talking


def push(task: HostTask, options: Mapping[str, Any]) -> dict[str, Any]:
    """job_push."""
    action = task.action
    with amending(action) as reading:
        try:
            root, paths = _chosen(action, options["paths"])
            shared = {inside(path): target for path, target in action.settings["deploy_shared_paths"].items()}
        except OpsError as error:
            reading["refusal"] = str(error)
            return {}
        left_out: list[str] = []
        progress = _talking.Progress(task.host, sum(entry.size for entry in _entries(root, paths, left_out)))
        _lasting.without_compression(action)
        reading["done"] = done = _talking.call(
            task,
            "job_push",
            {**options, "paths": paths, "shared_paths": shared},
            lambda wire: _transfer.send(wire, _entries(root, paths, []), progress.advance),
        )
        reading["hints"] += done["hints"]
        if left_out:
            names = printable(some(left_out, 3))
            reading["hints"].append(f"left out, being no file, or a link to a folder that is not pushed: {names}")
        return {"changed": done["changed"]}
    return {}


def _chosen(action: Action, given: list[str]) -> tuple[str, list[str]]:
    """The source's folder, and the paths in it."""
    if not given:
        raise OpsError("push_paths: name the files or folders to send")
    if not action.settings["deploy_src"]:
        raise OpsError("push needs deploy_src, since a job without it has no working folder")
    source = action.locate("deploy_src", action.settings["deploy_src"])
    root = source if os.path.isdir(source) else os.path.dirname(source)
    paths = []
    for each in given:
        whole = os.path.normpath(os.path.join(root, os.path.expanduser(each)))
        base = next((base for base in (root, os.path.realpath(root)) if holds(base, whole)), None)
        if not os.path.exists(whole):
            raise OpsError(f"push_paths: there is no {whole}")
        if base is None:
            raise OpsError(f"push_paths: {whole} is outside {root}. Make a link to it in there, and push that")
        if base == whole:
            raise OpsError(f"push_paths: {whole} is the whole source. Name the data in it")
        paths.append(os.path.relpath(whole, base))
    named = set(paths)
    return root, sorted(path for path in named if named.isdisjoint(map(str, PurePath(path).parents)))


def _entries(root: str, paths: list[str], left_out: list[str]) -> Iterator[Entry]:
    """One at a time, since a data set may have millions. A link that is named is followed."""

    def below(path: str, source: str) -> Iterator[Entry]:
        entry = _transfer.entry_of(from_disk(path), source, lambda other: any(holds(each, other) for each in paths))
        if entry is None:
            left_out.append(path)
            return
        yield entry
        if stat.S_ISDIR(entry.mode):
            for name in sorted(name for name in os.listdir(source) if OURS not in name):
                yield from below(f"{path}/{name}", f"{source}/{name}")

    for path in paths:
        yield from below(path, os.path.realpath(f"{root}/{path}"))
