"""How a test learns what a playbook's own tasks, its published summary and the job of witness.py saw."""

import json
import re
from pathlib import Path

WITNESS = Path(__file__).with_name("witness.py").read_text()
LIVE_SHIM = '#!/bin/sh\nPATH=/opt/pyenv/bin:$PATH exec /usr/bin/python3 "$@"\n'
SHOW_STATS = {"ANSIBLE_SHOW_CUSTOM_STATS": "1", "ANSIBLE_CALLBACK_RESULT_FORMAT": "json"}


def source(lab, code=WITNESS):
    """A folder on the controller with train.py in it."""
    folder = lab.folder / "source"
    folder.mkdir()
    (folder / "train.py").write_text(code)
    return folder


def seen_by(machine, run):
    """What the witness wrote down in the run with that id."""
    return json.loads(machine.read(f"seen/{run}.json"))


def save(path, names):
    """A task that writes these variables to a file on the controller, as JSON."""
    pairs = ", ".join(f"'{name}': {name}" for name in names)
    content = "{{ {" + pairs + "} | to_json }}"
    return {"ansible.builtin.copy": {"content": content, "dest": str(path)}, "connection": "local"}


def published(play):
    """The ``dflash_ops_summary`` of a play that ran with SHOW_STATS."""
    stats = re.search(r"^\s*RUN: (.*)$", play.output.rpartition("CUSTOM STATS")[2], re.MULTILINE)[1]
    return json.loads(stats)["dflash_ops_summary"]
