# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What the hosts' surveys, taken together, forbid. Each refusal comes before anything is stopped."""

from __future__ import annotations

import hashlib
from typing import Collection, Mapping, Sequence

from ...module_utils._base._errors import OpsError
from ...module_utils._base._names import command
from ...module_utils._base._results import ENTRIES_RUN, LIVE, Namesake
from ...module_utils._base._text import some
from ._records import Records


def refuse_shared_gpus(records: Records) -> None:
    claimed: dict[str, str] = {}
    for host, record in records.items():
        for gpu in record.survey["gpus"]:
            other = claimed.setdefault(gpu["uuid"], host)
            if other != host:
                raise OpsError(
                    f"{other} and {host} both claim GPU {gpu['index']} ({gpu['uuid']}): give each its own job_gpus",
                    host=host,
                )


def refuse_running(records: Records) -> None:
    """launch.yml stops nothing, so it can start only beside the very same run."""
    for host, record in records.items():
        survey = record.survey
        is_taken = survey["hand_started"] or ENTRIES_RUN in survey["differs"]
        if survey["differs"] and (is_taken or any(run["state"] in LIVE for run in survey["runs"])):
            raise OpsError(
                f"a job is already running here, and differs ({some(survey['differs'])}): use {command('pivot')}",
                host=host,
            )


def refuse_doomed_stop(records: Records) -> None:
    """A stop that is bound to fail would cost the running job for nothing."""
    for host, record in records.items():
        obstacles, wishes = record.survey["obstacles"], record.settings
        blind = [str(gpu["index"]) for gpu in record.survey["gpus"] if gpu["used_mib"] is None]
        if blind and not wishes.processes_only:
            cause = f"the state of GPU {some(blind)} is unknown, as nvidia-smi gives no memory figure for it"
            raise OpsError(f"{cause}. For MIG or unified memory, set stop_gpu_processes_only", host=host)
        if obstacles["unkept"]:
            raise OpsError(obstacles["unkept"], host=host)
        if obstacles["forbidden"]:
            cause = f"this user may not signal {some(obstacles['forbidden'])}"
            raise OpsError(f"{cause}. Connect as its owner, or use become", host=host)
        hooked = {"pivot_before_stop", "pivot_after_stop"} & set(wishes.hooks)
        # A job of another selected host, on the same machine, may be about to be stopped too.
        staying = [each for each in obstacles["other_jobs"] if each["host"] == host or each["host"] not in records]
        if staying and not hooked:
            cause = f"this cannot work, as another managed job holds the GPUs ({staying[0]['text']})"
            advice = f"To replace it, add {staying[0]['job']} to stop_jobs. Otherwise choose other job_gpus"
            raise OpsError(f"{cause}. {advice}", host=host)
        if obstacles["gpu_holders"] and not (wishes.force or hooked):
            cause = f"the GPUs would stay busy after the stop ({some(obstacles['gpu_holders'], separator='; ')})"
            advice = "Free them, or choose other job_gpus. If they will be free in time, set pivot_force"
            raise OpsError(f"{cause}. {advice}", host=host)


def refuse_namesakes(
    job: str, host: str, gpus: Sequence[str] | None, namesakes: Sequence[Namesake], inventory: Collection[str]
) -> None:
    """A run of this name that a stop would miss is this very job, unless its host or its GPUs tell otherwise."""
    for other in namesakes:
        of_a_peer = other["host"] != host and other["host"] in inventory
        if not of_a_peer and not _on_other_gpus(gpus, other["gpus"]):
            raise OpsError(
                f"{job} is running here, out of this play's reach: run {other['run']}, pid {other['pid']}, started as "
                f"the user {other['user']} for the host {other['host']} with job_state_dir {other['state_dir']}. "
                "Stop it with those settings first. If it is another job, use another job_name or job_gpus",
                host=host,
            )


def _on_other_gpus(ours: Sequence[str] | None, theirs: str | None) -> bool:
    """``ours`` is None for all GPUs. Two jobs that have none are not told apart by that."""
    if theirs is None:
        return bool(ours)  # They cannot be read, but the check for free GPUs will find the run if it is on ours.
    if ours is None or theirs == "all":
        return ours == [] or theirs == ""
    return bool(ours or theirs) and set(ours).isdisjoint(theirs.split(","))


def refuse_unused(verb: str, unused: Mapping[str, bool]) -> None:
    """Extra variables that the earlier run overrules. One that the newest run has too is only a standing setting."""
    asked = [name for name, is_standing in unused.items() if not is_standing]
    if asked:
        raise OpsError(
            f"{command(verb)} starts an earlier run as it was recorded, so {some(asked)} would be ignored. "
            f"To choose the run, use {command('rollback')} with rollback_to. "
            f"To start with other settings, use {command('pivot')}"
        )


def fingerprint(records: Records) -> str | None:
    """A digest of every selected host's code and settings, once all are staged."""
    if not all(record.found for record in records.values()):
        return None
    parts = sorted(
        (host, (record.survey["release"] or "").partition(".")[0], record.settings.digest)
        for host, record in records.items()
    )
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def refuse_unapproved(records: Records) -> None:
    approved = {record.settings.approved for record in records.values()} - {None}
    found = fingerprint(records)
    if approved - {found}:
        raise OpsError(
            f"the code, the settings or the hosts are not what was approved: their fingerprint is {found}, not "
            f"{some(sorted(map(str, approved)))} (pivot_approved). Deploy and approve again"
        )
