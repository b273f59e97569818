import argparse
import os

from . import laps, scale

PARTS = {
    "1": lambda count: laps.fleet(1, count),
    "8": lambda count: laps.fleet(8, count),
    "64": lambda count: laps.fleet(64, count),
    "trees": laps.trees,
    "container": laps.container,
    "stop": scale.stop,
    "clean": scale.clean,
}

parser = argparse.ArgumentParser(prog="benchmark", description="Time the pivot against its peers.")
parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)} (default: all)")
parser.add_argument("--laps", type=int, default=3, help="timed laps, of which the median is shown")
options = parser.parse_args()
if set(options.parts) - set(PARTS):
    parser.error(f"the parts are {', '.join(PARTS)}")
if os.environ.get("DFLASH_TESTS_ISOLATED") != "1":
    parser.error("it kills by pattern, so it runs only under tests/isolate: use make bench")
for part in options.parts or PARTS:
    PARTS[part](options.laps)
