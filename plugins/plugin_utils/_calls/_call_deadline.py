# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Waiting for a host out loud, and not for ever."""

from __future__ import annotations

import math
import signal
import threading
import time
from contextlib import contextmanager
from types import FrameType
from typing import Iterator

from ...module_utils._base._text import printable
from .._base._screen import progress

# Longer than a call that waits on purpose, since that one reports for itself.
_TELL_EVERY = 7
# The modules have deadlines of their own. This one is for a module that hangs in the kernel.
_DEADLINE = 900


def tell(host: str, since: float, awaited: str) -> None:
    progress(printable(f"{host}: {time.time() - since:.0f} s, waiting for {awaited}", 400))


def _is_printing(frame: FrameType | None) -> bool:
    """A signal's handler must not enter Ansible's display a second time."""
    return frame is not None and (frame.f_code.co_filename.endswith("display.py") or _is_printing(frame.f_back))


class CallDeadline:
    def __init__(self, host: str, deadline: bool) -> None:
        """A task with a ``timeout`` needs the process's one alarm for itself, and so has no ``deadline``."""
        self._host = host
        self._deadline = deadline
        self._waiting = False

    @contextmanager
    def during(self, awaited: str, extra_seconds: float) -> Iterator[None]:
        """Raises TimeoutError at the deadline. Within another such wait, it adds nothing.

        A call that may last for ever shows its own progress.
        """
        if self._waiting or extra_seconds == math.inf:
            was_waiting, self._waiting = self._waiting, True
            try:
                yield
            finally:
                self._waiting = was_waiting
            return
        since, over, seconds = time.time(), threading.Event(), int(_DEADLINE + extra_seconds)

        def keep_telling() -> None:
            """Only the main thread may print: under ansible-runner 2.4.0, it holds the lock for that since its fork."""
            while not over.wait(_TELL_EVERY):
                signal.pthread_kill(main_thread, signal.SIGURG)

        def tell_now(_number: int, frame: FrameType | None) -> None:
            if not over.is_set() and not _is_printing(frame):
                tell(self._host, since, awaited)

        def give_up(*_: object) -> None:
            raise TimeoutError(f"the host gave no answer in {seconds} s")

        main_thread = threading.get_ident()
        signal.signal(signal.SIGURG, tell_now)
        teller = threading.Thread(target=keep_telling)
        teller.start()
        self._waiting = True
        if self._deadline:
            signal.signal(signal.SIGALRM, give_up)
            signal.alarm(seconds)
        try:
            yield
        finally:
            if self._deadline:
                signal.alarm(0)
            self._waiting = False
            over.set()
            teller.join()
