# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Which code is an installed library's. All other code is the user's, and an editable install is too."""

from __future__ import annotations

import os
import site
import sys
from functools import lru_cache

STANDARD_FOLDER = os.path.realpath(os.path.dirname(os.__file__))


@lru_cache(maxsize=None)
def package_folders() -> tuple[str, ...]:
    known = {*site.getsitepackages(), *site.getsitepackages([sys.base_prefix]), site.getusersitepackages()}
    return tuple(each for each in sys.path if each in known or each.endswith(("/site-packages", "/dist-packages")))


@lru_cache(maxsize=None)
def _roots() -> tuple[str, ...]:
    """Debian links sitecustomize.py to /etc."""
    compiled = [each for each in sys.path if each.endswith("/lib-dynload")]
    return (*(f"{os.path.realpath(each)}/" for each in (STANDARD_FOLDER, *compiled, *package_folders())), "/etc/python")


def is_installed(path: str) -> bool:
    return f"{os.path.realpath(path)}/".startswith(_roots())


def is_of_a_package(path: str) -> bool:
    """As opposed to the standard library, which is quick to import."""
    return is_installed(path) and path.startswith(package_folders())
