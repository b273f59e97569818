# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Importing this halves the time that the rest of this folder takes to load on a host.

Ansible sends it as source in a zip file, and zipimport compiles each file twice: first only to learn its name.
"""

from __future__ import annotations

import os
import sys
from zipimport import zipimporter

_FOLDER = os.path.dirname(__file__)


class _Importer(zipimporter):
    def get_filename(self, fullname: str) -> str:
        return os.path.join(_FOLDER, fullname.rpartition(".")[2] + ".py")


if isinstance(sys.path_importer_cache.get(_FOLDER), zipimporter):
    sys.path_importer_cache[_FOLDER] = _Importer(_FOLDER)
