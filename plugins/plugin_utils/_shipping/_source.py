# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The code on the controller: its tree, where it stands in git, and the parcel that brings a host up to date."""

from __future__ import annotations

import gzip
import json
import os
import stat
from collections import Counter
from pathlib import PurePosixPath
from typing import IO, Any, Iterator, Mapping, NamedTuple, Sequence

from ...module_utils._base._errors import OpsError
from ...module_utils._base._text import printable, size
from ...module_utils._state import _tree
from ...module_utils._state._tree import Tree
from .._base import _own_files
from ._git_globs import excludes
from ._ignored import Ignored

RULES = ("exclude", "shared_paths", "max_mib", "max_files", "gitignore")
"""What ``scan`` takes after the path, by the names of job_release's options."""
_ALWAYS_EXCLUDED = (".git", "__pycache__")
_ENVIRONMENT_SIGNS = ("pyvenv.cfg", "conda-meta")


class Source(NamedTuple):
    root: str
    """The folder that the tree's paths start in."""
    tree: Tree
    digests: dict[str, str]
    bytes: int
    origin: dict[str, Any] = {}  # noqa: RUF012 - never changed in place
    ignored: Sequence[str] = ()
    """The files and folders that are shipped although git ignores them."""
    left_out: Sequence[str] = ()
    """Those that are not shipped because git ignores them."""


def scan(
    path: str, exclude: Sequence[str], shared: Mapping[str, str], max_mib: int, max_files: int, gitignore: bool = False
) -> Source:
    shared = {inside(inner): target and os.path.normpath(target) for inner, target in shared.items()}
    for pattern in exclude:
        if pattern.startswith("!"):
            raise OpsError(f"deploy_exclude: {pattern!r} cannot take files back in: list only what to leave out")
    root = os.path.realpath(path)
    ignored = Ignored(root, gitignore)
    if os.path.isdir(path):
        walk = _walk(root, "", [*_ALWAYS_EXCLUDED, *exclude], shared, ignored)
    else:
        root, walk = os.path.dirname(path), iter([(os.path.basename(path), os.stat(path))])
    found = _within_limits(walk, max_mib << 20, max_files)
    if not any(stat.S_ISREG(info.st_mode) for info in found.values()):
        rules = "deploy_exclude with deploy_gitignore" if gitignore else "deploy_exclude"
        raise OpsError(f"deploy_src: {path} has no files, or {rules} leaves none")
    tree = _without_our_own({name: _entry(root, name, info) for name, info in found.items()})
    found = {name: found[name] for name in tree}
    for inner, target in shared.items():
        _add_shared(tree, inner, target)
    total = sum(info.st_size for info in found.values() if stat.S_ISREG(info.st_mode))
    shipped, left_out = _shipped_of(ignored.paths, found), sorted(ignored.left_out, key=_visible_first)
    return Source(root, tree, _tree.bucket_digests(tree), total, ignored=shipped, left_out=left_out)


def _visible_first(path: str) -> tuple[bool, str]:
    return "/." in f"/{path}", path


def _without_our_own(entries: Mapping[str, str | None]) -> Tree:
    """Leave out our reports, whose entry is None, and the folders that hold nothing else."""
    tree = {name: entry for name, entry in entries.items() if entry}
    if len(tree) == len(entries):
        return tree
    emptied = {str(folder) for name in entries.keys() - tree.keys() for folder in PurePosixPath(name).parents}
    needed = {str(folder) for name in tree.keys() - emptied for folder in PurePosixPath(name).parents}
    return {name: entry for name, entry in tree.items() if name in needed or name not in emptied}


def _shipped_of(paths: set[str], found: Mapping[str, os.stat_result]) -> list[str]:
    """Those that are a shipped file or hold one. Hidden ones, such as .env, come first."""
    shipped = set()
    for name in (name for name, info in found.items() if paths and not stat.S_ISDIR(info.st_mode)):
        path = name
        while path and path not in paths:
            path = os.path.dirname(path)
        if path:
            shipped.add(path if path == name else f"{path}/")
    return sorted(shipped, key=lambda path: (not os.path.basename(path).startswith("."), path))


def _difference(source: Source, needs: Mapping[str, Any]) -> tuple[dict[str, str | None], dict[str | None, str]]:
    """The entries that change for a host that answered with ``needs``, and a file for each content that it lacks."""
    theirs: Tree = json.loads(needs["entries"])
    buckets = set(needs["buckets"])
    ours = {path: entry for path, entry in source.tree.items() if _tree.bucket(path) in buckets}
    changes = {path: ours.get(path) for path in {*ours, *theirs} if ours.get(path) != theirs.get(path)}
    alike = (entry for path, entry in source.tree.items() if path not in ours)
    held = {None, *map(_tree.content_hash, [*theirs.values(), *alike])}
    files = {_tree.content_hash(entry): os.path.join(source.root, path) for path, entry in ours.items()}
    return changes, {digest: path for digest, path in files.items() if digest not in held}


