# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: proxmox_gpu_info
short_description: Tell which containers of a Proxmox node hold its GPUs
version_added: 1.0.0
author: [The dflash.ops maintainers]
description:
  - A container sees that a shared GPU's memory is in use, but not the processes of other containers that use it.
    This module runs on the node, as root, and names them.
  - Where the pid that C(nvidia-smi) lists is dead, it names the processes that have the device open.
  - It changes nothing, and runs nothing inside a container.
extends_documentation_fragment:
  - dflash.ops.attributes
  - dflash.ops.options.proxmox_gpu_info
requirements: [nvidia-smi and pct on the node]
seealso:
  - module: dflash.ops.gpu_free_check
"""

EXAMPLES = r"""
- name: Find out who uses the node's GPUs
  dflash.ops.proxmox_gpu_info:
  register: node

- name: Show them
  ansible.builtin.debug:
    msg: "{{ node.gpus | map(attribute='holders') | flatten | map(attribute='text') }}"
"""

RETURN = r"""
gpus:
  description:
    - Each GPU with C(index), C(uuid), C(name), C(used_mib), C(total_mib) and C(utilization), as
      M(dflash.ops.gpu_free_check) returns them. The index is the node's.
  returned: success
  type: list
  elements: dict
  contains:
    holders:
      description: Up to 20 processes. One of a managed job also has C(job), C(host) and C(run).
      type: list
      elements: dict
      contains:
        container:
          description: The container's id, or null for a process outside any Proxmox container.
          type: int
          sample: 201
        pid:
          description: Its pid inside the container.
          type: int
          sample: 4711
        node_pid:
          description: Its pid on the node.
          type: int
        user:
          description: Its user, as the container names it.
          type: str
        command:
          description: Its command line.
          type: str
        used_mib:
          description: The memory that it holds, or null if it is only known to have the device open.
          type: int
        text:
          description: The holder in words.
          type: str
          sample: container 201, pid 4711, python serve.py
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base import _boundary, _options
from ..module_utils._proxmox import _gpu_node


def main() -> None:
    module = AnsibleModule(argument_spec=_options.spec("proxmox_gpu_info"), supports_check_mode=True)
    _boundary.finish(module, _gpu_node.report)


if __name__ == "__main__":
    main()
