# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Getting a source onto a host through job_release: offer it, and send only what the host then asks for."""

from __future__ import annotations

import base64
import tempfile
from typing import Any, Callable, Mapping

from ..module_utils import _tree
from . import _source
from ._action import Action
from ._settings import Settings

SOURCE_OPTIONS = ("src", "exclude", "shared_paths", "max_mib", "max_files")
_INLINE_BYTES = 1 << 20
_PIECE_BYTES = 32 << 20


def ship(action: Action, settings: Settings, call: Callable[[Mapping[str, Any]], dict[str, Any]]) -> dict[str, Any]:
    """``call`` runs job_release with these options added to its own."""
    if not settings["deploy_src"]:
        return {**call({}), "sent_bytes": 0}
    source = _scan_once(action, settings)
    offer: dict[str, Any] = {"digests": source.digests, "bytes": source.bytes}
    result = call({"offer": offer, "origin": source.origin})
    needs = result.pop("needs", None)
    if not needs:
        return {**result, "sent_bytes": 0}
    with tempfile.TemporaryFile() as parcel:
        _source.pack(source, needs, parcel)
        length = parcel.tell()
        parcel.seek(0)
        if length <= _INLINE_BYTES:
            offer["parcel"] = base64.b64encode(parcel.read()).decode()
        elif action.check_mode:
            return {
                **result,
                "hints": [*result["hints"], "check mode sends at most 1 MiB, so the code was not compiled"],
            }
        else:
            offer["upload"] = needs["inbox"]
            while piece := parcel.read(_PIECE_BYTES):
                action.send(piece, needs["inbox"])
    return {**call({"offer": {**offer, "base": needs["base"]}, "origin": source.origin}), "sent_bytes": length}


def _scan_once(action: Action, settings: Settings) -> _source.Source:
    """Hosts with the same source share one reading of it, and so get the same release even if it is being edited."""
    path = _source.locate("deploy_src", settings["deploy_src"], action.search_path)
    rules = [settings[f"deploy_{name}"] for name in SOURCE_OPTIONS[1:]]
    key = _tree.digest([action._task._uuid, path, rules], 32)
    return _source.Source(*action.board.once("source", key, lambda: _source.scan(path, *rules)))
