"""What a run's files add to a pivot, on one host."""

import os
import shutil
import time
from functools import partial

from lab import Lab

from .laps import Bench
from .meter import race, report

OUTPUT_FILES, SAVE_BYTES = 100_000, 2 * 10**9


def _many_files(state):
    """The same folder is given to each run in turn."""
    if earlier := next(state.glob("runs/*/files/out"), None):
        earlier.rename(state / "work/out")
    elif (state / "work").exists():
        (state / "work/out").mkdir()
        for number in range(OUTPUT_FILES):
            (state / f"work/out/{number}.npy").touch()


def _new_save(state, age):
    """One with a negative age seems to be written at the exit, so that Stage cannot copy it."""
    for folder in state.glob("runs/*/files"):
        shutil.rmtree(folder)
    if (state / "work").exists():
        with (state / "work/ckpt.pt").open("wb") as file:
            file.writelines([os.urandom(10**6)] * (SAVE_BYTES // 10**6))
            os.fsync(file.fileno())
        os.utime(state / "work/ckpt.pt", (time.time() - age,) * 2)


def cost(laps):
    with Lab() as lab:
        host = lab.add_host("h0", gpus=5)
        bench, going_on = Bench(lab, [host]), ["-e", "launch_from=current"]
        cases = {
            "no files": ([], lambda _state: None),
            f"{OUTPUT_FILES:,} files, moved away": ([], _many_files),
            "2 GB save, moved away": ([], lambda state: _new_save(state, 60)),
            "2 GB save, --from": (going_on, lambda state: _new_save(state, 60)),
            "2 GB save at the exit, --from": (going_on, lambda state: _new_save(state, -600)),
        }
        contenders = []
        for number, (title, (arguments, prepare)) in enumerate(cases.items()):
            contenders.append(bench.playbook(title, f"files{number}", "dflash.ops.pivot", *arguments))
            contenders[-1].before_lap = partial(prepare, host.path(f"dflash-ops/files{number}/h0"))
        race(contenders, laps)
    rows = [{"WAY": each.title, "LAP S": each.median("lap"), "IDLE S": each.median("idle")} for each in contenders]
    report("A run's files", rows)
