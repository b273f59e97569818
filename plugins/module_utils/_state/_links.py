# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Fixed paths that lead to the running code. ``links.json`` knows what each one displaced."""

from __future__ import annotations

import itertools
import os
import re
import time
from contextlib import suppress
from typing import Iterable, Mapping

from .._base._errors import OpsError
from .._base._file_names import holds, on_disk
from .._base._marker import absolute
from .._process._processes import read_link
from ._store import WORK, Store, point, update_record

_NAME = "links.json"


def resolve(links: Mapping[str, str]) -> dict[str, str]:
    return {absolute(path): os.path.normpath(on_disk(inside)) for path, inside in links.items()}


def check(store: Store, links: Mapping[str, str], release_folder: str | None) -> None:
    for path, inside in links.items():
        leaves = inside.partition("/")[0] in ("", "..")
        if not release_folder or leaves or not os.path.exists(os.path.join(release_folder, inside)):
            raise OpsError(f"deploy_links: {path} should lead to {inside}, which is not in the release")
        if holds(path, store.state_dir) or holds(store.state_dir, path):
            raise OpsError(f"deploy_links: {path} overlaps the state folder {store.state_dir}: choose another path")
        check_spared([path], [absolute("~"), *(other for other in links if other != path)])
        if os.path.ismount(path):
            raise OpsError(f"deploy_links: {path} is a mount point, which cannot be moved aside: choose another path")
        if not os.access(os.path.dirname(path), os.W_OK) or not os.path.isdir(os.path.dirname(path)):
            raise OpsError(f"deploy_links: the folder of {path} is missing or cannot be written to")


def check_spared(links: Iterable[str], needed: Iterable[str]) -> None:
    """A link moves a folder in its way aside, with all that is in it."""
    for path, other in itertools.product(links, needed):
        if holds(path, other):
            raise OpsError(f"deploy_links: {path} would displace {other}, which the job needs: link single files")


def switch(store: Store, links: Mapping[str, str], code_folder: str | None) -> None:
    """Make exactly these links. Whatever is in the way is kept, and returns when its link is no longer wanted."""
    before = _backups(store)
    backups = {path: before.get(path) for path in links}
    for path in set(before) - set(links):
        if holds(os.path.dirname(store.folder), read_link(path)):
            os.unlink(path)
        backup = before[path]
        if backup and os.path.lexists(backup) and not os.path.lexists(path):
            os.rename(backup, path)
    in_the_way = [path for path in links if os.path.lexists(path) and not holds(store.state_dir, read_link(path))]
    # Hosts that share a home folder do this at the same moment, and a rename would overwrite the other's backup.
    displaced = {path: f"{path}.backup-{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(3).hex()}" for path in in_the_way}
    if {**backups, **displaced} != before:
        update_record(store.path(_NAME), backups={**backups, **displaced})
    for path, backup in displaced.items():
        with suppress(FileNotFoundError):
            os.rename(path, backup)
            store.warn(f"{path} is now a link to the job's code; what was there is kept as {backup}")
    for path, inside in links.items():
        point(path, os.path.normpath(os.path.join(code_folder or "", inside)))


def in_place(store: Store, links: Mapping[str, str], release: str | None) -> bool:
    """Whether the links lead to this code. Where hosts share a home folder, that may be another host's copy of it."""
    code = (release or "").partition(".")[0]
    own = rf"(?:{WORK}|releases/{code}(?:\.\d+)?)"
    copy = re.compile(rf"{re.escape(os.path.dirname(store.folder))}/[^/]+/{own}(?:/(.*))?")
    found = {path: copy.fullmatch(read_link(path)) for path in links}
    return all(match and (match[1] or ".") == links[path] for path, match in found.items())


def targets(store: Store) -> list[str]:
    """Where the job's links lead now."""
    return [read_link(path) for path in _backups(store)]


def unused_name(path: str) -> str:
    name, count = path, 0
    while os.path.lexists(name):
        count += 1
        name = f"{path}.{count}"
    return name


def _backups(store: Store) -> dict[str, str | None]:
    return dict((store.read(_NAME, {"backups": dict}) or {}).get("backups", {}))
