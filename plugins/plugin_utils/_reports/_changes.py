# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The hosts' changes as the fleet's, and the words for them that the terminal and the page share."""

from __future__ import annotations

import json
from typing import Any, Dict, Iterable, Mapping, Sequence

from ...module_utils._base._text import some
from .._fleet._readings import Readings
from ._history import Row

Changes = Dict[str, Any]
Part = Mapping[str, Any]

NOTHING = "The code, the settings and the environment are the same."


def combine(by_host: Mapping[str, Part]) -> Changes:
    """Each distinct change once, with the ``hosts`` that have it."""
    hosts = by_host.items()
    return {
        "hosts": list(by_host),
        "since": list(dict.fromkeys(change["since"] for change in by_host.values())),
        "settings": _once((host, each) for host, change in hosts for each in change["settings"]),
        "environment": _once((host, each) for host, change in hosts for each in change["environment"]),
        "code": _once((host, change["code"]) for host, change in hosts if change["code"]),
    }


def attach(rows: Sequence[Row], readings: Readings) -> None:
    """Give the rows of a history their ``changes``. A job's first run has none."""
    for row in rows:
        found = {host: readings[host].get("changes", {}).get(row["id"]) for host in row["hosts"]}
        known = {host: change for host, change in found.items() if change}
        row["changes"] = combine(known) if known else None


def _once(parts: Iterable[tuple[str, Part]]) -> list[dict[str, Any]]:
    distinct: dict[str, dict[str, Any]] = {}
    for host, part in parts:
        distinct.setdefault(json.dumps(part, sort_keys=True), {**part, "hosts": []})["hosts"].append(host)
    return list(distinct.values())


def where(part: Part, changes: Changes) -> str:
    return "" if part["hosts"] == changes["hosts"] else f" on {some(part['hosts'])}"


def in_short(changes: Changes) -> str:
    """Such as ``train.py, arguments, LR``."""
    files = [file["path"] for code in changes["code"] for file in code["files"]]
    code = [some(list(dict.fromkeys(files)), 3) or "the code"] if changes["code"] else []
    settings = dict.fromkeys(each["name"] for each in changes["settings"])
    variables = some(list(dict.fromkeys(each["name"] for each in changes["environment"])), 3)
    return ", ".join(filter(None, [*code, *settings, variables])) or "no change"


def about_setting(setting: Part, changes: Changes) -> str:
    return f"{setting['name'][0].upper()}{setting['name'][1:]}{where(setting, changes)}"


def environment(changes: Changes) -> str:
    return ", ".join(f"{each['name']} {each['change']}{where(each, changes)}" for each in changes["environment"])


def about_code(code: Part, changes: Changes) -> str:
    count = len(code["files"]) + code["more_files"]
    amount = f"cannot be shown, as {code['unknown']}" if code["unknown"] else f"{count} file{'s' * (count != 1)}"
    unlisted = f", of which {code['more_files']} are not listed" if code["more_files"] else ""
    return f"Code{where(code, changes)}, {code['before'] or 'none'} to {code['after'] or 'none'}: {amount}{unlisted}"


def about_file(file: Part) -> str:
    counts = f" +{file['added']} -{file['removed']}" if file["patch"] else ""
    return f"{file['change']}{counts}" + (f" ({file['note']})" if file["note"] else "")


def patch_lines(file: Part) -> list[str]:
    return [line.removesuffix("\r").expandtabs(4) for line in file["patch"].split("\n")[:-1]]
