"""The job templates under real ansible-runner."""

import pytest
from support import ROOT, require

from lab.awx import EVENT_BYTES, Awx, workflow_templates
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
    for template, playbook in zip(workflow_templates(), ("deploy", "pivot", "status"), strict=True):
        job = awx.launch(template, passed_on)
        assert job.status == "successful"
        assert list(job.artifacts) == ["dflash_ops_summary"]
        assert job.summary["ok"] is True
        assert job.summary["headline"].startswith(f"{playbook.capitalize()} of train")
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

    assert "-VERSION = 'v2'" in awx.launch("diff").summary["text"]

    history = awx.launch("history")
    assert [(run["label"], run["user"], str(run["awx_job"])) for run in history.summary["runs"]] == [
        ("nightly", "operator", str(job.id)) for job in (first, crashed, back)
    ]
    assert "operator" in history.output
    assert f"run {history.summary['runs'][-1]['id']}" in awx.launch("files").summary["headline"]
    assert "the live run" in awx.launch("prune").output
    assert "would free" in awx.launch("prune", {"prune_older_than": "0d"}, check=True).summary["headline"]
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


def assert_refused(fleet, job):
    assert job.status == "failed"
    assert "was approved" in job.shown
    assert not [event for event in fleet.events() if event[2] == "start"]


def test_the_workflows_pivot_refuses_code_that_was_not_approved(lab):
    fleet = Fleet.of(lab, 1)
    awx = Awx(fleet)
    deploy, pivot, _ = workflow_templates()
    approved = awx.launch(deploy).artifacts

    fleet.write("v2")
    assert_refused(fleet, awx.launch(pivot, approved))

    fleet.write("v1")  # A new commit is no reason to refuse, if code and settings are the same.
    assert_refused(fleet, awx.launch(pivot))  # No artifact came.
    assert awx.launch(pivot, approved).status == "successful"
    assert fleet.all_run("v1")


@pytest.mark.slow
def test_the_workflows_pivot_refuses_settings_hooks_and_machines_that_were_not_approved(lab):
    fleet = Fleet.of(lab, 1, launch_args="--lr 1", pivot_before_stop="hook.yml")
    awx = Awx(fleet)
    hook = awx.project / "hook.yml"
    hook.write_text("- debug: {msg: approved}")
    deploy, pivot, _ = workflow_templates()
    approved, variables = awx.launch(deploy).artifacts, fleet.variables

    changes = {"launch_args": "--lr 9", "launch_env": {"LR": 9}, "pivot_rollback": False, "proxmox_vmid": 201}
    for name, value in changes.items():
        fleet.variables = {**variables, name: value}
        awx.sync_inventory()
        assert_refused(fleet, awx.launch(pivot, approved))
    fleet.variables = variables
    awx.sync_inventory()

    hook.write_text("- debug: {msg: pushed later}")
    assert_refused(fleet, awx.launch(pivot, approved))

    hook.write_text("- debug: {msg: approved}")
    assert awx.launch(pivot, approved).status == "successful"


@pytest.mark.slow
def test_every_line_of_every_report_is_shown(lab):
    hosts = lab.add_hosts([f"{'long-' * 11}{number}" for number in range(5)])
    fleet = Fleet(
        lab, {"target": hosts}, job_metrics={f"{'metric_' * 8}{n}": r"n=(\d+)" for n in range(9)}, history_width=0
    )
    lines = "print('n=1', '語' * 700)\nfor n in range(15): print(f'n={n}', 'é' * 60, flush=True)\n"
    awx = Awx(fleet)
    (fleet.source / "train.py").write_text(lines + fleet.code("v1"))
    awx.launch("pivot")
    jobs = [awx.launch(template) for template in ("status", "logs", "history")]
    (fleet.source / "train.py").write_text(lines + "raise SystemExit('the cause')\n")
    jobs.append(awx.launch("pivot", {"pivot_rollback": "false"}))

    for job in jobs:
        text = job.summary["text"]
        assert len(text.encode()) > EVENT_BYTES
        assert text.replace("\n", "") in job.shown.replace("\n", "")
        fitting = [line for line in text.splitlines() if line and len(line.encode()) < 1000]
        assert set(fitting) <= set(job.shown.splitlines())
    assert "語" * 700 in jobs[1].summary["text"]
    assert "the cause" in jobs[-1].summary["text"]


def test_history_has_the_commit_of_the_project_but_not_for_another_branch(lab):
    fleet = Fleet.of(lab, 1)
    awx = Awx(fleet)
    first = awx.launch("pivot")
    fleet.write("v2")
    awx.launch("pivot", branch="experiment")

    history = awx.launch("history")
    assert [(run["commit"], run["dirty"]) for run in history.summary["runs"]] == [
        (first.revision, False),
        (None, False),
    ]
    assert first.revision[:8] in history.shown


@pytest.mark.slow
def test_resume_starts_the_recorded_run_again_with_the_answered_arguments(lab):
    fleet = Fleet.of(lab, 1, launch_args="--lr 1")
    [host] = fleet.hosts
    awx = Awx(fleet)
    first = awx.launch("pivot")
    pids = fleet.pids()
    fleet.write("v2")

    assert awx.launch("resume").status == "successful"
    assert fleet.pids() == pids

    assert awx.launch("resume", {"pivot_force": "true", "launch_resume_args": "--resume"}).status == "successful"
    assert "ready v1 args=['--lr', '1', '--resume']" in host.read(f"{state_of(host)}/current.log")
    assert [run["commit"] for run in awx.launch("history").summary["runs"]] == [first.revision] * 2
