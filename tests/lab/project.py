"""A user's folder in which nothing but ``dfops init`` was run."""

import json
from pathlib import Path

from lab.command import Dfops


class Project(Dfops):
    def __init__(self, lab, code, *hosts, folder="project", init=("train.py",), **settings):
        """``code`` is a script of the lab, or texts by path. ``settings`` are added to the file that init wrote."""
        super().__init__(lab, lab.folder / folder)
        files = code if isinstance(code, dict) else {"train.py": (Path(__file__).parent / code).read_text()}
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)
        self.hosts = hosts or [lab.add_host("t1", user="trainer")]
        self.host = self.hosts[0]
        self.env["ANSIBLE_SSH_COMMON_ARGS"] = f"-F {lab.ssh_config}"
        self.run("init", *(f"{host.user}@{host.address}" for host in self.hosts), *init)
        self.set(**settings)

    def set(self, **settings):
        with (self.folder / "dfops.yml").open("a") as file:
            file.writelines(f"    {name}: {json.dumps(value)}\n" for name, value in settings.items())

    def state(self, host=None):
        (folder,) = (host or self.host).path("dflash-ops").glob("[!.]*/*")
        return folder

    def log(self, host=None):
        return (self.state(host) / "current.log").read_text()
