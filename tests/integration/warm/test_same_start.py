"""A warm start is the cold start, only sooner."""

import os
import re
import signal

import pytest
from support import ROOT, wait_for

from plugins.module_utils._process._processes import STAND_IN, Process, Table

SEES = """
import heavy
import json, os, signal, sys, time, traceback
run = ("DFLASH_RUN", "DFLASH_OPS_RUN", "DFLASH_OPS_WARM")
print("ready", json.dumps({
    "argv": sys.argv, "original": getattr(sys, "orig_argv", None), "path": sys.path, "cwd": os.getcwd(),
    "main": [__name__, __file__, __package__, sorted(vars(sys.modules["__main__"])), len(traceback.extract_stack())],
    "environment": {name: value for name, value in sorted(os.environ.items()) if name not in run},
    "signals": [str(signal.getsignal(number)) for number in range(1, 32)],
    "blocked": list(signal.pthread_sigmask(signal.SIG_BLOCK, ())),
    "streams": [[each.seekable(), each.isatty(), each.encoding] for each in (sys.stdin, sys.stdout, sys.stderr)],
    "input": sys.stdin.read(), "descriptors": sorted(os.listdir("/proc/self/fd")), "modules": sorted(sys.modules),
    "process": [os.umask(0), os.nice(0), os.sched_getscheduler(0), sorted(os.sched_getaffinity(0))],
    "proc": [open("/proc/self/" + one).read().rstrip("\\0") for one in ("cmdline", "comm", "limits", "oom_score_adj")],
    "setting": heavy.SETTING,
}))
print("run", os.environ["DFLASH_RUN"], flush=True)
time.sleep(600)
"""
WAITS = "import heavy, os, time\nprint('ready', os.getpid(), flush=True)\ntime.sleep(600)\n"
OTHER_PYTHONS = [pytest.param(str(ROOT / f".envs/python-{each}/bin/python3"), id=each) for each in ("3.8", "3.13")]


def cold_and_warm(job, **options):
    assert job.warm_up(**options).endswith("no spare was waiting")
    wait_for(lambda: job.run["id"] in job.log)
    cold = job.log.replace(job.run["id"], "ID")
    assert job.restart(**options).startswith("warm start")
    wait_for(lambda: job.run["id"] in job.log)
    return cold, job.log.replace(job.run["id"], "ID")


@pytest.mark.parametrize(
    "command",
    [
        ["python", "train.py", "a b", "é"],
        "python -u -O -m tasks.train --lr 1",
        "echo given | nice -n 3 nohup taskset -c 0 python tasks/train.py 2>&1 9<train.py | cat",
        "ulimit -n 300; umask 027; python train.py & wait",
    ],
)
def test_the_script_sees_and_prints_the_same(job, command):
    for name in ("train.py", "tasks/train.py"):
        job.write(name, f'"""Trains."""\nimport os\nos.environ["HEAVY_SETTING"] = "on"\n{SEES}')
    job.write("tasks/__init__.py", "__version__ = '1'\n")

    cold, warm = cold_and_warm(job, command=command)

    assert warm == cold and "heavy says hello\nheavy warns\nready" in warm
    assert job.said()[0]["setting"] == "on" and job.said()[0]["environment"]["HEAVY_WAS_HERE"] == "1"


@pytest.mark.parametrize("job", OTHER_PYTHONS, indirect=True)
def test_that_holds_for_the_oldest_and_the_newest_python(job):
    job.write("train.py", f'import os\nos.environ["HEAVY_SETTING"] = "on"\n{SEES}')

    cold, warm = cold_and_warm(job)

    assert warm == cold and job.said()[0]["setting"] == "on"


def test_the_hook_leaves_no_trace_but_its_variables(job):
    job.write("train.py", SEES)
    job.write("select.py", "raise SystemExit('no module of the standard library')")
    job.start(warm=False, env={"PYTHONPATH": str(job.code)})
    (plain,) = job.said()

    job.restart(env={"PYTHONPATH": str(job.code)})

    (hooked,) = job.said()
    assert hooked["environment"].pop("PYTHONPATH").endswith(":" + plain["environment"].pop("PYTHONPATH"))
    assert set(hooked.pop("modules")) - {"sitecustomize"} == set(plain.pop("modules")) - {"sitecustomize"}
    assert hooked == plain


def test_new_code_and_new_arguments_run_in_the_spare(job):
    job.write("model.py", "import heavy\nopen('imports', 'a').write('x')\nSIZE = 1\n")
    job.write(
        "train.py",
        "import model, sys, os, time\nprint('ready', [model.SIZE, len(sys.argv), os.getpid()])\ntime.sleep(600)",
    )
    job.warm_up()
    (spare,) = job.status()["spares"]
    assert (job.code / "imports").read_text() == "x"

    job.write("model.py", "import heavy\nSIZE = 2 * 11\n")

    assert job.restart(args=["--wide", "2"], label="other") == "warm start of train.py"
    assert job.said() == [[22, 3, spare["pid"]]]
    assert job.status()["run"]["pid"] == spare["pid"] and job.status()["run"]["process_count"] == 1


