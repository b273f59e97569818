# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Ansible's loader compiles a collection's files at every run. This has Python keep the bytecode of ours.

It goes to Ansible's home, since ``ansible-galaxy collection verify`` would take a ``__pycache__`` for a change.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location
from types import CodeType
from typing import Sequence

from ansible import constants

_PACKAGES = tuple(f"{__name__.rpartition('.')[0]}.{name}." for name in ("plugin_utils", "module_utils"))


class _Loader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType | None:
        before = sys.pycache_prefix
        sys.pycache_prefix = before or os.path.join(constants.ANSIBLE_HOME, "dflash-ops-bytecode")
        try:
            return super().get_code(fullname)
        finally:
            sys.pycache_prefix = before


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, _target: object = None) -> ModuleSpec | None:
        for folder in path if path and name.startswith(_PACKAGES) else ():
            if os.path.isfile(file := os.path.join(folder, f"{name.rpartition('.')[2]}.py")):
                return spec_from_file_location(name, file, loader=_Loader(name, file))
        return None


if __name__.startswith("ansible_collections."):
    sys.meta_path.insert(0, _Finder())
