# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The checks that tell a ready run from one that is still starting. What only a URL needs is imported on use."""

from __future__ import annotations

import itertools
import os
import re
import time
from typing import Any, Callable, Collection, Mapping

from .._base._errors import OpsError
from .._base._regexes import SlowRegex, bounded
from .._base._text import printable
from .._log import _quoted_code
from .._log._batches import unless_truncated
from .._process import _sockets
from .._process._processes import Process, Table
from .._state._runs import Run

_CHUNK = 1 << 20
_CHUNKS_PER_LOOK = 16
_SECONDS_PER_LOOK = 1
_SECONDS_FOR_THE_REST = 30
_LONGEST_LINE = 64 << 10
_URL_SECONDS = 5
_END_BYTES = 32 << 10


def has_checks(ready: Mapping[str, Any]) -> bool:
    return any(ready[check] for check in ("log", "port", "url"))


def goes_by_signs(ready: Mapping[str, Any]) -> bool:
    """Whether the user has said nothing about when the run is ready."""
    return ready["settle"] is None and not has_checks(ready)


def settle_seconds(ready: Mapping[str, Any]) -> float:
    if ready["settle"] is None:
        return 0 if has_checks(ready) else 1
    return float(ready["settle"])


def search_log(path: str, pattern: str, offset: int, whole: bool = False) -> int | None:
    """Look for the pattern in the next 16 MiB, or the whole rest. Returns None if found, or else where to go on.

    A look with a slow pattern covers less, so that the caller can keep its deadline.
    """
    regex, began = re.compile(pattern, re.MULTILINE), time.process_time()
    with open(path, "rb") as file:
        offset = unless_truncated(offset, os.fstat(file.fileno()).st_size)
        for _chunk in itertools.count() if whole else range(_CHUNKS_PER_LOOK):
            data, text = _quoted_code.read(file, offset, _CHUNK)
            with bounded(pattern):
                if regex.search(text):
                    return None
            # An unfinished line is read again with its end.
            offset += max(data.rfind(b"\n") + 1, len(data) - _LONGEST_LINE)
            spent = time.process_time() - began
            if len(data) < _CHUNK or (spent > _SECONDS_PER_LOOK and not whole):
                break
            if spent > _SECONDS_FOR_THE_REST:
                raise SlowRegex(
                    f"the regex /{printable(pattern)}/ was not found in {_SECONDS_FOR_THE_REST} s of searching the "
                    "log of a job that has ended. Simplify it, or have the job print it earlier"
                )
    return offset


def ends_in_a_traceback(run: Run, shows_work: Callable[[str], object]) -> bool:
    """Whether the log's end has one, with nothing after it that shows the job at work."""
    try:
        with open(run.log.path, "rb") as file:
            size = os.fstat(file.fileno()).st_size
            _data, text = _quoted_code.read(file, max(run.log.start, size - _END_BYTES), _END_BYTES)
    except OSError:
        return False
    _before, found, after = text.rpartition(_quoted_code.TRACEBACK)
    return bool(found) and not shows_work(after)


def matches(pattern: str, text: str) -> bool:
    with bounded(pattern):
        return re.search(pattern, text, re.MULTILINE) is not None


def own_ports(ready: Mapping[str, Any]) -> list[int]:
    """The ports that the run itself must listen on: the named one, and the URL's if it is on this host."""
    ports = {ready["port"]} if ready["port"] else set()
    if ready["url"]:
        from urllib.parse import urlsplit

        url = urlsplit(ready["url"])
        if _is_local(url.hostname or ""):
            ports.add(url.port or (443 if url.scheme == "https" else 80))
    return sorted(ports)


def check_ports_free(ready: Mapping[str, Any], table: Table, leaving: Collection[Process] | None = None) -> None:
    """Name a listener that is in the run's way.

    Before the stop, ``leaving`` lists the processes that it will end. A listener whose owner is hidden then gets
    the benefit of the doubt.
    """
    for port in own_ports(ready):
        sockets = _sockets.listeners(port)
        sockets -= set(_sockets.owners(sockets, leaving or ()))
        owner = next(iter(_sockets.owners(sockets, table).values()), None)
        if owner or (sockets and leaving is None):
            who = f"pid {owner.pid} ({owner.user}: {owner.command})" if owner else "a process that this user cannot see"
            raise OpsError(f"port {port} is taken by {who}: stop it, name it in stop_programs, or use another port")


def unmet_service(run: Run, processes: Collection[Process]) -> str | None:
    """Why the port or the URL is not ready, if so. It is safe to show, although the URL may hold a key."""
    ready = run.spec.ready
    for port in own_ports(ready):
        sockets = _sockets.listeners(port)
        if not sockets:
            return f"port {port}"
        if not _sockets.owners(sockets, processes):
            return f"port {port}, on which another process listens"
    problem = _fetch(ready["url"]) if ready["url"] else None
    return printable(run.redact(f"{ready['url']} ({problem})")) if problem else None


def _is_local(name: str) -> bool:
    import socket

    try:
        family, kind, _protocol, _name, address = socket.getaddrinfo(name, 0, type=socket.SOCK_STREAM)[0]
        with socket.socket(family, kind) as probe:
            probe.bind(address)
    except (OSError, UnicodeError):
        return False
    return True


def _fetch(address: str) -> str | None:
    """Ask the URL directly, with no proxy and no redirect, since either could answer in the job's place."""
    import http.client
    from urllib.parse import quote, urlsplit

    url = urlsplit(address)
    kind = http.client.HTTPSConnection if url.scheme == "https" else http.client.HTTPConnection
    connection = kind(url.hostname or "", url.port, timeout=_URL_SECONDS)
    try:
        connection.request("GET", quote((url.path or "/") + (f"?{url.query}" if url.query else ""), safe="/?&=%:+,;@"))
        status = connection.getresponse().status
    except (OSError, http.client.HTTPException) as error:
        return str(error) or type(error).__name__
    finally:
        connection.close()
    return None if 200 <= status < 300 else f"HTTP {status}"
