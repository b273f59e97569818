# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What changed from one run to another: the settings, the names of environment variables, and the code."""

from __future__ import annotations

import shlex
from typing import Callable, Mapping, NamedTuple, TypedDict

from .._base._redaction import OF_THIS_CALL, Redactor
from .._base._text import printable
from . import _archive, _environments, _texts
from ._archive import Code, Library
from ._patches import FileChange, Patcher
from ._spec import Spec
from ._texts import Content, Named

_LONGEST_SETTING = 4000


class SettingChange(TypedDict):
    name: str
    before: str
    after: str


class VariableChange(TypedDict):
    name: str
    change: str


class CodeChange(TypedDict):
    before: str | None
    after: str | None
    unknown: str | None
    """Why the two releases cannot be compared."""
    files: list[FileChange]
    more_files: int


class Change(TypedDict):
    settings: list[SettingChange]
    environment: list[VariableChange]
    code: CodeChange | None
    """None if it is the same."""


class Source(NamedTuple):
    """Code that is on the controller: its tree, and by hash the contents that differ from the run's."""

    tree: dict[str, str]
    contents: Mapping[str, Content]


def between(library: Library, old: Spec, new: Spec, room: int, source: Source | None = None) -> Change:
    """``source`` is the code of ``new``, if that is no release."""
    redact = Redactor.of_all([old.env, new.env, OF_THIS_CALL])
    before, after = _settings(old), _settings(new)
    packages = _environments.changed_packages(old.venv, new.venv)
    for side, described in enumerate((before, after)):
        described["packages"] = ", ".join(f"{name} {pair[side]}" for name, pair in packages.items() if pair[side])
    settings = [
        SettingChange(name=name, before=_shown(before[name], redact), after=_shown(after[name], redact))
        for name in before
        if before[name] != after[name]
    ]
    code = _code(library, old.release, new.release, source, redact, room)
    return Change(settings=settings, environment=_environment(old, new), code=code)


def _settings(spec: Spec) -> dict[str, str]:
    return {
        "command": spec._replace(args=[]).text,
        "arguments": shlex.join(spec.args),
        "folder": spec.chdir or "",
        "interpreter": spec.python or "",
        "requirements": spec.dependencies["file"] if spec.dependencies else "",
        "system packages": "yes" if spec.dependencies and spec.dependencies["system_packages"] else "no",
        "login environment": "yes" if spec.login_env else "no",
        "GPUs": "all" if spec.gpus is None else ",".join(spec.gpus),
        "links": shlex.join(f"{path}={inside}" for path, inside in sorted(spec.links.items())),
    }


def _shown(text: str, redact: Redactor) -> str:
    return printable(redact(text), _LONGEST_SETTING)


def _environment(old: Spec, new: Spec) -> list[VariableChange]:
    before, after = ({**spec.ranks, **spec.env} for spec in (old, new))
    return [
        VariableChange(name=name, change="added" if name not in before else "changed" if name in after else "removed")
        for name in sorted({*before, *after})
        if before.get(name) != after.get(name)
    ]


def _code(
    library: Library, old: str | None, new: str | None, source: Source | None, redact: Redactor, room: int
) -> CodeChange | None:
    old, new = old and _archive.id_of(old), new and _archive.id_of(new)
    if old == new:
        return None
    change = CodeChange(before=old, after=new, unknown=None, files=[], more_files=0)
    if not old or not new:
        return {**change, "unknown": f"the {'later' if old else 'earlier'} of the two has no deploy_src"}
    before, after = library.code(old), Code(source.tree, {}) if source else library.code(new)
    if before is None or after is None:
        return {**change, "unknown": f"release {new if before else old} was removed without a copy being kept"}
    content = _finder(library, source.contents if source else {}, {**before.named, **after.named})
    change["files"], change["more_files"] = Patcher(content, redact, room).compare(before.tree, after.tree)
    return change


def _finder(library: Library, sent: Mapping[str, Content], named: Mapping[str, str]) -> Callable[[str], Content]:
    def content(digest: str) -> Content:
        found = sent[digest] if digest in sent else library.content(digest)
        return Named(named[digest]) if found == _texts.NOT_KEPT and digest in named else found

    return content
