# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""``summary_json`` through a play: claimed by its first task, so that no older file passes for it, and filled last."""

from __future__ import annotations

import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Iterable, Mapping

from ansible.utils.display import Display

from ...module_utils._base._errors import OpsError
from ...module_utils._base._names import command
from .._base._board import Topic
from .._calls._action import Action

if TYPE_CHECKING:
    from .._base._summary_file import SummaryFile

_UNFINISHED = f"it is still running, or was cut off. {command('status')} shows how the job stands"


def claim(action: Action, playbook: str, hosts: Iterable[str]) -> None:
    """Mark each file that these hosts name as this play's. One that cannot be written is an error."""
    for path in dict.fromkeys(action.settings_of(host)["summary_json"] for host in hosts):
        if path:
            _claim(action, playbook, path)


def fill(action: Action, summary: Mapping[str, Any]) -> None:
    """The play goes on if this fails, since its hooks and its verdict are still to come."""
    for file in _claimed(action):
        try:
            file.write(summary)
        except OpsError as error:
            Display().warning(str(error))


def refuse(action: Action, playbook: str, error: OpsError) -> None:
    """For a play that ends in its first task."""
    headline = f"{playbook.capitalize()}: REFUSED. {error}"
    for file in _claimed(action):
        with suppress(OpsError):
            file.write_headline("refused", headline, finished=True)


def _claim(action: Action, playbook: str, path: str) -> None:
    from ...module_utils._state._tree import digest
    from .._base._summary_file import SummaryFile  # Most plays write none.

    def begin() -> SummaryFile:
        file = SummaryFile(path, playbook, action.check_mode, time.time())
        file.write_headline("needs_attention", f"{playbook.capitalize()}: {_UNFINISHED}", finished=False)
        return file

    _files(action).once(digest(path, 16), begin)


def _claimed(action: Action) -> list[SummaryFile]:
    files = _files(action)
    return list(filter(None, map(files.read, files.names())))


def _files(action: Action) -> Topic[SummaryFile]:
    return Topic(action.board, "summary files")
