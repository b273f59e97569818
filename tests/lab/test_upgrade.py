"""The working tree takes over a fleet whose job a released version started."""

import json

import pytest
import released

from lab.fleet import Fleet, state_of
from lab.probes import SHOW_STATS, published

SECRET = "hunter2hunter2"


def settings(version, rate):
    return {
        "launch_label": f"label {version}",
        "launch_args": f"--name '{version} run'",
        "launch_env": {"LR": rate, "TOKEN": SECRET},
    }


def started_with(host):
    """The arguments, environment and files of the job that runs there, but for its run's id and its folder."""
    (pid,) = host.pids("train.py")
    environment = dict(entry.split("=", 1) for entry in host.read(f"/proc/{pid}/environ").split("\0")[:-1])
    folder = environment.pop("DFLASH_RELEASE_DIR")
    assert host.run(f"readlink /proc/{pid}/cwd; readlink -f linked.py").stdout.split() == [folder, f"{folder}/train.py"]
    names = [name for name in environment if name.startswith(("DFLASH_", "CUDA_")) or name in ("LR", "TOKEN")]
    return {
        "command": host.read(f"/proc/{pid}/cmdline"),
        "code": host.read(f"{folder}/train.py"),
        "saved": host.read(f"{folder}/ckpt.pt"),
        **{name: environment[name] for name in names if name != "DFLASH_RUN" and not name.startswith("DFLASH_OPS_")},
    }


@pytest.mark.parametrize("commit", [released.VERSION_1_0_0, released.VERSION_1_1_0], ids=["1.0.0", "1.1.0"])
def test_an_older_versions_job_is_seen_kept_replaced_brought_back_and_stopped(lab, commit):
    old_home = lab.folder / "released"
    old_collection = released.install(old_home, commit)
    host, container = lab.add_host("t1", user="trainer"), lab.add_node("pve", version=8).add_container(200)
    links = {"~/linked.py": "train.py"}
    fleet = Fleet(lab, {"target": [host], "drafter": [container]}, deploy_links=links, job_gpus=1)
    fleet.variables["launch_command"] = "test $DFLASH_RESUMED || echo $DFLASH_RUN >ckpt.pt; exec python3 train.py"
    fleet.variables["guard_restarts"] = 1
    history_json = lab.folder / "history.json"

    def play(playbook, args=(), **options):
        inventory = lab.inventory(fleet.groups, {**fleet.variables, "history_json": history_json})
        env = {**SHOW_STATS, **options.pop("env", {})}
        done = lab.play(playbook, inventory, args=args, env=env, **options)
        assert done.rc == 0, done
        assert SECRET not in done.output
        return done

    def change_to(version, rate):
        fleet.write(version)
        fleet.variables.update(settings(version, rate))

    def of_hosts(done, field):
        return {facts[field] for facts in published(done)["hosts"].values()}

    runs, starts = [], {}
    for version, rate in (("v1", "0.1"), ("v2", "0.2")):
        change_to(version, rate)
        old = play("dflash.ops.pivot", args=["-vv"], **released.play_options(old_home))
        assert str(old_collection) in old.output
        assert fleet.all_run(version)
        runs += of_hosts(old, "run")
        starts[version] = [started_with(each) for each in fleet.hosts]
    pids, events = fleet.pids(), fleet.events()

    status = play("status")
    assert [of_hosts(status, field) for field in ("state", "run", "label")] == [{"running"}, {runs[1]}, {"label v2"}]

    same = play("pivot")
    assert "nothing to change" in same.output
    assert (of_hosts(same, "run"), fleet.pids(), fleet.events()) == ({runs[1]}, pids, events)

    assert [len(each.pids("guard.zip guard")) for each in fleet.hosts] == [commit == released.VERSION_1_1_0] * 2

    change_to("v3", "0.3")
    fleet.variables["launch_resume_args"] = "--resume"
    replaced = play("pivot")
    runs += of_hosts(replaced, "run")
    assert fleet.all_run("v3")
    assert (of_hosts(replaced, "signal"), len(fleet.positions("v2", "exit"))) == ({"TERM"}, 2)
    assert [each.run("ls /dev/shm").stdout for each in fleet.hosts] == ["dflash_shard_v3\n"] * 2

    for version, args in (("v2", []), ("v1", ["-e", f"rollback_to={runs[0]}"])):
        runs += of_hosts(play("rollback", args), "run")
        assert fleet.all_run(version)
        added = {"DFLASH_RESUMED": "1", "DFLASH_ATTEMPT": "1"}
        resumed = [{**start, **added, "command": f"{start['command']}--resume\0"} for start in starts[version]]
        assert [started_with(each) for each in fleet.hosts] == resumed
        assert not any("v3" in each.run(f"ls {state_of(each)}/shared/checkpoints").stdout for each in fleet.hosts)
        assert fleet.positions(version, "ready", [host])[-1] < fleet.positions(version, "start", [container])[-1]

    play("history")
    history = json.loads(history_json.read_text())["runs"]
    assert [run["id"] for run in history] == runs
    assert [(run["label"], run["by"], run["outcome"], run["restored_from"]) for run in history] == [
        ("label v1", "pivot", "stopped", None),
        ("label v2", "pivot", "stopped", None),
        ("label v3", "pivot", "stopped", None),
        ("label v2", "rollback", "stopped", runs[1]),
        ("label v1", "rollback", "running", runs[0]),
    ]
    assert all(run["good"] and sorted(run["hosts"]) == ["ct200", "t1"] for run in history)

    diff = published(play("diff", ["-e", f"diff_runs={runs[0]},{runs[1]}"]))["text"]
    assert "-VERSION = 'v1'\n+VERSION = 'v2'\n" in diff
    assert "LR changed" in diff

    assert of_hosts(play("stop"), "state") == {"stopped"}
    assert fleet.pids() == {"t1": [], "ct200": []}
    for each in fleet.hosts:
        kept = each.run(f"find {state_of(each)}/kept -name 'v[0-9]' -printf '%f '").stdout.split()
        assert set(kept) == {"v1", "v2", "v3"}
