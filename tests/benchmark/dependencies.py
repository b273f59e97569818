"""What deploy_requirements adds to a pivot whose packages have not changed, and to one where a pin has."""

import itertools

import local_index
from lab import Lab

from .laps import Bench
from .meter import race, report

PACKAGES = 50


def cost(laps):
    with Lab() as lab:
        host, index = lab.add_host("h0", gpus=5), lab.folder / "index"
        for number in range(PACKAGES):
            file = local_index.wheel(index, f"p{number}", "1.0")
            host.write(file, file.read_bytes())
        for path, text in local_index.settings(index).items():
            host.write(path, text)
        host.write(".local/bin/uv", local_index.UV.read_bytes(), 0o755)
        bench, listed = Bench(lab, [host]), ["-e", "deploy_requirements=requirements.txt"]
        cases = {"no deploy_requirements": [], "unchanged": listed, f"{PACKAGES} small wheels, by uv": listed}
        contenders = [
            bench.playbook(title, f"deps{number}", "dflash.ops.pivot", *arguments)
            for number, (title, arguments) in enumerate(cases.items())
        ]
        pins, edits = "".join(f"p{number}==1.0\n" for number in range(PACKAGES)), itertools.count()
        same, edited = (each.source / "requirements.txt" for each in contenders[1:])
        same.write_text(pins)
        contenders[2].before_lap = lambda: edited.write_text(f"{pins}# {next(edits)}\n")
        race(contenders, laps)
    columns = {"LAP S": "lap", "IDLE S": "idle", "CALLS": "calls"}
    rows = [{"WAY": each.title, **{name: each.median(key) for name, key in columns.items()}} for each in contenders]
    report("A job's packages", rows)
