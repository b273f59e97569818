# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: job_call
short_description: Make a call that only the playbooks need (private)
version_added: 1.1.0
author: [The dflash.ops maintainers]
description:
  - Its action is also that of every other module. It runs their logic from the host's cache of bytecode.
  - It is private to the collection, and may change in any release.
extends_documentation_fragment:
  - dflash.ops.attributes
options:
  call:
    description: What to do.
    type: str
    required: true
  options:
    description: The options of that call.
    type: raw
  board:
    description: What M(dflash.ops.job_settings) returned under this name.
    type: dict
"""

EXAMPLES = r"""
- name: Give the run its guard
  dflash.ops.job_call:
    call: job_guard
    options: {name: train}
    board: "{{ __job.board }}"
"""

RETURN = ""

import json

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import _engine
from ..module_utils._base import _boundary

# Ansible ships only what is imported.
from ..module_utils._deploy import _background_build  # noqa: F401
from ..module_utils._guard import _main, _setting  # noqa: F401
from ..module_utils._queue import _main as _runner  # noqa: F401
from ..module_utils._queue import _managing, _submitting  # noqa: F401
from ..module_utils._run import _fetching, _following, _job_diff, _job_prune, _measuring, _milestones  # noqa: F401


def main() -> None:
    """The action has checked the options. They come as one text, since Ansible would blank each value of a mapping."""
    spec = {
        "call": {"type": "str", "required": True},
        "options": {"type": "raw", "no_log": True},
        "board": {"type": "dict"},
    }
    module = AnsibleModule(argument_spec=spec, supports_check_mode=True)
    params = module.params
    _boundary.report(module, _engine.answer(params["call"], json.loads(params["options"]), module.check_mode))


if __name__ == "__main__":
    main()
