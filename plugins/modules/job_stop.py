# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: job_stop
short_description: Stop a job, clean its shared memory and prove its GPUs free
version_added: 1.0.0
author: [The dflash.ops maintainers]
description:
  - Does the work of M(dflash.ops.process_kill), M(dflash.ops.shm_clean) and M(dflash.ops.gpu_free_check) in one call,
    with the same code.
  - It also removes what libraries such as PyTorch and NCCL left of the killed job in C(/dev/shm), and keeps notes on
    the host from which a later call finishes a stop that was cut off. A damaged record or a full disk never blocks it.
  - Only O(jobs) selects managed runs, so list O(name) there to stop the job itself.
extends_documentation_fragment:
  - dflash.ops.attributes
  - dflash.ops.options.job_stop
  - dflash.ops.stopping
"""

EXAMPLES = r"""
- name: Stop the trainer, however it was started
  dflash.ops.job_stop:
    name: train
    jobs: [train]
    programs: [train_dflash_pipeline.py, /root/run.sh]
    shm_patterns: [dflash_shard_*]
"""

RETURN = r"""
done:
  description: Whether all three parts are finished.
  returned: success
  type: bool
processes:
  description: What M(dflash.ops.process_kill) returns.
  returned: always, null until that part has begun
  type: dict
shm:
  description: What M(dflash.ops.shm_clean) returns.
  returned: always, null until that part has run
  type: dict
gpus:
  description: The C(gpus) that M(dflash.ops.gpu_free_check) returns. Check mode only reads them.
  returned: always, null until that part has begun
  type: list
  elements: dict
last_line:
  description: The last line of the job's log.
  returned: when not done
  type: str
resume:
  description: What to give as O(resume) to carry on. Its content is private.
  returned: when not done
  type: dict
hints:
  description: The task's warnings, as data.
  returned: success
  type: list
  elements: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base import _boundary, _options
from ..module_utils._run import _job_stop


def main() -> None:
    module = AnsibleModule(argument_spec=_options.spec("job_stop"), supports_check_mode=True)
    _boundary.finish(module, _job_stop.stop)


if __name__ == "__main__":
    main()
