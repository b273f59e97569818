# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""dfops.yml: finding it, and writing a first one."""

from __future__ import annotations

import os
import re
import shlex
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click

from . import _requirements

NAME = "dfops.yml"
_ADDRESS = re.compile(r"(?:(?P<user>[\w.][\w.@-]*)@)?(?P<host>\w[\w.-]*|\[[0-9a-fA-F:]+\])(?::(?P<port>\d{1,5}))?")
_ASSIGNMENT = r"\w+="
_INTERPRETERS = {".py": ["python3"], ".sh": ["bash"]}
_TEMPLATE = r"""# The job that dfops runs, and where. This is an ordinary Ansible inventory.
all:
  hosts:
{hosts}
  vars:
    job_name: {job}
    job_project: {project}  # no other project may stop this job
    job_state_dir: auto  # ~/dflash-ops, or a rented pod's lasting volume
    # job_gpus: 0-3  # if the job is to use only some of a host's GPUs
    # job_python: ~/venv/bin/python  # the job's Python on the hosts
    # job_login_env: true  # if it needs what .bashrc sets

    # What is shipped: this folder, without what git ignores.
    deploy_src: "{{{{ inventory_dir }}}}"
    deploy_gitignore: true
    deploy_exclude: [dfops.yml]
    # deploy_shared_paths: [data]  # folders that all runs share; otherwise each run has its own files
{requirements}
    launch_command: {command}
    # launch_resume_args: --resume  # how it continues from its checkpoint, after a rollback or a crash
    # launch_warm: true  # keeps a spare Python that has done the imports, so that a restart is quicker
    # launch_ready_log: 'step=\d+'  # a line that shows it works; otherwise its first step or metric
"""


def find() -> Path | None:
    """The nearest one, in the current folder or above."""
    here = Path.cwd()
    found = next((folder / NAME for folder in (here, *here.parents) if os.path.lexists(folder / NAME)), None)
    # An inventory can run commands, and anyone can leave a file in a folder such as /tmp.
    if found and found.parent.stat().st_mode & stat.S_IWOTH and found.lstat().st_uid != os.getuid():
        raise click.UsageError(f"{found} is another user's, in a folder that anyone can write to. To use it, pass -i.")
    return found


def host_names(file: Path) -> set[str]:
    """As they are written. No value is read, so a vault needs no password."""
    import yaml  # Most verbs do not need it.

    def within(groups: Any) -> Iterator[str]:
        for group in groups.values() if isinstance(groups, dict) else ():
            if isinstance(group, dict):
                hosts = group.get("hosts") or ()
                yield from [hosts] if isinstance(hosts, str) else map(str, hosts)
                yield from within(group.get("children"))

    try:
        return set(within(yaml.load(file.read_bytes(), yaml.BaseLoader)))
    except (OSError, yaml.YAMLError) as error:
        raise click.UsageError(f"Cannot tell whether {file} has that host: {error}") from None


def address(text: str) -> tuple[str, dict[str, Any]]:
    """A host's name and variables, from ``[user@]host[:port]``."""
    match = _ADDRESS.fullmatch(text)
    if not match or not 0 < int(match["port"] or 22) < 65536:
        raise click.UsageError(f"{text!r} is no host. Write it as for ssh: gpu-1, or root@gpu-1.example:2222.")
    variables = {"ansible_user": match["user"], "ansible_port": match["port"] and int(match["port"])}
    if text == "localhost":
        variables["ansible_connection"] = "local"
    return match["host"].strip("[]"), {name: value for name, value in variables.items() if value}


