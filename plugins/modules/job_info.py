# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: job_info
short_description: Report on a job's runs
version_added: 1.0.0
author: [The dflash.ops maintainers]
description:
  - Describes the newest runs of a job on this inventory host, and changes nothing.
extends_documentation_fragment:
  - dflash.ops.attributes
  - dflash.ops.job
options:
  runs:
    description: How many runs to describe.
    type: int
    default: 1
"""

EXAMPLES = r"""
- name: Read the trainer's state
  dflash.ops.job_info:
    name: train
  register: train
"""

RETURN = r"""
runs:
  description: The runs, newest first.
  returned: success
  type: list
  elements: dict
hints:
  description: The task's warnings, as data.
  returned: success
  type: list
  elements: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import _errors, _options, _reporting


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            **_options.JOB,
            "runs": {"type": "int", "default": 1},
        },
        supports_check_mode=True,
    )
    _errors.finish(module, lambda: _reporting.report(module.params))


if __name__ == "__main__":
    main()
