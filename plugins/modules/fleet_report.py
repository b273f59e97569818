# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: fleet_report
short_description: Report on all hosts at once (private)
version_added: 1.1.0
author: [The dflash.ops maintainers]
description:
  - A host that fails stays in the play until the report is out, so that it can be rolled back and shown.
  - It is private to the collection, and may change in any release.
extends_documentation_fragment:
  - dflash.ops.attributes
options:
  part:
    description:
      - V(summary) prints, writes and publishes the report.
      - V(live) listens to the hosts of C(logs) or C(wait) until that is over.
      - V(failure) notes this host's failure for the report.
      - V(exit) fails this host if it is to fail.
      - V(status) is the summary and the exit of the role C(status), which has no task that runs once.
    type: str
    choices: [summary, live, failure, exit, status]
    default: summary
  hook:
    description: The hook that has failed, if it was one.
    type: str
"""

EXAMPLES = r"""
- name: Report
  dflash.ops.fleet_report:
  run_once: true
"""

RETURN = ""
