# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The two programs in a queue's copy of the engine: its runner, and a delivery. A stop ends the runner with SIGUSR1."""

from __future__ import annotations

import os
import signal
import sys
from contextlib import suppress

from .._base import _marker, _umask
from .._guard import _main


def main() -> None:
    if sys.argv[1] != "queue":
        return _main.main()
    signal.signal(signal.SIGUSR1, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, [signal.SIGCHLD])
    from .._state._store import Store
    from ._runner import Runner

    marker = _marker.read(os.environ)
    if marker is None:
        raise SystemExit("a runner is started by the collection, for a queue")
    with _umask.of_the_state():
        runner = Runner(Store(marker.job, marker.host, marker.state_dir), os.getpid())
        while (seconds := runner.tick()) is not None:
            signal.sigtimedwait([signal.SIGCHLD], seconds)  # An entry's supervisor is our child, so its end wakes us.
            with suppress(ChildProcessError):
                while os.waitpid(-1, os.WNOHANG)[0]:
                    pass
    return None
