"""A controller that is killed at whatever task it has reached, with no host held there."""

import pytest
from support import wait_for

from lab.fleet import Fleet

pytestmark = pytest.mark.slow


def kill_at(play, task):
    wait_for(lambda: play.output.count("\nTASK [") >= task or "PLAY RECAP" in play.output, f"task {task}", timeout=180)
    play.kill()


def assert_whole(fleet, version):
    assert fleet.all_run(version)
    for host in fleet.hosts:
        assert host.read("live.py") == fleet.code(version)
        assert len(host.pids("supervisor.py")) == 1


@pytest.mark.parametrize("next_crashes", [False, True], ids=["rerun", "broken_release"])
def test_the_next_pivot_leaves_the_fleet_on_one_good_release(lab, next_crashes):
    fleet = Fleet.of(lab, 1, 1, deploy_links={"~/live.py": "train.py"})
    fleet.succeed()
    fleet.ask("crash-start-broken-d1")
    hook = lab.folder / "after_ready.yml"
    hook.write_text("- ansible.builtin.debug: {msg: the last look is next}")
    options = {"pivot_after_ready": hook} if next_crashes else {}
    good = "v1"
    for task in range(2, 100):
        version = f"v{task}"
        play = fleet.start(version=version, **options)
        kill_at(play, task)
        if next_crashes:
            assert "Rolled back" in fleet.fail(version="broken").output
            # Only the last look makes a run good, and the killed play's workers may finish it.
            if "msg: the last look is next" in play.output and fleet.running()["t1"] == version:
                good = version
        else:
            fleet.succeed()
            good = version
        assert_whole(fleet, good)
        if "Pivot of train" in play.output:
            break
    assert "Pivot of train: done" in play.output
    assert good == version
