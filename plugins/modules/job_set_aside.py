# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: job_set_aside
short_description: Rename worthless output aside, once, or bring it back
version_added: 1.0.0
author: [The dflash.ops maintainers]
description:
  - Renames each path to C(<path>.set-aside-<time>), beside a note of when and why. Nothing is deleted.
  - A path is set aside once for each O(reason), even if it was absent then, so a rerun never takes a later job's
    output.
extends_documentation_fragment:
  - dflash.ops.attributes
  - dflash.ops.options.job_set_aside
"""

EXAMPLES = r"""
- name: Keep later stages from reading the old hidden states
  dflash.ops.job_set_aside:
    name: serve
    paths: [/workspace/hidden_states]
    reason: extracted from the wrong responses
"""

RETURN = r"""
moved:
  description: Each rename, as C(from) and C(to).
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

from ..module_utils._base import _boundary, _options
from ..module_utils._files import _set_aside


def main() -> None:
    module = AnsibleModule(argument_spec=_options.spec("job_set_aside"), supports_check_mode=True)
    _boundary.finish(module, _set_aside.apply)


if __name__ == "__main__":
    main()
