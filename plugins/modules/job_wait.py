# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
module: job_wait
short_description: Wait until a job's run is ready
version_added: 1.0.0
author: [The dflash.ops maintainers]
description:
  - Waits until the checks that the run was started with all hold. A crash fails the task at once.
  - A run that was ready before is checked again. It must be alive, or have finished with status 0, and its port and URL
    have 10 seconds to answer.
extends_documentation_fragment:
  - dflash.ops.attributes
  - dflash.ops.options.job_wait
"""

EXAMPLES = r"""
- name: Start every rank
  dflash.ops.job_start:
    name: train
    command: ./run.sh
    ready_log: step=\d+
    wait: 0

- name: Only then wait for them
  dflash.ops.job_wait:
    name: train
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
from ..module_utils._run import _waiting


def main() -> None:
    module = AnsibleModule(argument_spec=_options.spec("job_wait"), supports_check_mode=True)
    _boundary.finish(module, _waiting.wait_for_job)


if __name__ == "__main__":
    main()
