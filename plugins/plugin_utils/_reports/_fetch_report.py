# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""A run's files, or what fetch has copied of them."""

from __future__ import annotations

from ...module_utils._base._names import is_under_dfops
from ...module_utils._base._text import printable, size
from .._fleet import _fetches
from .._fleet._readings import Readings
from ._push_report import files, of_copies, refused
from ._report import Report


def present(readings: Readings, check: bool) -> Report:
    if refusal := _fetches.refusal(readings):
        return refused(dict.fromkeys(readings, refusal))
    lists = _fetches.of_the_run(readings)
    if not lists:
        return Report("no host could list its files")
    names = dict.fromkeys(
        each["run"] + f" ({printable(each['label'])})" * bool(each["label"]) for each in lists.values()
    )
    run = f"run {', '.join(names)}"
    if any(readings[host]["settings"]["fetch_dir"] and each["files"] for host, each in lists.items()):
        report = of_copies(readings, check)
        report.finding = f"{run}: {report.finding}"
        for host, each in report.data["hosts"].items():
            each["run"] = lists[host]["run"]
        return report
    rows = [
        {"HOST": host, "SIZE": size(total), "PATH": f"{path} ({files(count)})" if path.endswith("/") else path}
        for host, each in lists.items()
        for path, count, total in each["rows"]
    ]
    count, total = (sum(each[key] for each in lists.values()) for key in ("files", "bytes"))
    hidden = count - sum(number for each in lists.values() for _path, number, _total in each["rows"])
    notes = [f"{files(hidden)} more are not shown. Name a path or a glob to see them."] * bool(hidden)
    notes += [f"To copy them, {'add --to FOLDER' if is_under_dfops() else 'set fetch_dir'}."] * bool(count)
    hosts = {
        host: {
            **{key: each[key] for key in ("run", "files", "bytes")},
            "paths": [dict(zip(("path", "files", "bytes"), row)) for row in each["rows"]],
        }
        for host, each in lists.items()
    }
    return Report(f"{run} has {files(count)} ({size(total)})", rows, notes, {"hosts": hosts})
