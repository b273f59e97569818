# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Putting a release on a host and proving it fit to run, while the old job runs on."""

from __future__ import annotations

import base64
import io
import itertools
import json
import math
import os
import shutil
import tempfile
from contextlib import ExitStack, nullcontext, suppress
from typing import IO, Any, Mapping

from .._base import _shapes
from .._base._errors import OpsError, describe
from .._base._marker import absolute
from .._base._text import printable, size, some
from .._state import _links, _releases, _tree
from .._state._releases import Release
from .._state._request import spec_of
from .._state._spec import Dependencies, Spec, is_whole
from .._state._store import WORK, Store, write_record
from . import _broken_files, _building, _code_checks, _launch_checks, _preflight, _pruning
from ._code_report import CodeReport

_SPARE_BYTES = 16 << 20
_OFFER = {"digests": {str: str}, "bytes": int, "base?": (str, _shapes.NOTHING), "parcel?": str, "upload?": str}


def stage(params: Mapping[str, Any], check: bool) -> dict[str, Any]:
    """The module job_release. If the host lacks the release, a first call answers with what it ``needs``."""
    store = Store.of(params)
    offer = _read_offer(params["offer"])
    if params["keep"] < 0 or not 0 <= params["check_timeout"] < math.inf:
        raise OpsError("keep and check_timeout must be numbers, 0 or more")
    spec = spec_of(params)._replace(links=_links.resolve(params["links"]))
    if params["requirements"] and not offer:
        raise OpsError("deploy_requirements names a file of the source, so it needs deploy_src")
    if not check:
        store.create()
    release = _find(store, offer["digests"]) if offer else None
    built = bool(offer) and not release
    if built and "upload" not in offer:
        _make_room(store, offer, check)
    if built and "parcel" not in offer and "upload" not in offer:
        result = {"changed": False, "needs": _needs(store, offer)}
        if check:
            dependencies = _releases.staged(store).get("dependencies") if params["requirements"] else None
            spec = spec._replace(release=_tree.release_id(offer["digests"]), dependencies=dependencies)
            result.update(_preflight.survey_and_claim(store, spec, params, check), changed=True, release=spec.release)
        return {**result, "hints": store.warnings}
    with ExitStack() as stack:
        code = None
        if built and check:
            draft = stack.enter_context(tempfile.TemporaryDirectory())
            release, spec, code = _assemble(store, offer, spec, params, draft)
            _building.feign_storage(store, release)
        elif built:
            release, spec, code = _install(store, offer, spec, params)
        elif release:
            spec = _with_dependencies(store, spec, release.folder, release.tree, params)
        spec = spec._replace(release=release.name if release else None)
        sent = {"sent_bytes": offer.get("sent", 0) if built else 0}
        if _launch_checks.has_environment(store, spec, release, params, check, stack):
            code = code or (_examine(store, release, spec, params) if release else None)
            _prove(store, spec, release, code, params, check)
        elif not check:
            return {"changed": built, "building": spec.venv, **sent, "hints": store.warnings}
        before = _releases.staged(store)
        result = _preflight.survey_and_claim(store, spec, params, check)
        pruned = [] if check else _commit(store, spec, params, before)
    staged = _releases.to_stage(spec, params["origin"])
    if not check and spec.dependencies != before.get("dependencies"):
        result.update(_after_another_environment(store, before.get("dependencies"), spec))
    return {
        **result,
        "changed": built or any(before.get(part) != staged[part] for part in ("release", "links", "dependencies")),
        "release": spec.release,
        "path": store.path("releases", spec.release) if spec.release else None,
        "pruned": pruned,
        **({"is_first": True} if params["origin"].get("left_out") and not before.get("release") else {}),
        **sent,
        "staged": staged,
        "hints": store.warnings,
    }


def _read_offer(text: str | None) -> dict[str, Any]:
    with suppress(ValueError):
        offer = json.loads(text or "{}")
        if not text or _shapes.fits(offer, _OFFER):
            return dict(offer)
    raise OpsError("offer is private to the collection: give src")


def _find(store: Store, digests: Mapping[str, str]) -> Release | None:
    for release in _releases.newest_first(store, _tree.release_id(digests)):
        if release.altered:
            store.warn(f"{printable(some(release.altered))} changed in {release.folder}, so a fresh copy is staged")
        elif not any(release.written()):
            return release
    return None


def _make_room(store: Store, offer: Mapping[str, Any], check: bool) -> None:
    if not check:
        with store.locked():
            _pruning.clear_leftovers(store)
    copies = 1 if os.path.isdir(store.path(WORK)) else 2  # The first start fills the working folder.
    _check_space(store.folder, copies * offer["bytes"] + _SPARE_BYTES)


def _needs(store: Store, offer: Mapping[str, Any]) -> dict[str, Any]:
    """How the newest release differs from the offer, so that only the difference is sent."""
    base = next(_releases.newest_first(store), None)
    tree = base.intact() if base else {}
    return {
        **_tree.needs(offer["digests"], tree, _tree.bucket_digests(tree)),
        "base": base.name if base else None,
        "inbox": store.path("releases", f".upload-{os.urandom(8).hex()}"),
    }


