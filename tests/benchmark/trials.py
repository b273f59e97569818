"""How often a verdict is right, how soon it follows the last value, and what reading logs costs."""

import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time

from lab import Lab
from support import ROOT, wait_for
from verdicts import NOISES, rates

from .laps import Bench
from .meter import report

RUNS, LOG_BYTES, TRIALS = 20, 100_000_000, 2000
_READ = """
import sys
from plugins.module_utils._log import _metrics, _reader
assert _metrics.measure(_reader.Reader(sys.argv[1]), warmup=10)["tok/s"]["typical"] > 123456
"""
METRICS = {"tok_s": r"tok/s=(\S+)", "loss": r"loss=(\S+)"}
# Only the first host logs, and it holds the last value back until the benchmark lets it go.
_TRIAL_JOB = """
echo ready
if [ $DFLASH_HOST = h0 ]; then
  for n in $(seq 59); do echo tok/s=100; done
  until [ -e /srv/lab/go ]; do sleep 0.01; done
  echo tok/s=100
fi
exec sleep 100000
"""


def _inventory(lab, hosts, command):
    job = {"job_name": "train", "job_gpus": [], "launch_command": command, "launch_ready_log": "^ready"}
    return lab.inventory(
        {"job": hosts}, {**job, "job_metrics": METRICS, "trial_metric": "tok_s", "trial_goal": "higher"}
    )


def accuracy():
    """In simulation. The thresholds were chosen on normal noise alone."""
    rows = []
    for (name, deviations), known in itertools.product(NOISES.items(), (1, 8)):
        for noise in (0.001, 0.01, 0.05) if (name, known) == ("normal", 1) else (0.01,):
            same, gain, loss = (rates(deviations, noise, size, TRIALS, known, seed=1) for size in (0, 5, -5))
            right = {"GAIN SEEN %": gain["better"] * 100, "LOSS SEEN %": loss["worse"] * 100}
            runs = {"RUNS IF SAME": same["runs"], "RUNS IF CHANGED": (gain["runs"] + loss["runs"]) / 2}
            about = {"NOISE": f"{name}, {noise:.1%}", "RUNS SO FAR": known}
            rows.append({**about, "FALSE CHANGE %": (1 - same["same"]) * 100, **right, **runs})
    report(f"{TRIALS} trials each, of the same code and of a change of five times the noise", rows)


def reading():
    """Every line has five metrics, and every hundredth a name of its own."""
    line = "step={0} loss=0.123456 tok/s=123456.7 lr=3.0e-04 grad_norm=1.25 time=120ms\n"
    rows = []
    with tempfile.NamedTemporaryFile("w") as log:
        steps = itertools.count()
        for size in (10**8, 10**9):
            while log.tell() < size:
                log.writelines([*map(line.format, itertools.islice(steps, 100)), f"name_{next(steps)}=1\n"])
            log.flush()
            began, child = time.monotonic(), subprocess.Popen([sys.executable, "-c", _READ, log.name], cwd=ROOT)
            _pid, child.returncode, usage = os.wait4(child.pid, 0)
            assert child.returncode == 0
            figures = {"S": time.monotonic() - began, "CPU S": usage.ru_utime + usage.ru_stime}
            rows.append({"MB OF LOG": size // 10**6, **figures, "PEAK MB": usage.ru_maxrss * 1024 / 1e6})
    report("Finding every metric in a log", rows)


def verdict(laps):
    rows = []
    for count in (1, 8):
        with Lab() as lab:
            bench = Bench(lab, lab.add_hosts([f"h{number}" for number in range(count)], gpus=0))
            inventory, go = _inventory(lab, bench.hosts, _TRIAL_JOB), bench.shared / "go"
            go.touch()
            assert lab.play("dflash.ops.pivot", inventory, cwd=lab.folder).rc == 0
            shown, ended = zip(*(_one_trial(lab, inventory, go) for _ in range(laps)), strict=True)
        figures = {"VERDICT S": statistics.median(shown), "SLOWEST S": max(shown), "EXIT S": statistics.median(ended)}
        rows.append({"HOSTS": count, **figures})
    report("From the last value that a trial needs", rows)


def _one_trial(lab, inventory, go):
    go.unlink()
    play = lab.start_play("dflash.ops.trial", inventory, cwd=lab.folder)
    wait_for(lambda: "value 59 of 60" in play.output, timeout=300)
    go.touch()
    began = time.monotonic()
    wait_for(lambda: "Verdict: same" in play.output, timeout=300)
    shown = time.monotonic() - began
    assert play.wait().rc == 0, play
    return shown, time.monotonic() - began


def history(laps):
    """One line in 100 has the metrics. The logs are links to one file, since a lab host's disk is in memory."""
    other = "INFO 2026-01-02 03:04:05 loader: fetched shard 000123 of 004096 from the cache in 0.0123 s\n"
    block = "step={} loss=0.123456 tok/s=123456.7\n" + other * 99
    with Lab() as lab:
        host = lab.add_host("h0", gpus=0)
        Bench(lab, [host])
        inventory = _inventory(lab, [host], "echo ready; exec sleep 100000")

        def seconds(playbook, **variables):
            began = time.monotonic()
            play = lab.play(f"dflash.ops.{playbook}", inventory, variables, cwd=lab.folder)
            assert play.rc == 0, play
            assert playbook != "history" or play.output.count(" 123457") >= RUNS, play
            return time.monotonic() - began

        for number in range(RUNS):
            seconds("pivot", launch_label=f"run{number}")
        with host.path("big.log").open("w") as log:
            log.writelines(block.format(step) for step in range(LOG_BYTES // len(block)))
        host.run("cd dflash-ops/train/h0/logs; for log in *; do ln -f ~/big.log $log; done")
        host.run("cp --remove-destination big.log $(readlink -f dflash-ops/train/h0/current.log)")
        pairs = []
        for _ in range(laps):
            host.run("touch big.log dflash-ops/train/h0/current.log")
            first = seconds("history")
            host.run("echo more >> dflash-ops/train/h0/current.log")  # The newest run goes on, and is read again.
            pairs.append((first, seconds("history")))
    first, second = map(statistics.median, zip(*pairs, strict=True))
    row = {"FIRST S": first, "SECOND S": second, "TIMES QUICKER": first / second}
    report(f"History of {RUNS} runs with {LOG_BYTES // 10**6} MB of log each", [row])
