# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Ansible forks a worker for each host and task. What the main process has done before that, no worker repeats."""

from __future__ import annotations

import gc
import os
from contextlib import suppress
from pathlib import Path

from ansible.plugins.loader import action_loader, filter_loader, lookup_loader

from ...module_utils._base import _options

_TIMER_SLACK = Path("/proc/self/timerslack_ns")


def prepare() -> None:
    """Load the plugins that the roles use, and keep the collector off the memory that workers share."""
    for name in ("default", "length", "string"):
        filter_loader.get(name)
    lookup_loader.get("dflash.ops.still_waiting", class_only=True)
    action_loader.get("dflash.ops.job_call", class_only=True)
    for module in _options.MODULES:
        _options.spec(module)
    gc.freeze()
    gc.set_threshold(20_000)
    _spin_slowly()


def _spin_slowly() -> None:
    """While all workers are busy, the main process looks for a free one every 0.1 ms, which takes their CPU.

    With this slack, Linux lets each of its sleeps last up to 4 ms longer. Workers and jobs keep the usual slack.
    """
    with suppress(OSError):
        usual = _TIMER_SLACK.read_text()
        _TIMER_SLACK.write_text("4000000")
        os.register_at_fork(after_in_child=lambda: _TIMER_SLACK.write_text(usual))
