# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Whether a job could start from the code that is on the host."""

from __future__ import annotations

from contextlib import nullcontext
from typing import Any, Mapping

from .._base._text import printable, some
from .._run import _hints
from .._state import _links, _releases
from .._state._request import spec_of
from .._state._spec import Spec
from .._state._store import Store
from . import _broken_files, _command_checks, _preflight
from ._code_report import CodeReport


def check_host(params: Mapping[str, Any], check: bool) -> dict[str, Any]:
    """The module job_check: the same checks as a deploy's, for code that is on the host already."""
    if params["take_over"]:
        return _preflight.take_over(params, check)
    store = Store.of(params)
    spec = _releases.spec_to_start(store, spec_of(params), params["from_run"])
    if not check:
        store.create()
    _check_code(store, spec, params, check)
    # A deploy before this in check mode has staged nothing.
    with store.best_effort() if check and not _releases.ever_staged(store) else nullcontext():
        check_launch(store, spec, store.path("releases", spec.release) if spec.release else None)
    result = _preflight.survey_and_claim(store, spec, params, check)
    return {
        **result,
        "changed": False,
        "release": spec.release,
        "staged": _releases.staged(store),
        "hints": store.warnings,
    }


def _check_code(store: Store, spec: Spec, params: Mapping[str, Any], check: bool) -> None:
    """The command may not be the one that the release was staged for, and files may have been edited since."""
    release = _releases.Release.open(store, spec.release) if spec.release else None
    if not release:
        return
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
