"""The queue as a user meets it: through dfops, from the file that init writes."""

import re

import pytest
from support import wait_for

from lab.queues import Experiments


def ranked(summary):
    (ranking,) = summary["rankings"]
    return [row["label"] for row in ranking["rows"]]


@pytest.mark.slow
@pytest.mark.timeout(400)
def test_twelve_entries_run_four_at_a_time_with_no_controller_and_the_borrowed_training_comes_back(lab):
    variants = {f"v{number}": {"args": f"--loss {number}.5"} for number in range(1, 12)}
    job = Experiments(lab, "t1", "t2", launch_resume_args="--resume", sweep_variants=variants)
    events, training, hold = job.events, job.events.ask("hold-train"), job.events.ask("hold")
    job.run("pivot", "-l", "train")

    assert job.summary("sweep", "--detach", "--gpus", "1", "--borrow")["entry_count"] == 11
    job.edit("edited")
    (entry,) = job.summary("submit", "-l", "best", "--gpus", "1", "--borrow", "--", "--loss", "0.5")["entries"]
    job.edit("never submitted")
    events.await_count("start", 2 + 4)
    assert len({(host, gpus) for _label, host, gpus, *_ in events.of("start")[2:]}) == 4
    assert job.summary("queue")["counts"] == {"running": 4, "waiting": 8, "finished": 0, "failed": 0, "cancelled": 0}
    status = job.summary("status")
    assert {(each["label"], each["state"]) for each in status["hosts"].values()} == {("train", "stopped")}
    assert "has borrowed run" in status["text"] and "still alive" not in status["text"]

    for host in job.hosts:
        host.disconnect()
    hold.unlink()
    events.await_count("start", 2 + 12 + 2)
    wait_for(lambda: not any(host.pids("queue/guard.zip") for host in job.hosts), "the runners to end")
    assert sorted(events.labels("end")) == sorted([*variants, "best"]) and not events.of("TWICE")
    assert {label: version for label, _host, _gpus, version, _at in events.of("end") if version != "VERSION"} == {
        "best": "edited"
    }
    for host in job.hosts:
        host.reconnect()
        saved_at, resumed_at = re.search(r"saved at (\d+).*resumed train from (\d+)", job.log(host), re.DOTALL).groups()
        assert saved_at == resumed_at != "0"

    result = job.summary("wait", "--queue")
    assert (result["ending"], ranked(result)) == ("empty", ["best", *variants])
    assert {each["state"] for each in job.summary("status")["hosts"].values()} == {"running"}
    assert job.run("history").count("finished (queue)") == 12
    assert "loss=0.5" in job.run("logs", "best")
    assert "+VERSION = 'edited'" in job.run("diff", "train", "best")

    apart = next(label for label, host, *_ in events.of("end") if host != entry["host"])
    (diff,) = job.summary("diff", apart, "best")["diffs"]
    assert "+VERSION = 'edited'" in diff["changes"]["code"][0]["files"][0]["patch"]
    assert [run["label"] for run in diff["runs"]] == [apart, "best"] and diff["changes"]["environment"] == []

    hosts = job.summary("rollback", "best")["hosts"]
    assert {host: each["label"] for host, each in hosts.items()} == {
        host: "best" if host == entry["host"] else "train" for host in hosts
    }
    assert "resumed best from" in job.run("logs", "best")
    training.unlink()
    wait_for(lambda: not job.of_ours(), "all of ours to end")


@pytest.mark.timeout(200)
def test_the_loop_of_a_script(lab):
    job = Experiments(lab, "t1")
    (job.folder / "train.py").write_text("def broken(:\n")
    assert "Nothing was queued" in job.summary("submit", code=2)["headline"]

    job.edit("fixed")
    job.events.ask("hold-endless")
    job.run("submit", "-l", "endless", "--gpus", "1")
    job.run("submit", "-l", "good", "--gpus", "1", "--", "--loss", "2.5")
    assert job.summary("wait", "--queue", "--give-up", "0", code=2)["ending"] == "timeout"
    job.events.await_count("start", 1)
    assert "entries of the queue run" in job.run("launch", code=2)
    assert [each["was_running"] for each in job.summary("cancel", "endless")["entries"]] == [True]

    result = job.summary("wait", "--queue")
    assert (ranked(result), result["rankings"][0]["rows"][0]["value"]) == (["good"], 2.5)
    assert [(each["label"], each["state"]) for each in result["unranked"]] == [("endless", "cancelled")]
    wait_for(lambda: not job.of_ours(), "all of ours to end")


@pytest.mark.slow
def test_a_diff_of_entries_on_two_hosts_shows_no_secret_of_either(lab):
    job = Experiments(lab, "t1", "t2")
    hold = job.events.ask("hold")
    hosts = []
    for label, secret in (("a", "first-secret-word"), ("b", "second-secret-word")):
        job.edit(secret)
        hosts += [
            job.summary("submit", "-l", label, "--env", f"KEY={secret}", "--", "--out", secret)["entries"][0]["host"]
        ]
    job.events.await_count("start", 2)
    hold.unlink()

    said = job.run("diff", "a", "b", "-vvv")

    assert hosts[0] != hosts[1] and "KEY" in said and "train.py: " in said and "-secret-word" not in said
