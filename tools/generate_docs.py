"""Write the roles' argument specs, defaults and READMEs, and docs/variables.md. Run it with `make docs`.

An argument spec cannot include another, and several roles read the same variables, so all come from one source.
"""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from plugins.module_utils._base._setting_row import Setting
from plugins.module_utils._base._settings import SECTIONS, SETTINGS

ROOT = Path(__file__).resolve().parent.parent
_NOTICE = "Written by `make docs` from plugins/module_utils/_base/_settings.py. Edit that file instead."
_INTRODUCTION = """\
# Variables

Set them in the inventory, or for one run with `-e`. `ansible-doc -t role dflash.ops.deploy` adds the rules for rare
cases. The variables of a Proxmox container are in `ansible-doc -t connection dflash.ops.pct`.

An empty string or null means unset. A blank extra variable yields to the inventory, so to clear a value for one run,
pass `[]` or `{}`.

| Takes | Write it as |
| --- | --- |
| boolean | `true`, `false`, `yes`, `no`, `on`, `off`, `1` or `0`, in any case, with or without quotes |
| number, seconds | `30` or `"30"`, with no unit |
| list | a list, or text with commas or line breaks between the items |
| lines | a list, or text with an item a line, since its items may hold commas |
| mapping | a mapping, or text such as `{a: b}` or `a=b c=d` |
| host path | a path on the host; a relative one starts in the home folder |
| controller path | a relative one is looked for in the working folder, beside the inventory, then beside the playbook |
"""


class Role(NamedTuple):
    summary: str
    about: list[str]
    needs: tuple[str, ...] = ("job_name",)


ROLES = {
    "deploy": Role(
        "Stage a job's code as a release, and check that it can run",
        [
            "Copies the code into a new release and compiles it with the job's interpreter. The job is not touched.",
            "It also checks the `launch_*` and `stop_*` variables, the disk space and that the GPUs can be read, "
            "so that a mistake shows before anything is stopped.",
            "It registers `deploy_result`, with the return values of the module `dflash.ops.job_release`.",
        ],
    ),
    "stop": Role(
        "Stop exactly one GPU job, clean its shared memory and prove the GPUs free",
        [
            "Signals the job and sees every process exit. Then it removes the job's shared memory and waits until its "
            "GPUs are free.",
            "It registers `stop_result`, with `changed` and the reports `processes`, `shm` and `gpus`.",
        ],
    ),
    "launch": Role(
        "Start a GPU job under a supervisor and wait until it is ready",
        [
            "Starts the staged release, detached from the connection, and fails with the log's tail if it crashes "
            "or is late.",
            "If the job already runs as described, nothing changes. The role stops nothing, so it fails if the "
            "job runs in any other way.",
            "It registers `launch_result`, with `changed` and the `run`.",
        ],
        ("job_name", "launch_command"),
    ),
    "status": Role(
        "Report a GPU job's state, GPUs, shared memory and latest log line",
        [
            "Prints one table for the play's hosts, and changes nothing. Programs started by hand are listed too.",
            "It fails a host whose job is not healthy, or that cannot be read.",
            "It registers `status_result`, with the job's `state`.",
        ],
        (),
    ),
}


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        """Indent a list under its key, as yamllint wants."""
        super().increase_indent(flow, indentless=False)


def files() -> dict[str, str]:
    """The text of each generated file, by its path in the checkout."""
    sections = (f"## {title}\n\n{_table(rows)}" for title, rows in SECTIONS.items())
    texts = {"docs/variables.md": _markdown(_INTRODUCTION, *sections)}
    for name, role in ROLES.items():
        read = [row for row in SETTINGS.values() if name in row.readers]
        texts[f"roles/{name}/meta/argument_specs.yml"] = _yaml(_argument_specs(role, read))
        texts[f"roles/{name}/README.md"] = _readme(name, role, read)
        if defaults := {row.name: row.default for row in read if row.name.startswith(f"{name}_") and _has_default(row)}:
            texts[f"roles/{name}/defaults/main.yml"] = _yaml(defaults)
    return texts


def _has_default(row: Setting) -> bool:
    """An empty one does not count, since a role's empty default would hide that of a role that wraps it."""
    return row.default not in (None, "", [], {})


def _argument_specs(role: Role, rows: list[Setting]) -> dict[str, Any]:
    secrets = [
        f"`{row.name}` is not listed as an option, so that no validation error can quote it. Set it as a variable, "
        f"not as a role parameter. {_description(row)}"
        for row in rows
        if row.secret
    ]
    main = {
        "short_description": role.summary,
        "version_added": "1.0.0",
        "author": ["The dflash.ops maintainers"],
        "description": _ansible_markup([*role.about, *secrets]),
        "options": {row.name: _option(row, row.name in role.needs) for row in rows if not row.secret},
    }
    return {"argument_specs": {"main": main}}


def _option(row: Setting, is_needed: bool) -> dict[str, Any]:
    """Ansible's types for numbers, booleans and mappings refuse a blank, and any type refuses a null beside a default.

    Both mean unset here, as after a survey. So those forms stay ``raw``, and the role checks them itself.
    """
    option: dict[str, Any] = {"description": _ansible_markup([_description(row)])[0], "type": "raw"}
    if row.form.type == "list":
        option.update(type="list", elements="str")
    elif row.form.type in ("str", "path"):
        option["type"] = row.form.type
    elif _has_default(row):
        option["default"] = row.default
    return {**option, "required": True} if is_needed else option


def _description(row: Setting) -> str:
    unset = _default(row) and f"Without it: {_default(row)}."
    return " ".join(filter(None, (row.about, row.more, f"Takes: {row.form.takes}.", unset)))


def _default(row: Setting) -> str:
    value = str(row.default).lower() if isinstance(row.default, bool) else row.default
    return row.unset or (f"`{value}`" if _has_default(row) else "")


def _ansible_markup(paragraphs: list[str]) -> list[str]:
    return [re.sub(r"`([^`]*)`", r"C(\1)", paragraph) for paragraph in paragraphs]


def _yaml(data: dict[str, Any]) -> str:
    return f"---\n# {_NOTICE}\n{yaml.dump(data, Dumper=_Dumper, sort_keys=False, width=100)}"


def _table(rows: list[Setting]) -> str:
    cells = [(f"`{row.name}`", row.form.takes, _default(row), row.about) for row in rows]
    lines = [("Variable", "Takes", "Default", "Meaning"), ("---",) * 4, *cells]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)


def _markdown(*blocks: str) -> str:
    return "\n\n".join([f"<!-- {_NOTICE} -->", *(block.strip() for block in blocks if block)]) + "\n"


def _readme(name: str, role: Role, rows: list[Setting]) -> str:
    own = [row for row in rows if row.name.startswith((f"{name}_", "job_"))]
    others = ", ".join(f"`{row.name}`" for row in rows if row not in own)
    return _markdown(
        f"# dflash.ops.{name}",
        f"{role.summary}.",
        *role.about,
        "[Reusing the roles](../../docs/roles.md) has example playbooks.",
        f"## Variables\n\n{_table(own)}",
        f"It also reads these [variables of other roles](../../docs/variables.md): {others}." if others else "",
    )


if __name__ == "__main__":
    for name, text in files().items():
        (ROOT / name).parent.mkdir(exist_ok=True)
        (ROOT / name).write_text(text)
