# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: gpu_free_check
short_description: Wait until NVIDIA GPUs are free, or name what holds them
version_added: 1.0.0
author: [The dflash.ops maintainers]
description:
  - Waits until each GPU has at most O(max_used_mib) of its memory in use, and none by a managed job or a new process.
  - A GPU is V(free), V(busy) or V(unknown), and only V(free) passes. A figure that C(nvidia-smi) cannot give is never
    read as 0.
  - The failure names each holder. Where the pid that C(nvidia-smi) lists is dead or hidden, it names the processes that
    have the device open.
  - It never signals a holder and changes nothing.
extends_documentation_fragment:
  - dflash.ops.attributes
  - dflash.ops.options.gpu_free_check
requirements: [nvidia-smi]
seealso:
  - module: dflash.ops.process_kill
  - module: dflash.ops.proxmox_gpu_info
"""

EXAMPLES = r"""
- name: Wait until every GPU is free
  dflash.ops.gpu_free_check:

- name: Prove that the drafters' GPUs take new work
  dflash.ops.gpu_free_check:
    gpus: 5-7
    timeout: 120
    cuda_probe: true
"""

RETURN = r"""
done:
  description: Whether every GPU is free.
  returned: when the GPUs could be read
  type: bool
resume:
  description: What to pass as O(resume) to carry on.
  returned: when O(wait) ran out
  type: float
probed:
  description: Whether the CUDA probe ran.
  returned: when the GPUs could be read
  type: bool
seconds:
  description: How long the check took.
  returned: when the GPUs could be read
  type: float
  sample: 0.04
gpus:
  description: The last reading of each GPU. A figure that C(nvidia-smi) cannot give is null.
  returned: when the GPUs could be read
  type: list
  elements: dict
  contains:
    index:
      description: Its index on this host.
      type: int
    uuid:
      description: Its UUID.
      type: str
    name:
      description: Its model.
      type: str
      sample: NVIDIA H100 80GB HBM3
    used_mib:
      description: Its memory in use.
      type: int
    total_mib:
      description: Its memory.
      type: int
    utilization:
      description: Its load in percent.
      type: int
    state:
      description: V(free), V(busy) or V(unknown). A GPU that fails the probe is V(unknown).
      type: str
    holders:
      description:
        - Up to 20 processes, each with C(pid), C(user), C(command) and C(used_mib), which is null for a process that is
          only known to have the device open. One of a managed job also has C(job), C(host) and C(run).
        - Empty if the GPU is free, or if no holder can be seen from this host.
      type: list
      elements: dict
      sample: [{pid: 4711, user: root, command: python serve.py, used_mib: 20998}]
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base import _boundary, _options
from ..module_utils._gpu import _gpus


def main() -> None:
    module = AnsibleModule(argument_spec=_options.spec("gpu_free_check"), supports_check_mode=True)
    _boundary.finish(module, _gpus.check_free)


if __name__ == "__main__":
    main()
