"""The data of awx/controller.yml. test_awx_apply.py applies it."""

import json

import pytest
import yaml
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from distribution import run
from lab.awx_api import offered_as_playbook
from support import ROOT

from plugins.module_utils._base._settings import SETTINGS

KINDS = ("projects", "inventories", "inventory_sources", "templates", "workflows")
WITHOUT_A_TEMPLATE = ("launch", "exec", "push")
ROLES = yaml.safe_load((ROOT / "tests/release/controller_configuration.yml").read_text())
SITE = {"dflash_awx_scm_url": "https://git.example/ops.git", "dflash_awx_machine_credential": "GPU hosts"}
SITE["dflash_awx_extra_credentials"] = ["Secrets"]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("awx")


@pytest.fixture(scope="module")
def applied(home):
    """The files' variables, templated."""
    given = ", ".join(f"'{kind}': controller_{kind}" for kind in (*KINDS, "configuration_async_retries"))
    dump = {"content": "{{ {" + given + "} | to_json }}", "dest": str(home / "applied.json")}
    files = [str(ROOT / "awx/site.yml"), str(ROOT / "awx/controller.yml")]
    play = {"hosts": "localhost", "gather_facts": False, "vars_files": files, "tasks": [{"copy": dump}]}
    (home / "dump.yml").write_text(yaml.safe_dump([play]))
    run("ansible-playbook", "dump.yml", "-e", json.dumps(SITE), cwd=home)
    return json.loads((home / "applied.json").read_text())


@pytest.fixture
def surveys(applied):
    assert all(owner["survey_enabled"] for owner in applied["templates"] + applied["workflows"])
    return [owner["survey_spec"] for owner in applied["templates"] + applied["workflows"]]


def test_it_applies_nothing_without_the_settings_of_the_site(home):
    with pytest.raises(AssertionError, match="Set dflash_awx_scm_url and dflash_awx_machine_credential"):
        run("ansible-playbook", ROOT / "awx/apply.yml", cwd=home)


def test_no_key_overrides_a_merged_one_which_ansible_would_warn_of():
    class Strict(yaml.SafeLoader):
        def construct_mapping(self, node, deep=False):
            self.flatten_mapping(node)
            keys = [key.value for key, _value in node.value]
            assert len(keys) == len(set(keys)), node.start_mark
            return super().construct_mapping(node, deep)

    assert yaml.load((ROOT / "awx/controller.yml").read_text(), Strict)["controller_templates"]


def test_every_reference_leads_somewhere(applied):
    [project], [inventory], [source] = applied["projects"], applied["inventories"], applied["inventory_sources"]
    assert project["scm_url"] == SITE["dflash_awx_scm_url"]
    assert (source["source_project"], source["inventory"]) == (project["name"], inventory["name"])
    assert (ROOT / source["source_path"]).is_file()
    assert {template["playbook"] for template in applied["templates"]} == {
        "awx/pivot_as_approved.yml",
        *(f"playbooks/{file.name}" for file in ROOT.glob("playbooks/*.yml") if file.stem not in WITHOUT_A_TEMPLATE),
    }
    for template in applied["templates"]:
        assert (template["project"], template["inventory"]) == (project["name"], inventory["name"])
        assert project["allow_override"] or not template["ask_scm_branch_on_launch"]
        assert offered_as_playbook(ROOT / template["playbook"])


def test_every_template_has_the_further_credentials(applied):
    assert {tuple(template["credentials"]) for template in applied["templates"]} == {("GPU hosts", "Secrets")}


def test_the_workflow_pivots_only_after_a_deploy_and_an_approval(applied):
    playbooks = {template["name"]: template["playbook"] for template in applied["templates"]}
    nodes = applied["workflows"][0]["simplified_workflow_nodes"]
    steps = ["approval" if "approval_node" in node else playbooks[node["unified_job_template"]] for node in nodes]
    assert steps == ["playbooks/deploy.yml", "approval", "awx/pivot_as_approved.yml", "playbooks/status.yml"]
    assert [node.get("success_nodes") for node in nodes] == [*([node["identifier"]] for node in nodes[1:]), None]
    assert not [node for node in nodes if {"failure_nodes", "always_nodes"} & set(node)]


def test_every_survey_keeps_the_rules_of_awx(surveys):
    for survey in surveys:
        assert [type(survey[key]) for key in ("name", "description", "spec")] == [str, str, list]
        variables = [question["variable"] for question in survey["spec"]]
        assert len(variables) == len(set(variables)) > 0
        for question in survey["spec"]:
            fields = ("question_name", "variable", "required", "min", "max")
            assert [type(question[field]) for field in fields] == [str, str, bool, int, int]
            assert question["type"] in ("text", "textarea")


def test_no_question_can_override_the_inventory_unanswered(surveys):
    for question in (question for survey in surveys for question in survey["spec"]):
        assert not question["required"]
        assert "default" not in question


def test_every_answer_is_a_variable_that_the_roles_take_as_text(surveys):
    asked = {question["variable"] for survey in surveys for question in survey["spec"]}
    assert asked <= set(SETTINGS)
    assert not [name for name in asked if name.endswith("_command")]
    for file in ROOT.glob("roles/*/meta/argument_specs.yml"):
        options = yaml.safe_load(file.read_text())["argument_specs"]["main"]["options"]
        spec = ArgumentSpecValidator({name: options[name] for name in asked & set(options)})
        for answer in ("", "two words"):
            assert spec.validate(dict.fromkeys(spec.argument_spec, answer)).error_messages == []


@pytest.mark.parametrize("name", ["rollback", "resume"])
def test_a_survey_that_starts_a_recorded_run_asks_for_nothing_of_a_new_one(applied, name):
    [survey] = [each["survey_spec"] for each in applied["templates"] if each["name"] == f"dflash.ops {name}"]
    asked = [question["variable"] for question in survey["spec"]]
    assert [variable for variable in asked if variable.startswith(("launch_", "deploy_"))] == ["launch_resume_args"]


@pytest.mark.parametrize("kind", KINDS)
def test_the_roles_of_controller_configuration_can_take_every_entry(applied, kind):
    role = ROLES[kind]
    for entry in applied[kind]:
        keys = set(entry) - {"simplified_workflow_nodes"}
        assert keys <= {*role["reads"], *role.get("renames", ()), *role.get("for_sync", ())}
        assert [key for key in role.get("looks_up", ()) if entry.get(key) == ""] == []
        assert [key for key in role.get("as_text", ()) if not entry.get(key)] == []
        assert all(set(node) <= set(role["nodes"]) for node in entry.get("simplified_workflow_nodes", ()))


def test_those_roles_are_told_to_wait_for_both_syncs(applied):
    assert all(entry.get("wait") for entry in applied["projects"] + applied["inventory_sources"])
    assert applied["configuration_async_retries"] >= 600
