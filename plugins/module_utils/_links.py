# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Fixed paths outside the release that follow the running one. ``links.json`` knows what each one displaced."""

from __future__ import annotations

import os
import time
from typing import Mapping

from ._errors import OpsError
from ._marker import absolute
from ._processes import read_link
from ._store import Store, point, write_record

_NAME = "links.json"


def resolve(links: Mapping[str, str]) -> dict[str, str]:
    return {absolute(path): os.path.normpath(inside) for path, inside in links.items()}


def check(store: Store, links: Mapping[str, str], release_folder: str | None) -> None:
    for path, inside in links.items():
        if (
            not release_folder
            or inside.startswith(("/", "../"))
            or not os.path.exists(os.path.join(release_folder, inside))
        ):
            raise OpsError(f"deploy_links: {path} should lead to {inside}, which is not in the release")
        if os.path.commonpath([path, store.state_dir]) in (path, store.state_dir):
            raise OpsError(f"deploy_links: {path} overlaps the state folder {store.state_dir}: choose another path")
        if not os.access(os.path.dirname(path), os.W_OK):
            raise OpsError(f"deploy_links: the folder of {path} is missing or cannot be written to")


def switch(store: Store, links: Mapping[str, str], release_folder: str | None) -> None:
    """Make exactly these links. Whatever is in the way is kept, and returns when its link is no longer wanted."""
    backups: dict[str, str | None] = (store.read(_NAME, {"backups": dict}) or {}).get("backups", {})
    if not backups and not links:
        return
    for path in set(backups) - set(links):
        backup = backups.pop(path)
        if read_link(path).startswith(store.folder + os.sep):
            os.unlink(path)
        if backup and os.path.lexists(backup) and not os.path.lexists(path):
            os.rename(backup, path)
    in_the_way = [
        path for path in links if os.path.lexists(path) and not read_link(path).startswith(store.state_dir + os.sep)
    ]
    displaced = {path: unused_name(f"{path}.backup-{time.strftime('%Y%m%d-%H%M%S')}") for path in in_the_way}
    write_record(store.path(_NAME), {"backups": {**dict.fromkeys(links), **backups, **displaced}})
    for path, backup in displaced.items():
        os.rename(path, backup)
        store.warn(f"{path} is now a link into the release; what was there is kept as {backup}")
    for path, inside in links.items():
        point(path, os.path.normpath(os.path.join(release_folder or "", inside)))


def unused_name(path: str) -> str:
    name, count = path, 0
    while os.path.lexists(name):
        count += 1
        name = f"{path}.{count}"
    return name
