# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Running a module's logic on a host without Ansible's packing: see ``_bootstrap`` for the other end."""

from __future__ import annotations

import hashlib
import json
import shlex
import zlib
from pathlib import Path
from typing import Any, Callable, Mapping

from ansible.utils.display import Display

from ...module_utils._base._options import spec
from ...module_utils._base._text import printable
from . import _remedies

_MARK = "dflash.ops answers: "
_HERE = Path(__file__).parent
_BOOTSTRAP = (_HERE / "_bootstrap.py").read_bytes()
_LOADER = f"import sys; exec(sys.stdin.buffer.read({len(_BOOTSTRAP)}))"
# Read once, so that all calls of a play use one engine.
_SOURCES = {
    ".".join(path.relative_to(_HERE.parents[1] / "module_utils").with_suffix("").parts): path.read_text("utf-8")
    for path in sorted((_HERE.parents[1] / "module_utils").rglob("*.py"))
}
_DIGEST = hashlib.sha256(_BOOTSTRAP + json.dumps(_SOURCES).encode()).hexdigest()[:20]
_CREATE_NOTHING = (
    "job_diff",
    "job_files",
    "job_fetch",
    "job_info",
    "job_queue",
    "job_watch",
    "log_fetch",
    "log_follow",
    "proxmox_gpu_info",
)


Execute = Callable[[str, bytes], "tuple[int, str, str]"]


def call(execute: Execute, python: str, module: str, options: Mapping[str, Any], check: bool) -> dict[str, Any]:
    """The module's result. ``execute`` runs a command on the host, with that standard input."""
    request = {"mark": _MARK, "digest": _DIGEST, "module": module, "options": options, "check": check}
    request["paths"] = [name for name, option in spec(module).items() if option["type"] == "path"]
    result = _exchange(execute, python, request)
    if result is None:
        Display().vvv("The host has no usable copy of the dflash.ops engine, so it is sent.")
        may_write = not check and module not in _CREATE_NOTHING
        result = _exchange(execute, python, {**request, "sources": _SOURCES, "may_write": may_write})
    return dict(result)


def _exchange(execute: Execute, python: str, request: Mapping[str, Any]) -> Any:
    """The login shell may print before the answer, and ssh after it."""
    packed = zlib.compress(json.dumps(request).encode(), 1)
    stdin = b"%s%d\n%s" % (_BOOTSTRAP, len(packed), packed)  # A lasting call's input goes on after it.
    # With exec, the host does not start the `sleep 0` that Ansible appends.
    code, stdout, stderr = execute(f"exec {python} -S -c {shlex.quote(_LOADER)}", stdin)
    _before, found, after = stdout.partition(f"\n{_MARK}")
    line, complete, _rest = after.partition("\n")
    if found and complete:
        return json.loads(line)
    said = printable(f"{stdout}{stderr}".strip()[-300:]) or f"it ended with status {code}"
    message = f"{request['module']} ended without a result: {said}"
    if remedy := _remedies.for_no_result(f"{stdout}{stderr}", code, python):
        message += f". {remedy}"
    return {"failed": True, "msg": message, "module_stdout": stdout, "module_stderr": stderr, "rc": code}
