import argparse
import os

from . import dependencies, files, guard, laps, queue, scale, transfers, trials

PARTS = {
    "1": lambda options: laps.fleet(1, options.laps, options.ours_only),
    "8": lambda options: laps.fleet(8, options.laps, options.ours_only),
    "64": lambda options: laps.fleet(64, options.laps, options.ours_only),
    "far": lambda options: laps.far(options.laps),
    "trees": lambda options: laps.trees(options.laps),
    "files": lambda options: files.cost(options.laps),
    "dependencies": lambda options: dependencies.cost(options.laps),
    "transfers": lambda options: transfers.against_rsync(options.laps),
    "container": lambda options: laps.container(options.laps, options.ours_only),
    "dfops": lambda options: laps.command(options.laps),
    "stop": lambda options: scale.stop(options.laps),
    "clean": lambda options: scale.clean(options.laps),
    "guard": lambda _options: guard.cost(),
    "queue": lambda _options: queue.cost(),
    "cause": lambda options: scale.cause(options.laps),
    "verdict": lambda options: trials.verdict(options.laps),
    "accuracy": lambda _options: trials.accuracy(),
    "reading": lambda _options: trials.reading(),
    "history": lambda options: trials.history(options.laps),
}
QUICK_PARTS = ["1", "8", "far", "container"]

parser = argparse.ArgumentParser(prog="benchmark", description="Time the pivot against its peers.")
parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)} (default: all)")
parser.add_argument("--laps", type=int, default=3, help="timed laps, of which the median is shown")
parser.add_argument(
    "--ours-only",
    action="store_true",
    help=f"only the typed cycle and both pivots, and by default only the parts {', '.join(QUICK_PARTS)}",
)
options = parser.parse_args()
if set(options.parts) - set(PARTS):
    parser.error(f"the parts are {', '.join(PARTS)}")
if os.environ.get("DFLASH_TESTS_ISOLATED") != "1":
    parser.error("it kills by pattern, so it runs only under tests/isolate: use make bench")
for part in options.parts or (QUICK_PARTS if options.ours_only else PARTS):
    PARTS[part](options)
