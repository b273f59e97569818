"""The page, the argument specs, the defaults and the code that reads the variables all agree."""

import pytest
import yaml
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from support import ROOT

import dfops._verbs
from plugins.module_utils._base._guard_settings import GuardSettings
from plugins.module_utils._base._options import MODULES
from plugins.module_utils._base._settings import SETTINGS, options_of
from plugins.plugin_utils._fleet._verbs import VERBS
from plugins.plugin_utils._settings._variables import Settings
from tools import generate_docs

ROLES = sorted(role.name for role in (ROOT / "roles").iterdir())


def spec(role):
    return yaml.safe_load((ROOT / f"roles/{role}/meta/argument_specs.yml").read_text())["argument_specs"]["main"]


def defaults(role):
    file = ROOT / f"roles/{role}/defaults/main.yml"
    return yaml.safe_load(file.read_text()) if file.exists() else {}


def test_the_generated_files_are_up_to_date():
    stale = [name for name, text in generate_docs.files().items() if (ROOT / name).read_text() != text]
    assert not stale, "run `make docs`"


@pytest.mark.parametrize("role", ROLES)
def test_a_role_has_only_defaults_of_its_own_that_change_nothing(role):
    """Ansible shows an imported role's defaults to the whole play."""
    with_defaults, without = Settings(defaults(role).get), Settings({}.get)
    assert all(name.startswith(f"{role}_") for name in defaults(role))
    assert {name: with_defaults[name] for name in SETTINGS} == {name: without[name] for name in SETTINGS}


@pytest.mark.parametrize("role", ROLES)
@pytest.mark.parametrize("value", ["", None, "30", 30, 0.5, "No", "5,6,7"])
def test_a_spec_lets_blanks_and_typed_text_through_to_the_role(role, value):
    options = {name: option for name, option in spec(role)["options"].items() if not option.get("required")}
    assert ArgumentSpecValidator(options).validate(dict.fromkeys(options, value)).error_messages == []


def test_a_row_names_only_modules_and_readers_that_exist():
    assert {module for row in SETTINGS.values() for module in row.options} <= {*MODULES, "guard"}
    assert {reader for row in SETTINGS.values() for reader in row.also_read_by.split()} <= set(VERBS)
    assert set(options_of("guard")) == set(GuardSettings._fields)


def test_each_verb_has_a_playbook_and_a_command():
    assert set(VERBS) == {file.stem for file in ROOT.glob("playbooks/*.yml")} == set(dfops._verbs.VERBS)