def _check_space(folder: str, wanted: int) -> None:
    while not os.path.exists(folder):
        folder = os.path.dirname(folder)
    total, _used, free = shutil.disk_usage(folder)  # Without root's reserve, which is not for releases.
    if total and free < wanted:
        raise OpsError(
            f"not enough disk space in {folder}: the release needs {size(wanted)} and {size(free)} is free. "
            "Free some, or move job_state_dir."
        )


def _install(
    store: Store, offer: Mapping[str, Any], spec: Spec, params: Mapping[str, Any]
) -> tuple[Release, Spec, CodeReport | None]:
    with store.locked():
        found = _find(store, offer["digests"])
        if found:
            return found, _with_dependencies(store, spec, found.folder, found.tree, params), None
        draft = store.path("releases", f".draft-{os.urandom(8).hex()}")
        try:
            release, spec, code = _assemble(store, offer, spec, params, draft)
            folder = store.path("releases", _unused_name(store, release.name))
            write_record(f"{folder}.json", release.record)
            os.rename(release.folder, folder)
        except OSError as error:
            raise OpsError(f"cannot build the release in {store.folder}: {printable(describe(error))}") from None
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    return Release(folder, release.record), spec, code


def _unused_name(store: Store, release_id: str) -> str:
    names = (f"{release_id}.{number}" if number else release_id for number in itertools.count())
    places = ((name, store.path("releases", name), _releases.output_folder(store, name)) for name in names)
    return next(name for name, *folders in places if not any(map(os.path.lexists, folders)))


def _assemble(
    store: Store, offer: Mapping[str, Any], spec: Spec, params: Mapping[str, Any], draft: str
) -> tuple[Release, Spec, CodeReport | None]:
    """Build the release under ``draft``, and compile what has not compiled before, if its Python is there yet."""
    name = _tree.release_id(offer["digests"])
    folder = os.path.join(draft, name)
    base = Release.open(store, offer["base"]) if offer["base"] else None
    with _open_parcel(store, offer) as parcel:
        os.makedirs(folder)
        tree = _building.build(folder, name, base, parcel, store)
    spec = _with_dependencies(store, spec, folder, tree, params)
    if spec.venv and not is_whole(spec.venv):
        return Release(folder, _building.record(folder, tree)), spec, None
    code = CodeReport(folder, tree, spec, base)
    _broken_files.check(store, code, params)
    return Release(folder, _building.record(folder, tree, code.findings)), spec, code


def _with_dependencies(
    store: Store, spec: Spec, folder: str, tree: Mapping[str, str], params: Mapping[str, Any]
) -> Spec:
    if not params["requirements"]:
        return spec
    from . import _dependencies

    return _dependencies.named(store, spec, folder, tree, params)


def _after_another_environment(store: Store, before: Dependencies | None, spec: Spec) -> dict[str, str]:
    from .._state import _environments
    from . import _dependencies

    with store.best_effort():
        _environments.prune(store)
    old = before["path"] if before else None
    return {"new_environment": _dependencies.note_on_change(store, old, spec.venv)} if spec.venv else {}


def _open_parcel(store: Store, offer: Mapping[str, Any]) -> IO[bytes]:
    if "parcel" in offer:
        return io.BytesIO(base64.b64decode(offer["parcel"]))
    path = store.path("releases", os.path.basename(offer["upload"]))
    parcel = open(path, "rb")  # noqa: SIM115 - the caller closes it
    os.unlink(path)
    return parcel


def _examine(store: Store, release: Release, spec: Spec, params: Mapping[str, Any]) -> CodeReport:
    code = CodeReport(release.folder, release.tree, spec, release)
    _broken_files.check(store, code, params)
    return code


def _prove(
    store: Store, spec: Spec, release: Release | None, code: CodeReport | None, params: Mapping[str, Any], check: bool
) -> None:
    """The user's check comes before the others, since it may build the program or install a package."""
    folder, gate = release.folder if release else None, params["check_command"]
    if release:
        storage = _releases.storage(store, release.tree).values()
        _links.check_spared(spec.links, [*storage, *([absolute(spec.python)] if spec.python else [])])
        if not check:
            _releases.make_storage(store, release.tree)
    if gate and not check:
        _code_checks.run_gate(gate, folder or spec.folder(None), spec, params["check_timeout"])
        if release and code and code.missing:
            code = CodeReport(release.folder, release.tree, spec, release)
    with store.best_effort() if gate and check else nullcontext():
        _launch_checks.check_launch(store, spec, folder)
        if code:
            code.require_imports()
    if release and code and not check:
        code.remember(release)


def _commit(store: Store, spec: Spec, params: Mapping[str, Any], before: Mapping[str, Any]) -> list[str]:
    """Make this the release that the next launch uses, and prune to make up for it."""
    pruned = []
    with store.locked():
        _releases.stage(store, spec, params["origin"])
        if spec.release != before.get("release"):
            with store.best_effort():
                pruned = _pruning.prune(store, params["keep"])
    return pruned
