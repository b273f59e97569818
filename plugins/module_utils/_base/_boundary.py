# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Where a call meets the logic: whatever happens in there becomes a module's result."""

from __future__ import annotations

from typing import Any, Callable, Dict, Mapping

from . import _redaction, _shapes, _state_folder, _umask
from ._errors import OpsError, describe
from ._text import printable

Work = Callable[[Mapping[str, Any], bool], Dict[str, Any]]
"""A module's logic. It takes the checked options, and whether this is check mode."""


def outcome(work: Work, params: Mapping[str, Any], check: bool) -> dict[str, Any]:
    """Hints are warnings that also stay in the result, for a summary to repeat."""
    try:
        _shapes.check_options(params)
        _redaction.OF_THIS_CALL.update(_redaction.unseal(params.get("env")))
        if params.get("state_dir") == _state_folder.AUTO:
            params = {**params, "state_dir": _state_folder.choose(params.get("name"))}
        with _umask.of_the_state():
            result = work(params, check)
    except OpsError as error:
        result = error.as_result()
    except OSError as error:
        result = {"failed": True, "msg": describe(error)}
    except Exception as error:
        result = unforeseen(error)
    return {**result, "warnings": [*result.get("warnings", ()), *result.get("hints", ())]}


def unforeseen(error: Exception) -> dict[str, Any]:
    """A failure that no check has caught. Ansible shows ``exception`` only on request."""
    import traceback

    message = f"{type(error).__name__}: {printable(str(error))}. Check the task's options, or report this as a fault"
    return {"failed": True, "msg": message, "exception": traceback.format_exc()}


def finish(module: Any, work: Work) -> None:
    report(module, outcome(work, module.params, module.check_mode))


def report(module: Any, result: dict[str, Any]) -> None:
    """End an AnsibleModule with an outcome."""
    for warning in result.pop("warnings"):
        module.warn(warning)
    (module.fail_json if result.pop("failed", False) else module.exit_json)(**result)
