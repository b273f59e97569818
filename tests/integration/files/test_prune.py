"""What prune frees, and what it leaves."""

import os
import subprocess

import pytest

from plugins.module_utils._base._errors import OpsError

MIB = 1 << 20
CODE = {"train.py": "v1"}


def save(path, mib):
    return f"head -c {mib * MIB} /dev/urandom > {path}.new; mv {path}.new {path}"


def listed(job):
    return {run["id"]: run for run in job.call("job_prune")["runs"]}


def free(folder):
    subprocess.run(["sync", "-f", folder], check=True)
    found = os.statvfs(folder)
    return found.f_bfree * found.f_frsize


def test_a_file_that_another_run_links_to_counts_as_freed_only_with_both(jobs, disk):
    job = jobs(folder := disk("tmpfs", "64m"))
    job.deploy(CODE)
    job.start("r1", f"{save('ckpt-1.pt', 8)}; touch -d -1hour ckpt-1.pt; {save('ckpt-2.pt', 2)}; mkdir ro; chmod 0 ro")
    job.restart("r2", save("ckpt-2.pt", 4), files_of="r1")
    job.restart("r3", save("own.pt", 2))
    runs = listed(job)
    assert {run: (each["bytes"] // MIB, each["frees"] // MIB) for run, each in runs.items()} == {
        "r1": (10, 2),
        "r2": (12, 4),
        "r3": (2, 0),
    }
    before = free(folder)

    assert job.call("job_prune", True, ids=["r1", "r2", "r3"])["frees"] == 14 * MIB
    assert free(folder) == before
    assert job.call("job_prune", ids=["r1"])["frees"] == 2 * MIB
    assert round((free(folder) - before) / MIB) == 2
    assert os.path.getsize(f"{job.files_of('r2')['path']}/ckpt-1.pt") == 8 * MIB
    done = job.call("job_prune", ids=["r2", "r3"], logs=True)

    assert (done["runs"], done["frees"] // MIB) == (["r2"], 12)
    assert sorted(path.name for path in (job.state / "logs").iterdir()) == ["r1.log", "r3.log"]
    assert (job.work / "own.pt").exists() and job.files_of("r1") is None
    assert job.call("job_info", runs=3, find=True)["hints"] == []
    job.stop()
    with pytest.raises(OpsError, match="were pruned"):
        job.start("r4", files_of="r1")
    assert "were pruned" in job.call("job_start", run="r5", from_run="r1", gpus=[])["warnings"][0]


def test_kept_states_of_a_shared_path_go_with_the_runs_that_left_them(jobs, disk):
    job = jobs(folder := disk("tmpfs", "64m"))
    job.deploy(CODE, {"ckpt": str(folder / "big")})
    for number in (1, 2, 3, 4):
        job.restart(f"r{number}", save("ckpt/last.pt", 2 * number))
    assert [listed(job)[run]["frees"] // MIB for run in ("r1", "r2", "r3")] == [2, 4, 0]
    before = free(folder)

    assert job.call("job_prune", ids=["r1", "r3"])["frees"] // MIB == 2

    assert round((free(folder) - before) / MIB) == 2
    job.restart("r5", files_of="r2")
    assert (folder / "big/last.pt").stat().st_size == 4 * MIB


def test_a_run_whose_files_the_live_command_names_is_needed(job):
    job.deploy(CODE)
    job.start("r1", "echo 1 > ckpt.pt")
    job.restart("r2", f"cat {job.state}/runs/000001_r1/files/ckpt.pt")
    assert listed(job)["r1"]["needed_by"] == "the command of run r2"
    assert job.call("job_prune", ids=["r1"])["runs"] == [] and job.saved_by("r1")


def test_clones_are_not_promised_as_freed(jobs, disk):
    job = jobs(disk("xfs", "320m"))
    job.deploy(CODE)
    job.start("r1", f"{save('ckpt.pt', 8)}; sync -f .")
    job.restart("r2", files_of="r1")
    run = listed(job)["r1"]
    assert (run["bytes"] // MIB, run["frees"], run["cloned"] // MIB) == (8, 0, 8)


def test_the_runs_of_another_project_with_the_same_job_name_are_left_alone(job):
    job.deploy(CODE)
    job.start("r1", "echo 1 > ckpt.pt", project="theirs")
    job.restart("r2", project="ours")
    assert job.call("job_prune", ids=["r1"], project="ours")["runs"] == [] and job.saved_by("r1")
