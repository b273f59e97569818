"""awx/apply.yml with the real modules of awx.awx. Only AWX's HTTP API is a stand-in."""

import json
import re
import shutil
import subprocess

import pytest
import released
import yaml
from distribution import TOOLS, run
from lab.awx_api import TOKEN, Api
from support import ROOT, require

MODULES = ROOT / ".envs/awx"
SITE = {"dflash_awx_scm_url": "https://git.example/ops.git", "dflash_awx_machine_credential": "GPU hosts"}
CREDENTIALS = {"GPU hosts": "ssh", "Secrets": "vault", "Deploy key": "scm"}
SHIPPED = yaml.safe_load((ROOT / "awx/controller.yml").read_text())


@pytest.fixture
def api():
    require((MODULES / ".complete").exists(), "`make pytest` installs awx.awx")
    with Api(ROOT) as api:
        for name, kind in CREDENTIALS.items():
            api.add("credentials", name=name, kind=kind)
        yield api


@pytest.fixture
def apply(api, tmp_path):
    def apply(folder=ROOT / "awx", tools=TOOLS, login=True, **variables):
        env = {"ANSIBLE_COLLECTIONS_PATH": str(MODULES)}
        env |= {"CONTROLLER_HOST": api.url, "CONTROLLER_OAUTH_TOKEN": TOKEN} if login else {}
        given = json.dumps({**SITE, **variables})
        return run("ansible-playbook", folder / "apply.yml", "-e", given, cwd=tmp_path, env=env, tools=tools)

    return apply


def credentials(api):
    return {
        frozenset(credential["name"] for credential in api.linked(template, "credentials"))
        for template in api.all("job_templates")
    }


def workflow_steps(api):
    """The playbooks and approvals, from the node that nothing leads to."""
    nodes = api.all("workflow_job_template_nodes")
    assert not [node for node in nodes if api.linked(node, "failure_nodes") or api.linked(node, "always_nodes")]
    following = [node for node in nodes if not any(node in api.linked(other, "success_nodes") for other in nodes)]
    steps = []
    while following:
        [node] = following
        steps.append(api.by_id(node["unified_job_template"]).get("playbook", "approval"))
        following = api.linked(node, "success_nodes")
    return steps


def test_it_applies_as_shipped(api, apply):
    first = apply(dflash_awx_extra_credentials=["Secrets"])

    assert "WARNING" not in first
    [project], [inventory], [source] = map(api.all, ("projects", "inventories", "inventory_sources"))
    assert (project["scm_url"], project["credential"]) == (SITE["dflash_awx_scm_url"], None)
    assert (source["source_project"], source["inventory"]) == (project["id"], inventory["id"])
    assert [sync["status"] for sync in api.all("project_updates") + api.all("inventory_updates")] == ["successful"] * 2
    owners = api.all("job_templates") + api.all("workflow_job_templates")
    assert {owner["name"]: api.surveys[owner["id"]] for owner in owners} == {
        entry["name"]: entry["survey_spec"]
        for entry in SHIPPED["controller_templates"] + SHIPPED["controller_workflows"]
    }
    assert workflow_steps(api) == [
        "playbooks/deploy.yml",
        "approval",
        "awx/pivot_as_approved.yml",
        "playbooks/status.yml",
    ]
    assert credentials(api) == {frozenset({"GPU hosts", "Secrets"})}


@pytest.mark.slow
def test_the_manuals_template_and_schedule_apply_and_a_second_time_nothing_changes(api, apply, tmp_path):
    template, schedules = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/awx.md").read_text(), re.DOTALL)
    folder = shutil.copytree(ROOT / "awx", tmp_path / "awx")
    shipped = (folder / "controller.yml").read_text()
    (folder / "controller.yml").write_text(
        shipped.replace("controller_templates:\n", template).replace("controller_schedules:\n", schedules)
    )

    apply(folder, dflash_awx_extra_credentials=["Secrets"])
    assert " changed=0 " in apply(folder, dflash_awx_extra_credentials=["Secrets"])

    [schedule] = [each for each in api.all("schedules") if each["name"] == "Every morning"]
    scheduled = api.by_id(schedule["unified_job_template"])
    assert (scheduled["name"], scheduled["playbook"]) == ("dflash.ops progress", "playbooks/logs.yml")
    assert [question["variable"] for question in api.surveys[scheduled["id"]]["spec"]] == ["job_hosts", "logs_lines"]
    assert schedule["extra_data"] == {"logs_lines": "5"}
    [healing] = [each for each in api.all("schedules") if each["name"] == "Heal every ten minutes"]
    assert (api.by_id(healing["unified_job_template"])["playbook"], healing["enabled"]) == ("playbooks/heal.yml", False)
    assert credentials(api) == {frozenset({"GPU hosts", "Secrets"})}


