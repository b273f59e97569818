# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What is kept of a pruned release, so that its runs can still be compared with any other, and started again.

``archive/<release>.json`` names the parts of its tree, and ``archive/objects/<hash>`` holds each part and each text,
compressed. A text is put there only when the release that lives on lacks it. That one hands it on in its turn, so an
edit costs one file, and starting a run costs nothing.
"""

from __future__ import annotations

import json
import os
import zlib
from contextlib import suppress
from typing import Iterator, NamedTuple

from .._base._file_names import locate
from . import _releases, _texts, _tree
from ._releases import Release
from ._store import Store, write_record
from ._texts import Content, Named
from ._tree import Tree

_SHAPE = {"parts": list, "named": dict}
_MOST_FILES = 1000
_MOST_BYTES = 16 << 20


class Code(NamedTuple):
    tree: Tree
    named: dict[str, str]
    """By hash, why a content is not in the archive."""


def id_of(release: str) -> str:
    """A second copy of the same code has a suffix."""
    return release.partition(".")[0]


def keep(store: Store, release: Release, heir: Release | None) -> None:
    """Before a release is removed. ``heir`` is one that stays. The caller holds the store's lock."""
    for folder in ("archive", "archive/objects"):
        os.makedirs(store.path(folder), 0o700, exist_ok=True)
    staying = heir.intact() if heir else {}
    held = {None, *(_tree.content_hash(entry) for path, entry in staying.items() if not _texts.may_hold_secrets(path))}
    going = [path for path, entry in release.tree.items() if _tree.content_hash(entry) not in held]
    named, room = {}, _MOST_BYTES
    for path in _texts.edits_first(going, release.tree, staying)[:_MOST_FILES]:
        digest = _tree.content_hash(release.tree[path])
        if digest and room > 0 and not _texts.may_hold_secrets(path):
            content = _texts.read(locate(release.folder, path), digest)
            if isinstance(content, Named):
                named[digest] = content.why
            else:
                _put(store, content)
                room -= len(content)
    parts = [_put(store, part) for part in _parts(release.tree)]
    write_record(store.path("archive", f"{id_of(release.name)}.json"), {"parts": parts, "named": named})


def _parts(tree: Tree) -> Iterator[bytes]:
    """A bucket each, so that releases share those in which nothing has changed."""
    buckets: dict[str, Tree] = {}
    for path, entry in tree.items():
        buckets.setdefault(_tree.bucket(path), {})[path] = entry
    return (json.dumps(bucket, sort_keys=True).encode() for bucket in buckets.values())


def _put(store: Store, content: bytes) -> str:
    digest = _texts.hash_of(content)
    if _get(store, digest) is None:
        path = store.path("archive", "objects", digest)
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
            file.write(zlib.compress(content))
    return digest


def _get(store: Store, digest: str) -> bytes | None:
    """One that was cut short or damaged counts as absent."""
    with suppress(OSError, zlib.error), open(store.path("archive", "objects", digest), "rb") as file:
        content = zlib.decompress(file.read())
        if _texts.hash_of(content) == digest:
            return content
    return None


class Library:
    """The code of all of a job's releases, pruned or not."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._unopened = _releases.newest_first(store)
        self._files: dict[str | None, list[str]] = {}

    def code(self, release: str) -> Code | None:
        if found := next(_releases.newest_first(self._store, id_of(release)), None):
            return Code(found.tree, {})
        record = self._store.read(f"archive/{id_of(release)}.json", _SHAPE)
        if record is None:
            return None
        tree: Tree = {}
        for digest in record["parts"]:
            part = _get(self._store, digest)
            if part is None:
                return None
            tree.update(json.loads(part))
        return Code(tree, record["named"])

    def content(self, digest: str) -> Content:
        archived = _get(self._store, digest)
        if archived is not None:
            return archived
        found = (_texts.read(path, digest) for path in self._copies(digest))
        return next((content for content in found if content != _texts.NOT_KEPT), _texts.NOT_KEPT)

    def restore(self, digest: str, target: str) -> bool:
        """Write this content to a new file, whatever its kind and size. False if nothing here has it."""
        with open(target, "xb") as file:
            if (archived := _get(self._store, digest)) is not None:
                file.write(archived)
                return True
            for path in filter(os.path.isfile, self._copies(digest)):
                hasher = _tree.new_hasher()
                file.truncate(file.seek(0))
                with open(path, "rb") as copy:
                    while block := copy.read(_tree.BLOCK):
                        hasher.update(block)
                        file.write(block)
                if hasher.hexdigest() == digest:
                    return True
        return False

    def _copies(self, digest: str) -> Iterator[str]:
        """Releases are opened only as far back as is needed."""
        yield from self._files.get(digest, ())
        for release in self._unopened:
            paths = {_tree.content_hash(entry): path for path, entry in release.tree.items()}
            for each, path in paths.items():
                self._files.setdefault(each, []).append(locate(release.folder, path))
            if digest in paths:
                yield self._files[digest][-1]
