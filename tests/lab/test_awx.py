"""The job templates under real ansible-runner."""

import pytest
from support import ROOT, require

from lab.awx import Awx
from lab.fleet import Fleet, state_of

LABEL = "{{ 6 * 7 }} $(touch /tmp/ran)"


@pytest.mark.parametrize("core", ["2.15", "2.22"])
def test_the_workflow_keeps_answers_as_text(lab, core):
    ansible = ROOT / f".envs/core-{core}/bin"
    require(ansible.exists(), "`make pytest` installs this version")
    fleet = Fleet.of(lab, 1)
    [host] = fleet.hosts
    awx = Awx(fleet, ansible)
    passed_on = {
        "job_hosts": "target",
        "launch_label": LABEL,
        "launch_args": "'{{ nope }}' '$(touch /tmp/ran)' `id` ;",
        "launch_env_extra": "OTHER=1\nLR='{{ 1 + 1 }} $(touch /tmp/ran)'",
    }

    # Each node gets the workflow's answers, and the artifacts of the nodes before it.
    for template in ("deploy", "pivot", "status"):
        job = awx.launch(template, passed_on)
        assert job.status == "successful"
        assert list(job.artifacts) == ["dflash_ops_summary"]
        assert job.summary["ok"] is True
        assert job.summary["headline"].startswith(f"{template.capitalize()} of train")
        assert job.summary["headline"] in job.output
        assert "WARNING" not in job.output
        assert fleet.all_run(None if template == "deploy" else "v1")
        passed_on.update(job.artifacts)

    assert job.summary["hosts"]["t1"]["label"] == LABEL
    assert "args=['{{ nope }}', '$(touch /tmp/ran)', '`id`', ';'] LR={{ 1 + 1 }} $(touch /tmp/ran)" in host.read(
        f"{state_of(host)}/current.log"
    )
    assert not host.path("/tmp/ran").exists()


@pytest.mark.slow
def test_blank_answers_a_check_job_and_the_other_templates(lab):
    variables = {"launch_label": "nightly", "launch_args": "--lr 1", "launch_env_extra": {"LR": 2}, "pivot_force": True}
    fleet = Fleet.of(lab, 1, **variables)
    awx = Awx(fleet)
    first = awx.launch("pivot")
    pids = fleet.pids()
    assert "ready v1 args=['--lr', '1'] LR=2" in awx.launch("logs").output

    assert "nothing to change" in awx.launch("pivot", {"pivot_force": "false"}).summary["headline"]
    fleet.write("v2")
    check = awx.launch("pivot", check=True)
    assert check.status == "successful"
    assert "would restart" in check.summary["headline"]
    assert fleet.pids() == pids

    fleet.ask("crash-start-v2")
    crashed = awx.launch("pivot", {"pivot_rollback": "false"})
    assert (crashed.status, crashed.summary["ok"]) == ("failed", False)
    assert fleet.all_run(None)
    back = awx.launch("rollback")
    assert fleet.all_run("v1")

    history = awx.launch("history")
    assert [(run["label"], run["user"], str(run["awx_job"])) for run in history.summary["runs"]] == [
        ("nightly", "operator", str(job.id)) for job in (first, crashed, back)
    ]
    assert "operator" in history.output
    assert awx.launch("stop").status == "successful"
    assert fleet.pids() == {"t1": []}


@pytest.mark.slow
def test_a_cancelled_pivot_of_more_hosts_than_forks_is_finished_by_the_next(lab):
    fleet = Fleet.of(lab, 6)
    awx = Awx(fleet)
    loading = fleet.ask("hold-ready-v1")

    cancelled = awx.launch("pivot", cancel_when=lambda: bool(fleet.positions("v1", "start")))
    assert cancelled.status == "canceled"
    assert fleet.all_run(None)

    loading.unlink()
    fleet.write("v2")
    fleet.ask("meet-v2")  # No host gets ready until all six have started.
    assert awx.launch("pivot").status == "successful"
    assert fleet.all_run("v2")
