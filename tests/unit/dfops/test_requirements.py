"""What init writes about a project's packages."""

import subprocess
from pathlib import Path

import pytest
import yaml

from dfops import _project

PROJECT = '[project]\nname = "lm"\ndependencies = [\n  "torch",\n]\n'
LISTED = {"requirements.txt": "torch\n"}
LOCKED = {"pyproject.toml": PROJECT, "uv.lock": ""}


@pytest.mark.parametrize(
    ("files", "command", "expected"),
    [
        ({}, "python train.py", (None, None)),
        (LISTED, "torchrun train.py", ("requirements.txt", True)),
        ({"pyproject.toml": PROJECT}, "python train.py", ("pyproject.toml", True)),
        ({"pyproject.toml": "[tool.ruff]\n"}, "python train.py", (None, None)),
        ({"pyproject.toml": PROJECT + "[tool.setuptools_scm]\n"}, "python train.py", (None, None)),
        ({**LISTED, **LOCKED}, "uv run --frozen -m lm.train", ("uv.lock", None)),
        ({**LISTED, **LOCKED, ".gitignore": "uv.lock\n"}, "uv run train.py", ("pyproject.toml", None)),
        (LOCKED, "uv run --locked --extra cuda train.py", ("uv.lock", None)),
        ({**LOCKED, "run.sh": "uv run --extra cuda train.py\n"}, "bash run.sh", (None, None)),
        (LOCKED, "uv run --isolated train.py", (None, None)),
        (LISTED, "conda run -n ml python train.py", (None, None)),
        (LISTED, "/opt/venv/bin/python train.py", (None, None)),
        ({**LISTED, "run.sh": "python train.py\n"}, "bash run.sh", ("requirements.txt", True)),
        ({**LISTED, "run.sh": ". ~/venv/bin/activate\npython train.py\n"}, "bash run.sh", (None, None)),
    ],
)
def test_init_names_the_file_unless_the_job_has_its_own_way(tmp_path, monkeypatch, files, command, expected):
    monkeypatch.chdir(tmp_path)
    subprocess.run(["git", "init", "-q"], check=True)
    for name, text in files.items():
        Path(name).write_text(text)

    _project.create([], "gpu-1", command.split())

    written = yaml.safe_load(Path("dfops.yml").read_text())["all"]["vars"]
    assert (written.get("deploy_requirements"), written.get("deploy_system_packages")) == expected
