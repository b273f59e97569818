# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Printing every host's new lines as they come, each after its host's name."""

from __future__ import annotations

import math
import time
from typing import Any, Iterator, Mapping

from ...module_utils._base._results import LIVE, condition
from ...module_utils._base._text import printable
from .._base._screen import has_reader
from .._calls._action import Action
from .._fleet._readings import Reading, unread
from .._play import _pollers
from .._play._pollers import Answer
from .._play._reading_notes import readings
from ._printing import print_lines


def listen(action: Action) -> None:
    """The report that comes afterwards has the runs as they were last seen."""
    topic = readings(action)
    with _pollers.listening(action) as listener:
        hosts = {host: _Host(topic.read(host) or Reading()) for host in listener.hosts}
        if not any("runs" in each.reading for each in hosts.values()):
            return
        seconds = [each.reading["settings"]["logs_follow_seconds"] for each in hosts.values()]
        deadline = time.monotonic() + min((each for each in seconds if each != ""), default=math.inf)
        width = max(map(len, hosts))
        while not all(each.is_through or (each.was_heard and time.monotonic() > deadline) for each in hosts.values()):
            if not has_reader():  # As after `| head`.
                break
            for host, answer in listener.hear():
                if lines := [f"{printable(host):{width}} | {line}" for line in hosts[host].lines(answer)]:
                    print_lines("\n".join(lines))
    for host, each in hosts.items():
        topic.write(each.reading, host)


class _Host:
    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self.was_heard = False
        self.is_through = False
        """Whether the one run that is wanted has ended, and all its log is shown."""
        self._run_id: str | None = None
        self._notice = ""

    def lines(self, answer: Answer) -> Iterator[str]:
        self.was_heard = True
        if answer.error:
            self.reading.update(unread(answer.error))
            yield from self._tell("cannot be read, and is tried again", f": {printable(str(answer.error))}")
            return
        run, more = answer.result["run"], answer.result["more"]
        self.reading.update(Reading(error=None, connection_lost=False, runs=[run] if run else []))
        if not run:
            yield from self._tell(f"{self.reading['job']} has never been launched here")
            return
        is_live = run["state"] in LIVE or condition(run) == "restarting"
        if run["id"] != self._run_id:  # How a run has ended comes after its lines.
            self._run_id = run["id"]
            yield from self._tell(_heading(run) if is_live else _name(run))
        yield from answer.result["lines"]
        if not more or answer.result["resume"].get("place") is None:
            yield from self._tell(_heading(run))
        self.is_through = self.reading["settings"]["logs_run"] not in ("", "current") and not (is_live or more)

    def _tell(self, notice: str, detail: str = "") -> Iterator[str]:
        if notice != self._notice:
            self._notice = notice
            yield f"==> {notice}{detail} <=="


def _name(run: Mapping[str, Any]) -> str:
    return ", ".join(filter(None, (f"run {run['id']}", run["label"])))


def _heading(run: Mapping[str, Any]) -> str:
    return f"{_name(run)}, {condition(run)}" + (f" ({run['exit']})" if run["exit"] else "")
