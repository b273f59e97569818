# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Delivering one event or heartbeat. No message here quotes a URL, since those are secrets."""

from __future__ import annotations

import json
import os
import re
import signal
import subprocess
import time
from contextlib import suppress
from typing import Any, Mapping
from urllib.parse import unquote, urlsplit

from .._base._errors import OpsError
from .._base._text import printable
from . import _chat_services

SECONDS = 10
"""For one try."""
PAUSES = (2, 10, 30)
"""Between the tries, unless the service asks for more."""
_LONGEST_PAUSE = 900
_ANSWER_BYTES = 4096
_SHORTEST_SECRET = 6


def deliver(order: Mapping[str, Any]) -> None:
    """One try. ``order`` has a ``name`` for messages, a ``url`` or a ``command``, ``env``, and perhaps an ``event``."""

    def give_up(*_: object) -> None:
        raise TimeoutError(f"no answer in {SECONDS} s")

    before = signal.signal(signal.SIGALRM, give_up)
    signal.alarm(SECONDS)
    os.environ.update(order["env"])  # urllib reads no_proxy from nowhere else.
    try:
        problem = _request(order["url"], order["event"]) if "url" in order else _run(order["command"], order["event"])
    except OpsError as error:
        raise error.amended(f"{order['name']} failed: {error}") from None
    except Exception as error:
        problem = _without_url(error)
    finally:
        signal.alarm(0)
        signal.signal(signal.SIGALRM, before)
    if problem:
        raise OpsError(f"{order['name']} failed: {printable(problem)}")


def persist(order: Mapping[str, Any]) -> None:
    """Try a few times. A heartbeat needs only one, since the next follows."""
    for pause in PAUSES if order["event"] else ():
        try:
            return deliver(order)
        except OpsError as error:
            time.sleep(max(pause, min(error.details.get("retry_after", 0), _LONGEST_PAUSE)))
    deliver(order)


def _request(url: str, event: Mapping[str, Any] | None) -> str | None:
    from urllib.error import HTTPError
    from urllib.request import Request, build_opener

    kind, body = _chat_services.request(url, event) if event else ("application/json", None)
    try:
        with build_opener().open(Request(url, body, {"Content-Type": kind, "User-Agent": "dflash.ops"})) as answer:
            return "it redirects, which loses the event: give the final URL" if event and answer.url != url else None
    except HTTPError as refusal:
        message = f"HTTP {refusal.code}: {_quoted(refusal, url)}".rstrip(": ")
        raise OpsError(message, retry_after=_seconds_until(refusal.headers.get("Retry-After", ""))) from None


def _quoted(answer: Any, url: str) -> str:
    """Some services repeat the URL in their answer."""
    text, parts = "", urlsplit(url)
    with suppress(Exception):
        text = " ".join(answer.read(_ANSWER_BYTES).decode(errors="replace").split())
    pieces = re.split(r"[/&=]", f"{parts.path}/{parts.query}")
    for piece in sorted({*pieces, *map(unquote, pieces)}, key=len, reverse=True):
        text = text.replace(piece, "...") if len(piece) >= _SHORTEST_SECRET else text
    return printable(text.replace(parts.path, "/...") if parts.path.strip("/") else text, 200)


def _seconds_until(retry_after: str) -> float:
    """It is a number of seconds, or a date."""
    from email.utils import parsedate_to_datetime

    with suppress(ValueError):
        return float(retry_after)
    with suppress(TypeError, ValueError):
        return parsedate_to_datetime(retry_after).timestamp() - time.time()
    return 0


def _without_url(error: Exception) -> str:
    reason = getattr(error, "reason", error)
    if isinstance(reason, TimeoutError):
        return str(reason)
    return str(getattr(reason, "reason", None) or getattr(reason, "strerror", None) or type(reason).__name__)


def _run(command: str, event: Mapping[str, Any]) -> str | None:
    """The event reaches the command only as data, so nothing in a log can become a part of it."""
    env = {**os.environ, "DFLASH_EVENT": event["event"], "DFLASH_TEXT": event["text"]}
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        ["bash", "-c", command],
        cwd=os.path.expanduser("~"),
        env=env,
        stdin=subprocess.PIPE,
        stdout=quiet,
        stderr=quiet,
        start_new_session=True,
    ) as child:
        try:
            child.communicate(json.dumps(event).encode() + b"\n")
        except TimeoutError:
            os.killpg(child.pid, signal.SIGKILL)
            raise
    return f"it ended with status {child.returncode}" if child.returncode else None
