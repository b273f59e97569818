# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What ansible-playbook must be told to find this collection and suit a pivot, on top of the user's own set-up."""

from __future__ import annotations

import configparser
import json
import locale
import os
import stat
import sys
from collections.abc import Mapping
from pathlib import Path

_USUAL_COLLECTIONS = "{home}/collections:/usr/share/ansible/collections"
# Each yields to the user's environment, and to the section and key of their ansible.cfg.
_DEFAULTS = {
    "ANSIBLE_FORKS": ("16", "defaults", "forks"),
    "ANSIBLE_PYTHON_INTERPRETER": ("auto_silent", "defaults", "interpreter_python"),
    "ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED": ("true", "inventory", "any_unparsed_is_failed"),
}
_JOB_ENV = "DFLASH_OPS_JOB_ENV"
_PROMPTS = ("ANSIBLE_ASK_PASS", "ANSIBLE_ASK_VAULT_PASS", "ANSIBLE_BECOME_ASK_PASS")
# With cryptography 51, ansible-core's own imports print this on every command.
_NOT_THE_USERS_CONCERN = "ignore:DSA is deprecated"


def additions(folder: Path, brief: bool, may_prompt: bool, any_inventory: bool = False) -> dict[str, str]:
    """The environment variables for an ansible-playbook that runs in this folder."""
    file = _ansible_cfg(folder)
    config = configparser.ConfigParser(inline_comment_prefixes=(";",), interpolation=None)
    try:
        config.read(file or [], encoding="utf-8")
    except (configparser.Error, UnicodeError):
        config.clear()  # Ansible says what is wrong with it.
    defaults = {name: value for name, (value, *key) in _DEFAULTS.items() if not config.has_option(*key)}
    defaults["PYTHONWARNINGS"] = _NOT_THE_USERS_CONCERN
    if not any_inventory:  # Or each kind of inventory would have its say on a typo in dfops.yml.
        defaults["ANSIBLE_INVENTORY_ENABLED"] = "host_list,yaml"
    if brief:
        defaults["ANSIBLE_STDOUT_CALLBACK"] = "dflash.ops.brief"
    added = {name: value for name, value in defaults.items() if name not in os.environ}
    # Ours comes first, since another version of it may be installed. Hooks may need the user's other collections.
    added["ANSIBLE_COLLECTIONS_PATH"] = f"{_own_collections()}:{_users_collections(config, file)}"
    added["DFLASH_OPS_CALLER"] = "dfops"  # Messages then name its verbs, not playbooks.
    if not _has_utf_8():
        added["LC_ALL"] = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"
    return added if may_prompt else {**added, **dict.fromkeys(_PROMPTS, "false")}


def carrying(job_env: Mapping[str, str]) -> tuple[list[str], dict[str, str]]:
    """The words and the environment that set launch_env_extra. Every user of a machine can read a command line."""
    if not job_env:
        return [], {}
    lookup = f"{{{{ lookup('ansible.builtin.env', '{_JOB_ENV}') | from_json }}}}"
    return ["-e", json.dumps({"launch_env_extra": lookup})], {_JOB_ENV: json.dumps(job_env)}


def _has_utf_8() -> bool:
    """Ansible refuses to run in any other locale, or in one that is not installed."""
    before = locale.setlocale(locale.LC_ALL)
    try:
        locale.setlocale(locale.LC_ALL, "")
        return locale.nl_langinfo(locale.CODESET).upper() == "UTF-8"
    except locale.Error:
        return False
    finally:
        locale.setlocale(locale.LC_ALL, before)


def _own_collections() -> Path:
    beside = Path(__file__).resolve().parents[1]
    is_installed = (beside / "ansible_collections/dflash/ops").is_dir()
    return beside if is_installed else beside.parent / "collections"


def _users_collections(config: configparser.ConfigParser, file: Path | None) -> str:
    if given := os.environ.get("ANSIBLE_COLLECTIONS_PATH"):
        return given
    if file and (given := config.get("defaults", "collections_path", fallback="")):
        return ":".join(str(file.parent / os.path.expanduser(os.path.expandvars(each))) for each in given.split(":"))
    home = os.environ.get("ANSIBLE_HOME") or config.get("defaults", "home", fallback="~/.ansible")
    return _USUAL_COLLECTIONS.format(home=home)


def _ansible_cfg(folder: Path) -> Path | None:
    """The one that Ansible will read. Asking Ansible would take longer than all the rest of dfops."""
    candidates = [Path(os.path.expanduser("~/.ansible.cfg")), Path("/etc/ansible/ansible.cfg")]
    if not folder.stat().st_mode & stat.S_IWOTH:
        candidates.insert(0, folder / "ansible.cfg")
    if given := os.environ.get("ANSIBLE_CONFIG"):
        path = folder / os.path.expanduser(given)
        candidates.insert(0, path / "ansible.cfg" if os.path.isdir(path) else path)
    return next((each for each in candidates if os.access(each, os.R_OK)), None)
