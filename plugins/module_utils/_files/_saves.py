# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Which files are a job's saves. A hard link guards against deleting and renaming, but only a copy against torch.save.

A save is a burst of writing. What is written for long without a pause, as by an extraction, is none.
"""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING, Iterator, Mapping

if TYPE_CHECKING:
    from ._listing import File

SMALL_BYTES = 1 << 20
_MOST_SMALL = 10_000
_PAUSE_SECONDS = 30
_LONGEST_SECONDS = 600

_LOG = r"(?i)\.(log|txt|out|err|csv|jsonl|wandb|db|lock)$|tfevents"
_CHECKPOINT = (
    r"(?i)\.(pth?|safetensors|keras|h5|msgpack|distcp)(\.\w+)?$|(ckpt|checkpoint)([^/]*$|[-_]?\d+/)"
    r"|(model|optim|state)[^/]*\.(bin|pkl|npz)$"
)


def is_log(path: str) -> bool:
    return bool(re.search(_LOG, os.path.basename(path)))


def is_checkpoint(path: str) -> bool:
    """By its name."""
    return bool(re.search(_CHECKPOINT, path)) and not is_log(path)


def worth_copying(files: Mapping[str, File], since: float) -> set[str]:
    """The small files, the newest save, and each save from ``since`` on that has the newest file of its kind.

    Files are of one kind if their names differ only in numbers. So an older best.pt counts, but no older step_900.pt.
    """
    oldest_first = sorted((path for path in files if files[path].is_regular), key=lambda path: files[path].mtime_ns)
    chosen = set([path for path in oldest_first if files[path].size <= SMALL_BYTES][-_MOST_SMALL:])
    large = [path for path in oldest_first if files[path].size > SMALL_BYTES]
    newest = {re.sub(r"\d+", "#", path): path for path in large if files[path].written_at >= since}
    # Checkpoints by themselves too, since other writing may leave no pause around them.
    for paths in (large, list(filter(is_checkpoint, large))):
        wanted = {*paths[-1:], *newest.values()}
        chosen.update(path for save in _bursts(paths, files) if wanted.intersection(save) for path in save)
    return chosen


def _bursts(oldest_first: list[str], files: Mapping[str, File]) -> Iterator[list[str]]:
    times = [files[path].written_at for path in oldest_first]
    starts = [index for index, time in enumerate(times) if index == 0 or time - times[index - 1] > _PAUSE_SECONDS]
    for start, end in zip(starts, [*starts[1:], len(times)]):
        if times[end - 1] - times[start] <= _LONGEST_SECONDS:
            yield oldest_first[start:end]
