"""The public names of the last release still exist, as a user finds them. tests/lab looks for those in results."""

import json
import re

import pytest
from distribution import run
from interface import RELEASED, missing
from support import ROOT

CHECKOUT = {"ANSIBLE_COLLECTIONS_PATH": str(ROOT / "collections")}


def documented(kind, names, home):
    """The JSON of ansible-doc, by short name. What does not exist is left out."""
    full = [f"dflash.ops.{name}" for name in names]
    docs = json.loads(run("ansible-doc", "--type", kind, "--json", *full, cwd=home, env=CHECKOUT))
    return {name.rpartition(".")[2]: doc for name, doc in docs.items()}


def assert_kept(released, options):
    """No name has gone, no default has changed, and nothing more is required."""
    required, optional, defaults = released.get("required", []), released["optional"], released.get("defaults", {})
    assert missing([*required, *optional, *defaults], options) == []
    assert {name: options[name].get("default") for name in defaults} == defaults
    assert [name for name, option in options.items() if option.get("required") and name not in required] == []


@pytest.fixture(scope="module")
def modules(tmp_path_factory):
    return documented("module", RELEASED["modules"], tmp_path_factory.mktemp("home"))


@pytest.mark.parametrize("name", RELEASED["modules"])
def test_a_module_keeps_its_options_and_return_values(modules, name):
    released, today = RELEASED["modules"][name], modules[name]

    assert_kept(released, today["doc"]["options"])
    assert missing(released["returns"], today["return"]) == []


def test_the_variables_keep_their_names_and_defaults():
    rows = re.findall(r"^\| `(\w+)` \|[^|]*\| (.*?) \|", (ROOT / "docs/variables.md").read_text(), re.MULTILINE)
    variables = {
        name: {"default": cell.split("`")[1]} if cell.startswith("`") else {"required": cell == "required"}
        for name, cell in rows
    }

    assert_kept(RELEASED["variables"], variables)


@pytest.mark.parametrize("kind", RELEASED["plugins"])
def test_the_roles_and_the_other_plugins_remain(kind, tmp_path):
    names = RELEASED["plugins"][kind]
    assert missing(names, documented(kind, names, tmp_path)) == []


def test_the_playbooks_load_by_their_full_names_and_their_paths(tmp_path):
    names = RELEASED["playbooks"]
    playbooks = [
        *(f"dflash.ops.{name}" for name in names),
        *(ROOT / f"playbooks/{name}.yml" for name in names),
        ROOT / "pivot.yml",
    ]

    output = run("ansible-playbook", "--syntax-check", "-i", "localhost,", *playbooks, cwd=tmp_path, env=CHECKOUT)

    assert output.count("playbook: ") == len(playbooks)
