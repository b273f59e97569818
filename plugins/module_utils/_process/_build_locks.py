# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The lock that PyTorch holds while it builds an extension. Left behind, it makes every later start wait for ever."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import Any, Iterable, Iterator, Mapping

from ._processes import Process, read


def held_by(processes: Iterable[Process]) -> Iterator[dict[str, Any]]:
    """It is an empty file, held open. A file that is meant to stay would be locked with flock or fcntl."""
    for process in processes:
        for descriptor, path in process.open_files():
            if path.endswith("/lock") and _is_in_a_build_folder(path):
                with suppress(OSError):
                    found = os.stat(descriptor)
                    if not found.st_size and b"\nlock:" not in read(descriptor.replace("/fd/", "/fdinfo/")):
                        yield {"path": path, "device": found.st_dev, "inode": found.st_ino, "build": found.st_mtime_ns}


def remove(left_by: Iterable[Mapping[str, Any]]) -> None:
    """Once their holders have gone. A lock that another build has taken since is another file, or a newer one."""
    for entry in left_by:
        with suppress(OSError):
            found = os.lstat(entry["path"])
            is_the_same = (found.st_ino, found.st_mtime_ns) == (entry["inode"], entry["build"])
            if is_the_same and not found.st_size and entry["path"].endswith("/lock"):
                os.unlink(entry["path"])


def _is_in_a_build_folder(path: str) -> bool:
    return "torch_extensions" in path or os.path.exists(os.path.join(os.path.dirname(path), "build.ninja"))
