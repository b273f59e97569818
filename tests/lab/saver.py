"""A trainer that overwrites one checkpoint, as nanoGPT does. It reaches --until, saves, and then only logs."""

import argparse
import itertools
import os
import time

parser = argparse.ArgumentParser()
parser.add_argument("--until", type=int, default=300)
parser.add_argument("--out", default="out")
parser.add_argument("--resume", action="store_true")
parser.add_argument("--crash", action="store_true")
parser.add_argument("--unsaved", action="store_true")
args = parser.parse_args()
path = os.path.join(args.out, "ckpt.pt")

step = args.until
if args.resume:
    with open(path) as file:
        saved = int(file.readline())
    print(f"resumed at {saved}")
    step = saved + 1
elif os.environ.get("DFLASH_RESUMED"):
    step = 140
if not args.unsaved:
    os.makedirs(args.out, exist_ok=True)
    with open(path, "w") as file:
        file.write(f"{step}\n".ljust(2 << 20))
if args.crash:
    raise RuntimeError("a mistake")
for logged in itertools.count(step if args.resume else 1):
    print(f"step={logged} loss=1.5")
    time.sleep(0.01)
