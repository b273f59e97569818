# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What to do about a host that cannot be reached, or that cannot run a call."""

from __future__ import annotations

import re

_OF_SSH = {
    r"IDENTIFICATION HAS CHANGED": "The host's key has changed. If you expect that, run ssh-keygen -R {known}",
    r"Host key verification failed": "The host's key is new. Log in once with ssh, and accept it",
    r"support PTY|requires? a (?:tty|terminal)": "This proxy needs a terminal. Use the host's direct TCP port",
    r"Permission denied \(publickey": "Check the user. If your key has a passphrase, load it with ssh-add",
}
_COULD_NOT_START = (1, 2, 126, 127)


def for_ssh(said: str) -> str | None:
    known = re.search(r"Host key for (\S+) has changed", said)
    remedy = next((remedy for sign, remedy in _OF_SSH.items() if re.search(sign, said)), None)
    return remedy and remedy.format(known=f"'{known[1]}'" if known else "HOST")


def for_no_result(said: str, code: int, python: str) -> str | None:
    is_broken = code in _COULD_NOT_START and re.search(r"(?i)python|Traceback|SyntaxError|^\s*$", said)
    advice = f"If {python} does not work there, set ansible_python_interpreter to a Python 3.8 or newer that does"
    return for_ssh(said) or (advice if is_broken else None)