def create(hosts: Sequence[str], last: str, arguments: Sequence[str]) -> None:
    """``last`` is the script that gets the arguments, or else one more host, and the arguments are the command."""
    has_a_command = bool(arguments) and not arguments[0].startswith("-")
    if has_a_command and not (os.path.isfile(last) or _looks_like_a_script(last)):
        hosts, command = [*hosts, last], list(arguments)
    else:
        command = [*_running(_in_this_folder(last)), *arguments]
    if not hosts or any(map(_looks_like_a_script, hosts)):
        raise click.UsageError("Name the hosts first, and then the job's script, or -- and its command.")
    text = _TEMPLATE.format(
        hosts="\n".join(_host_lines(hosts)),
        job=_scalar(_job_name(command)),
        project=f"p{os.urandom(5).hex()}",
        command=_command(command),
        requirements="".join(f"    {line}\n" for line in _requirements.lines(command)),
    )
    try:
        with open(NAME, "x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise click.UsageError(f"There is a {NAME} here already. Edit it, or move it away first.") from None
    except OSError as error:
        raise click.UsageError(f"Cannot write {NAME} in {Path.cwd()}: {error.strerror}.") from None


def _looks_like_a_script(word: str) -> bool:
    return "/" in word or word.endswith(tuple(_INTERPRETERS))


def _running(script: Path) -> list[str]:
    interpreter = _INTERPRETERS.get(script.suffix, [])
    return [*interpreter, str(script) if interpreter and not str(script).startswith("-") else f"./{script}"]


def _job_name(command: Sequence[str]) -> str:
    """After this folder, and the script, module or else program. Many projects have a train.py."""
    words = command[0].split() if len(command) == 1 and not os.path.isfile(command[0]) else command
    named = (
        word.rpartition(".")[2] if before == "-m" else Path(word).stem
        for before, word in zip(["", *words], words)
        if before == "-m" or word.endswith(tuple(_INTERPRETERS))
    )
    script = next(named, None) or next((Path(word).stem for word in words if "=" not in word), "")
    parts = (re.sub(r"[^\w.+@-]+", "-", part).strip(".+@-")[:48] for part in (Path.cwd().name, script))
    return "-".join(dict.fromkeys(filter(None, parts))) or "job"


def _command(words: Sequence[str]) -> str:
    """A line for bash where it can be read as one, and otherwise a list, whose words need no quoting."""
    is_a_line = len(words) == 1 and not os.path.isfile(words[0])
    if is_a_line or shlex.join(words) == " ".join(words):
        return _scalar(" ".join(words))
    return f"[{', '.join(map(_scalar, ['env', *words] if re.match(_ASSIGNMENT, words[0]) else words))}]"


def _in_this_folder(script: str) -> Path:
    path = Path(os.path.relpath(script or "."))
    if not path.is_file():
        raise click.UsageError(f"There is no file {script!r} here. Name the hosts first, and the job's script last.")
    if path.parts[0] == "..":
        raise click.UsageError(f"{script} is outside this folder, which is what gets shipped. Run init where it is.")
    if path.suffix not in _INTERPRETERS and not os.access(path, os.X_OK):
        raise click.UsageError(f"{script} is no .py or .sh file, and is not executable. Name the job's script.")
    return path


def _host_lines(hosts: Sequence[str]) -> list[str]:
    """Rented machines often share an address and differ in the port, which then goes into their names."""
    addresses = [address(each) for each in hosts]
    names = [name for name, _variables in addresses]
    entries = {}
    for name, variables in addresses:
        if names.count(name) > 1 or ":" in name:
            entries[f"{name.replace(':', '_')}-{variables.get('ansible_port', 22)}"] = {
                "ansible_host": name,
                **variables,
            }
        else:
            entries[name] = variables
    if len(entries) < len(hosts):
        raise click.UsageError("A host is named twice.")
    lines = []
    for name, variables in entries.items():
        lines += [f"    {_scalar(name)}:", *(f"      {key}: {_scalar(value)}" for key, value in variables.items())]
    return lines


def _scalar(value: str | int) -> str:
    """As YAML that is read back as the same value, also within a list, and that Ansible takes for no template."""
    import yaml  # Most verbs do not need it.

    is_a_template = isinstance(value, str) and re.search(r"\{[{%#]|^#jinja2", value)
    style = '"' if isinstance(value, str) and (is_a_template or not value.isprintable()) else None
    listed = yaml.safe_dump([value], default_flow_style=True, default_style=style, allow_unicode=True, width=1 << 30)
    return ("!unsafe " if is_a_template else "") + listed.strip()[1:-1]
