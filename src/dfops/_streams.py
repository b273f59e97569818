# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Lending our own streams to the task of exec or shell, and ending as its command did."""

from __future__ import annotations

import json
import os
import termios
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from ._verdict import CODES, Summary

_DID_NOT_RUN = 255  # As with ssh.


@contextmanager
def lent(is_shell: bool, keep_off_stdout: bool) -> Iterator[dict[str, str]]:
    """What to add to Ansible's environment. A dumb terminal keeps its line of progress out of the command's output."""
    with ExitStack() as stack:
        streams: dict[str, int | str] = {}
        for name, own in {"input": 0, "output": 2 if keep_off_stdout else 1, "errors": 2}.items():
            streams[name] = copy = os.dup(own)
            os.set_inheritable(copy, True)
            stack.callback(os.close, copy)
        if is_shell:
            streams["terminal"] = os.environ.get("TERM", "dumb")
            stack.enter_context(suppress(termios.error))
            stack.callback(termios.tcsetattr, 0, termios.TCSADRAIN, termios.tcgetattr(0))  # Should Ansible be killed.
        yield {"DFLASH_OPS_STREAMS": json.dumps(streams), "TERM": "dumb"}


def exit_code(summary: Summary) -> int:
    """The highest of the hosts'."""
    statuses = [host["status"] or 0 for host in summary.get("hosts", {}).values()]
    if not statuses and summary["outcome"] == "refused":
        return CODES["refused"]
    return _DID_NOT_RUN if summary.get("errors") or not statuses else max(statuses)
