"""Runs that exit with 0 without having finished, and stops that meet a guard's."""

import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import run_module, wait_for

from plugins.module_utils._base._errors import OpsError
from plugins.module_utils._process import _signals
from plugins.module_utils._run import _job_kill
from plugins.plugin_utils._calls._caller import checked

SAVES = "trap 'echo saved; exit 0' TERM; {}; echo ready; while :; do sleep 0.1; done"
SLOW_SAVER = """
import os, signal, time
def save(*_):
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    print("saving")
    while not os.path.exists(os.environ["NIGHT"] + "/go"):
        time.sleep(0.05)
    print("saved")
    os._exit(0)
signal.signal(signal.SIGTERM, save)
print("ready, but BROKEN")
time.sleep(600)
"""


def ending(job):
    wait_for(lambda: not job.processes())
    return job.seen()["state"], job.seen()["cause"]


def test_a_server_that_exits_with_0_has_crashed(night):
    server = "import socket, os, time\ns = socket.create_server(('127.0.0.1', 8612))\nprint('ready')\n"
    server += "while not os.path.exists(os.environ['NIGHT'] + '/die'): time.sleep(0.05)"
    job = night().start_script([sys.executable, "-c", server], {"ready_port": 8612}, guard_restarts=0)
    job.ask("die")

    assert ending(job) == ("crashed", "it has a ready port or URL, and ended unasked")
    assert job.event("crashed")["cause"] == "status 0: it has a ready port or URL, and ended unasked"


def test_a_shutdowns_term_is_an_interruption(night):
    job = night().start_script(SAVES.format(":"))
    for process in sorted(job.processes(), key=lambda each: each.pid)[:2]:
        os.kill(process.pid, signal.SIGTERM)
    assert ending(job) == ("crashed", "it was interrupted by a TERM")


@pytest.mark.parametrize(
    ("total", "expected"),
    [("/100000", ("crashed", "it was interrupted at step 100 of 100000")), ("", ("finished", None))],
)
def test_a_term_to_the_trainer_alone_shows_only_in_its_log(night, total, expected):
    job = night().start_script(SAVES.format(f"echo step 99{total}; echo step 100{total}"))
    os.kill(job.seen()["pid"], signal.SIGTERM)
    assert ending(job) == expected


@pytest.mark.parametrize("with_notes", [True, False])
def test_a_stop_waits_for_the_save_that_the_guards_term_has_begun(night, with_notes):
    harsh = {"guard_fail_log": ["BROKEN"], "guard_action": "restart", "guard_restarts": 3, "stop_grace": 600}
    job = night().start_script([sys.executable, "-c", SLOW_SAVER], **harsh)
    wait_for(lambda: "saving" in job.log and os.path.exists(f"{job.run.folder}/guard.json"))
    naming = {**job.naming, "name": job.name if with_notes else None}
    with job.run.store.locked():  # The guard notes its stop before it lets go.
        pass

    with ThreadPoolExecutor() as pool:
        stop = pool.submit(run_module, "process_kill", **naming, jobs=[job.name], grace=600)
        wait_for(lambda: not any(each.is_guard for each in job.processes()))
        job.ask("go")

    assert stop.result()["done"] and not job.processes()
    assert job.log.endswith("saving\nsaved\n")


def test_a_refused_stop_leaves_the_run_as_it_was(night, monkeypatch):
    """Root may signal anything, so the kernel's refusal is imitated."""
    job = night().start_script(SAVES.format(":"))
    monkeypatch.setattr(_signals, "permitted", lambda _process: False)
    with pytest.raises(OpsError, match="Nothing was signalled"):
        _job_kill.kill(checked("process_kill", {**job.naming, "jobs": [job.name]}), False)
    assert (job.seen()["state"], job.seen()["stopped_by"]) == ("running", None)
