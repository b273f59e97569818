"""summary_json, from real plays."""

import json
import re

import pytest
from interface import RELEASED, missing
from support import ROOT

from lab.fleet import Fleet
from lab.probes import source

SECRET = "hf_0123456789"
ALWAYS = {"format", "ok", "outcome", "finished", "playbook", "check", "began_at", "ended_at", "headline", "text"}
DOCUMENTED = set(re.findall(r"`(\w+)`", (ROOT / "docs/summary.md").read_text()))


def read(path):
    summary = json.loads(path.read_text())
    assert ALWAYS <= set(summary) <= DOCUMENTED
    assert (summary["format"], summary["ok"]) == (1, summary["outcome"] == "well")
    assert SECRET not in path.read_text()
    return summary


@pytest.mark.slow
def test_each_outcome_and_a_killed_play(lab):
    path = lab.folder / "out/summary.json"
    fleet = Fleet.of(lab, 1, summary_json=path, launch_env={"HF_TOKEN": SECRET}, launch_args=[SECRET])

    def outcome(playbook, *arguments, **options):
        play = fleet.play(playbook, *arguments, **options)
        summary = read(path)
        assert (summary["playbook"], summary["finished"], summary["ok"]) == (playbook, True, play.rc == 0)
        assert summary["text"] in play.output
        assert set(summary["hosts"]["t1"]) <= DOCUMENTED
        return summary["outcome"]

    assert outcome("pivot") == "well"
    assert outcome("pivot", stop_grace="soon") == "refused"
    fleet.ask("crash-start-v2")
    assert outcome("pivot", "v2") == "brought_back"
    assert outcome("pivot", "v2", pivot_rollback=False) == "needs_attention"
    assert outcome("status") == "needs_attention"
    assert outcome("logs", args=["--check"]) == "well"

    fleet.ask("hold-ready-v3")
    play = fleet.start(version="v3")
    fleet.await_event("t1", "v3", "start")
    play.kill()
    assert [read(path)[key] for key in ("playbook", "finished", "outcome")] == ["pivot", False, "needs_attention"]


def test_a_summary_inside_the_source_is_never_taken_for_code(lab):
    fleet = Fleet.of(lab, 1)
    fleet.succeed(summary_json=fleet.source / "out.json")

    assert "nothing to change" in fleet.succeed(summary_json=fleet.source / "reports/another.json").output
    assert (fleet.source / "out.json").exists()


def test_a_play_that_reaches_no_host_leaves_no_older_file(lab):
    path, inventory = lab.folder / "summary.json", lab.folder / "hosts.ini"
    inventory.write_text("a ansible_connection=local\nb ansible_connection=local\n")
    cases = [
        ("pivot", {}, [], "no selected host has a job_name"),
        ("status", {}, [], "no selected host has a job_name"),
        ("history", {"job_name": "a/b"}, [], "cannot name a job"),
        ("stop", {"job_hosts": "typo"}, [], "matches no host"),
        ("pivot", {"job_hosts": "a"}, ["--limit", "b"], "has not begun"),
    ]
    for playbook, variables, args, words in cases:
        path.write_text('{"ok": true}')
        lab.play(playbook, inventory, {"summary_json": "{{ out }}", "out": path, **variables}, args=args)
        assert (read(path)["outcome"], words in read(path)["text"]) == ("refused", True)

    play = lab.play("pivot", inventory, {"summary_json": lab.folder})
    assert (play.rc, "is a folder" in play.output) == (2, True)


def test_a_script_finds_the_keys_of_the_last_release(lab):
    path, history, logs = (lab.folder / name for name in ("summary.json", "history.json", "logs"))
    host = lab.add_host("t1")
    variables = {
        "job_name": "train",
        "job_metrics": {"loss": "loss=(.+)"},
        "deploy_src": source(lab, "import signal\nprint('loss=0.5\\nready')\nsignal.pause()\n"),
        "launch_command": "python3 train.py",
        "launch_ready_log": "^ready",
        "summary_json": path,
    }
    inventory = lab.inventory({"gpu": [host]}, variables)

    def summary(playbook, **more):
        assert lab.play(playbook, inventory, more).rc == 0
        return read(path)

    summaries = {
        "first": summary("pivot", launch_label="first"),
        "pivot": summary("pivot", launch_label="second"),
        "status": summary("status"),
        "logs": summary("logs", logs_run="first", logs_lines=1, logs_fetch_dir=logs),
        "history": summary("history", history_runs=1, history_json=history),
    }

    for playbook, keys in RELEASED["summary_hosts"].items():
        assert missing(keys, summaries[playbook]["hosts"]["t1"]) == [], playbook
    assert [summaries[playbook]["errors"] for playbook in ("status", "logs", "history")] == [{}, {}, {}]
    first = summaries["first"]["hosts"]["t1"]
    assert "ready" in summaries["logs"]["text"] and "loss=" not in summaries["logs"]["text"]
    assert (logs / f"train-{first['run']}/t1.log").read_text() == host.read(first["log"])
    file = json.loads(history.read_text())
    (run,) = file["runs"]
    loss = run["metrics"]["loss"]
    parts = {"file": file, "run": run, "host": run["hosts"]["t1"], "metric": loss, "metric_host": loss["hosts"]["t1"]}
    for part, keys in RELEASED["history_json"].items():
        assert missing(keys, parts[part]) == [], part
    assert (file["format"], run["label"], loss["last"]) == (1, "second", 0.5)


@pytest.mark.parametrize("playbook", sorted(file.stem for file in (ROOT / "playbooks").glob("*.yml")))
def test_every_playbook_writes_the_file_when_it_refuses(lab, playbook):
    early, late = lab.folder / "early.json", lab.folder / "late.json"
    inventory = lab.inventory({"gpu": [lab.add_host("t1", gpus=0)]}, {"job_name": "train", "summary_json": late})

    lab.play(playbook, inventory, {"job_hosts": "typo", "summary_json": early})
    lab.play(playbook, inventory, {"job_name": "a/b"})

    assert (read(early)["outcome"], "matches no host" in read(early)["text"]) == ("refused", True)
    assert [read(late)[key] for key in ("playbook", "finished", "outcome")] == [playbook, True, "refused"]
