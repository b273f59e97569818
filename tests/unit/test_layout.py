"""The rules of docs/architecture.md on where code may be, and what it may import."""

import ast
import sys

import pytest
import yaml
from support import ROOT

from plugins.module_utils._base._options import MODULES, PRIVATE_CALLS
from plugins.module_utils._engine import ENTRIES

# Top floor first. Packages on one floor do not import each other.
FLOORS = {
    "plugin_utils": ["_reports", "_roles", "_play", "_fleet _shipping", "_calls", "_settings", "_base"],
    "module_utils": [
        *("_engine", "_queue", "_deploy _guard", "_run", "_files _warm", "_state", "_proxmox"),
        *("_shm _gpu", "_process", "_log", "_base"),
    ],
}
FLOOR_OF = {
    (folder, package): number
    for number, (folder, floor) in enumerate((folder, floor) for folder in FLOORS for floor in FLOORS[folder])
    for package in floor.split()
}
PLUGINS = ROOT / "plugins"
CONTROLLER = [file for file in sorted(PLUGINS.rglob("*.py")) if not file.match("module_utils/*/*")]


def nodes(file, *kinds):
    return [node for node in ast.walk(ast.parse(file.read_text())) if isinstance(node, kinds)]


def imports(file):
    """The dotted name of all that a file imports, wherever in it. Ours begin with ``plugins``."""
    package = file.relative_to(ROOT).parts[:-1]
    for node in nodes(file, ast.Import, ast.ImportFrom):
        level, module = getattr(node, "level", 0), getattr(node, "module", None)
        start = [*(package[: len(package) + 1 - level] if level else ()), *(module.split(".") if module else ())]
        yield from ((*start, *alias.name.split(".")) for alias in node.names)


@pytest.mark.parametrize("folder", FLOORS)
def test_imports_run_only_downward(folder):
    upward = []
    for file in (PLUGINS / folder).rglob("*.py"):
        own = file.relative_to(PLUGINS).with_suffix("").parts[:2]
        theirs = {name[1:3] for name in imports(file) if name[0] == "plugins"} - {own}
        upward += [(file.name, each) for each in theirs if FLOOR_OF[each] <= FLOOR_OF[own]]
    assert upward == []


def test_what_runs_on_hosts_imports_only_the_standard_library():
    files = [*(PLUGINS / "module_utils").rglob("*.py"), PLUGINS / "plugin_utils/_calls/_bootstrap.py"]
    assert {name[0] for file in files for name in imports(file)} - sys.stdlib_module_names == {"plugins"}


def test_only_one_file_uses_private_names_of_ansible_core():
    """A private attribute is ours if the file that uses it also defines it, or it is the standard library's."""
    foreign = []
    for file in (each for each in CONTROLLER if each.name != "_ansible_core.py"):
        attributes = [node for node in nodes(file, ast.Attribute) if node.attr[0] == "_" and node.attr[1] != "_"]
        own = {node.attr for node in attributes if isinstance(node.ctx, ast.Store)} | {"_replace", "_asdict", "_exit"}
        own |= {"_fields", *(node.name for node in nodes(file, ast.FunctionDef))}
        own |= {node.id for node in nodes(file, ast.Name) if isinstance(node.ctx, ast.Store)}
        foreign += [(file.name, node.attr) for node in attributes if node.attr not in own]
        foreign += [
            (file.name, name) for name in imports(file) if name[0] == "ansible" and any(part[0] == "_" for part in name)
        ]
    assert foreign == []


def test_a_cheap_call_and_an_ordinary_one_run_the_same_function():
    routed = yaml.safe_load((ROOT / "meta/runtime.yml").read_text())["plugin_routing"]["modules"]
    modules = {file.stem: file.read_text() for file in PLUGINS.glob("modules/*.py") if "def main(" in file.read_text()}
    assert {*routed, *PRIVATE_CALLS} == set(ENTRIES) == set(MODULES)
    for name in routed:
        file, function = ENTRIES[name]
        assert f"_boundary.finish(module, {file.partition('.')[2]}.{function})" in modules[name]
