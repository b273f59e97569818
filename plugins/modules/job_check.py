# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: job_check
short_description: Check that a job could start, before the old one is stopped
version_added: 1.0.0
author: [The dflash.ops maintainers]
description:
  - Checks that the command's program, script or module exists, that the GPUs can be read, and that no other process has
    the job's port. It also says how the job that runs now differs from the one described.
  - It checks that the release's files compile, by the rule of M(dflash.ops.job_release), and that the job's
    interpreter has the modules that they must import.
  - It judges the staged release, or with O(from_run) that run's.
extends_documentation_fragment:
  - dflash.ops.attributes
  - dflash.ops.options.job_check
"""

EXAMPLES = r"""
- name: See whether the server has to restart
  dflash.ops.job_check:
    name: serve
    command: python3 -m sglang.launch_server --port 30000
    ready_port: 30000
    jobs: [serve]
  register: server
"""

RETURN = r"""
release:
  description: The release's name, or null for a job with no code.
  returned: success
  type: str
  sample: 3f9a1c0b77de
differs:
  description: Why the job would have to restart. Empty if it is ready, or has finished, just as described.
  returned: success
  type: list
  elements: str
  sample: [code, environment (LR)]
current:
  description: The newest run, as M(dflash.ops.job_info) describes one, or null.
  returned: success
  type: dict
runs:
  description:
    - For each of O(jobs) its newest run, with C(job), C(id), C(state), C(good) and the runs that it C(replaced).
  returned: success
  type: list
  elements: dict
obstacles:
  description:
    - What would make the stop fail. C(forbidden) names processes that this user may not signal. C(gpu_holders) names
      what would keep the GPUs busy.
  returned: success
  type: dict
hand_started:
  description: The topmost processes that O(programs) and O(regexes) match, with C(pid), C(user) and C(command).
  returned: success
  type: list
  elements: dict
gpus:
  description: The job's GPUs, as M(dflash.ops.gpu_free_check) reads them.
  returned: success
  type: list
  elements: dict
shm:
  description: C(available_bytes) and C(total_bytes) of O(shm_path).
  returned: success
  type: dict
hints:
  description: The task's warnings, as data.
  returned: success
  type: list
  elements: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._base import _boundary, _options
from ..module_utils._deploy import _launch_checks
from ..module_utils._guard import _main  # noqa: F401 - Ansible ships what is imported, and a guard runs this.


def main() -> None:
    module = AnsibleModule(argument_spec=_options.spec("job_check"), supports_check_mode=True)
    _boundary.finish(module, _launch_checks.check_host)


if __name__ == "__main__":
    main()
