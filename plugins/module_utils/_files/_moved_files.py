# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What a user is told of the files that a start has moved away."""

from __future__ import annotations

import itertools
import os
import shlex

from .._base._text import printable, size, some
from .._state import _journal, _runs
from .._state._runs import Run
from . import _run_files
from ._listing import Listing

_DOWNLOAD_BYTES = 16 << 20
_SAMPLE_BYTES = 64 << 10
_MOST_COMPARED = 20


def notes_on(last: Run, run: Run, pivot: str | None) -> list[str]:
    """This also counts its files, which would have kept the GPUs idle before the start."""
    found = _run_files.settle(last, run.record["keep_gib"])
    if not found.files or run.record["files_from"] == last.id or _is_by_this_play(last, pivot):
        return []
    amount, name = f"{'' if found.whole else 'over '}{size(found.bytes)}", last.spec.label or last.id
    option = printable(f"--from {shlex.quote(name)}")
    notes = [f"moved the last run's files ({amount}) to its own folder. To go on from them: {option} (launch_from)"]
    if repeated := _written_twice(last, found):
        same = printable(some(repeated, 3))
        notes.append(f"two runs in a row wrote the same {same}. To write it only once, list it in deploy_shared_paths")
    return notes


def _is_by_this_play(last: Run, pivot: str | None) -> bool:
    """As a trial's repeat is, from which nobody would go on."""
    journal = _journal.read(last.store)
    return bool(journal["pivot"] == pivot and journal["claimed_at"] < last.record["started_at"])


def _written_twice(last: Run, found: Listing) -> list[str]:
    """As a download is."""
    large = [path for path, file in found.files.items() if file.size >= _DOWNLOAD_BYTES and file.is_regular]
    earlier = (run for run in _runs.newest_first(last.store) if run.number < last.number)
    before = next(earlier, None) if large and not last.record["files_from"] else None
    folder = before and _run_files.folder_of(before)
    if not folder or folder == found.root:
        return []
    samples = ((path, _sample(f"{found.root}/{path}")) for path in itertools.islice(large, _MOST_COMPARED))
    same = (path for path, sample in samples if sample and sample == _sample(f"{folder}/{path}"))
    return sorted({path.partition("/")[0] for path in same})


def _sample(path: str) -> list[object]:
    """Its size, and some of its start, its middle and its end."""
    try:
        with open(path, "rb") as file:
            length = file.seek(0, 2)
            places = (0, length // 2, max(length - _SAMPLE_BYTES, 0))
            return [length, *(os.pread(file.fileno(), _SAMPLE_BYTES, place) for place in places)]
    except OSError:
        return []
