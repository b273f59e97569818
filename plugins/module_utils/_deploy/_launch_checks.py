# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Whether a job could start from the code that is on the host."""

from __future__ import annotations

import os
import tempfile
from contextlib import ExitStack, nullcontext
from typing import Any, Mapping

from .._base._text import printable, some
from .._run import _hints
from .._state import _links, _releases
from .._state._releases import Release
from .._state._request import spec_of
from .._state._spec import Spec
from .._state._store import Store, write_record
from . import _broken_files, _building, _command_checks, _preflight
from ._code_report import CodeReport


def check_host(params: Mapping[str, Any], check: bool) -> dict[str, Any]:
    """The module job_check: the same checks as a deploy's, for code that is on the host already."""
    if params["take_over"]:
        return _preflight.take_over(params, check)
    store = Store.of(params)
    spec = _releases.spec_to_start(store, spec_of(params), params["from_run"])
    if not check:
        store.create()
    with ExitStack() as stack:
        release = _release(store, spec.release, check, stack) if spec.release else None
        if has_environment(store, spec, release, params, check, stack):
            if release:
                _check_code(store, release, spec, params, check)
            # A deploy before this in check mode has staged nothing.
            with store.best_effort() if check and not _releases.ever_staged(store) else nullcontext():
                check_launch(store, spec, release.folder if release else None)
        elif not check:
            return {"changed": False, "building": spec.venv, "hints": store.warnings}
    result = _preflight.survey_and_claim(store, spec, params, check)
    return {
        **result,
        "changed": False,
        "release": spec.release,
        "staged": _releases.staged(store),
        "hints": store.warnings,
    }


def has_environment(
    store: Store, spec: Spec, release: Release | None, params: Mapping[str, Any], check: bool, stack: ExitStack
) -> bool:
    """False if the spec needs one that is still being built, or in check mode would be."""
    if not (release and spec.venv):
        return True
    from . import _dependencies

    return _dependencies.provide(store, spec, release.folder, release.tree, params["detach"], check, stack)


def _release(store: Store, name: str, check: bool, stack: ExitStack) -> Release:
    """One that has been pruned is built again."""
    if release := Release.open(store, name):
        return release
    if not check:
        stack.enter_context(store.locked())
    draft = stack.enter_context(
        tempfile.TemporaryDirectory(prefix=".draft-", dir=None if check else store.path("releases"))
    )
    folder = os.path.join(draft, name)
    os.mkdir(folder)
    tree = _building.rebuild(store, name, folder)
    release = Release(folder, _building.record(folder, tree))
    if check:
        _building.feign_storage(store, release)
        return release
    write_record(store.path("releases", f"{name}.json"), release.record)
    os.rename(folder, store.path("releases", name))
    return _releases.require(store, name)


def _check_code(store: Store, release: Release, spec: Spec, params: Mapping[str, Any], check: bool) -> None:
    """The command may not be the one that the release was staged for, and files may have been edited since."""
    if release.altered:
        store.warn(f"{printable(some(release.altered))} changed on the host since release {release.name} was staged")
    code = CodeReport(release.folder, release.tree, spec, release)
    _broken_files.check(store, code, params)
    code.require_imports()
    if not check:
        with store.best_effort():
            code.remember(release)


def check_launch(store: Store, spec: Spec, release_folder: str | None) -> None:
    _links.check(store, spec.links, release_folder)
    if spec.command:
        _command_checks.check(spec, release_folder)
        _hints.about_logind(store)
        _hints.about_erased_state(store)
