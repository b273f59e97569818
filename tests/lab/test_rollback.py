"""Going back: by itself when a pivot fails, and on request."""

import os
import re

import pytest
from support import wait_for

from lab.fleet import Fleet, row, state_of


def test_a_crash_on_one_host_brings_everything_back_in_wave_order(lab):
    fleet = Fleet.of(lab, 1, 2, launch_env={"LR": "0.1"}, launch_args="--old", deploy_links={"~/live.py": "train.py"})
    fleet.succeed()
    target = fleet.hosts[0]
    link = os.readlink(target.path("live.py"))
    fleet.ask("crash-start-v2-d2")
    fleet.ask("hold-ready-v2-d1")

    play = fleet.fail(
        version="v2",
        launch_env_extra={"LR": "0.2"},
        launch_args="--new",
        launch_ready_timeout=3000,
        deploy_links={"~/live.py": "train.py", "~/new.py": "train.py"},
    )

    assert fleet.all_run("v1")
    assert fleet.positions("v1", "ready", [target])[1] < fleet.positions("v1", "start", fleet.groups["drafter"])[2]
    assert "FAILED in Launch. Rolled back" in play.output
    assert re.search(r"First traceback on d2:\n +Traceback.*?RuntimeError: v2 is broken on d2", play.output, re.S)
    assert "End of the output on d2:\n    loading the model" in play.output
    for host in fleet.hosts:
        assert "rolled back" in row(play, host.name)
        assert "args=['--old'] LR=0.1" in host.read(f"{state_of(host)}/current.log")
    assert os.readlink(target.path("live.py")) == link
    assert not target.path("new.py").is_symlink()
    assert "nothing to change" in fleet.succeed(version="v1").output


def test_a_target_that_dies_while_the_drafters_load_fails_the_pivot_at_once(lab):
    fleet = Fleet.of(lab, 1, 1, launch_ready_timeout=3000)
    fleet.ask("hold-ready-v1-d1")
    play = fleet.start(forks=1)
    fleet.await_event("d1", "v1", "start")

    fleet.ask("crash-later-v1-t1")

    assert play.wait().rc != 0
    assert "t1: Launch failed: the job crashed" in play.output
    assert "no managed run to go back to" in play.output
    assert fleet.pids() == {"t1": [], "d1": []}


def test_the_job_that_was_stopped_returns_even_if_it_is_another(lab):
    fleet = Fleet.of(lab, 1)
    fleet.succeed(job_name="extract")
    late = fleet.ask("hold-ready-v2")
    output = fleet.hosts[0].write("output", "of the extraction")

    play = fleet.fail(version="v2", stop_jobs="extract", launch_ready_timeout=1)

    assert "not ready within 1 s: still waiting for /^ready/ in the log" in play.output
    assert fleet.all_run("v1")
    assert "/extract/" in row(play, "t1")

    late.unlink()
    fleet.succeed(stop_jobs="extract", stop_set_aside="output")
    assert fleet.all_run("v2")
    assert not output.exists()
    fleet.succeed("rollback")
    assert fleet.all_run("v1")
    assert output.read_text() == "of the extraction"


def test_a_busy_gpu_starts_nothing_new_and_restarts_what_was_stopped(lab):
    fleet = Fleet.of(lab, 2)
    fleet.succeed()
    holder = fleet.hosts[1].spawn("python3 /srv/lab/hold.py 9000", "colleague")
    wait_for(lambda: "9000" in fleet.hosts[1].run("nvidia-smi --query-compute-apps=used_memory --format=csv").stdout)

    play = fleet.fail(version="v2", stop_gpu_timeout=0, pivot_force=True)

    assert f"pid {holder} (colleague) holds 9000 MiB" in play.output
    assert "FAILED in Stop. Rolled back" in play.output
    assert not fleet.positions("v2", "start")
    assert fleet.all_run("v1")
    assert fleet.hosts[1].pids("hold.py") == [holder]


