# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: job_start
short_description: Start a job under a supervisor
version_added: 1.0.0
author: [The dflash.ops maintainers]
description:
  - Starts a run of the staged release, detached, with a log of its own, and then waits as M(dflash.ops.job_wait) does.
  - A job never runs twice. If the very same run is live, nothing changes. If anything else of the job is live, or its
    port is taken, the task fails and names it.
extends_documentation_fragment:
  - dflash.ops.attributes
  - dflash.ops.options.job_start
"""

EXAMPLES = r"""
- name: Start the trainer and wait for its first step
  dflash.ops.job_start:
    name: train
    command: python train.py
    args: [--lr, 3e-4]
    env:
      HF_TOKEN: "{{ vault_hf_token }}"
    gpus: 5-7
    ready_log: step=\d+
"""

RETURN = r"""
done:
  description: Whether the run is ready, or has finished with status 0.
  returned: success
  type: bool
run:
  description: The run, as M(dflash.ops.job_info) describes one.
  returned: when there is a run
  type: dict
waiting_for:
  description: What the run has yet to do.
  returned: when not done
  type: str
  sample: port 8000
last_line:
  description: The last line of its log.
  returned: when not done
  type: str
resume:
  description: What to give M(dflash.ops.job_wait) to carry on. Its content is private.
  returned: when not done
  type: dict
traceback:
  description: The first Python traceback near the end of the log.
  returned: when the run has failed
  type: list
  elements: str
tail:
  description: The last 20 lines of the log.
  returned: when the run has failed
  type: list
  elements: str
hints:
  description: The task's warnings, as data.
  returned: success
  type: list
  elements: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base import _boundary, _options
from ..module_utils._guard import _main  # noqa: F401 - Ansible ships what is imported, and a guard runs this.
from ..module_utils._run import _launching


def main() -> None:
    module = AnsibleModule(argument_spec=_options.spec("job_start"), supports_check_mode=True)
    _boundary.finish(module, _launching.start)


if __name__ == "__main__":
    main()
