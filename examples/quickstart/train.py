# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The demo's job: fits a line, with no library. It saves when it ends or gets TERM, and can go on from there."""

from __future__ import annotations

import argparse
import json
import random
import signal
import threading
import time
from pathlib import Path

CHECKPOINT = Path("checkpoint.json")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lr", type=float, default=0.01)
    parser.add_argument("--batch", type=int, default=32)
    parser.add_argument("--steps", type=int, default=10_000)
    parser.add_argument("--resume", action="store_true", help="go on from the checkpoint, if there is one")
    options = parser.parse_args()
    told_to_stop = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: told_to_stop.set())

    step, slope = json.loads(CHECKPOINT.read_text()) if options.resume and CHECKPOINT.exists() else (0, 0.0)
    while step < options.steps and not told_to_stop.is_set():
        step, began = step + 1, time.monotonic()
        inputs = [random.uniform(0.95, 1.05) for _ in range(options.batch)]
        slope -= options.lr * sum((slope - 3) * x * x for x in inputs) / options.batch
        time.sleep(0.02)  # Stands for a GPU, on which a larger batch costs no more.
        print(f"step={step} loss={1 + (slope - 3) ** 2:.4f} tok/s={options.batch / (time.monotonic() - began):.0f}")
    CHECKPOINT.write_text(json.dumps([step, slope]))


if __name__ == "__main__":
    main()
