"""An entry of the queue with push, fetch and prune."""

import pytest

from lab.queues import Experiments


@pytest.mark.slow
def test_an_entry_sees_pushed_data_and_its_files_can_be_fetched_and_pruned(lab):
    job = Experiments(lab, "t1", launch_resume_args="--resume")
    (job.folder / ".gitignore").write_text("data\n")
    (job.folder / "data").mkdir()
    (job.folder / "data/set").write_text("pushed")
    job.run("push", "data")
    for label in ("a", "b"):
        job.run("submit", "-l", label, "--", "--reads", "data/set")
    assert job.summary("wait", "--queue")["counts"]["finished"] == 2
    assert "read pushed" in job.run("logs", "b")

    job.run("fetch", "a", "--to", str(lab.folder / "fetched"))
    assert [path.read_text() for path in (lab.folder / "fetched").rglob("checkpoint")] == ["a 3"]
    job.run("prune", "a")
    assert [path.read_text() for path in job.state().glob("lanes/*/runs/*/files/checkpoint")] == ["b 3"]

    job.run("rollback", "b")
    assert "read pushed\nresumed b from 3" in job.run("logs")
    assert not (job.state() / "work/data/set").is_symlink()
