# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Finding runs to compare, and comparing them. Nothing here changes the host."""

from __future__ import annotations

import base64
import itertools
import json
import os
import time
from contextlib import suppress
from typing import Any, Iterator, Mapping

from .._base import _shapes
from .._base._errors import OpsError
from .._base._options import spec
from .._state import _changes, _links, _releases, _runs, _tree
from .._state._archive import Library, id_of
from .._state._request import spec_of
from .._state._runs import Run
from .._state._spec import Dependencies, Spec
from .._state._store import Store
from .._state._texts import Content, Named

# Characters of patch.
_ROOM = 128 << 10
_ROOM_IN_A_HISTORY = 32 << 10
_PARCEL = {"entries": {str: (str, _shapes.NOTHING)}, "texts": {str: str}, "named": {str: str}}
_OFFER = {
    "options": dict,
    "links": {str: str},
    "digests": {str: str},
    "parcel?": _PARCEL,
    "requirements?": (str, _shapes.NOTHING),
    "system_packages?": bool,
}


def answer(params: Mapping[str, Any], _check: bool) -> dict[str, Any]:
    """The module job_diff."""
    store = Store.of(params)
    result: dict[str, Any]
    if params["describe"]:
        result = {"elsewhere": _described(_runs.find(store, params["since"]))}
    elif params["elsewhere"]:
        result = _since_one_elsewhere(store, params)
    elif params["since"]:
        result = _since(_runs.find(store, params["since"]), params)
    elif params["runs"]:
        result = {"changes": dict(_each_from_the_one_before(store, set(params["runs"])))}
    else:
        result = {"runs": _candidates(store, params["find"]), "clock": time.time()}
    return {**result, "changed": False, "hints": store.warnings}


def _candidates(store: Store, names: list[str]) -> list[dict[str, Any]]:
    """The runs that have one of these ids or labels, and the newest two. Newest first."""
    runs, own = itertools.islice(_runs.with_entries(store), None if names else 2), _runs.current(store)
    return [
        {
            "job": store.job,
            "id": run.id,
            "started_at": run.record["started_at"],
            "again": bool(run.record["restored_from"]),
            "origin": run.record["origin"],
            "matches": matches,
        }
        for position, run in enumerate(runs)
        for matches in [[index for index, name in enumerate(names) if run.is_called(name)]]
        if matches or position < 2 or (own and run.id == own.id)
    ]


def _each_from_the_one_before(store: Store, ids: set[str]) -> Iterator[tuple[str, dict[str, Any]]]:
    library = Library(store)
    later, earlier = itertools.tee(_runs.with_entries(store))
    for run, before in zip(later, itertools.islice(earlier, 1, None)):
        if run.id in ids:
            ids.remove(run.id)
            change = _changes.between(library, before.spec, run.spec, _ROOM_IN_A_HISTORY)
            yield run.id, {**change, "since": before.id}
        if not ids:
            return


def _since(old: Run, params: Mapping[str, Any]) -> dict[str, Any]:
    library = Library(old.store)
    if params["offer"]:
        return _to_the_source(library, old, _read_offer(params["offer"]), params["env"])
    if len(params["runs"]) != 1:
        raise OpsError("since takes one run to compare with, in runs")
    new = _runs.find(old.store, params["runs"][0])
    return {"change": {**_changes.between(library, old.spec, new.spec, _ROOM), "since": old.id}}


def _described(run: Run) -> dict[str, Any]:
    """For another host to compare with. Its secrets never leave, so they go as digests."""
    env = {name: _tree.digest([run.id, value], 16) for name, value in run.spec.env.items()}
    return {**_without_secrets(run)._asdict(), "env": env}


def _without_secrets(run: Run) -> Spec:
    return run.spec._replace(command=run.redact(run.spec.text), args=[])


def _since_one_elsewhere(store: Store, params: Mapping[str, Any]) -> dict[str, Any]:
    """A submit stages its code on every host, so that is here too. No patch may show a value that is unknown here."""
    if set(params["elsewhere"]) != set(Spec._fields) or not (params["since"] and len(params["runs"]) == 1):
        raise OpsError("elsewhere is malformed")
    old, run = Spec(**params["elsewhere"]), _runs.find(store, params["runs"][0])
    values = {_tree.digest([params["since"], value], 16): value for value in run.spec.env.values()}
    room = _ROOM if values.keys() >= set(old.env.values()) else 0
    old = old._replace(env={name: values.get(digest, digest) for name, digest in old.env.items()}, ranks=run.spec.ranks)
    return {"change": {**_changes.between(Library(store), old, _without_secrets(run), room), "since": params["since"]}}


def _read_offer(text: str) -> dict[str, Any]:
    with suppress(ValueError):
        if _shapes.fits(offer := json.loads(text), _OFFER):
            return dict(offer)
    raise OpsError("offer is malformed")


def _to_the_source(library: Library, old: Run, offer: Mapping[str, Any], env: str | None) -> dict[str, Any]:
    """The changed files come here to be compared, since the run's secrets, which a patch must hide, never leave."""
    new, source = _as_it_would_start(old.spec, offer, env), None
    new = new._replace(dependencies=_dependencies(old.store, new.release, offer))
    code = library.code(old.spec.release) if old.spec.release and new.release else None
    if code and (needs := _tree.needs(offer["digests"], code.tree, _tree.bucket_digests(code.tree)))["buckets"]:
        if "parcel" not in offer:
            return {"needs": needs}
        parcel = offer["parcel"]
        contents: dict[str, Content] = {digest: Named(why) for digest, why in parcel["named"].items()}
        contents.update((digest, base64.b64decode(text)) for digest, text in parcel["texts"].items())
        tree = {path: entry for path, entry in {**code.tree, **parcel["entries"]}.items() if entry}
        source = _changes.Source(tree, contents)
    return {"change": {**_changes.between(library, old.spec, new, _ROOM, source), "since": old.id}}


def _dependencies(store: Store, release: str | None, offer: Mapping[str, Any]) -> Dependencies | None:
    """The source's packages are known only once it has been staged."""
    if not offer.get("requirements"):
        return None
    file, system, staged = (
        os.path.normpath(offer["requirements"]),
        bool(offer.get("system_packages")),
        _releases.staged(store),
    )
    known: Dependencies | None = staged.get("dependencies")
    if known and (id_of(staged["release"]), known["file"], known["system_packages"]) == (release, file, system):
        return known
    return Dependencies(file=file, system_packages=system, digest="", path="")


def _as_it_would_start(old: Spec, offer: Mapping[str, Any], env: str | None) -> Spec:
    defaults = {name: option.get("default") for name, option in spec("job_check").items()}
    return spec_of({**defaults, **offer["options"], "env": env})._replace(
        ranks=old.ranks,
        links=_links.resolve(offer["links"]),
        release=_tree.release_id(offer["digests"]) if offer["digests"] else None,
    )
