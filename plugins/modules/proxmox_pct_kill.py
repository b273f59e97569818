#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: proxmox_pct_kill
short_description: Stop a job's processes in one Proxmox container, from its node
description:
  - Does what M(dflash.ops.process_kill) does, for the processes of one LXC container and of namespaces nested in it.
  - Runs on the node, as root. It needs no Python, C(pkill) or free pid in the container, and never signals its init.
  - Paths and user names are those inside the container, and the connecting user is the container's root.
  - A stopped container has nothing to stop. One that is missing, or frozen for a backup, fails before any signal.
  - With O(name), on a host of the connection P(dflash.ops.pct#connection), the notes are first taken inside the
    container, if it can still run Python.
version_added: 1.0.0
author: [The dflash.ops maintainers]
extends_documentation_fragment:
  - dflash.ops.attributes
  - dflash.ops.options.proxmox_pct_kill
  - dflash.ops.stopping
seealso:
  - module: dflash.ops.process_kill
"""

EXAMPLES = r"""
- name: Stop a trainer and its wrapper in container 200
  dflash.ops.proxmox_pct_kill:
    vmid: 200
    programs: [train_dflash_pipeline.py, /root/run.sh]

- name: Kill a server that runs as the container's user vllm
  dflash.ops.proxmox_pct_kill:
    vmid: 201
    programs: [serve.py]
    users: [vllm]
    grace: 0
"""

RETURN = r"""
container:
  description: Whether the container is V(running) or V(stopped).
  returned: success
  type: str
stopped:
  description: The processes that were seen to exit, or in check mode would be stopped. Main ones first, and at most 50.
  returned: always
  type: list
  elements: dict
  contains:
    pid:
      description: Its pid inside the container.
      type: int
    node_pid:
      description: Its pid on the node.
      type: int
    user:
      description: Its owner.
      type: str
    command:
      description: Its command line, shortened and without control characters.
      type: str
    job:
      description: Its managed job. The keys C(host) and C(run) come with it.
      returned: for a process of a managed job
      type: str
    reason:
      description: Why it was selected.
      type: str
    main:
      description: Whether it was one of the job's main processes.
      type: bool
    signal:
      description: The last signal sent to end it, or null if it left by itself.
      type: str
stopped_count:
  description: How many processes were stopped, listed or not.
  returned: always
  type: int
spared:
  description:
    - Processes that matched but are protected, then near misses. At most 50.
    - Each is named as in RV(stopped), and its C(reason) says why it was left alone.
  returned: always
  type: list
  elements: dict
signal:
  description: The strongest signal that a main process needed, or null if none was sent.
  returned: always
  type: str
  sample: TERM
seconds:
  description: Time since the first signal.
  returned: always
  type: float
exited_at:
  description: When the last process was seen to be gone, in seconds since the epoch. Null if nothing was stopped.
  returned: always
  type: float
done:
  description: Whether the stop is complete.
  returned: always
  type: bool
waiting_for:
  description: The processes that have not exited yet, named as in RV(stopped). At most 50.
  returned: when O(wait) or O(timeout) ran out
  type: list
  elements: dict
resume:
  description: What to pass as O(resume) to carry on. Its contents are private.
  returned: when O(wait) ran out
  type: dict
left_by:
  description: The shared memory that the job had mapped, for M(dflash.ops.shm_clean). Its contents are private.
  returned: when notes were taken
  type: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base import _boundary, _options
from ..module_utils._proxmox import _container


def main() -> None:
    module = AnsibleModule(argument_spec=_options.spec("proxmox_pct_kill"), supports_check_mode=True)
    _boundary.finish(module, _container.stop)


if __name__ == "__main__":
    main()
