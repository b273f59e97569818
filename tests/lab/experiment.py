"""The job of the queue's tests. It notes what it does in a folder that all hosts share, and waits there if asked to."""

import argparse
import fcntl
import os
import signal
import sys
import time
from pathlib import Path

parser = argparse.ArgumentParser()
parser.add_argument("--loss", type=float, default=1.0)
parser.add_argument("--steps", type=int, default=3)
parser.add_argument("--crash", choices=["early", "late"])
parser.add_argument("--reads")
parser.add_argument("--out")
parser.add_argument("--resume", action="store_true")
options = parser.parse_args()

SHARED = Path(os.environ.get("EXPERIMENTS", "/srv/lab"))
LABEL, GPUS = os.environ["DFLASH_LABEL"], os.environ.get("CUDA_VISIBLE_DEVICES", "all")
VERSION = "VERSION"


def event(what):
    with open(SHARED / "events", "a") as file:
        file.write(f"{what} {LABEL} {os.environ['DFLASH_HOST']} {GPUS} {VERSION} {time.time()}\n")


def pause(what):
    while (SHARED / f"{what}-{LABEL}").exists():
        time.sleep(0.02)


def save_and_exit(*_):
    event("term")
    pause("slow-save")
    Path("checkpoint").write_text(f"{LABEL} {step}")
    print(f"saved at {step}")
    event("saved")
    sys.exit(0)


if options.crash == "early":
    raise RuntimeError("broken from the start")
only_one = os.open(SHARED / f"lock-{LABEL}-{os.environ['DFLASH_HOST']}", os.O_RDONLY | os.O_CREAT)
try:
    fcntl.flock(only_one, fcntl.LOCK_EX | fcntl.LOCK_NB)
except BlockingIOError:
    event("TWICE")
sys.path.append(str(SHARED))
__import__("hold").hold(1000)
if options.reads:
    print(f"read {Path(options.reads).read_text()}")
step = 0
if options.resume:
    saved_by, step = Path("checkpoint").read_text().split()
    print(f"resumed {saved_by} from {step}")
    step = int(step)
signal.signal(signal.SIGTERM, save_and_exit)
event("start")
pause("slow-start")
while step < options.steps or (SHARED / "hold").exists() or (SHARED / f"hold-{LABEL}").exists():
    step += 1
    if not (SHARED / f"silent-{LABEL}").exists() or step == 1:
        print(f"step={step} loss={options.loss}")
    time.sleep(0.02)
if options.crash:
    raise MemoryError("out of memory")
Path("checkpoint").write_text(f"{LABEL} {step}")
event("end")
