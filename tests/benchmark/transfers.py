"""push and fetch of 2 GB, against rsync over the same link."""

import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from functools import partial
from io import StringIO

from lab import Lab
from lab.project import Project

from .meter import Contender, _tree_memory, race, report

BYTES = 2 * 10**9
JOB = {"train.py": "import time\nprint('step=1')\ntime.sleep(3600)", ".gitignore": "data\n"}


class _Link:
    """All that a contender asks of its bench."""

    def __init__(self, lab):
        self.lab = lab

    def counters(self):
        return {"calls": 0, "kib": 0}


def _memory_of(host, contender):
    """The most that all of the host's processes hold during one more lap."""
    most = 0
    with ThreadPoolExecutor() as pool:
        lap = pool.submit(contender.lap)
        while not lap.done():
            most = max(most, _tree_memory(host.init_pid))
            time.sleep(0.2)
        lap.result()
    return most


def against_rsync(laps):
    """Both write to memory, so the link is what counts. The data does not compress, as a checkpoint hardly does."""
    with Lab() as lab:
        with redirect_stdout(StringIO()):
            project = Project(lab, JOB)
            project.run("pivot")
        with (project.folder / "data").open("wb") as file:
            file.writelines(os.urandom(10**6) for _piece in range(BYTES // 10**6))
        pushed, home = project.state() / "work/data", lab.folder / "fetched"
        inside = "/" + str(pushed.relative_to(project.host.path("/")))
        rsync, login = ["rsync", "-a", "-e", f"ssh -F {lab.ssh_config}"], f"trainer@{project.host.address}"
        inventory = ["-i", project.folder / "dfops.yml"]
        commands = {
            "rsync to the host": [*rsync, project.folder / "data", f"{login}:{inside}"],
            "dfops push": [*project.program, "push", *inventory, project.folder / "data"],
            "rsync from the host": [*rsync, f"{login}:{inside}", f"{home}/"],
            "dfops fetch": [*project.program, "fetch", *inventory, "data", "--to", home],
        }
        contenders = [
            Contender(_Link(lab), title, "copy", words, False, project.env) for title, words in commands.items()
        ]
        for each in contenders[:2]:
            each.before_lap = partial(pushed.unlink, missing_ok=True)
        for each in contenders[2:]:
            each.before_lap = partial(shutil.rmtree, home, ignore_errors=True)
        race(contenders, laps)
        on_the_host = [_memory_of(project.host, each) for each in contenders]
    rows = [
        {
            "WAY": each.title,
            "S": each.median("lap"),
            "OF RSYNC": each.median("lap") / contenders[number // 2 * 2].median("lap"),
            "CONTROLLER MIB": each.memory,
            "HOST MIB": on_the_host[number],
        }
        for number, each in enumerate(contenders)
    ]
    report("2 GB to a host and back", rows)
