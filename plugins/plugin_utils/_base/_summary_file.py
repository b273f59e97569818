# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The file that ``summary_json`` names."""

from __future__ import annotations

import json
import os
import tempfile
import time
from contextlib import suppress
from typing import Any, Mapping, NamedTuple

from ...module_utils._base._errors import OpsError
from ...module_utils._base._text import printable
from ._own_files import JSON_MARK

FORMAT = 1


class SummaryFile(NamedTuple):
    path: str
    playbook: str | None
    check: bool
    began_at: float

    def write_headline(self, outcome: str, headline: str, finished: bool) -> None:
        """For a play that has no summary, or none yet."""
        self.write({"ok": False, "outcome": outcome, "headline": headline, "text": headline}, finished)

    def write(self, summary: Mapping[str, Any], finished: bool = True) -> None:
        about = {**JSON_MARK, "format": FORMAT, "playbook": self.playbook, "check": self.check, "finished": finished}
        times = {"began_at": self.began_at, "ended_at": time.time() if finished else None}
        path = os.path.realpath(os.path.expanduser(self.path))
        if self.path.endswith("/") or (os.path.exists(path) and not os.path.isfile(path)):
            raise OpsError(f"summary_json: {printable(self.path)} is a folder, a device or a pipe: name a file")
        try:
            _replace(path, json.dumps({**about, **times, **summary}, indent=2) + "\n")
        except OSError as error:
            with suppress(OSError):
                os.unlink(path)  # What is there is not what this play has to say.
            raise OpsError(f"summary_json: cannot write {printable(path)}: {error.strerror}") from None


def _replace(path: str, text: str) -> None:
    """In one step, so that a reader never sees a part."""
    folder = os.path.dirname(path)
    os.makedirs(folder, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(".part", ".", folder)
    try:
        with open(descriptor, "w") as file:
            file.write(text)
        os.replace(draft, path)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft)
