# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: watch_step
short_description: One task of status, logs or history (private)
version_added: 1.0.0
author: [The dflash.ops maintainers]
description:
  - Reads each host with M(dflash.ops.job_info), prints one report for all of them, and fails those that are not well.
  - It is private to the collection, and may change in any release. Use the role C(status) or M(dflash.ops.job_info).
extends_documentation_fragment:
  - dflash.ops.attributes
options:
  step:
    description:
      - V(status), V(logs) and V(history) read a host, and never fail.
      - V(show) prints the report and returns it.
      - V(verdict) fails a host that is not well, after printing the report if that is still to do.
    type: str
    required: true
    choices: [status, logs, history, show, verdict]
"""

EXAMPLES = r"""
- name: Read the job's state
  dflash.ops.watch_step:
    step: status
"""

RETURN = r"""
summary:
  description: The report, as text and as data.
  returned: from V(show)
  type: dict
"""
