# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Which host gets each new entry of the queue."""

from __future__ import annotations

from typing import Mapping, NamedTuple, Sequence

from ...module_utils._base._errors import OpsError
from ...module_utils._base._names import command
from ...module_utils._state._queue import LONGEST
from ._records import NewEntry


class Candidate(NamedTuple):
    models: Sequence[str]
    """Of each of its GPUs."""
    wanted: int | None
    """How many of them an entry takes. None for all."""
    length: int
    work: float
    is_held_up: bool
    """By a pause, or by a run of the job's own that is not to be borrowed."""

    @property
    def share(self) -> float:
        return self.wanted / len(self.models) if self.wanted else 1

    @property
    def kind(self) -> tuple[frozenset[str], int]:
        return frozenset(self.models), self.wanted or len(self.models)


def place(entries: Sequence[NewEntry], hosts: Mapping[str, Candidate]) -> dict[str, list[NewEntry]]:
    """Each goes to the host with the least work. All get like GPUs, since they are to be ranked together."""
    able = {host: each for host, each in hosts.items() if (each.wanted or 0) <= len(each.models)}
    if not able:
        host, most = max(hosts.items(), key=lambda item: len(item[1].models))
        raise OpsError(
            f"an entry runs on one host, and none has the {most.wanted} GPUs that it needs: {host} has "
            f"{len(most.models)} in job_gpus. Ask for fewer with --gpus (submit_gpus)"
        )
    placed: dict[str, list[NewEntry]] = {}
    for entry in entries:
        with_room = [host for host, each in able.items() if each.length < LONGEST]
        if not with_room:
            raise full()
        host = min(with_room, key=lambda host: (able[host].is_held_up, able[host].work))
        placed.setdefault(host, []).append(entry)
        chosen = able[host] = able[host]._replace(length=able[host].length + 1, work=able[host].work + able[host].share)
        able = {host: each for host, each in able.items() if each.kind == chosen.kind}
    return placed


def full() -> OpsError:
    return OpsError(f"at most {LONGEST} entries may wait on a host: submit fewer, wait, or use {command('cancel')}")
