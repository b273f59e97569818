# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Which files of a release are text to keep and to show, and which are only named."""

from __future__ import annotations

import os
import re
from typing import Iterable, NamedTuple, Union

from . import _tree

LARGEST = 512 << 10
_FIRST_LOOK = 8 << 10
_SECRET_FILE = (
    r"(?i)\.env(\..*|rc)?|.*\.(env|pem|key)|id_(rsa|dsa|ecdsa|ed25519)|\.(netrc|pypirc|npmrc|pgpass)"
    r"|(.*[-_.])?(credentials|secrets?)(\.(json|ya?ml|toml|ini|txt))?|\.?(.*_)?token(\.txt)?"
)


class Named(NamedTuple):
    """In place of a content that is not shown."""

    why: str


Content = Union[bytes, Named]

BINARY = Named("binary")
LARGE = Named("large")
SECRET = Named("may hold secrets")
NOT_KEPT = Named("its content was not kept")
TOO_MUCH = Named("the patch is too long")


def may_hold_secrets(path: str) -> bool:
    """Redaction knows only the job's environment, which is just what such a file is used instead of."""
    return bool(re.fullmatch(_SECRET_FILE, os.path.basename(path)))


def hash_of(content: bytes) -> str:
    hasher = _tree.new_hasher()
    hasher.update(content)
    return hasher.hexdigest()


def read(path: str, digest: str) -> Content:
    """The file, if it is text and still has the content that was shipped."""
    try:
        # The job may have put a pipe in its place.
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            content = file.read(_FIRST_LOOK) or b""
            if b"\0" in content:
                return BINARY
            if os.fstat(file.fileno()).st_size > LARGEST:
                return LARGE
            content += file.read(LARGEST) or b""
    except OSError:
        return NOT_KEPT
    if hash_of(content) != digest:
        return NOT_KEPT
    return BINARY if b"\0" in content else content


def edits_first(paths: Iterable[str], old: _tree.Tree, new: _tree.Tree) -> list[str]:
    """Where there is no room for all, an edit matters more than a folder that came or went."""
    return sorted(paths, key=lambda path: (path not in old or path not in new, path.count("/"), path))
