# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""How the command of exec has ended."""

from __future__ import annotations

from ...module_utils._base._text import some
from .._base._table import by_hosts
from .._fleet._readings import Readings
from ._push_report import refused
from ._report import Report


def present(readings: Readings, check: bool) -> Report:
    if refusals := {host: reading["refusal"] for host, reading in readings.items() if "refusal" in reading}:
        return refused(refusals)
    done = {host: reading["done"] for host, reading in readings.items() if "done" in reading}
    problems = {host: f"exited with status {each['status']}" for host, each in done.items() if each["status"]}
    data = {"hosts": {host: {key: each.get(key) for key in ("status", "run", "folder")} for host, each in done.items()}}
    if any(reading["error"] for reading in readings.values()):
        return Report("FAILED", notes=by_hosts(problems.items(), list(readings)), data=data, problems=problems)
    if check:
        return Report(f"would run in {some(sorted({each['folder'] for each in done.values()}))}", data=data)
    finding = "; ".join(by_hosts(problems.items(), list(readings))) or f"exited with status 0 on {some(list(done))}"
    return Report(finding, data=data, problems=problems, outcome="needs_attention" if problems else "well")
