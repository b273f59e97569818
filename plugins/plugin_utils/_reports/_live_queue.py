# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Listening to all hosts until no queue is at work, and saying how many entries are left whenever that changes."""

from __future__ import annotations

import math
import time
from typing import cast

from .._base._table import duration
from .._calls._action import Action
from .._fleet._readings import Reading, Readings, unread
from .._play import _pollers
from .._play._host_task import LONGEST_SILENCE
from .._play._reading_notes import readings
from ._printing import print_lines

_TELL_AT_MOST_EVERY = 10


def listen(action: Action) -> None:
    """Leaves each host's last answer and the ending for the report."""
    topic, began = readings(action), time.monotonic()
    with _pollers.listening(action) as listener:
        hosts = {host: topic.read(host) or Reading() for host in listener.hosts}
        limits = (reading["settings"]["wait_timeout"] for reading in hosts.values())
        timeout = min((limit for limit in limits if limit != ""), default=math.inf)
        unheard, heard_at, told, told_at = set(hosts), dict.fromkeys(hosts, -math.inf), "", -math.inf
        while unheard or (any(map(_is_at_work, hosts.values())) and time.monotonic() - began < timeout):
            if not unheard and (text := _left(hosts)) != told and time.monotonic() - told_at > _TELL_AT_MOST_EVERY:
                told, told_at = text, time.monotonic()
                print_lines(f"{duration(told_at - began)}: {text}")
            for host, answer in listener.hear():
                unheard.discard(host)
                if not answer.error:
                    lists = {key: answer.result.get(key, []) for key in ("waiting", "ended")}
                    hosts[host].update(cast(Reading, {**lists, "queue": answer.result["queue"], "error": None}))
                    heard_at[host] = time.monotonic()
                elif not answer.error.kind.is_silence or time.monotonic() - heard_at[host] > LONGEST_SILENCE:
                    hosts[host].update(unread(answer.error))
    states = {"unknown" if reading["error"] else reading["queue"]["state"] for reading in hosts.values()}
    otherwise = "timeout" if states - {"empty"} else "empty"
    ending = next((each for each in ("unknown", "down", "paused") if each in states), otherwise)
    for host, reading in hosts.items():
        topic.write(reading | Reading(ending=ending), host)


def _is_at_work(reading: Reading) -> bool:
    return not reading["error"] and reading["queue"]["state"] in ("running", "waiting")


def _left(hosts: Readings) -> str:
    queues = [reading["queue"] for reading in hosts.values() if "queue" in reading]
    counts = (
        f"{sum(len(each['running']) for each in queues)} running, {sum(each['waiting'] for each in queues)} waiting"
    )
    return next((f"{counts}, as {each['why']}" for each in queues if each["state"] == "waiting"), counts)
