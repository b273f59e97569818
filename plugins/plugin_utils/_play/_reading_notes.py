# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What each host has given for a verb that only reads. A failure is only noted, so the host stays for the report."""

from __future__ import annotations

from contextlib import contextmanager
from typing import Iterator

from ...module_utils._base._errors import OpsError, describe
from .._base._board import Topic
from .._calls._action import Action
from .._fleet._readings import Reading, unread


def readings(action: Action) -> Topic[Reading]:
    """Each host's latest."""
    return Topic[Reading](action.board, "readings")


@contextmanager
def amending(action: Action) -> Iterator[Reading]:
    reading = readings(action).read(action.host) or Reading()
    try:
        yield reading
    except OpsError as error:
        reading.update(unread(error))
    except OSError as error:
        reading.update(unread(OpsError(describe(error))))
    finally:
        action.warnings.clear()  # The report has them.
        readings(action).write(reading, action.host)
