# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: role_step
short_description: One task of the collection's roles (private)
version_added: 1.0.0
author: [The dflash.ops maintainers]
description:
  - Reads the roles' variables, calls the C(job_*) modules with them, and prints progress while it waits.
  - It is private to the collection, and may change in any release. Use the roles or the other modules.
extends_documentation_fragment:
  - dflash.ops.attributes
options:
  step:
    description: The step to take.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Take a step
  dflash.ops.role_step:
    step: stage
"""

RETURN = r"""
then:
  description: The task file that comes next.
  returned: from steps that may need another round
  type: str
"""
