# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Getting a source onto a host through job_release: offer it, and send only what the host then asks for."""

from __future__ import annotations

import base64
import io
import json
import tempfile
from typing import Any, Callable, Dict, Mapping

from ...module_utils._base._errors import OpsError
from ...module_utils._base._text import printable, some
from ...module_utils._state import _tree
from .._base._board import Topic
from .._calls._caller import Caller
from .._settings._variables import Settings
from . import _provenance, _source

_SMALL_BYTES = 8 << 10
_INLINE_BYTES = 1 << 20
_PIECE_BYTES = 32 << 20
_MOST_LEFT_OUT = 200

Call = Callable[[Mapping[str, Any]], Dict[str, Any]]


def ship(caller: Caller, options: Mapping[str, Any], claim: Callable[[], Mapping[str, Any]] = dict) -> dict[str, Any]:
    """The controller's half of job_release. ``claim`` gives options that depend on when a call is sent."""
    action = caller.action
    source_options = Settings({f"deploy_{name}": options.get(name) for name in ("src", *_source.RULES)}.get)
    for_the_host = {name: value for name, value in options.items() if name not in ("src", *_source.RULES)}

    def call(more: Mapping[str, Any]) -> dict[str, Any]:
        return caller.call("job_release", {**for_the_host, **claim(), **more})

    if not source_options["deploy_src"]:
        return call({})
    if action.task.async_val:
        raise OpsError("job_release cannot send src under async, as that takes several calls")
    path = action.locate("deploy_src", source_options["deploy_src"])
    rules = [source_options[f"deploy_{name}"] for name in _source.RULES]
    # Hosts with the same source share one reading of it, and so get the same release even if it is being edited.
    key = _tree.digest([action.execution_id, path, rules], 32)

    def read() -> _source.Source:
        return _source.scan(path, *rules)._replace(origin=_provenance.of(path, action.value))

    source = Topic[_source.Source](action.board, "sources").once(key, read)
    result = deliver(source, call, caller.send, action.check_mode)
    if source.ignored:
        hint = (
            f"deploy_src ships what git ignores: {some([printable(path) for path in source.ignored], 10)}. "
            "To leave that out, set deploy_gitignore, or list it in deploy_exclude"
        )
        action.warnings.append(hint)
        result["hints"].append(hint)
    return result


def deliver(source: _source.Source, call: Call, send: Callable[[bytes, str], None], check: bool) -> dict[str, Any]:
    """``send`` appends to a file on the host, for a parcel that is too large to be an option."""

    left_out = [printable(path) for path in source.left_out[:_MOST_LEFT_OUT]]

    def offer(**more: Any) -> dict[str, Any]:
        # One text, because Ansible blanks each value of a no_log mapping wherever it appears in the result.
        text = json.dumps({"digests": source.digests, "bytes": source.bytes, **more})
        return call({"offer": text, "origin": {**source.origin, **({"left_out": left_out} if left_out else {})}})

    whole = _whole_if_small(source)
    result = offer(base=None, parcel=base64.b64encode(whole).decode(), sent=len(whole)) if whole else offer()
    needs = result.pop("needs", None)
    if not needs:
        return result
    with tempfile.TemporaryFile() as parcel:
        _source.pack(source, needs, parcel)
        length = parcel.tell()
        parcel.seek(0)
        if length <= _INLINE_BYTES:
            return offer(base=needs["base"], parcel=base64.b64encode(parcel.read()).decode(), sent=length)
        if check:
            hint = "check mode sends at most 1 MiB, so the code was not compiled and the command was not checked"
            return {**result, "hints": [*result["hints"], hint]}
        while piece := parcel.read(_PIECE_BYTES):
            send(piece, needs["inbox"])
    return offer(base=needs["base"], upload=needs["inbox"], sent=length)


def _whole_if_small(source: _source.Source) -> bytes | None:
    """A script or two cost less to send unasked than a round trip does."""
    if source.bytes > 4 * _SMALL_BYTES or len(source.tree) > 50:
        return None
    parcel = io.BytesIO()
    _source.pack(source, {"buckets": list(source.digests), "entries": "{}"}, parcel)
    return parcel.getvalue() if parcel.tell() <= _SMALL_BYTES else None
