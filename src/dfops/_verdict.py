# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""From a play's summary to the exit code. docs/summary.md lists the codes and the keys."""

from __future__ import annotations

import json
import time
from pathlib import Path
from typing import Any

Summary = dict[str, Any]

# Python exits with 1 when it crashes, and click with 2 for a wrong command line.
CODES = {"well": 0, "needs_attention": 1, "refused": 2, "brought_back": 3}
NOT_KEPT = 4
MARK = {"generator": "dflash.ops"}
"""A file that begins with it is not shipped."""


def without_a_play(outcome: str, headline: str, playbook: str | None = None, check: bool = False) -> Summary:
    """A summary in the shape of a playbook's, for when there is none."""
    now = time.time()
    about = {"format": 1, "playbook": playbook, "check": check, "finished": True, "began_at": now, "ended_at": now}
    return {**about, "ok": outcome == "well", "outcome": outcome, "headline": headline, "text": headline}


def prepare(file: Path, playbook: str, check: bool) -> None:
    """What holds until a play replaces it. A play that cannot write its summary removes the file."""
    headline = "Ansible ended before the play began, and has said why. Nothing was changed."
    file.write_text(json.dumps(without_a_play("refused", headline, playbook, check)))


def read(file: Path, playbook: str, check: bool) -> Summary:
    try:
        summary: Summary = json.loads(file.read_bytes())
    except FileNotFoundError:
        headline = "The play could not write its summary. dfops status shows how the job stands."
        return without_a_play("needs_attention", headline, playbook, check)
    return summary


def exit_code(summary: Summary) -> int:
    code = CODES[summary["outcome"]]
    trial = summary.get("trial") or summary.get("sweep")
    if not trial or trial["kept"] or summary["check"] or summary["outcome"] not in ("well", "brought_back"):
        return code
    has_failed = any(host["error"] for host in summary["hosts"].values())
    return code if has_failed else NOT_KEPT
