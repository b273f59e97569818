# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Having a host compare one of its runs with what a pivot would start now."""

from __future__ import annotations

import base64
import json
from typing import Any, Callable, Mapping

from ...module_utils._base._errors import OpsError
from ...module_utils._base._file_names import locate
from ...module_utils._base._settings import options_of
from ...module_utils._state import _patches, _texts, _tree
from .._base._board import Topic
from .._calls._action import Action
from . import _source

_OPTIONS = {option: row.name for option, row in options_of("job_check").items() if row.restarts and not row.secret}
_MOST_BYTES = 4 << 20


def with_the_source(action: Action, call: Callable[[Mapping[str, Any]], dict[str, Any]]) -> dict[str, Any]:
    """job_diff's answer. Only the files that differ from the run's are sent, and the host keeps none."""
    settings = action.settings
    if not settings["deploy_src"] and not settings["launch_command"]:
        raise OpsError("one run alone is compared with deploy_src and launch_command, and neither is set: name two")
    source = _read_source(action) if settings["deploy_src"] else None
    offer = {
        "options": {option: settings[variable] for option, variable in _OPTIONS.items()},
        "links": settings["deploy_links"],
        "requirements": settings["deploy_requirements"],
        "system_packages": settings["deploy_system_packages"],
        "digests": source.digests if source else {},
    }
    env = settings.sealed_env()
    result = call({"offer": json.dumps(offer), "env": env})
    if source and "needs" in result:
        return call({"offer": json.dumps({**offer, "parcel": parcel(source, result["needs"])}), "env": env})
    return result


def _read_source(action: Action) -> _source.Source:
    path = action.locate("deploy_src", action.settings["deploy_src"])
    rules = [action.settings[f"deploy_{name}"] for name in _source.RULES]
    sources = Topic[_source.Source](action.board, "sources to compare")
    return sources.once(_tree.digest([path, rules], 32), lambda: _source.scan(path, *rules))


def parcel(source: _source.Source, needs: Mapping[str, Any]) -> dict[str, Any]:
    """The entries that differ, with null for a removed one, and by hash each new text or why it is only named."""
    theirs, buckets = json.loads(needs["entries"]), set(needs["buckets"])
    ours = {path: entry for path, entry in source.tree.items() if _tree.bucket(path) in buckets}
    entries = {path: ours.get(path) for path in {*ours, *theirs} if ours.get(path) != theirs.get(path)}
    texts: dict[str, str] = {}
    named, room = {}, _MOST_BYTES
    for path in _patches.changed_paths(theirs, ours):
        digest = _tree.content_hash(ours.get(path, ""))
        if not digest or _texts.may_hold_secrets(path):
            continue
        has_room = room > 0 and len(texts) < _patches.MOST_FILES
        content = _texts.read(locate(source.root, path), digest) if has_room else _texts.TOO_MUCH
        if isinstance(content, _texts.Named):
            named[digest] = content.why
        else:
            texts[digest] = base64.b64encode(content).decode()
            room -= len(content)
    return {"entries": entries, "texts": texts, "named": named}
