# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Building a release's folder from a parcel and the release before it, or from the archive."""

from __future__ import annotations

import gzip
import json
import os
import shutil
import zlib
from typing import IO, Any, Mapping

from .._base._errors import OpsError
from .._base._file_names import locate, on_disk
from .._base._text import printable, some
from .._state import _tree
from .._state._archive import Library
from .._state._releases import Release, stamp, storage
from .._state._store import Store
from .._state._tree import Tree

_CHANGED_MEANWHILE = "the source or the host's last release changed during the copy: run it again"


def build(folder: str, release_id: str, base: Release | None, parcel: IO[bytes], store: Store) -> Tree:
    """Fill an empty folder and return its tree.

    Unchanged files are copied, never hard-linked: a job that rewrote one would change it in every release.
    """
    old = base.intact() if base else {}
    sources = {_tree.content_hash(entry): locate(base.folder, path) for path, entry in old.items()} if base else {}
    try:
        with gzip.GzipFile(fileobj=parcel) as stream:
            header = json.loads(stream.readline())
            tree = {path: entry for path, entry in {**old, **header["changes"]}.items() if entry}
            if _tree.release_id(_tree.bucket_digests(tree)) != release_id:
                raise OpsError(_CHANGED_MEANWHILE)
            _make_folders(folder, tree)
            first_use = {_tree.content_hash(entry): locate(folder, path) for path, entry in tree.items()}
            for digest, size in header["contents"]:
                _receive(stream, first_use[digest], digest, size)
                sources[digest] = first_use[digest]
    except (EOFError, ValueError, zlib.error, gzip.BadGzipFile):
        raise OpsError("the code arrived incomplete or damaged: run it again") from None
    _fill(folder, tree, sources, store)
    return tree


def rebuild(store: Store, name: str, folder: str) -> Tree:
    """Fill an empty folder with a pruned release, from the archive and from the releases that are left."""
    library = Library(store)
    code = library.code(name)
    sources: dict[str | None, str] = {}
    lacking = []
    _make_folders(folder, code.tree if code else {})
    for path, entry in code.tree.items() if code else ():
        digest = _tree.content_hash(entry)
        if digest and digest not in sources:
            sources[digest] = locate(folder, path)
            lacking += [] if library.restore(digest, sources[digest]) else [path]
    if lacking or not code:
        why = f", and its archive lacks {printable(some(lacking))}" if lacking else ""
        raise OpsError(f"release {name} is no longer on this host{why}: deploy its code again, and see deploy_keep")
    _fill(folder, code.tree, sources, store)
    return code.tree


def _fill(folder: str, tree: Tree, sources: Mapping[str | None, str], store: Store) -> None:
    files = {locate(folder, path): entry for path, entry in tree.items() if entry.startswith("f:")}
    for target, entry in files.items():
        source = sources[_tree.content_hash(entry)]
        if source != target:
            shutil.copyfile(source, target)
        os.chmod(target, int(entry.split(":")[1], 8) | 0o400)
    links = {path: on_disk(entry[2:]) for path, entry in tree.items() if entry.startswith("l:")}
    for path, target in {**links, **storage(store, tree)}.items():
        os.symlink(target, locate(folder, path))


def record(folder: str, tree: Tree, findings: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Without ``findings``, the code is yet to be checked."""
    findings = findings or {"interpreter": "-", "faults": {}, "imports": {}}
    stamps = {path: stamp(locate(folder, path)) for path in tree}
    return {"tree": tree, "stamps": stamps, "holds_output": False, **findings}


def feign_storage(store: Store, release: Release) -> None:
    """In check mode's throw-away release, an empty folder stands for storage that a real run would make."""
    for path, target in storage(store, release.tree).items():
        if not os.path.exists(target):
            os.unlink(locate(release.folder, path))
            os.mkdir(locate(release.folder, path))


def _make_folders(folder: str, tree: Tree) -> None:
    for path, entry in sorted(tree.items()):
        parent, _slash, name = path.rpartition("/")
        if name in ("", ".", "..") or path.startswith("/") or (parent and not tree.get(parent, "").startswith("d:")):
            raise OpsError(f"{path!r} is not a path inside the release")
        if entry.startswith("d:"):
            os.mkdir(locate(folder, path))
            os.chmod(locate(folder, path), int(entry[2:], 8) | 0o700)


def _receive(stream: gzip.GzipFile, target: str, digest: str, size: int) -> None:
    hasher = _tree.new_hasher()
    with open(target, "xb") as file:
        for left in range(size, 0, -_tree.BLOCK):
            block = stream.read(min(left, _tree.BLOCK))
            hasher.update(block)
            file.write(block)
    if hasher.hexdigest() != digest:
        raise OpsError(_CHANGED_MEANWHILE)
