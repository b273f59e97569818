# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Every Python of a job with ``launch_warm`` runs this first, as its sitecustomize. It leaves no trace in that Python.

The job's Python may be any, so this file keeps to old syntax, and imports the rest only where that can run.
"""

import os
import sys


def _start(folder, is_a_spare):  # type: (str, bool) -> None
    """The user's modules may bear the names of the standard library's, so ours are imported apart from them."""
    known, path = set(sys.modules), sys.path[:]
    standard = os.path.dirname(os.__file__)
    sys.path[:] = [folder] + [each for each in path if each.startswith(standard) or each.endswith("lib-dynload")]
    try:
        part = __import__("dflash_warm._warm." + ("_spare" if is_a_spare else "_stand_in"), fromlist=["start"])
    finally:
        sys.path[:] = path
        for name in set(sys.modules) - known:
            del sys.modules[name]
    part.start()


def _import_the_real_ones():  # type: () -> None
    own, site = sys.modules.pop(__name__), sys.modules["site"]
    site.execsitecustomize()
    sys.modules.setdefault(__name__, own)
    if site.ENABLE_USER_SITE:
        site.execusercustomize()


def _main():  # type: () -> None
    folder, is_a_spare = os.path.dirname(__file__), "DFLASH_OPS_SPARE" in os.environ
    try:
        sys.path[:] = [each for each in sys.path if each != folder]
        _import_the_real_ones()
        is_due = "DFLASH_OPS_WARM" in os.environ and sys.version_info >= (3, 8) and sys.argv[0] not in ("", "-", "-c")
        if is_a_spare or is_due:
            _start(folder, is_a_spare)
            is_a_spare = False
    except Exception:
        pass  # The start is cold.
    finally:
        if is_a_spare:
            os._exit(1)  # It must never go on to the program by itself.


if __name__ == "sitecustomize":
    _main()
