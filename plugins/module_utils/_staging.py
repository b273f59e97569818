# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Putting a release on a host and proving it fit to run, while the old job runs on."""

from __future__ import annotations

import base64
import io
import itertools
import json
import os
import shutil
import tempfile
import time
from contextlib import ExitStack
from typing import IO, Any, Mapping

from . import _building, _code_checks, _journal, _links, _preflight, _releases, _runs, _tree
from ._errors import OpsError
from ._options import spec_of
from ._processes import Table
from ._releases import Release
from ._spec import Spec
from ._store import Store, write_record
from ._text import size, some

_SPARE_BYTES = 16 << 20
_ABANDONED_SECONDS = 900


def stage(params: Mapping[str, Any], check: bool) -> dict[str, Any]:
    """The module job_release. If the host lacks the release, a first call answers with what it ``needs``."""
    store = Store.of(params)
    offer = params["offer"]
    spec = spec_of(params)._replace(links=_links.resolve(params["links"]))
    if not check:
        store.create()
    release = _find(store, offer["digests"]) if offer else None
    built = bool(offer) and not release
    if built and "parcel" not in offer and "upload" not in offer:
        result = {"changed": False, "needs": _needs(store, offer)}
        if check:
            spec = spec._replace(release=_tree.release_id(offer["digests"]))
            result.update(_preflight.survey(store, spec, params, Table()), changed=True, release=spec.release)
        return {**result, "hints": store.warnings}
    with ExitStack() as stack:
        if built and check:
            release = _assemble(store, offer, spec, stack.enter_context(tempfile.TemporaryDirectory()))
        elif built:
            release = _install(store, offer, spec)
        elif release:
            _recompile(release, spec, check)
        spec = spec._replace(release=release.name if release else None)
        if release and not check:
            _building.make_shared_folders(store, release.tree)
        _preflight.check_launch(store, spec, release.folder if release else None)
        if params["check_command"] and not check:
            folder = release.folder if release else spec.folder(None)
            _code_checks.run_gate(params["check_command"], folder, spec, params["check_timeout"])
    before = _releases.staged(store)
    result = _preflight.survey_and_claim(store, spec, params, check)
    pruned = [] if check else _commit(store, spec, params, built)
    return {
        **result,
        "changed": built or (before.get("release"), before["links"]) != (spec.release, spec.links),
        "release": spec.release,
        "path": store.path("releases", spec.release) if spec.release else None,
        "pruned": pruned,
        "hints": store.warnings,
    }


def _find(store: Store, digests: Mapping[str, str]) -> Release | None:
    for release in _releases.newest_first(store, _tree.release_id(digests)):
        if not release.altered:
            return release
        store.warn(
            f"{some(release.altered)} changed on the host in release {release.name}, so a fresh copy is staged. "
            "If the job writes there, use deploy_exclude or deploy_shared_paths."
        )
    return None


def _needs(store: Store, offer: Mapping[str, Any]) -> dict[str, Any]:
    """How the newest release differs from the offer, so that only the difference is sent."""
    existing = store.folder
    while not os.path.exists(existing):
        existing = os.path.dirname(existing)
    free = shutil.disk_usage(existing).free
    if free < offer["bytes"] + _SPARE_BYTES:
        raise OpsError(
            f"not enough disk space in {existing}: the release needs {size(offer['bytes'] + _SPARE_BYTES)} and "
            f"{size(free)} is free. Free some, or move job_state_dir."
        )
    base = next(_releases.newest_first(store), None)
    tree = base.intact() if base else {}
    buckets = _tree.differing(offer["digests"], _tree.bucket_digests(tree))
    return {
        "base": base.name if base else None,
        "buckets": sorted(buckets),
        # As text, so that names which are not UTF-8 survive the trip.
        "entries": json.dumps({path: entry for path, entry in tree.items() if _tree.bucket(path) in buckets}),
        "inbox": store.path("releases", f".upload-{os.urandom(8).hex()}"),
    }


def _install(store: Store, offer: Mapping[str, Any], spec: Spec) -> Release:
    with store.locked():
        found = _find(store, offer["digests"])
        if found:
            return found
        _clear_leftovers(store)
        draft = store.path("releases", f".draft-{os.getpid()}")
        os.mkdir(draft)
        try:
            release = _assemble(store, offer, spec, draft)
            folder = _links.unused_name(store.path("releases", release.name))
            write_record(f"{folder}.json", release.record)
            os.rename(release.folder, folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    return Release(folder, release.record)


def _assemble(store: Store, offer: Mapping[str, Any], spec: Spec, draft: str) -> Release:
    """Build the release under ``draft``, and compile what has not compiled before."""
    name = _tree.release_id(offer["digests"])
    folder = os.path.join(draft, name)
    os.mkdir(folder)
    base = Release.open(store, offer["base"]) if offer["base"] else None
    with _open_parcel(store, offer) as parcel:
        tree = _building.build(folder, name, base, parcel, store)
    interpreter = _code_checks.interpreter_identity(spec)
    proven = base.tree if base and base.record["interpreter"] == interpreter else {}
    changed = [path for path, entry in tree.items() if entry.startswith("f:") and proven.get(path) != entry]
    _code_checks.check_syntax(folder, changed, spec)
    return Release(folder, {"tree": tree, "stamps": _building.stamps(folder, tree), "interpreter": interpreter})


def _open_parcel(store: Store, offer: Mapping[str, Any]) -> IO[bytes]:
    if "parcel" in offer:
        return io.BytesIO(base64.b64decode(offer["parcel"]))
    path = store.path("releases", os.path.basename(offer["upload"]))
    parcel = open(path, "rb")  # noqa: SIM115 - the caller closes it
    os.unlink(path)
    return parcel


def _recompile(release: Release, spec: Spec, check: bool) -> None:
    interpreter = _code_checks.interpreter_identity(spec)
    if interpreter != release.record["interpreter"]:
        files = [path for path, entry in release.tree.items() if entry.startswith("f:")]
        _code_checks.check_syntax(release.folder, files, spec)
        if not check:
            write_record(f"{release.folder}.json", {**release.record, "interpreter": interpreter})


def _clear_leftovers(store: Store) -> None:
    """Remove what interrupted calls left. Uploads are made without the lock, so only old ones count as left."""
    for name in store.names_in("releases"):
        path = store.path("releases", name)
        if name.startswith((".draft-", ".scrap-")):
            shutil.rmtree(path, ignore_errors=True)
        elif name.startswith(".upload-") and time.time() - os.stat(path).st_mtime > _ABANDONED_SECONDS:
            os.unlink(path)


def _commit(store: Store, spec: Spec, params: Mapping[str, Any], built: bool) -> list[str]:
    """Make this the release that the next launch uses, and prune to make up for it."""
    with store.locked():
        _journal.guard(store, params["pivot"])
        _releases.stage(store, spec.release, spec.links, params["origin"])
        if not built or len(_releases.names(store)) <= params["keep"]:
            return []
        return _releases.prune(store, params["keep"], {spec.release, *_needed_by_runs(store)}, Table())


def _needed_by_runs(store: Store) -> set[str | None]:
    """The releases of the newest run, and of all back to the good run that a rollback would choose."""
    needed: set[str | None] = set()
    good: list[Spec] = []
    for index, run in enumerate(itertools.islice(_runs.newest_first(store), _runs.ROLLBACK_DEPTH)):
        if index == 0 or run.good:
            needed.add(run.spec.release)
        if run.good and all(run.spec.differences(other) for other in good):
            good.append(run.spec)
        if len(good) == 2:
            break
    return needed
