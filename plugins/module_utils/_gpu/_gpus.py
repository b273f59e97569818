# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Reading GPUs, and waiting until they are free. Nothing here signals a holder."""

from __future__ import annotations

import time
from typing import Any, Mapping, Sequence

from .._base._errors import Kind, OpsError
from .._base._settings import DEFAULTS
from .._base._text import printable, some
from .._process._progress import now as since_boot
from .._process._progress import started
from . import _cuda_probe, _gpu_choice
from ._gpu_holders import Search, apps_on
from ._nvidia_smi import App, NvidiaSmi

MAX_USED_MIB = DEFAULTS["stop_gpu_max_used_mib"]
_BY_PROCESSES = "turn on processes_only (the variable stop_gpu_processes_only)"
_ADVICE = {
    "busy": "Stop what holds it, wait longer, or allow more memory in use.",
    "unknown": f"Where nvidia-smi never gives memory figures (MIG, unified memory), {_BY_PROCESSES}.",
}
_STAYS_COUNTED = f"Where memory stays counted after its process has gone (GH200, GB200), {_BY_PROCESSES}."


def read(gpus: object, nvidia_smi: str | None = None) -> list[dict[str, Any]]:
    """The chosen GPUs, in the order given."""
    return NvidiaSmi(_gpu_choice.parse(gpus), nvidia_smi).gpus()


def check_free(params: Mapping[str, Any], check: bool) -> dict[str, Any]:
    """The module gpu_free_check. Its ``resume`` is the moment at which the first call began."""
    now, timeout = time.monotonic(), params["timeout"]
    since = min(params["resume"] or now, now)
    result = wait_free(
        params["gpus"],
        params["max_used_mib"],
        max(0, timeout - (now - since)) if params["resume"] else timeout,
        params["cuda_probe"] and not check,
        params["processes_only"],
        params["nvidia_smi"],
        params["wait"],
        now - since,
    )
    return {**result, "changed": False, **({} if result["done"] else {"resume": since})}


def state(gpu: Mapping[str, Any], apps: Sequence[App], max_used_mib: int, processes_only: bool) -> str:
    used = 0 if processes_only else gpu["used_mib"]
    if apps_on(gpu, apps) or (used or 0) > max_used_mib:
        return "busy"
    return "unknown" if used is None or any(app.uuid is None for app in apps) else "free"


def wait_free(
    gpus: object,
    max_used_mib: int = MAX_USED_MIB,
    timeout: float = DEFAULTS["stop_gpu_timeout"],
    cuda_probe: bool = False,
    processes_only: bool = False,
    nvidia_smi: str | None = None,
    wait: float | None = None,
    already_waited: float = 0,
) -> dict[str, Any]:
    """Wait until every chosen GPU is free, or fail naming the holders.

    A ``wait`` below the timeout ends with ``done`` false instead, so that a caller can take turns between hosts.
    """
    if max_used_mib < 0 or not 0 <= timeout < float("inf"):
        raise OpsError(f"The GPU memory allowance ({max_used_mib}) and the timeout ({timeout}) must be 0 or more.")
    smi, start = NvidiaSmi(_gpu_choice.parse(gpus), nvidia_smi), time.monotonic()
    limit = timeout if wait is None else min(wait, timeout)
    began = since_boot() - already_waited
    pending: list[dict[str, Any]] = []
    while True:
        found, apps = smi.gpus_and_apps(likely_idle=not pending)
        search = Search(smi, apps)
        for gpu in found:
            tolerated = _has_only_small_strangers(gpu, search, max_used_mib, began)
            counted = [app for app in apps if not (tolerated and app.uuid == gpu["uuid"])]
            gpu.update(state=state(gpu, counted, max_used_mib, processes_only), holders=[])
        pending, waited = [gpu for gpu in found if gpu["state"] != "free"], time.monotonic() - start
        if not pending or waited >= limit:
            break
        # Memory mostly comes back at once, so ask often at first.
        time.sleep(min(0.02 + waited / 10, 0.5, limit - waited))

    probed = cuda_probe and bool(found) and not pending
    problems = _probe(found) if probed else _explain(pending, search, max_used_mib)
    result = {"done": not problems, "gpus": found, "probed": probed, "seconds": round(time.monotonic() - start, 3)}
    if problems and (probed or limit >= timeout):
        raise OpsError(" ".join(problems), Kind.FAILED, **result)
    return result


def _has_only_small_strangers(gpu: Mapping[str, Any], search: Search, allowance: int, began: float) -> bool:
    """Such as a desktop's daemon. A managed job, or a process that has only just come, is likely to grow."""
    sizes = [app.used_mib for app in apps_on(gpu, search.apps)]
    if not sizes or None in sizes or sum(filter(None, sizes)) > allowance or search.untraced(gpu):
        return False
    return all(started(each) < began and not search.table.run_of(each) for each, _mib in search.traced(gpu))


def _probe(gpus: Sequence[dict[str, Any]]) -> list[str]:
    failures = _cuda_probe.failures([gpu["uuid"] for gpu in gpus])
    failed = [gpu for gpu in gpus if gpu["uuid"] in failures]
    for gpu in failed:
        gpu["state"] = "unknown"
    return [f"GPU {gpu['index']} reads free, but the CUDA probe failed: {failures[gpu['uuid']]}." for gpu in failed]


def _explain(gpus: Sequence[dict[str, Any]], search: Search, allowance: int) -> list[str]:
    """Fill in the holders of GPUs that are not free. Returns a sentence about each, and then advice."""
    sentences = []
    for gpu in gpus:
        holders = search.holders(gpu, allowance)
        gpu["holders"] = [{**search.table.describe(process), "used_mib": mib} for process, mib in holders]
        sentences.append(_sentence(gpu, search.untraced(gpu)))
    sentences += [advice for kind, advice in _ADVICE.items() if any(gpu["state"] == kind for gpu in gpus)]
    unclaimed = any(gpu["state"] == "busy" and not gpu["holders"] and not search.untraced(gpu) for gpu in gpus)
    return [*sentences, _STAYS_COUNTED] if unclaimed else sentences


def _sentence(gpu: Mapping[str, Any], untraced: Sequence[App]) -> str:
    if gpu["state"] == "unknown":
        lacking = "its memory use" if gpu["used_mib"] is None else "which processes use it"
        return f"The state of GPU {gpu['index']} is unknown: nvidia-smi does not tell {lacking}."
    text = f"GPU {gpu['index']} is busy"
    if gpu["used_mib"] is not None:
        text += f", with {gpu['used_mib']} MiB in use"
    if untraced:
        text += f" (nvidia-smi lists pid {some([str(app.pid or '?') for app in untraced])}, dead or hidden from here)"
    if not gpu["holders"]:
        return f"{text}: no holder can be seen from here, so it may be another container's or user's, or a display."
    return f"{text}: {'; '.join(map(holder_text, gpu['holders']))}."


def holder_text(holder: Mapping[str, Any]) -> str:
    job = printable(f", job {holder['job']} of {holder['host']}") if "job" in holder else ""
    holds = "has the device open" if holder["used_mib"] is None else f"holds {holder['used_mib']} MiB"
    return f"pid {holder['pid']} ({holder['user']}{job}) {holds}, {holder['command']}"
