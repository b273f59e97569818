"""A released version of the collection, taken from git's history, to run beside the working tree.

Its playbooks go by their full names::

    home = lab.folder / "released"
    released.install(home)
    lab.play("dflash.ops.pivot", inventory, **released.play_options(home))
"""

import subprocess
import tempfile

import distribution
from support import ROOT, require

VERSION_1_0_0 = "9fe5ec1"
VERSION_1_1_0 = "93d7ec1"


def install(home, commit=VERSION_1_0_0):
    """Install that commit as the user of ``home`` would, and return the collection's folder."""
    archive = subprocess.run(["git", "archive", commit], cwd=ROOT, capture_output=True, check=False)
    require(archive.returncode == 0, f"it needs commit {commit} of git's history: {archive.stderr.decode()}")
    home.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as source:
        subprocess.run(["tar", "--extract", "--directory", source], input=archive.stdout, check=True)
        return distribution.install(source, home)


def play_options(home):
    """The options of ``Lab.play`` with which ``dflash.ops`` means what is installed there, with no ansible.cfg."""
    return {"cwd": home, "env": {"ANSIBLE_COLLECTIONS_PATH": str(home / ".ansible/collections")}}
