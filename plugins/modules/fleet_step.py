# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: fleet_step
short_description: One decision of the collection's playbooks (private)
version_added: 1.0.0
author: [The dflash.ops maintainers]
description:
  - Reads every host's outcome on the controller, and decides which phases follow or prints the summary.
  - It is private to the collection, and may change in any release. Use the roles or the other modules.
extends_documentation_fragment:
  - dflash.ops.attributes
options:
  step:
    description: The step to take.
    type: str
    required: true
  playbook:
    description: The playbook that is beginning.
    type: str
"""

EXAMPLES = r"""
- name: Take a step
  dflash.ops.fleet_step:
    step: decide
"""

RETURN = r"""
phases:
  description: The phases that come next.
  returned: from steps that decide
  type: list
  elements: dict
"""