def pack(source: Source, needs: Mapping[str, Any], parcel: IO[bytes]) -> None:
    changes, files = _difference(source, needs)
    contents = [(digest, os.path.getsize(path)) for digest, path in files.items()]
    with gzip.GzipFile(fileobj=parcel, mode="wb", compresslevel=1) as stream:
        stream.write(json.dumps({"changes": changes, "contents": contents}).encode() + b"\n")
        for digest, length in contents:
            with open(files[digest], "rb") as file:
                for left in range(length, 0, -_tree.BLOCK):
                    stream.write(file.read(min(left, _tree.BLOCK)))


def _walk(
    root: str, prefix: str, exclude: Sequence[str], shared: Mapping[str, str], ignored: Ignored
) -> Iterator[tuple[str, os.stat_result]]:
    with os.scandir(os.path.join(root, prefix)) as listing:
        entries = list(listing)
    if prefix:
        entries = [entry for entry in entries if entry.name == _own_files.FOLDER_MARK] or entries
    ignored.enter(prefix, {entry.name for entry in entries})
    for entry in entries:
        name, is_folder = prefix + entry.name, entry.is_dir(follow_symlinks=False)
        if name in shared or any(excludes(pattern, name, is_folder) for pattern in exclude):
            continue
        if is_folder and any(os.path.exists(f"{entry.path}/{sign}") for sign in _ENVIRONMENT_SIGNS):
            continue
        if ignored.leaves_out(name):
            ignored.left_out.append(name + "/" * is_folder)
        elif is_folder:
            yield name, entry.stat()
            yield from _walk(root, f"{name}/", exclude, shared, ignored)
        elif entry.is_symlink() or entry.is_file():
            yield name, entry.stat(follow_symlinks=False)


def _within_limits(
    walk: Iterator[tuple[str, os.stat_result]], most_bytes: int, most_files: int
) -> dict[str, os.stat_result]:
    """List the source before reading any of it, and give up on one that is far too large."""
    found = {}
    sizes: Counter[str] = Counter()
    counts: Counter[str] = Counter()
    for name, info in walk:
        found[name] = info
        if not stat.S_ISDIR(info.st_mode):
            part = name.partition("/")[0]
            sizes[part] += info.st_size
            counts[part] += 1
        if len(found) > 2 * most_files + 10_000:
            break
    if sum(sizes.values()) > most_bytes:
        limit, largest = f"{size(most_bytes)} (deploy_max_mib)", sizes
    elif sum(counts.values()) > most_files or next(walk, None):
        limit, largest = f"{most_files:,} files (deploy_max_files)", counts
    else:
        return found
    parts = (f"{printable(part)} ({size(sizes[part])}, {counts[part]:,} files)" for part, _ in largest.most_common(5))
    raise OpsError(
        f"deploy_src is over the limit of {limit}. Its largest parts are {', '.join(parts)}. "
        "Leave them out with deploy_exclude or deploy_gitignore, or raise the limit"
    )


def _entry(root: str, name: str, info: os.stat_result) -> str | None:
    """None for a report of ours."""
    path, mode = os.path.join(root, name), f"{info.st_mode & 0o777:o}"
    if stat.S_ISDIR(info.st_mode):
        return f"d:{mode}"
    if stat.S_ISLNK(info.st_mode):
        return f"l:{_link_target(root, name)}"
    hasher = _tree.new_hasher()
    with open(path, "rb", buffering=0) as file:
        block = file.read(min(info.st_size + 1, _tree.BLOCK))
        if _own_files.is_ours(block) or os.path.basename(name) == _own_files.FOLDER_MARK:
            return None
        while block:
            hasher.update(block)
            block = file.read(min(info.st_size + 1, _tree.BLOCK))
    return f"f:{mode}:{hasher.hexdigest()}"


def _link_target(root: str, name: str) -> str:
    """A link into the source stays inside the release. Any other absolute one names a path on the host."""
    folder = os.path.dirname(os.path.join(root, name))
    target = os.readlink(os.path.join(root, name))
    if os.path.normpath(os.path.join(os.path.dirname(name), target)).partition("/")[0] not in ("", ".."):
        return target
    written = os.path.normpath(os.path.join(folder, target))
    for resolved in (written, os.path.realpath(written)):
        if os.path.commonpath([root, resolved]) == root:
            return os.path.relpath(resolved, folder)
    if not os.path.isabs(target):
        raise OpsError(
            f"deploy_src: the link {printable(name)} leads out of the source, to {printable(target)}, and would dangle "
            "on the host. Copy its target in, or list it in deploy_exclude or deploy_shared_paths"
        )
    return target


def inside(path: str) -> str:
    clean = os.path.normpath(path)
    if clean.partition("/")[0] in ("", ".", "..", "~"):
        raise OpsError(
            f"deploy_shared_paths: {path!r} is not inside the release. For storage elsewhere, write {{name: {path}}}"
        )
    return clean


def _add_shared(tree: Tree, inner: str, target: str) -> None:
    parent = inner
    while parent := os.path.dirname(parent):
        if not tree.setdefault(parent, "d:755").startswith("d:"):
            raise OpsError(f"deploy_shared_paths: {inner} lies under {parent}, which is not a folder of the release")
    if inner in tree:
        raise OpsError(f"deploy_shared_paths: {inner} is, or holds, another path of the release")
    tree[inner] = f"s:{target}"
