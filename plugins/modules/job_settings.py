# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: job_settings
short_description: Read the settings (private)
version_added: 1.1.0
author: [The dflash.ops maintainers]
description:
  - Converts and checks the host's variables, and returns them under their own names, except the secret ones.
  - It also returns the C(board) that the roles' tasks pass on, by which a call is noted for the play's decisions.
  - It is private to the collection, and may change in any release.
extends_documentation_fragment:
  - dflash.ops.attributes
options:
  role:
    description: The role whose variables to read. With no option, those of the verb that has begun.
    type: str
  verb:
    description: The verb whose variables to read, for one that only reports and so has no gate.
    type: str
"""

EXAMPLES = r"""
- name: Read the settings
  dflash.ops.job_settings: {role: stop}
  register: __job
"""

RETURN = ""
