# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Spares, for a warm start: giving a run the hook that finds them, making them once it is good, and ending them."""

from __future__ import annotations

import json
import os
import sys
import time
import zlib
from contextlib import suppress
from typing import Any, Mapping, Sequence

from .._base import _marker, _umask
from .._base._text import printable, some
from .._process import _signals
from .._process._processes import Process, Table, read
from .._state._runs import Run
from .._state._spec import session_environment
from .._state._store import Store

_FOLDER = "spares"
_PACKAGE = "dflash_warm"
_FILES = (
    *("_channel", "_conditions", "_inputs", "_installed", "_keeper", "_leading_lines", "_memory", "_proc_view"),
    *("_program", "_sitecustomize", "_spare", "_stand_in"),
)
_MOST = 32
_END_SECONDS = 5


def asked_for(params: Mapping[str, Any]) -> dict[str, Any] | None:
    """What a run's record says of its spares."""
    return {"idle": params["warm_idle"], "nvidia_smi": params["nvidia_smi"]} if params["warm"] else None


def hook(run: Run, env: dict[str, str]) -> dict[str, str]:
    """The variables by which each Python of this attempt looks for its spare. Without them, the start is cold."""
    if run.record["warm"] is None:
        dismiss([run.store], keep_ready=False)
        return {}
    with run.store.best_effort():
        code = _copy_of_the_code(run.store)
        os.makedirs(_notes_folder(run), exist_ok=True)
        path = os.pathsep.join(filter(None, [code, env.get("PYTHONPATH")]))
        return {"PYTHONPATH": path, _marker.WARM_VARIABLE: json.dumps([run.store.path(_FOLDER), _notes_folder(run)])}
    return {}


def _notes_folder(run: Run) -> str:
    return os.path.join(run.folder, f"pythons-{run.attempt['number']}")


def _copy_of_the_code(store: Store) -> str:
    """Its name changes with the code. That is in the job's environment, so no other version's spare is used."""
    from . import _engine_copy

    sources = [_engine_copy.source_of(f"{__name__.rsplit('.', 2)[0]}._warm.{name}") for name in _FILES]
    folder = store.path(_FOLDER, f"code-{zlib.crc32(ascii(sources).encode()):08x}")
    if not os.path.isdir(folder):
        from .._warm import _keeper, _sitecustomize, _stand_in

        files = _engine_copy.files(_PACKAGE, [_keeper.__name__, _stand_in.__name__])
        files["sitecustomize.py"] = _engine_copy.source_of(_sitecustomize.__name__)
        files["__main__.py"] = f"from {_PACKAGE}._warm._keeper import main\nmain()\n"
        for name, text in files.items():
            os.makedirs(os.path.dirname(f"{folder}.draft/{name}"), exist_ok=True)
            with open(f"{folder}.draft/{name}", "w", encoding="utf-8") as file:
                file.write(text)
        os.rename(f"{folder}.draft", folder)
    return folder


def _notes(run: Run) -> dict[str, Any]:
    """What each of its Pythons has written as it started."""
    found = {}
    with suppress(OSError):
        for slot in sorted(os.listdir(_notes_folder(run))):
            with suppress(ValueError):
                found[slot] = json.loads(read(os.path.join(_notes_folder(run), slot)))
    return {slot: note for slot, note in found.items() if not slot.startswith(".")}


def about_the_start(run: Run) -> list[str]:
    if run.record["warm"] is None:
        return []
    programs: dict[str | None, list[str]] = {}
    for note in _notes(run).values():
        programs.setdefault(note["why"], []).append(note["program"])
    names = {why: some(sorted(set(each))) for why, each in programs.items()}
    lines = [f"cold start of {each}: {why}" if why else f"warm start of {each}" for why, each in names.items()]
    unseen = "cold start: no Python script was seen to start. One with -I, -E or a PYTHONPATH of its own never is"
    return sorted(printable(run.redact(line), 500) for line in lines) or [unseen]


def make(run: Run) -> None:
    """For the next start, once for each attempt. The caller holds the store's lock. No failure may cost the job."""
    if run.record["warm"] is None or run.stopped_by:
        return
    import subprocess

    with run.store.best_effort(), suppress(FileExistsError, FileNotFoundError):
        os.mkdir(os.path.join(_notes_folder(run), ".made"))
        _end(run.store, keep_ready=False)
        notes = dict([(slot, note) for slot, note in _notes(run).items() if note["request"]][:_MOST])
        folder, code = run.store.path(_FOLDER), _copy_of_the_code(run.store)
        marks = {_marker.SPARE_VARIABLE: json.dumps([folder, "", ""]), **_marker.PADDING}
        orders = {"notes": notes, "folder": folder, "gpus": run.spec.gpus, **run.record["warm"]}
        with _umask.of_the_login():
            keepers = subprocess.Popen(
                [sys.executable, "-I", "-S", code],
                cwd="/",
                env={**session_environment(), **marks},
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        keepers.communicate(json.dumps(orders).encode())


def _of(store: Store, table: Table) -> list[Process]:
    return [each for each in table if each.spare and each.spare.folder == store.path(_FOLDER)]


def _end(store: Store, keep_ready: bool) -> None:
    """One that is still importing is never kept: it would come too late, and may yet take GPU memory."""
    deadline = time.monotonic() + _END_SECONDS
    while os.path.isdir(store.path(_FOLDER)) and time.monotonic() < deadline:
        table = Table()
        ours = {each.pid: each for each in _of(store, table)}
        kept = {pid for pid, each in ours.items() if keep_ready and each.spare and each.spare.state == _marker.READY}
        lines = {each: {each.pid, *(parent.pid for parent in table.ancestors(each))} for each in table if ours}
        doomed = [each for each, line in lines.items() if line & ours.keys() and not line & kept]
        if not doomed:
            return
        for process in doomed:
            _signals.send(process, "KILL")
        time.sleep(0.01)


def dismiss(stores: Sequence[Store], keep_ready: bool) -> None:
    """With the spares go their notes, so that a later cold start gives no stale reason."""
    for store in stores:
        _end(store, keep_ready)
        for name in () if keep_ready else store.names_in(_FOLDER):
            with suppress(OSError):
                os.unlink(store.path(_FOLDER, name))


def listing(store: Store, table: Table) -> list[dict[str, Any]]:
    return [
        {"program": printable(keeper.spare.program), "state": keeper.spare.state, "pid": spare.pid, "mib": _mib(spare)}
        for each in (store, *store.lanes())
        for keeper in _of(each, table)
        if keeper.spare and keeper.spare.state
        for spare in table.children(keeper)
        if spare.spare
    ]


def _mib(process: Process) -> int:
    pages = read(f"{process.folder}/statm").split()[1:2]
    return sum(map(int, pages)) * os.sysconf("SC_PAGESIZE") >> 20
