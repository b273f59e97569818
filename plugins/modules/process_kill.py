#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: process_kill
short_description: Stop a job's processes and see them exit
description:
  - Stops programs that were started by hand, and managed jobs, together with all their descendants.
  - Signals the main processes first, so that a trainer can save a checkpoint, and returns once everything is gone.
  - Never signals its own ancestors, init, a managed job that was not named, or a match inside a container.
version_added: 1.0.0
author: [The dflash.ops maintainers]
extends_documentation_fragment:
  - dflash.ops.attributes
  - dflash.ops.options.process_kill
  - dflash.ops.stopping
seealso:
  - module: dflash.ops.proxmox_pct_kill
"""

EXAMPLES = r"""
- name: Stop a trainer and the script that started it
  dflash.ops.process_kill:
    programs: [train_dflash_pipeline.py, /root/run.sh]

- name: Stop a managed job that saves on INT and needs up to five minutes for it
  dflash.ops.process_kill:
    jobs: [dflash]
    signal: INT
    grace: 300

- name: Signal every host before waiting for any
  dflash.ops.process_kill:
    programs: [train.py]
    wait: 0
  register: signalled

- name: Wait for the exits
  dflash.ops.process_kill:
    programs: [train.py]
    resume: "{{ signalled.resume }}"
  when: not signalled.done
"""

RETURN = r"""
stopped:
  description: The processes that were seen to exit, or in check mode would be stopped. Main ones first, and at most 50.
  returned: always
  type: list
  elements: dict
  contains:
    pid:
      description: Its pid.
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
last_line:
  description: The last line of the job's log.
  returned: with O(name), when O(wait) ran out
  type: str
namesakes:
  description:
    - Live runs of a job with this O(name) that the stop did not take, since they have another inventory host, state
      folder or user. Each has C(run), C(pid), C(user), C(host), C(state_dir) and C(gpus).
  returned: with O(name), when there are some and no run of the job was stopped
  type: list
  elements: dict
  version_added: 1.1.0
left_by:
  description: The shared memory that the job had mapped, for M(dflash.ops.shm_clean). Its contents are private.
  returned: with O(name) or O(left_by)
  type: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base import _boundary, _options
from ..module_utils._run import _job_kill


def main() -> None:
    module = AnsibleModule(argument_spec=_options.spec("process_kill"), supports_check_mode=True)
    _boundary.finish(module, _job_kill.kill)


if __name__ == "__main__":
    main()
