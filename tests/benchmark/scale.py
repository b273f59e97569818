"""The modules on a crowded machine."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from support import ROOT

from plugins.module_utils import _matching, _shm, _stopping

from .meter import report

OTHERS, ENTRIES = 5000, 100_000
# A child's own record of its peak memory starts at its parent's, so the module reports the kernel's figure itself.
MEASURED = """
import atexit, runpy, sys
atexit.register(lambda: print(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0], file=sys.stderr))
runpy.run_module(sys.argv.pop(), run_name="__main__")
"""


def _seconds(work):
    began = time.monotonic()
    work()
    return time.monotonic() - began


def _module(name, **options):
    """The peak memory and the result's size of a whole module."""
    arguments = json.dumps({"ANSIBLE_MODULE_ARGS": options})
    command = [sys.executable, "-c", MEASURED, f"plugins.modules.{name}"]
    done = subprocess.run(command, input=arguments, cwd=ROOT, capture_output=True, text=True, check=True)
    return {"PEAK MIB": int(done.stderr.split()[-1]) // 1024, "RESULT BYTES": len(done.stdout)}


def stop(laps):
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "victim.py")
        script.write_text("import time\nprint(flush=True)\ntime.sleep(600)\n")

        def with_victim(work):
            with subprocess.Popen([sys.executable, script], stdout=subprocess.PIPE) as victim:
                victim.stdout.readline()
                return work()

        others = [os.posix_spawn(shutil.which("sleep"), ["sleep", "600"], {}) for _ in range(OTHERS)]
        try:
            selection = _matching.Selection(programs=[str(script)], jobs=["none"])
            times = [
                with_victim(lambda: _seconds(lambda: _stopping.stop(selection, _stopping.Policy())))
                for _ in range(laps)
            ]
            whole = with_victim(lambda: _module("process_kill", programs=[str(script)]))
            subprocess.run(
                [ROOT / "examples/simulated_gpus/nvidia-smi", "--simulate", "8"],
                env={**os.environ, "SIMULATED_GPUS": f"{folder}/gpus"},
                check=True,
            )
            os.environ["SIMULATED_GPUS"] = f"{folder}/gpus"
            verify = _module("gpu_free_check", nvidia_smi=str(ROOT / "examples/simulated_gpus/nvidia-smi"))
        finally:
            for pid in others:
                os.kill(pid, 9)
                os.waitpid(pid, 0)
    rows = [{"WAY": "process_kill", "SECONDS": statistics.median(times), **whole}, {"WAY": "gpu_free_check", **verify}]
    report(f"A job that exits at once, among {OTHERS:,} other processes", rows)


def clean(laps):
    def filled(work):
        for number in range(ENTRIES):
            os.close(os.open(f"/dev/shm/dflash_shard_{number}", os.O_CREAT))
        result = work()
        assert not list(Path("/dev/shm").glob("dflash_shard_*"))
        return result

    def find():
        subprocess.run(["find", "/dev/shm", "-name", "dflash_shard_*", "-delete"], check=True)

    pairs = [
        [filled(lambda work=work: _seconds(work)) for work in (find, lambda: _shm.clean(["dflash_shard_*"]))]
        for _ in range(laps)
    ]
    theirs, ours = map(statistics.median, zip(*pairs, strict=True))
    whole = filled(lambda: _module("shm_clean", patterns=["dflash_shard_*"]))
    rows = [
        {"WAY": "find -delete", "SECONDS": theirs},
        {"WAY": "shm_clean", "SECONDS": ours, "RATIO": ours / theirs, **whole},
    ]
    report(f"{ENTRIES:,} entries in shared memory", rows)
