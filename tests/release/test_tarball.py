"""The built collection passes the checks of Galaxy, the docsite and ansible-test."""

import importlib
import json
import sysconfig
import tarfile
from importlib.resources import files
from unittest import mock

import distribution
import pytest
from distribution import run
from support import ROOT, require

MODULES = sorted(file.stem for file in (ROOT / "plugins/modules").glob("*.py") if "def main(" in file.read_text())


@pytest.fixture(scope="module")
def tarball(tmp_path_factory):
    return distribution.tarball(tmp_path_factory.mktemp("build"))


@pytest.fixture(scope="module")
def installed(tarball):
    return distribution.install(tarball, tarball.parent)


def test_it_holds_the_product_and_nothing_else(tarball):
    with tarfile.open(tarball) as archive:
        members = archive.getmembers()
    names = {member.name for member in members}
    assert {name.partition("/")[0] for name in names} == {
        *("MANIFEST.json", "FILES.json", "README.md", "CHANGELOG.md", "COPYING", "changelogs", "docs", "meta"),
        *("playbooks", "plugins", "roles", "awx", "examples", "inventory"),
    }
    assert all(member.isfile() or member.isdir() for member in members)
    assert not [name for name in names if any(part.startswith((".", "__pycache__")) for part in name.split("/"))]
    for folder in ("playbooks", "plugins", "roles"):
        sources = (file for file in (ROOT / folder).rglob("*.*") if "__pycache__" not in file.parts)
        assert {str(file.relative_to(ROOT)) for file in sources} <= names


def test_galaxy_importer_accepts_it_without_a_warning(tarball, tmp_path):
    tools = ROOT / ".envs/importer/bin"
    require(tools.exists(), "`make pytest` installs galaxy-importer")
    # `make lint` has run ansible-lint already, with a stricter profile.
    (tmp_path / "importer.cfg").write_text("[galaxy-importer]\nRUN_ANSIBLE_LINT = False\n")
    env = {"GALAXY_IMPORTER_CONFIG": str(tmp_path / "importer.cfg")}
    output = run("python", "-m", "galaxy_importer.main", tarball, cwd=tmp_path, env=env, tools=tools)
    assert "Importer processing completed successfully" in output
    assert "WARNING" not in output
    assert "ERROR" not in output
    contents = json.loads((tmp_path / "importer_result.json").read_text())["contents"]
    found = {(content["content_type"], content["name"]) for content in contents}
    assert {("role", "stop"), ("module", "process_kill"), ("connection", "pct")} <= found


def test_antsibull_docs_finds_no_fault(installed, tmp_path):
    options = ("--plugin-docs", "--skip-rstcheck", "--validate-collection-refs", "all")
    assert run("antsibull-docs", "lint-collection-docs", *options, installed, cwd=tmp_path) == ""


def test_the_sanity_checks_that_work_offline(installed, tmp_path):
    """A check with requirements of its own begins by downloading a bootstrap script, whatever the package index."""
    online = {file.name.split(".")[1] for file in (files("ansible_test") / "_data/requirements").glob("sanity.*")}
    offline = set(run("ansible-test", "sanity", "--list-tests", cwd=installed).split()) - online - {"shellcheck"}
    assert {"action-plugin-docs", "compile", "shebang"} <= offline
    chosen = [f"--test={name}" for name in offline]
    run(
        "ansible-test",
        "sanity",
        "--python",
        sysconfig.get_python_version(),
        *chosen,
        cwd=installed,
        env={"HOME": str(tmp_path)},
    )


def test_each_module_takes_the_options_that_it_documents(installed, tarball):
    """The main check of validate-modules, which is not among those that work offline."""
    docs = json.loads(run("ansible-doc", "--json", *(f"dflash.ops.{name}" for name in MODULES), cwd=tarball.parent))
    for name in MODULES:
        module = importlib.import_module(f"plugins.modules.{name}")
        with mock.patch.object(module, "AnsibleModule", side_effect=SystemExit) as made, pytest.raises(SystemExit):
            module.main()
        taken, documented = made.call_args.kwargs["argument_spec"], docs[f"dflash.ops.{name}"]["doc"]["options"]
        assert comparable(taken) == comparable(documented), name


def comparable(options):
    fields = {"type": "str", "elements": None, "default": None, "required": False, "choices": None}
    return {name: [option.get(*field) for field in fields.items()] for name, option in options.items()}


def test_the_execution_environment_has_the_collection(tmp_path):
    """No image is built: this runs the install that its Containerfile would, on the context that it would get."""
    run("ansible-builder", "create", "--file", ROOT / "execution-environment.yml", cwd=tmp_path)
    containerfile = next((tmp_path / "context").glob("*file"))
    assert "collection install $ANSIBLE_GALAXY_CLI_COLLECTION_OPTS -r requirements.yml" in containerfile.read_text()
    build = tmp_path / "context/_build"
    run("ansible-galaxy", "collection", "install", "-r", "requirements.yml", cwd=build)
    inventory = ("-i", "localhost,")
    assert "dflash.ops.stop : " in run("ansible-playbook", "dflash.ops.pivot", *inventory, "--list-tasks", cwd=build)
