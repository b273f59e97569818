# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Checks on a release's code, made with the job's own interpreter and environment."""

from __future__ import annotations

import marshal
import os
import re
import signal
import subprocess
import tempfile
from contextlib import suppress
from typing import Any, Mapping, NamedTuple, Sequence, cast

from .._base import _umask
from .._base._errors import OpsError
from .._base._file_names import on_disk
from .._base._redaction import Redactor
from .._base._text import printable
from .._log._logs import shown
from .._state._spec import Spec, find_bash
from . import _probe

_COMPILE_SECONDS = 600
_OUTPUT_BYTES = 32 << 20
_SHEBANG = re.compile(rb"#!.*?\b(python|(?:ba|da)?sh\b)")


class Probed(NamedTuple):
    faults: list[str]
    """For each file, why it does not compile, or nothing."""
    missing: list[str]
    search_path: list[str]


def run(argv: Sequence[str], folder: str, env: Mapping[str, str], timeout: float, feed: str = "") -> tuple[int, str]:
    """Run a check to its end, and take whatever it started with it. Returns its exit code and the end of its output."""
    with tempfile.TemporaryFile() as out, _umask.of_the_login():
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
        out.seek(max(0, out.seek(0, os.SEEK_END) - _OUTPUT_BYTES))
        return child.returncode, out.read().decode(errors="replace")


def interpreter_identity(spec: Spec, folder: str) -> str:
    """Changes when code that has compiled must be compiled again."""
    try:
        env = spec.environment()
        path = spec.interpreter(env)
    except OpsError:
        return ""
    if first_line(path).startswith(b"#!"):  # A shim, such as pyenv's, stays the same whichever Python it picks.
        return ask(path, "import sys; print(sys.version)", folder, env)
    return f"{os.path.realpath(path)} {os.stat(path).st_mtime_ns}"


def first_line(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.readline(256)
    except PermissionError:
        return b""


def probe(
    python: str, files: Sequence[str], entry: Mapping[str, Any] | None, folder: str, env: Mapping[str, str]
) -> Probed:
    """Compile files and follow an entry point's imports, in one start. Paths go as bytes: its locale may be another."""
    request: dict[str, Any] = {"files": list(map(os.fsencode, files)), "entry": None}
    if entry:
        paths = {name: os.fsencode(entry[name]) for name in ("release", "script")}
        request["entry"] = {**entry, **paths, "names": list(map(os.fsencode, entry["names"]))}
    program = cast(Any, _probe.__loader__).get_source(_probe.__name__) + "main()"
    answer = ask(python, program, folder, env, marshal.dumps(request, 2).hex())
    faults, missing, search_path = marshal.loads(bytes.fromhex(answer))
    places = {name: f"{path.decode(errors='replace')}, line {line}" for name, path, line in reversed(missing)}
    lacking = [printable(f"the module {name} ({place})") for name, place in sorted(places.items())]
    return Probed(faults, lacking, list(map(os.fsdecode, search_path)))


def run_gate(command: str, folder: str, spec: Spec, timeout: float) -> None:
    env = spec.environment(folder if spec.release else None)
    try:
        code, output = run([find_bash(), "-o", "pipefail", "-c", on_disk(command)], folder, env, timeout)
    except OpsError as error:
        raise OpsError(f"deploy_check_command {error}: fix it, or raise deploy_check_timeout") from None
    if code:
        tail = [shown(line) for line in Redactor(spec.env)(output).rstrip().split("\n")[-20:]]
        raise OpsError(f"deploy_check_command exited with status {code}: {tail[-1] or 'no output'}", tail=tail)


def ask(python: str, program: str, folder: str, env: Mapping[str, str], feed: str = "") -> str:
    """The last line that a program prints."""
    argv = [python, "-I", "-S", "-B", "-W", "ignore", "-c", program]
    try:
        code, output = run(argv, folder, env, _COMPILE_SECONDS, feed)
    except OpsError as error:
        raise OpsError(f"the job's interpreter {python} {error}") from None
    if code:
        raise OpsError(f"the job's interpreter {python} does not run: {printable(output.strip())}")
    return output.strip().rpartition("\n")[2]


def language(path: str) -> str | None:
    suffix = os.path.splitext(path)[1]
    if suffix == ".py":
        return "python"
    if suffix not in ("", ".sh", ".bash"):
        return None
    first = first_line(path)
    shebang = _SHEBANG.match(first)
    if shebang:
        return "python" if shebang[1] == b"python" else "shell"
    return "shell" if suffix and not first.startswith(b"#!") else None


def shell_fault(path: str, env: Mapping[str, str]) -> str:
    """Why bash could not run a script, or nothing."""
    with open(path, "rb") as file:
        start = file.read(1 << 20)
    if start.startswith((b"\xff\xfe", b"\xfe\xff")):
        return "line 1: is in UTF-16, which bash cannot run: save it as UTF-8"
    if b"\0" in start:  # An installer with its archive attached.
        return ""
    if b"\r\n" in start:
        line = start.count(b"\n", 0, start.index(b"\r\n")) + 1
        return f"line {line}: has Windows (CRLF) line endings, which bash cannot run: save it with LF"
    if start.startswith(b"\xef\xbb\xbf"):
        return "line 1: starts with a byte order mark (BOM), which bash cannot run: save it without"
    code, output = run([find_bash(), "-O", "extglob", "-n", path], "/", env, _COMPILE_SECONDS)
    return output.partition("\n")[0].split(": ", 1)[-1] if code else ""