@pytest.mark.slow
@pytest.mark.timeout(600)
def test_a_training_repository_is_set_up_as_the_project(api, apply, tmp_path):
    code = api.repository = tmp_path / "code"
    (code / "playbooks").mkdir(parents=True)
    (code / "hosts.yml").touch()
    own = code / "playbooks/deploy.yml"
    own.write_text("- hosts: web\n")
    api.add("credentials", name="Galaxy", kind="galaxy")
    site = {"dflash_awx_checkout": str(code), "dflash_awx_collection_url": "https://git.example/dflash.git,v2"}
    site |= {"dflash_awx_inventory_file": "hosts.yml", "dflash_awx_galaxy_credentials": ["Galaxy"]}

    with pytest.raises(AssertionError, match=r"deploy\.yml imports no playbook of dflash\.ops"):
        apply(**site)
    own.rename(code / "playbooks/web.yml")
    with pytest.raises(AssertionError, match="Commit and push them"):
        apply(**site)
    assert not api.all("projects")
    apply(**site)

    assert len(api.all("job_templates")) == len(SHIPPED["controller_templates"])
    assert [each["name"] for each in api.linked(api.all("organizations")[0], "galaxy_credentials")] == ["Galaxy"]
    [listed] = yaml.safe_load((code / "collections/requirements.yml").read_text())["collections"]
    assert listed == {"name": site["dflash_awx_collection_url"], "type": "git"}
    [approved] = yaml.safe_load((code / "awx/pivot_as_approved.yml").read_text())
    assert approved["vars"] == yaml.safe_load((ROOT / "awx/pivot_as_approved.yml").read_text())[0]["vars"]
    env = {"ANSIBLE_COLLECTIONS_PATH": str(ROOT / "collections")}
    playbooks = ("playbooks/heal.yml", "awx/pivot_as_approved.yml")
    listing = run("ansible-playbook", "-i", "gpu,", "--list-tasks", *playbooks, cwd=code, env=env)
    assert "Heal them in turn" in listing and "Pivot to the new job" in listing


def test_a_failed_inventory_sync_fails_it(api, apply):
    """The login is in the variables of infra.controller_configuration here."""
    login = {"controller_hostname": api.url, "controller_oauthtoken": TOKEN}
    with pytest.raises(AssertionError, match=r"The inventory_update - .* failed"):
        apply(login=False, **login, dflash_awx_inventory_file="nowhere.yml", dflash_awx_scm_credential="Deploy key")
    assert api.by_id(api.all("projects")[0]["credential"])["name"] == "Deploy key"
    assert not api.all("job_templates")


@pytest.mark.parametrize("more", [{"controller_notifications": [{"name": "chat"}]}, {"dflash_awx_dispatch": True}])
def test_what_the_modules_alone_cannot_apply_goes_to_the_dispatch_role(api, apply, more):
    with pytest.raises(AssertionError, match=r"role 'infra\.controller_configuration\.dispatch' was not found"):
        apply(**more)
    assert not api.all("projects")


@pytest.mark.slow
def test_the_files_of_1_0_0_apply_and_the_next_apply_upgrades_their_objects(api, apply, tmp_path):
    old = tmp_path / "old"
    old.mkdir()
    archive = subprocess.check_output(
        ["git", "archive", released.VERSION_1_0_0, "awx", "playbooks", "inventory"], cwd=ROOT
    )
    subprocess.run(["tar", "--extract", "--directory", old], input=archive, check=True)
    shutil.copy(ROOT / "awx/apply.yml", old / "awx")
    shutil.copytree(ROOT / "awx/tasks", old / "awx/tasks")
    api.repository = old
    apply(old / "awx")
    assert workflow_steps(api)[2] == "playbooks/pivot.yml"

    api.repository = ROOT
    apply()
    assert workflow_steps(api)[1:3] == ["approval", "awx/pivot_as_approved.yml"]
    assert len(api.all("job_templates")) == len(SHIPPED["controller_templates"])
    assert credentials(api) == {frozenset({"GPU hosts"})}


@pytest.mark.slow
@pytest.mark.parametrize("core", ["2.15", "2.22"])
def test_it_applies_on_the_oldest_and_the_newest_core(api, apply, core):
    tools = ROOT / f".envs/core-{core}/bin"
    require(tools.exists(), "`make pytest` installs this version")
    apply(tools=tools, dflash_awx_extra_credentials="Secrets")
    assert len(workflow_steps(api)) == 4
    assert credentials(api) == {frozenset({"GPU hosts", "Secrets"})}
