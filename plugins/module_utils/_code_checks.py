# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Checks on a release's code, made with the job's own interpreter and environment."""

from __future__ import annotations

import json
import os
import re
import signal
import subprocess
import tempfile
from contextlib import suppress
from typing import Iterable, Mapping, Sequence

from ._errors import OpsError
from ._logs import Redactor, shown
from ._spec import Spec, find_bash
from ._text import printable, some

_COMPILE_SECONDS = 600
_SHEBANG = re.compile(rb"#!.*?\b(python|(?:ba|da)?sh\b)")
# What py_compile does, without leaving bytecode behind. It has to run on whichever Python the job uses.
_COMPILE = """
import json, sys
faults = []
for path in json.load(sys.stdin):
    try:
        with open(path, "rb") as file:
            compile(file.read(), path, "exec", dont_inherit=True)
    except Exception as error:
        line, text = getattr(error, "lineno", None), getattr(error, "msg", error)
        faults.append("%s, line %s: %s: %s" % (path, line or 1, type(error).__name__, text))
print(json.dumps(faults))
"""


def run(argv: Sequence[str], folder: str, env: Mapping[str, str], timeout: float, feed: str = "") -> tuple[int, str]:
    """Run a check to its end, and take whatever it started with it. Returns its exit code and the end of its output."""
    with tempfile.TemporaryFile() as out:
        child = subprocess.Popen(
            argv, cwd=folder, env=env, stdin=subprocess.PIPE, stdout=out, stderr=out, start_new_session=True
        )
        try:
            child.communicate(feed.encode(), timeout)
        except subprocess.TimeoutExpired:
            raise OpsError(f"did not finish within {timeout:g} s") from None
        finally:
            with suppress(OSError):
                os.killpg(child.pid, signal.SIGKILL)
        out.seek(max(0, out.seek(0, os.SEEK_END) - (1 << 20)))
        return child.returncode, out.read().decode(errors="replace")


def interpreter_identity(spec: Spec) -> str:
    """Changes when code that has compiled must be compiled again."""
    try:
        path = os.path.realpath(spec.interpreter(spec.environment()))
    except OpsError:
        return ""
    return f"{path} {os.stat(path).st_mtime_ns}"


def check_syntax(folder: str, paths: Iterable[str], spec: Spec) -> None:
    """Compile the Python files among ``paths`` and parse the shell scripts."""
    kinds = {path: _language(f"{folder}/{path}") for path in sorted(paths)}
    env = spec.environment()
    faults = [fault for path, kind in kinds.items() if kind == "shell" for fault in _shell_faults(folder, path, env)]
    python_files = [path for path, kind in kinds.items() if kind == "python"]
    if python_files:
        python = spec.interpreter(env)
        argv = [python, "-I", "-S", "-W", "ignore", "-c", _COMPILE]
        code, output = run(argv, folder, env, _COMPILE_SECONDS, json.dumps(python_files))
        if code:
            raise OpsError(f"the job's interpreter {python} does not run: {printable(output)}")
        faults += json.loads(output.strip().rpartition("\n")[2])
    if faults:
        faults = [printable(fault) for fault in faults[:100]]
        raise OpsError(f"the new code does not compile: {some(faults, separator='; ')}", faults=faults)


def run_gate(command: str, folder: str, spec: Spec, timeout: float) -> None:
    try:
        code, output = run([find_bash(), "-o", "pipefail", "-c", command], folder, spec.environment(), timeout)
    except OpsError as error:
        raise OpsError(f"deploy_check_command {error}: mend it, or raise deploy_check_timeout") from None
    if code:
        tail = [shown(line) for line in Redactor(spec.env)(output).rstrip().split("\n")[-20:]]
        raise OpsError(f"deploy_check_command exited with status {code}: {tail[-1]}", tail=tail)


def _language(path: str) -> str | None:
    suffix = os.path.splitext(path)[1]
    if suffix == ".py":
        return "python"
    if suffix not in ("", ".sh", ".bash"):
        return None
    with open(path, "rb") as file:
        first = file.readline(200)
    shebang = _SHEBANG.match(first)
    if shebang:
        return "python" if shebang[1] == b"python" else "shell"
    return "shell" if suffix and not first.startswith(b"#!") else None


def _shell_faults(folder: str, path: str, env: Mapping[str, str]) -> list[str]:
    with open(f"{folder}/{path}", "rb") as file:
        first = file.readline(4096)
    if first.endswith(b"\r\n"):
        return [f"{path}, line 1: has Windows (CRLF) line endings, which bash cannot run: save it with LF"]
    if first.startswith(b"\xef\xbb\xbf"):
        return [f"{path}, line 1: starts with a byte order mark (BOM), which bash cannot run: save it without"]
    code, output = run([find_bash(), "-O", "extglob", "-n", f"./{path}"], folder, env, _COMPILE_SECONDS)
    return [output.partition("\n")[0].replace(f"./{path}: line", f"{path}, line")] if code else []
