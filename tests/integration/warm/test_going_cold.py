"""In any doubt the start is cold, and says why. A spare costs the job nothing."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT, run_module, wait_for

from plugins.module_utils._process._processes import Process
from plugins.module_utils._run import _spares
from plugins.module_utils._warm import _memory

BODY = "import os, time\nprint('ready', os.getpid(), flush=True)\ntime.sleep(600)\n"
SCRIPT = f"import os\nos.environ['HEAVY_SETTING'] = 'a'\nimport heavy\n{BODY}"
PROBES = """
import importlib.util, os, sys
os.getenv("MASTER_PORT")
importlib.util.find_spec("plugin")
open("heavy.cfg").close()
"--debug" in sys.argv
"""
IN_A_SPARE = "import os, time\nif 'DFLASH_RUN' not in list(os.environ):\n    "
CHANGES = {
    "import": (lambda job: job.write("train.py", f"import json\n{SCRIPT}"), "the leading lines changed"),
    "assignment": (lambda job: job.write("train.py", SCRIPT.replace("'a'", "'b'")), "the leading lines changed"),
    "variable": (lambda job: job.options.update(env={"HF_HOME": "/x"}), "the environment changed (HF_HOME)"),
    "port": (lambda job: job.options.update(env={"MASTER_PORT": "29501"}), "an import reads MASTER_PORT"),
    "gpus": (lambda job: job.options.update(gpus=[1]), "the GPUs changed"),
    "new package": (lambda job: job.install("new-1.dist-info/METADATA", ""), "an installed package changed"),
    "edited package": (lambda job: job.install("heavy.py", "# patched"), "an installed package changed"),
    "shadow": (lambda job: job.write("plugin.py", ""), "a library looks for plugin.py, which has come or gone"),
    "file": (lambda job: job.write("heavy.cfg", "new"), "heavy.cfg changed"),
    "argument": (lambda job: job.options.update(args=["--debug"]), "the arguments changed, and an import reads them"),
    "option": (lambda job: job.options.update(command="python -O train.py"), "the interpreter changed"),
    "limit": (lambda job: job.options.update(command="ulimit -n 500; python train.py"), "the limits changed"),
    "profiler": (
        lambda job: job.options.update(command="strace -o /dev/null python train.py"),
        "may watch its process",
    ),
    "long": (lambda job: job.options.update(args=["x" * 20_000]), "its arguments are too long"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_gives_a_cold_start(job, change):
    make, why = CHANGES[change]
    job.write("train.py", SCRIPT)
    job.write("heavy.cfg", "")
    job.install("heavy.py", PROBES)
    job.warm_up()
    (spare,) = job.status()["spares"]

    make(job)
    said = job.restart()

    assert said.startswith("cold start of train.py: ") and said.endswith(why)
    assert len(job.said()) == 1 and job.said() != [spare["pid"]] and not Process.find(spare["pid"])


@pytest.mark.parametrize("how", ["pth", "symlink"])
def test_an_editable_install_is_never_imported_beforehand(job, tmp_path, how):
    (tmp_path / "checkout").mkdir()
    (tmp_path / "checkout/mine.py").write_text("import heavy\nopen('imports', 'a').write('x')")
    if how == "pth":
        job.install("mine.pth", str(tmp_path / "checkout"))
    else:
        (job.packages / "mine.py").symlink_to(tmp_path / "checkout/mine.py")
    job.write("train.py", f"import mine\n{BODY}")

    job.warm_up()

    assert (job.code / "imports").read_text() == "x"
    assert job.restart().startswith("warm") and (job.code / "imports").read_text() == "xx"


FAULTS = {
    "own module": ("import mine", "mine.py, which is not installed"),
    "error": (f"{IN_A_SPARE}raise OSError('no luck')", "its spare's imports failed (OSError: no luck)"),
    "crash": (f"{IN_A_SPARE}os._exit(1)", "its spare has died"),
    "child": (f"{IN_A_SPARE}os.spawnlp(os.P_NOWAIT, 'sleep', 'sleep', '600')", "its imports start a process"),
    "variable": ("import os\nos.environ['HEAVY_SETTING'] = 'mine'", "a variable that the leading lines set"),
    "name of the run": ("import os\nos.getenv('DFLASH_RUN')", "an import reads DFLASH_RUN"),
    "path": ("import sys\nsys.path.insert(0, '/x')", "an import has put a folder first in sys.path)"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_spare_that_is_of_no_use_ends_and_costs_only_the_cold_start(job, fault):
    library, why = FAULTS[fault]
    job.install("heavy.py", library)
    job.write("mine.py", "open('imports', 'a').write('x')")
    job.write("train.py", SCRIPT)
    job.start()

    job.await_no_spare()

    assert job.status()["state"] == "running"
    assert fault != "own module" or (job.code / "imports").read_text() == "x"
    assert job.restart().endswith(why) and len(job.said()) == 1


def test_a_spare_imports_at_low_priority_and_one_that_hangs_is_ended(job):
    job.install("heavy.py", f"{IN_A_SPARE}open('hangs', 'w').close(); time.sleep(600)")
    job.write("train.py", SCRIPT)
    job.start()
    wait_for((job.code / "hangs").exists)
    (spare,) = job.status()["spares"]
    assert spare["state"] == "importing" and os.sched_getscheduler(spare["pid"]) == os.SCHED_BATCH
    assert Path(f"/proc/{spare['pid']}/oom_score_adj").read_text() == "1000\n"

    assert job.restart().endswith("its spare was still importing")
    assert not Process.find(spare["pid"])


def test_a_spare_that_does_not_answer_never_runs_the_job(job):
    job.write("train.py", SCRIPT)
    job.warm_up()
    (spare,) = job.status()["spares"]
    os.kill(spare["pid"], signal.SIGSTOP)

    assert job.restart().endswith("its spare did not answer")
    assert not Process.find(spare["pid"]) and len(job.said()) == 1


def test_a_spare_ends_after_its_idle_time(job):
    job.write("train.py", SCRIPT)
    job.start(warm_idle=0.1)

    job.await_no_spare()

    assert job.restart().endswith("its spare had ended after 0.1 s without use")


def test_only_a_good_run_gets_spares_and_only_once(job):
    job.write("train.py", SCRIPT)
    job.start(confirm=False)
    assert not job.spare_processes()

    run_module("job_wait", **job.naming)
    job.await_spares()
    spares = job.status()["spares"]
    run_module("job_wait", **job.naming)

    assert [each["pid"] for each in job.status()["spares"]] == [spares[0]["pid"]] and spares[0]["mib"] > 0


def test_no_pattern_takes_a_spare_but_a_stop_or_the_setting_ends_it(job):
    job.write("train.py", SCRIPT)
    job.warm_up()
    found = run_module("process_kill", regexes=["dflash-(spare|keeper)"], check=True)
    assert not {each["pid"] for each in found["stopped"]} & {each.pid for each in job.spare_processes()}

    assert job.restart(warm=False) == "" and not job.spare_processes()
    job.restart()
    job.await_spares()
    job.stop()

    assert not job.spare_processes() and job.start().endswith("no spare was waiting")


def test_a_spare_that_nvidia_smi_lists_is_ended_and_not_made_again(job, tmp_path, monkeypatch):
    monkeypatch.setenv("SIMULATED_GPUS", str(tmp_path / "gpus"))
    subprocess.run([ROOT / "examples/simulated_gpus/nvidia-smi", "--simulate", "1"], check=True)
    job.install("hold.py", (ROOT / "examples/simulated_gpus/hold.py").read_text())
    job.install("heavy.py", "import hold\nhold.hold(500)\nopen('imports', 'a').write('x')")
    job.write("train.py", SCRIPT)
    job.options.update(gpus=[0], nvidia_smi=str(ROOT / "examples/simulated_gpus/nvidia-smi"))
    job.start()
    job.await_no_spare()

    assert job.restart().endswith("its imports take GPU memory")
    job.await_no_spare()
    assert (job.code / "imports").read_text() == "xxx"


def test_a_spare_ends_when_memory_runs_short(job, tmp_path):
    job.write("train.py", SCRIPT)
    meminfo = tmp_path / "meminfo"
    meminfo.write_text("MemTotal: 100000000 kB\nMemAvailable: 11000000 kB\n")
    start = f"mount --bind {meminfo} /proc/meminfo && {sys.executable} -m plugins.modules.job_start"
    options = {"ANSIBLE_MODULE_ARGS": {**job.naming, **job.options, "warm": True, "ready_log": "ready"}}
    subprocess.run(["unshare", "--mount", "sh", "-c", start], input=json.dumps(options).encode(), cwd=ROOT, check=True)
    job.await_spares()

    with meminfo.open("r+") as file:
        file.write("MemTotal: 100000000 kB\nMemAvailable: 09000000 kB\n")

    job.await_no_spare()
    assert job.restart().endswith("the host had no memory to spare")


@pytest.mark.parametrize(
    ("script", "command", "why"),
    [
        (f"print()\nimport heavy\n{BODY}", "python train.py", "no import of a library, up to line 1 of train.py"),
        (SCRIPT, "PYTHONPATH=. python train.py", "a PYTHONPATH of its own never is"),
    ],
)
def test_a_job_that_no_spare_can_help_is_told_so(job, script, command, why):
    job.write("train.py", script)

    assert job.start(command=command).endswith(why)
    job.await_no_spare()


def test_the_copy_is_named_after_all_its_files():
    assert sorted(_spares._FILES) == sorted(path.stem for path in Path(_memory.__file__).parent.glob("_*.py"))
