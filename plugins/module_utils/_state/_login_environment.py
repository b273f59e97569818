# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The environment of a login at a terminal. A command that ssh runs misses most of what .bashrc sets."""

from __future__ import annotations

import os
import shlex
import signal
import subprocess
import tempfile
from functools import lru_cache
from typing import Mapping

from .._base import _umask
from .._base._errors import OpsError

_SECONDS = 60
_OF_THAT_SHELL = ("_", "PS1", "PWD", "OLDPWD", "SHLVL")


@lru_cache(maxsize=1)
def read(inherited: tuple[tuple[str, str], ...]) -> Mapping[str, str]:
    """The answer comes in a file, since start-up files print banners, and start daemons that keep a pipe open."""
    env = dict(inherited)
    shell = env.get("SHELL") or "bash"
    with tempfile.NamedTemporaryFile() as answer, _umask.of_the_login():
        child = subprocess.Popen(
            [shell, "-l", "-i", "-c", f"/usr/bin/env -0 >> {shlex.quote(answer.name)}"],
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        try:
            child.wait(_SECONDS)
        except subprocess.TimeoutExpired:
            os.killpg(child.pid, signal.SIGKILL)
            child.wait()
        pairs = (entry.partition("=") for entry in os.fsdecode(answer.read()).split("\0"))
    found = {name: value for name, equals, value in pairs if equals and name not in _OF_THAT_SHELL}
    if not found:
        raise OpsError(
            f"job_login_env: `{shell} -l -i -c env` gave no environment within {_SECONDS} s. Look in the shell's "
            "start-up files for a line that waits, exits or starts another program, such as tmux"
        )
    return {"PATH": os.defpath, **found}
