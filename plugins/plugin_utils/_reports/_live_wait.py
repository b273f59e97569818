# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Listening to all hosts until a wait is over, and saying now and then how it stands."""

from __future__ import annotations

import math
import time

from ...module_utils._base._errors import OpsError
from ...module_utils._base._text import printable
from .._base._table import duration
from .._calls._action import Action
from .._fleet import _endings
from .._fleet._readings import Reading, Readings, unread
from .._play import _pollers
from .._play._host_task import LONGEST_SILENCE
from .._play._pollers import Answer
from .._play._reading_notes import readings
from ._printing import print_lines
from ._wait_report import awaited

# All in seconds.
_FOR_A_GUARD = 10
_TELL_AT_MOST_EVERY = 10
_TELL_AT_LEAST_EVERY = 300


def listen(action: Action) -> None:
    """Leaves each host's last answer and the ending for the report."""
    topic = readings(action)
    found = {host: topic.read(host) for host in map(str, action.variables["ansible_play_hosts_all"])}
    hosts = {host: reading for host, reading in found.items() if reading and (reading["job"] or reading["error"])}
    with _pollers.listening(action) as listener:
        waiting = _Waiting(hosts, listener.hosts)
        while not (ending := waiting.ending()):
            for host, answer in listener.hear():
                waiting.take(host, answer)
            waiting.tell()
    for host, reading in hosts.items():
        topic.write(reading | Reading(ending=ending), host)


class _Waiting:
    def __init__(self, hosts: Readings, polled: list[str]) -> None:
        self._hosts = hosts
        self._began = time.monotonic()
        limits = [reading["settings"]["wait_timeout"] for reading in hosts.values() if "settings" in reading]
        self._timeout = min((limit for limit in limits if limit != ""), default=math.inf)
        self._unheard = set(polled)
        self._silent_since: dict[str, float] = {}
        self._silences: dict[str, OpsError] = {}
        self._troubled_since: dict[str, float] = {}
        self._tell_at = 0.0

    @property
    def _seconds(self) -> float:
        return time.monotonic() - self._began

    def take(self, host: str, answer: Answer) -> None:
        reading = self._hosts[host]
        self._unheard.discard(host)
        if answer.error and answer.error.kind.is_silence:
            if host not in self._silences:
                print_lines(printable(f"{host}: cannot be read, and is tried again: {answer.error}", 400))
                self._silent_since[host] = self._seconds
            self._silences[host] = answer.error
            return
        self._silences.pop(host, None)
        if answer.error:
            reading.update(unread(answer.error))
            return
        reading.update(Reading(runs=[answer.result["run"]], watch=answer.result))
        if _endings.may_be_restarted(reading):
            self._troubled_since.setdefault(host, self._seconds)
        else:
            self._troubled_since.pop(host, None)

    def ending(self) -> str | None:
        if self._unheard or any(self._seconds - since < _FOR_A_GUARD for since in self._troubled_since.values()):
            return None
        is_late = self._seconds >= self._timeout
        for host, error in self._silences.items():
            if is_late or self._seconds - self._silent_since[host] > LONGEST_SILENCE:
                self._hosts[host].update(unread(error))
        return _endings.ending(self._hosts, is_late)

    def tell(self) -> None:
        """One line for all hosts, less often as the wait grows long."""
        if self._unheard or self._seconds < self._tell_at or self.ending():
            return
        self._tell_at = self._seconds + min(max(self._seconds / 5, _TELL_AT_MOST_EVERY), _TELL_AT_LEAST_EVERY)
        hosts = _endings.taking_part(self._hosts)
        host, reading = min(hosts.items(), key=lambda item: _quietness(item[1]))
        latest = f"{host} is {_endings.state(reading)}: {reading.get('watch', {}).get('last_line', '')}".rstrip(": ")
        print_lines(printable(f"{duration(self._seconds)}, waiting for {awaited(hosts)}. {latest}", 400))


def _quietness(reading: Reading) -> tuple[bool, float]:
    """The host to quote is one that restarts, or else the one that has logged last."""
    age = next((run.get("log_age_seconds") for run in reading.get("runs", ())), None)
    return _endings.state(reading) != "restarting", math.inf if age is None else age
