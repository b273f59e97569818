# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: job_release
short_description: Stage a job's code as a release, and prove it fit to run
version_added: 1.0.0
author: [The dflash.ops maintainers]
description:
  - Copies a file or folder into a new release, sending only the content that the host's last release lacks. It compiles
    the Python files with the job's interpreter, and parses the shell scripts with C(bash -n). A broken file fails the
    task, unless the last good run had that same file. With no good run, it fails the task if O(command) names it or a
    job would be stopped, and otherwise gets a warning.
  - It then makes the checks of M(dflash.ops.job_check). If all pass, this is the release that M(dflash.ops.job_start)
    uses.
  - The running job is not touched. Check mode compiles changes of up to 1 MiB in a temporary folder, and does not run
    O(check_command).
extends_documentation_fragment:
  - dflash.ops.attributes
  - dflash.ops.options.job_release
"""

EXAMPLES = r"""
- name: Stage the trainer, with checkpoints that outlive the release
  dflash.ops.job_release:
    name: train
    src: ~/code/trainer
    shared_paths: [checkpoints]
    python: /opt/venv/bin/python
    command: python train.py
"""

RETURN = r"""
path:
  description: The release's folder, or null.
  returned: unless check mode left the code unsent
  type: str
sent_bytes:
  description: The size of what the host took of the source, compressed. It is 0 if the host had the release.
  returned: unless check mode left the code unsent
  type: int
pruned:
  description: The releases that were removed.
  returned: unless check mode left the code unsent
  type: list
  elements: str
faults:
  description: Each file that was refused, with its line and error.
  returned: when the code does not compile
  type: list
  elements: str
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
from ..module_utils._deploy import _staging
from ..module_utils._guard import _main  # noqa: F401 - Ansible ships what is imported, and a guard runs this.


def main() -> None:
    module = AnsibleModule(argument_spec=_options.spec("job_release"), supports_check_mode=True)
    _boundary.finish(module, _staging.stage)


if __name__ == "__main__":
    main()
