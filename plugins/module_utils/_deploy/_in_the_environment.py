# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Steps of a build that the new environment's own Python runs, from this file's text. Each answers in JSON."""

from __future__ import annotations

import glob
import importlib
import json
import os
import re
import shlex
import sys
import sysconfig
from importlib import metadata
from typing import Any
from urllib.parse import unquote, urlsplit

SITE = sysconfig.get_paths()["purelib"]
CODE = "__import__('os').environ.get('DFLASH_RELEASE_DIR', '/nonexistent')"
# Both sh and Python can run it, whatever the length of the path and the spaces in it.
PROGRAM = """\
#!/bin/sh
'''exec' {python} "$0" "$@"
' '''
import sys
from {module} import {name}
if __name__ == "__main__":
    sys.exit({function}())
"""


def see(*folders: str) -> bool:
    """Let the environment see another's packages, after its own. Returns whether pip is among them.

    venv's own switch for that would skip job_python's packages if that is a virtual environment too.
    """
    with open(os.path.join(SITE, "zz-dflash-system.pth"), "w") as file:
        file.writelines(f"import site; site.addsitedir({folder!a})\n" for folder in folders)
    return any(os.path.isdir(os.path.join(folder, "pip")) for folder in folders)


def declared() -> list[str]:
    """The dependencies of a project that is no package."""
    toml = importlib.import_module("tomllib" if sys.version_info >= (3, 11) else "pip._vendor.tomli")
    with open("pyproject.toml", encoding="utf-8-sig") as file:
        return list(toml.loads(file.read()).get("project", {}).get("dependencies", []))


def copies(source: str) -> list[str]:
    """The folders of the source that were installed as copies, which the next edit would make stale."""
    origins = map(origin, metadata.distributions(path=[SITE]))
    copied = [each["url"] for each in origins if "dir_info" in each and not each["dir_info"].get("editable")]
    folders = (os.path.realpath(unquote(urlsplit(url).path)) for url in copied)
    return [folder for folder in folders if f"{folder}/".startswith(f"{source}/")]


def origin(package: metadata.Distribution) -> dict[str, Any]:
    """Empty for one from an index."""
    return dict(json.loads(package.read_text("direct_url.json") or "{}"))


def finish(source: str) -> dict[str, Any]:
    for path in (*glob.glob(f"{glob.escape(SITE)}/*.pth"), *glob.glob(f"{glob.escape(SITE)}/*.py")):
        redirect(path, source)
    adopt_programs()
    packages, pins = {}, []
    for each in metadata.distributions(path=[SITE]):
        name = re.sub(r"[-_.]+", "-", each.metadata["Name"]).lower()
        commit = origin(each).get("vcs_info", {}).get("commit_id", "")
        packages[name] = f"{each.version} ({commit[:8]})" if commit else each.version
        pins += [] if origin(each) or name == "pip" else [f"{name}=={each.version}\n"]
    return {"packages": packages, "pins": "".join(sorted(pins))}


def redirect(path: str, source: str) -> None:
    """An editable install names the copy that it was built from. Make it name the code of whichever run starts."""
    with open(path, encoding="utf-8", errors="surrogateescape") as file:
        text = file.read()
    if source in text:
        new = re.sub(f"(['\"]){re.escape(source)}", lambda found: f"{CODE} + {found[1]}", text)
        if path.endswith(".pth"):
            line = f"(?m)^{re.escape(source)}(.*)"
            new = re.sub(line, lambda found: f"import sys; sys.path.append({CODE} + {found[1]!a})", new)
        os.unlink(path)  # uv links files from its cache.
        with open(path, "w", encoding="utf-8", errors="surrogateescape") as file:
            file.write(new)


def adopt_programs() -> None:
    """The system's own torchrun would start the system's Python, which does not see this environment."""
    for package in metadata.distributions():
        for entry in (each for each in package.entry_points if each.group == "console_scripts"):
            path = os.path.join(sys.prefix, "bin", os.path.basename(entry.name))
            if not os.path.lexists(path):
                module, _colon, function = map(str.strip, entry.value.partition("[")[0].partition(":"))
                words = {"module": module, "name": function.partition(".")[0], "function": function}
                with open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o755), "w") as file:
                    file.write(PROGRAM.format(python=shlex.quote(sys.executable), **words))


def main() -> None:
    print("\n" + json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
