# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The options of Ansible's ssh connection, for a plugin built on it.

They differ between versions of ansible-core and the ssh plugin fails without its own, so they are read, not copied.
"""

from __future__ import annotations

import json
from typing import Any

from ansible.module_utils.common.yaml import yaml_load
from ansible.plugins.connection import ssh


def _without_history(entry: Any) -> Any:
    """Leave out ansible-core's version numbers, which would be read as this collection's."""
    if isinstance(entry, dict):
        return {key: _without_history(value) for key, value in entry.items() if not key.startswith("version_added")}
    if isinstance(entry, list):
        return [_without_history(value) for value in entry]
    return entry


def _options() -> dict[str, Any]:
    documented = yaml_load(ssh.DOCUMENTATION)["options"]
    options = {name: _without_history(option) for name, option in documented.items() if "deprecated" not in option}
    for name, option in options.items():
        option["description"] = f"As C({name}) of the P(ansible.builtin.ssh#connection) connection, for the node."
    for name in options.keys() & {"use_tty", "ssh_transfer_method", "sftp_batch_mode"}:
        options[name]["description"] = "Has no effect: there is never a terminal, and files go through a pipe."
    return options


class ModuleDocFragment:
    DOCUMENTATION = json.dumps({"options": _options()})
