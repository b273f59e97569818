# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What the host's Python reads from standard input. It loads the engine from its cache, and answers one call.

The engine is module_utils. Its cache is one file of bytecode, named by the engine's digest and this Python's version.
This file is sent, never imported, so it keeps to the standard library of Python 3.8.
"""

from __future__ import annotations

import gc
import sys

gc.set_threshold(50_000)  # Imports leave no garbage to look for.
sys.path = [folder for folder in sys.path if folder]  # The working folder may have a json.py of the user's.

import json
import marshal
import os
import time
import zlib
from contextlib import suppress
from importlib.machinery import ModuleSpec
from typing import Any

PACKAGE = "dflash_engine"
KEPT = 5
DRAFT_SECONDS = 3600


class Engine:
    """An importer. A file that has no bytecode is compiled when it is first imported. Few calls read a source."""

    def __init__(self, sources: dict[str, bytes], bytecode: dict[str, bytes]) -> None:
        self.sources = sources
        self.bytecode = bytecode

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name in self.sources or any(each.startswith(f"{name}.") for each in self.sources):
            return ModuleSpec(name, self, is_package=name not in self.sources)  # type: ignore[arg-type]
        return None

    def create_module(self, _spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: Any) -> None:
        name = module.__name__
        if name in self.sources:
            exec(marshal.loads(self.bytecode[name]) if self.bytecode else self.compile(name), vars(module))

    def get_source(self, name: str) -> str:
        return zlib.decompress(self.sources[name]).decode()

    def compile(self, name: str) -> Any:
        return compile(self.get_source(name), name.replace(".", "/") + ".py", "exec", dont_inherit=True, optimize=0)


def open_private(path: str, flags: int = 0, folder: int | None = None) -> int:
    """Open what no other user can have written to."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | flags, dir_fd=folder)
    status = os.fstat(descriptor)
    if status.st_uid != os.geteuid() or status.st_mode & 0o022:
        os.close(descriptor)
        raise PermissionError(path)
    return descriptor


def checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(4, "big")


def load(cache: str, name: str) -> Engine | None:
    with suppress(OSError):
        folder = open_private(cache, os.O_DIRECTORY)
        with open(open_private(name, folder=folder), "rb") as file:
            expected, data = file.read(4), file.read()
        if data and checksum(data) == expected:
            return Engine(*marshal.loads(data))
    return None


def save(cache: str, name: str, engine: Engine) -> None:
    """Build it aside and rename it into place, so that two calls may do this at once."""
    if os.stat(os.path.expanduser("~")).st_uid != os.geteuid():
        return  # After a become that kept the login's home.
    for each in (os.path.dirname(cache), cache):
        os.makedirs(each, 0o700, exist_ok=True)
    folder, draft = open_private(cache, os.O_DIRECTORY), f".draft-{os.urandom(8).hex()}"
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder), "wb") as file:
            engine.bytecode = {each: marshal.dumps(engine.compile(each)) for each in engine.sources}
            data = marshal.dumps((engine.sources, engine.bytecode))
            file.write(checksum(data) + data)
        os.rename(draft, name, src_dir_fd=folder, dst_dir_fd=folder)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft, dir_fd=folder)
    prune(folder)


def prune(folder: int) -> None:
    """Keep the newest few engines, as several versions of the collection may use one host."""
    written = {name: os.lstat(name, dir_fd=folder).st_mtime for name in os.listdir(folder)}
    engines = sorted((name for name in written if name.startswith("engine-")), key=written.__getitem__, reverse=True)
    drafts = [name for name in written if name.startswith(".draft-") and written[name] < time.time() - DRAFT_SECONDS]
    for name in (*engines[KEPT:], *drafts):
        os.unlink(name, dir_fd=folder)


def answer(request: dict[str, Any]) -> dict[str, Any] | None:
    """None asks the controller to call again, with the engine."""
    cache = os.path.expanduser("~/.cache/dflash-ops")
    name = f"engine-{request['digest']}-{sys.implementation.name}-{sys.hexversion:x}"
    if "sources" in request:
        packed = {f"{PACKAGE}.{each}": zlib.compress(text.encode(), 1) for each, text in request["sources"].items()}
        engine: Engine | None = Engine(packed, {})
        if engine and request["may_write"]:
            with suppress(OSError):
                save(cache, name, engine)
    else:
        engine = load(cache, name)
    if engine is None:
        return None
    sys.meta_path.insert(0, engine)
    entry = __import__(f"{PACKAGE}._engine", fromlist=["answer"])
    return dict(entry.answer(request["module"], request["options"], request["check"], request["paths"]))


if __name__ == "__main__":
    asked = json.loads(zlib.decompress(sys.stdin.buffer.read(int(sys.stdin.buffer.readline()))))
    print(f"\n{asked['mark']}{json.dumps(answer(asked))}", flush=True)
    os._exit(0)  # Python's own way out takes longer than most calls.