@pytest.mark.parametrize(
    "ending", ["1 / 0", "raise SystemExit('why')", "os._exit(7)", "os.abort()", "raise KeyboardInterrupt", "pass"]
)
def test_the_exit_and_the_traceback_are_the_same(job, ending):
    script = "import heavy, os, time\nprint('ready')\nwhile not os.path.exists('go'): time.sleep(0.02)\ndef end():\n"
    job.write("train.py", f"{script}    {ending}\nend()\n")
    seen = []
    for expected in ("cold", "warm"):
        assert job.warm_up(command="ulimit -c 0; exec python train.py").startswith(expected)
        job.write("go", "")
        run = job.await_end()
        seen.append((run["state"], run["exit"], run["cause"], job.log))
        (job.code / "go").unlink()

    assert seen[0] == seen[1]
    assert (seen[0][0] == "finished") == (ending == "pass")


def test_a_process_left_behind_keeps_the_run_alive_and_can_fail_it(job):
    job.write("late.sh", "until [ -e go ]; do sleep 0.02; done; exit 3")
    job.write("train.py", "import heavy, subprocess\nsubprocess.Popen(['/bin/sh', 'late.sh'], env={})\nprint('ready')")
    job.warm_up()

    assert job.restart().startswith("warm")
    assert job.status()["state"] == "running"
    job.write("go", "")

    assert job.await_end()["exit"] == "status 3"


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_multiprocessing_works_and_its_workers_are_part_of_the_job(job, method):
    job.write(
        "train.py",
        f"""import heavy, multiprocessing, os, time
def square(x):
    return x * x
if __name__ == "__main__":
    pool = multiprocessing.get_context("{method}").Pool(2)
    print("ready", [pool.map(square, [2, 3]), [each.pid for each in pool._pool]], flush=True)
    time.sleep(600)
""",
    )
    job.warm_up()

    assert job.restart() == "warm start of train.py"

    ((squares, workers),) = job.said()
    assert squares == [4, 9]
    assert set(workers) < {each["pid"] for each in job.kill()["stopped"]}
    assert not any(map(Process.find, workers))


SAVES = """import heavy, os, signal, sys, time
def save(number, _frame):
    print("signal", number, flush=True)
    time.sleep(0.5)
    print("saved", flush=True)
    sys.exit(0)
signal.signal(signal.SIGTERM, save)
signal.signal(signal.SIGUSR2, lambda *_: print("poked", flush=True))
print("ready", os.getpid(), flush=True)
time.sleep(600)
"""


def stand_in_of(job):
    (found,) = (
        each
        for each in map(Process.find, map(int, filter(str.isdigit, os.listdir("/proc"))))
        if each and each.stat.comm == STAND_IN and each.marker and each.marker.run == job.run["id"]
    )
    return found


def test_a_stop_signals_the_real_process_once_and_lets_it_save(job):
    job.write("train.py", SAVES)
    command = "python train.py | cat; echo went on"
    job.warm_up(command=command)
    assert job.restart(command=command).startswith("warm")
    (pid,) = job.said()
    assert Process.find(pid).argv == ["python", "train.py"]

    result = job.kill()

    assert [each["pid"] for each in result["stopped"] if each["main"]] == [pid]
    assert re.findall("signal 15|saved|went on", job.log) == ["signal 15", "saved"]
    assert job.status()["state"] == "stopped"
    assert not [each for each in Table() if each.marker and each.marker.run == job.run["id"]]


def test_a_signal_to_the_stand_in_reaches_the_job(job):
    job.write("train.py", SAVES)
    job.warm_up()
    job.restart()

    os.kill(stand_in_of(job).pid, signal.SIGUSR2)
    wait_for(lambda: "poked" in job.log)
    os.kill(stand_in_of(job).pid, signal.SIGTERM)

    assert job.await_end()["exit"] == "status 0" and "saved" in job.log


@pytest.mark.parametrize("victim", ["real", "stand-in", "keeper"])
def test_a_kill_of_either_process_ends_both(job, victim):
    job.write("train.py", WAITS)
    job.warm_up()
    assert job.restart().startswith("warm")
    real, stand_in = Process.find(*job.said()), stand_in_of(job)
    keeper = Process.find(real.stat.ppid)
    assert keeper.marker == real.marker

    os.kill({"real": real, "stand-in": stand_in, "keeper": keeper}[victim].pid, signal.SIGKILL)

    wait_for(lambda: not any(each.alive() for each in (real, stand_in, keeper)))
    assert job.await_end()["exit"] == "signal SIGKILL"


def test_a_helper_that_the_job_starts_keeps_its_parent(job):
    job.write("helper.py", "import heavy, os, sys\nassert os.getppid() == int(sys.argv[1])")
    starts = "subprocess.run([sys.executable, 'helper.py', str(os.getpid())], check=True)"
    job.write("train.py", f"import heavy, os, subprocess, sys, time\n{starts}\nprint('ready')\ntime.sleep(600)")
    job.warm_up(spares=1)

    assert job.restart() == "warm start of train.py"
