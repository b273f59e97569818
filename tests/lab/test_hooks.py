"""The user's hooks, and output that is set aside."""

import json

import pytest

from lab.fleet import Fleet
from lab.probes import save

HOOKS = ("before_stop", "after_stop", "after_ready", "on_failure")


def add_hooks(fleet):
    """Each hook logs itself among the job's events, and fails when it is asked to."""
    for hook in HOOKS:
        command = f"echo {{{{ inventory_hostname }}}} hook {hook} >> /srv/lab/events; ! test -e /srv/lab/fail-{hook}"
        path = fleet.lab.folder / f"{hook}.yml"
        path.write_text(json.dumps([{"ansible.builtin.raw": command}]))
        fleet.variables[f"pivot_{hook}"] = path


def story(fleet, since):
    return [" ".join(event[1:]) for event in fleet.events()[since:] if event[2] not in ("term", "start")]


def test_hooks_run_in_their_places_and_fail_their_phase(lab):
    fleet = Fleet.of(lab, 1)
    fleet.succeed()
    add_hooks(fleet)
    stop = ["hook before_stop", "v1 exit", "hook after_stop"]
    for hook, phase, expected in (
        ("before_stop", "Stop", ["hook before_stop"]),
        ("after_stop", "Stop", [*stop, "v1 ready"]),
        ("after_ready", "Launch", [*stop, "v2 ready", "hook after_ready", "v2 exit", "v1 ready"]),
    ):
        since, asked = len(fleet.events()), fleet.ask(f"fail-{hook}")
        play = fleet.fail(version="v2")
        assert story(fleet, since) == [*expected, "hook on_failure"]
        assert f"t1: {phase} failed: pivot_{hook}" in play.output
        asked.unlink()

    since = len(fleet.events())
    fleet.succeed()
    assert story(fleet, since) == [*stop, "v2 ready", "hook after_ready"]

    fleet.variables["pivot_after_stop"].write_text("- no_such_module: {}\n")
    assert "FAILED in Stage" in fleet.fail(version="v3").output


def test_a_hook_that_runs_once_fails_all_hosts_and_loses_none(lab):
    fleet = Fleet.of(lab, 2)
    hook = lab.folder / "once.yml"
    hook.write_text(json.dumps([{"ansible.builtin.fail": {"msg": "no bucket"}, "run_once": True}]))
    saved, on_failure = lab.folder / "seen.json", lab.folder / "on_failure.yml"
    on_failure.write_text(json.dumps([{**save(saved, ["pivot_summary"]), "run_once": True}]))

    play = fleet.fail(pivot_after_stop=hook, pivot_on_failure=on_failure)

    assert play.rc == 2
    summary = json.loads(saved.read_text())["pivot_summary"]["summary"]
    assert (summary["ok"], list(summary["hosts"]), summary["text"] in play.output) == (False, ["t1", "t2"], True)
    assert (
        "t1: Stop failed: pivot_after_stop: no bucket\nt2: Stop failed: pivot_after_stop: it failed on another"
        in play.output
    )
    assert "unknown" not in play.output


@pytest.mark.slow
def test_output_is_set_aside_once_and_returns_on_rollback(lab):
    fleet = Fleet.of(lab, 1)
    host = fleet.hosts[0]
    fleet.succeed()
    host.write("hidden states/0.pt", "worthless")
    fleet.variables.update(stop_set_aside=["~/hidden states/", "never-made"], stop_set_aside_reason="wrong tokenizer")
    broken = fleet.ask("crash-start-v2")

    fleet.fail(version="v2")
    assert host.run("ls -d hidden*; cat hidden*/0.pt").stdout == "hidden states\nworthless"

    broken.unlink()
    fleet.succeed()
    assert not host.path("hidden states").exists()
    assert host.run("cat 'hidden states'.set-aside-*/0.pt").stdout == "worthless"
    assert "Why: wrong tokenizer" in host.run("cat hidden*.txt").stdout

    host.write("hidden states/0.pt", "good")
    host.write("never-made", "good too")
    fleet.succeed(version="v3")
    assert host.run("cat 'hidden states/0.pt' never-made").stdout == "goodgood too"

    fleet.succeed("rollback")
    assert host.read("hidden states/0.pt") == "good"
    fleet.succeed("rollback", rollback_to=host.run("ls dflash-ops/train/t1/runs").stdout.split()[0].partition("_")[2])
    assert host.read("hidden states/0.pt") == "worthless"
    assert host.run("cat 'hidden states'.set-aside-*/0.pt").stdout == "good"
