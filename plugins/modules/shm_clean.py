# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: shm_clean
short_description: Remove shared memory that nothing live holds
version_added: 1.0.0
author: [The dflash.ops maintainers]
description:
  - Removes the files and folders in shared memory that match a pattern, and reports the space freed and left.
  - Keeps what a live process has open or mapped, and what a running managed job claims through its own patterns.
    Of a matching folder, only what is held or claimed stays.
  - Never follows a link or enters another mount. A link that matches is itself removed.
extends_documentation_fragment:
  - dflash.ops.attributes
  - dflash.ops.options.shm_clean
notes:
  - Holders in other containers, and those of other users, are found by asking the kernel for a write lease, which takes
    the file's owner or C(CAP_LEASE). Without one, only holders that C(/proc) shows are found, and another user's entry
    is kept unless that user's processes can be inspected.
  - An entry that cannot be removed is kept with a warning, and does not fail the task.
seealso:
  - module: dflash.ops.process_kill
"""

EXAMPLES = r"""
- name: Remove the shards of a stopped job
  dflash.ops.shm_clean:
    patterns: [dflash_shard_*]

- name: Remove one job's folders from a memory file system of its own
  dflash.ops.shm_clean:
    path: /mnt/ramdisk
    patterns: [run_*]
"""

RETURN = r"""
removed_count:
  description: How many files, links, folders and System V segments were removed, or would be in check mode.
  returned: success
  type: int
  sample: 128
removed:
  description: Up to 20 of their paths. A segment is given as C(System V segment) and its id.
  returned: success
  type: list
  elements: str
  sample: [/dev/shm/dflash_shard_0]
freed_bytes:
  description: The memory that they took up.
  returned: success
  type: int
  sample: 8589934592
kept_count:
  description: How many matching entries were kept.
  returned: success
  type: int
  sample: 1
kept:
  description: Up to 20 of those.
  returned: success
  type: list
  elements: dict
  contains:
    path:
      description: The entry.
      type: str
      sample: /dev/shm/dflash_shard_7
    reason:
      description: Why it was kept.
      type: str
      sample: "held by pid 4711 (root): python serve.py"
available_bytes:
  description: The space now available on the file system. In check mode, it does not include RV(freed_bytes).
  returned: success
  type: int
  sample: 67645734912
total_bytes:
  description: The size of the file system.
  returned: success
  type: int
  sample: 68719476736
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base import _boundary, _options
from ..module_utils._run import _job_clean


def main() -> None:
    module = AnsibleModule(argument_spec=_options.spec("shm_clean"), supports_check_mode=True)
    _boundary.finish(module, _job_clean.clean)


if __name__ == "__main__":
    main()
