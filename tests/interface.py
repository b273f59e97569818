"""The public names of the last release, which playbooks, inventories and scripts may rely on."""

import yaml
from support import ROOT

RELEASED = yaml.safe_load((ROOT / "tests/release/public_names.yml").read_text())


def missing(names, found):
    return [name for name in names if name not in found]
