"""Loading the engines from a zip file, as on a host."""

import subprocess
import sys
import zipfile

import pytest
from support import ROOT

COUNT_COMPILES = """
import importlib, inspect, sys
sys.path.insert(0, sys.argv[1])
compiled = []
sys.addaudithook(lambda event, arguments: event == "compile" and compiled.append(str(arguments[1])))
for name in sys.argv[2:]:
    module = importlib.import_module(f"engines.{name}")
print(compiled.count(module.__file__))
print(inspect.getsource(module), end="")
"""


@pytest.mark.parametrize("python", [sys.executable, *sorted(map(str, ROOT.glob(".envs/python-*/bin/python3")))])
def test_a_file_is_compiled_once_and_keeps_its_source(tmp_path, python):
    folder = ROOT / "plugins/module_utils"
    with zipfile.ZipFile(tmp_path / "payload.zip", "w") as payload:
        payload.writestr("engines/__init__.py", "")
        for name in ("_boundary.py", "_compile_once.py", "_errors.py", "_supervisor.py"):
            payload.write(folder / name, f"engines/{name}")
    command = [python, "-c", COUNT_COMPILES, payload.filename, "_boundary", "_supervisor"]

    output = subprocess.check_output(command, text=True)

    assert output == "1\n" + (folder / "_supervisor.py").read_text()