def test_a_hand_started_job_is_not_stopped_for_gpus_that_would_stay_busy(lab):
    fleet = Fleet.of(lab, 1)
    host = fleet.hosts[0]
    host.write("train.py", fleet.code("old"))
    host.spawn("python3 train.py")
    holder = host.spawn("python3 /srv/lab/hold.py 9000", "colleague")
    fleet.await_event("t1", "old", "ready")
    wait_for(lambda: "9000" in host.run("nvidia-smi --query-compute-apps=used_memory --format=csv").stdout)

    play = fleet.fail()

    assert f"would stay busy after the stop (GPU 0: pid {holder} (colleague)" in play.output
    assert fleet.all_run("old")


@pytest.mark.slow
def test_a_connection_that_drops_once_during_the_stop_costs_no_job(lab):
    fleet = Fleet.of(lab, 1)
    fleet.succeed()
    saving = fleet.ask("hold-exit-v1")
    play = fleet.start(version="v2")
    fleet.await_event("t1", "v1", "term")
    logins = fleet.hosts[0].logins()

    fleet.hosts[0].run("pkill -9 -f '^sshd: root'")
    wait_for(lambda: fleet.hosts[0].logins() > logins, "the controller to connect again")
    saving.unlink()

    assert play.wait().rc != 0
    assert "FAILED in Stop. Rolled back" in play.output
    assert fleet.all_run("v1")


def test_rollback_goes_to_the_last_good_run_or_to_a_named_one(lab):
    fleet = Fleet.of(lab, 1)
    assert "nothing to go back to" in fleet.fail("rollback").output
    fleet.succeed(launch_label="first")
    fleet.succeed(version="v2")
    fleet.ask("crash-start-v3")
    assert "everything stays as it is" in fleet.fail(version="v3", pivot_rollback="false").output
    assert fleet.running() == {"t1": None}

    fleet.succeed("rollback")
    assert fleet.all_run("v2")
    assert "no good run has that label" in fleet.fail("rollback", rollback_to="frist").output
    fleet.succeed("rollback", rollback_to="first")
    assert fleet.all_run("v1")


@pytest.mark.slow
def test_after_an_interruption_the_broken_run_is_not_what_comes_back(lab):
    fleet = Fleet.of(lab, 2)
    fleet.succeed()
    fleet.ask("hold-ready-v2-t2")
    interrupted = fleet.start(version="v2")
    fleet.await_event("t1", "v2", "ready")
    fleet.await_event("t2", "v2", "start")
    interrupted.kill()
    fleet.ask("crash-start-v3")

    fleet.fail(version="v3")

    assert fleet.all_run("v1")


def test_a_pivot_that_became_good_during_a_later_ones_stage_is_what_comes_back(lab):
    fleet = Fleet.of(lab, 1, 1)
    fleet.succeed()
    stopping = fleet.ask("hold-exit-v1-d1")
    earlier = fleet.start(version="v2")
    fleet.await_event("t1", "v1", "exit")
    fleet.await_event("d1", "v1", "term")
    fleet.ask("crash-start-v3")
    checking = fleet.ask("hold-d1")
    later = fleet.start(version="v3", deploy_check_command="while [ -e /srv/lab/hold-$(hostname) ]; do sleep 0.1; done")
    wait_for(lambda: "changed: [t1]" in later.output, "the later pivot's Stage on t1", timeout=180)
    stopping.unlink()
    assert earlier.wait().rc == 0

    checking.unlink()

    assert later.wait().rc == 2 and "Rolled back" in later.output
    assert fleet.all_run("v2")


@pytest.mark.slow
def test_damaged_records_never_block_a_stop_or_the_next_pivot(lab):
    fleet = Fleet.of(lab, 1)
    host = fleet.hosts[0]
    fleet.succeed()
    host.run(f"find {state_of(host)} -name '*.json' -exec truncate -s 7 {{}} +")

    play = fleet.succeed("stop")
    assert re.search(r"the record \S+run.json is damaged", play.output)
    assert fleet.positions("v1", "exit")

    fleet.succeed()
    assert fleet.all_run("v1")
    host.fill_disk()
    assert "No space left on device" in fleet.succeed("stop").output
    assert not host.pids("train.py")
