# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: fleet_gate
short_description: Decide what each host does next (private)
version_added: 1.1.0
author: [The dflash.ops maintainers]
description:
  - Reads every host's outcome, and returns orders by host. After a failure there are none but for the way back.
  - It is private to the collection, and may change in any release.
extends_documentation_fragment:
  - dflash.ops.attributes
options:
  begins:
    description: The verb whose playbook is beginning. The gate then finds its hosts, their waves and their ranks.
    type: str
  decides:
    description: The question to answer. Without one, the last orders stand as long as no host has failed.
    type: str
  opens:
    description: The phase that follows, as the summary names it.
    type: str
"""

EXAMPLES = r"""
- name: Decide whether to restart
  dflash.ops.fleet_gate: {decides: restart, opens: Stop}
  run_once: true
  register: __next
"""

RETURN = ""
