# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What an approval covers of one host, besides the code that is staged there."""

from __future__ import annotations

import hashlib
from pathlib import Path
from typing import Any, Mapping

from ...module_utils._base._errors import OpsError
from ...module_utils._base._setting_row import CONTROLLER_PATH
from ...module_utils._base._settings import SETTINGS
from ...module_utils._state import _tree
from .._calls._action import Action
from .._settings import _guard
from .._settings._variables import HOOKS

_COVERED = [
    name
    for name, row in SETTINGS.items()
    if row.readers & {"deploy", "pivot"} and row.form is not CONTROLLER_PATH and name != "pivot_approved"
]
_MACHINE = ("ansible_host", "ansible_port", "ansible_user", "proxmox_vmid")


def digest(action: Action, inputs: Mapping[str, Any], ranks: Mapping[str, str]) -> str:
    """Files count by their content, since each job of a workflow has its own copy of the project."""
    settings = {name: inputs[name] for name in _COVERED if name in inputs}
    machine = [str(action.settings.typed(name)) for name in _MACHINE]
    hooks = [_content(action, hook) for hook in HOOKS]
    variants = action.settings["sweep_variants"].items()
    return _tree.digest(
        [settings, action.settings.env, _guard.sealed(action.settings), ranks, machine, hooks, *variants], 32
    )


def _content(action: Action, hook: str) -> str | None:
    if not action.settings[hook]:
        return None
    try:
        return hashlib.sha256(Path(action.locate(hook, action.settings[hook])).read_bytes()).hexdigest()
    except (OpsError, OSError):
        return "unreadable"  # A deploy runs no hook, so it does not need one. The pivot says what is wrong.
