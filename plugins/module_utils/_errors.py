# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The one error that the logic raises, and the boundary that turns it into a module's failure."""

from __future__ import annotations

from typing import Any, Callable


class OpsError(Exception):
    """A failure for the user to read: what was found and what to do next.

    ``details`` join the failed task's result, so what was done before the failure is still reported.
    """

    def __init__(self, message: str, **details: Any) -> None:
        super().__init__(message)
        self.details = details


def finish(module: Any, work: Callable[[], dict[str, Any]]) -> None:
    """End an AnsibleModule with the result of ``work``.

    Its ``warnings`` and ``hints`` become Ansible's warnings. Hints also stay in the result, for a summary to repeat.
    """
    try:
        result, leave = work(), module.exit_json
    except OpsError as error:
        result, leave = {**error.details, "msg": str(error)}, module.fail_json
    except OSError as error:
        result, leave = {"msg": describe(error)}, module.fail_json
    for warning in (*result.pop("warnings", ()), *result.get("hints", ())):
        module.warn(warning)
    leave(**result)


def describe(error: OSError) -> str:
    """An operating system error as a sentence, such as ``No space left on device: /data/x``."""
    reason = error.strerror or str(error)
    return f"{reason}: {error.filename}" if error.filename else reason
