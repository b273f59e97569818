# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options: {}
notes:
  - A process counts as stopped only once it has exited and released its memory.
  - The task fails if something starts the job again, and names that wrapper. A hand-started job's parent that survives
    is watched for 2 seconds, or until just after a C(sleep) of up to 30 seconds. A later restart is not seen.
  - With no O(programs), O(regexes) or O(jobs), nothing is selected.
"""
