"""The queue's test job, experiment.py: the folder of its events, and a project from ``dfops init`` that runs it."""

import shutil

from support import ROOT, wait_for

from lab.project import Project


class Events:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        folder.chmod(0o777)
        self.ask("events").chmod(0o666)
        shutil.copy(ROOT / "examples/simulated_gpus/hold.py", folder)

    def of(self, what):
        """The label, host, GPUs, version and time of each."""
        lines = [line.split() for line in (self.folder / "events").read_text().splitlines()]
        return [words[1:] for words in lines if words[0] == what]

    def labels(self, what):
        return [label for label, *_ in self.of(what)]

    def await_count(self, what, count):
        wait_for(lambda: len(self.of(what)) >= count, f"{count} times {what}", timeout=120)

    def ask(self, what):
        (self.folder / what).touch()
        return self.folder / what


class Experiments(Project):
    def __init__(self, lab, *names, **settings):
        super().__init__(lab, "experiment.py", *lab.add_hosts(names, user="trainer"), **settings)
        self.events = Events(lab.folder / "shared")
        for host in self.hosts:
            host.disk.bind(self.events.folder, "/srv/lab")

    def edit(self, version):
        code = (ROOT / "tests/lab/experiment.py").read_text()
        (self.folder / "train.py").write_text(code.replace('"VERSION"', repr(version)))

    def of_ours(self):
        return [pid for host in self.hosts for text in ("dflash-ops", "train.py") for pid in host.pids(text)]
