# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Asking nvidia-smi, and reading its answers. A bracketed word such as [N/A] is None, never 0."""

from __future__ import annotations

import os
import re
from typing import Any, NamedTuple, Sequence

from .._base._errors import OpsError
from .._base._text import printable, some
from ._driver_calls import Answer, run_together

TIMEOUT = 30
_GPUS = ("--query-gpu=index,uuid,memory.used,memory.total,utilization.gpu,name", "--format=csv,noheader,nounits")
_APPS = ("--query-compute-apps=gpu_uuid,pid,used_memory,process_name", "--format=csv,noheader,nounits")
_NO_SUCH_DEVICE = 6
_IDLE_MIB = 16
"""Less than any CUDA context takes."""
_ON_WSL = "/usr/lib/wsl/lib/nvidia-smi"


class App(NamedTuple):
    """A row of the process list. Its pid may be dead, or belong to another pid namespace."""

    uuid: str | None
    pid: int | None
    used_mib: int | None
    name: str


def _number(text: str) -> int | None:
    return int(text) if re.fullmatch("[0-9]{1,18}", text) else None


def _rows(output: str, width: int) -> list[list[str]]:
    """The last field is a name, which may hold commas. Warnings share the stream and have too few fields."""
    rows = ([field.strip() for field in line.split(",", width - 1)] for line in output.split("\n"))
    return [row for row in rows if len(row) == width]


def parse_gpus(output: str) -> list[dict[str, Any]]:
    return [
        {
            "index": _number(index),
            "uuid": printable(uuid),
            "name": printable(name),
            "used_mib": _number(used),
            "total_mib": _number(total),
            "utilization": _number(utilization),
        }
        for index, uuid, used, total, utilization, name in _rows(output, 6)
        if _number(index) is not None
    ]


def parse_apps(output: str) -> list[App]:
    return [
        App(None if uuid.startswith("[") else uuid, _number(pid), _number(used), name)
        for uuid, pid, used, name in _rows(output, 4)
        if uuid.startswith(("GPU-", "[")) or re.fullmatch("[0-9a-f-]{36}", uuid)
    ]


def parse_minors(output: str) -> dict[str, int]:
    """The N of each GPU's /dev/nvidiaN by UUID, from ``nvidia-smi -q``. It need not be the GPU's index."""
    minors = {}
    for section in re.split(r"(?m)^GPU ", output):
        uuid, minor = re.search(r"GPU UUID *: (\S+)", section), re.search(r"Minor Number *: ([0-9]{1,9})", section)
        if uuid and minor:
            minors[uuid[1]] = int(minor[1])
    return minors


def _usual_program() -> str:
    """On WSL2, ssh leaves its folder off the PATH."""
    on_the_path = (os.path.exists(f"{folder}/nvidia-smi") for folder in os.get_exec_path())
    return _ON_WSL if os.path.exists(_ON_WSL) and not any(on_the_path) else "nvidia-smi"


class NvidiaSmi:
    """Asks about the selected GPUs alone, so that a broken one in someone else's use is no obstacle."""

    def __init__(self, selection: list[str] | None, program: str | None = None, timeout: float | None = None) -> None:
        self._selection = selection
        self._program = os.path.expanduser(program or _usual_program())
        self._timeout = timeout or TIMEOUT

    def gpus(self) -> list[dict[str, Any]]:
        return [] if self._selection == [] else self._selected(*self._ask(_GPUS))

    def gpus_and_apps(self, likely_idle: bool = False) -> tuple[list[dict[str, Any]], list[App]]:
        """GPUs that are ``likely_idle`` are asked for their processes only if they turn out to have memory in use."""
        if self._selection == []:
            return [], []
        if likely_idle:
            found = self.gpus()
            is_idle = all(gpu["used_mib"] is not None and gpu["used_mib"] < _IDLE_MIB for gpu in found)
            return found, [] if is_idle else parse_apps(self._output(*self._ask(_APPS)))
        gpus, apps = self._ask(_GPUS, _APPS)
        return self._selected(gpus), parse_apps(self._output(apps))

    def minors(self) -> dict[str, int]:
        """Nothing if it cannot tell, since this only adds detail to a report."""
        return parse_minors(self._ask(["-q"])[0].output)

    def _ask(self, *queries: Sequence[str]) -> list[Answer]:
        only = ["-i", ",".join(self._selection)] if self._selection else []
        try:
            return run_together([[self._program, *query, *only] for query in queries], self._timeout)
        except OSError as error:
            raise OpsError(
                f"Cannot run {printable(self._program)}: {error.strerror}. Put NVIDIA's nvidia-smi on the PATH or "
                "give its path. For a host without GPUs, set its GPUs to []."
            ) from None

    def _output(self, answer: Answer) -> str:
        if answer.status is None:
            raise OpsError(
                f"nvidia-smi gave no answer in {self._timeout:g} s, so the state of the GPUs is unknown. "
                "The driver may be stuck: look for Xid errors in dmesg."
            )
        if answer.status != 0:
            raise OpsError(
                f'nvidia-smi failed with status {answer.status}: "{printable(answer.output.strip())}". '
                "The state of the GPUs is unknown, and a new job may not start. Fix the driver first."
            )
        return answer.output

    def _selected(self, answer: Answer) -> list[dict[str, Any]]:
        if self._selection and answer.status == _NO_SUCH_DEVICE:
            gpus = NvidiaSmi(None, self._program).gpus()
        else:
            gpus = parse_gpus(self._output(answer))
        if not gpus:
            raise OpsError(f'nvidia-smi lists no GPU: "{printable(answer.output.strip())}". Check the driver.')
        if self._selection is None:
            return gpus
        by_name = {str(gpu[key]): gpu for gpu in gpus for key in ("index", "uuid")}
        missing = [name for name in self._selection if name not in by_name]
        if missing:
            present = some([str(gpu["index"]) for gpu in gpus], 16)
            raise OpsError(
                f"There is no GPU {some(missing)} on this host: nvidia-smi shows {present}. "
                "Use the indices or UUIDs that `nvidia-smi -L` prints there."
            )
        chosen = [by_name[name] for name in self._selection]
        if len({gpu["index"] for gpu in chosen}) < len(chosen):
            raise OpsError(f"{some(self._selection)} name one GPU twice, by index and by UUID. Name each once.")
        return chosen
