"""A run of ansible-playbook."""

import contextlib
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

ANSIBLE_BIN = Path(os.environ.get("DFLASH_LAB_ANSIBLE") or Path(sys.executable).parent).absolute()


class Play:
    """``rc`` is None until ``wait()`` or ``kill()`` has returned."""

    def __init__(self, arguments, log, cwd, env):
        self.rc = None
        self._log = log
        with log.open("w") as output:
            self._process = subprocess.Popen(
                [ANSIBLE_BIN / "ansible-playbook", *arguments],
                cwd=cwd,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        self.pid = self._process.pid

    def __repr__(self):
        return f"<Play rc={self.rc}\n{self.output}>"

    @property
    def output(self):
        """All that it has printed so far."""
        return self._log.read_text(errors="replace")

    @property
    def recap(self):
        """Each host's counts: ok, changed, unreachable, failed, skipped, rescued and ignored."""
        rows = re.findall(r"^(\S+) +: (ok=.*)$", self.output.rpartition("PLAY RECAP")[2], re.MULTILINE)
        return {host: {name: int(count) for name, count in re.findall(r"(\w+)=(\d+)", row)} for host, row in rows}

    def wait(self):
        self.rc = self._process.wait()
        if "PYTEST_CURRENT_TEST" in os.environ:
            # pytest shows this in full when the test fails, whereas it shortens a repr.
            print(self.output)
        assert "DEPRECATION WARNING" not in self.output, self.output
        return self

    def kill(self):
        """SIGKILL the controller alone, as a cancel does. Its workers carry on."""
        self._process.kill()
        return self.wait()

    def close(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        self._process.wait()
