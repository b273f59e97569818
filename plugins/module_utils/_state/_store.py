# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""One job's state folder on one inventory host: its layout, its versioned records and its lock."""

from __future__ import annotations

import json
import os
import re
import stat
from contextlib import contextmanager, suppress
from typing import Any, Iterator, Mapping

from .._base._errors import Kind, OpsError, describe
from .._base._locks import take_lock
from .._base._marker import absolute
from .._base._names import check_job_name
from .._base._state_folder import ON_THE_VOLUME
from ._upgrade import FORMAT, format_of, upgrade

WORK, KEPT, QUEUE, LANES = "work", "kept", "queue", "lanes"
_LOCK_SECONDS = 120
_OF_A_LANE = rf"(?:runs|{WORK}|spares|staying|{KEPT}/next|(?:code|switch|links)\.json|job\.lock|current\.log)(?:/|$)"


class DamagedRecord(OpsError):
    """A record that exists but cannot be used."""


def read_record(path: str, shape: Mapping[str, type]) -> dict[str, Any] | None:
    """The record at ``path`` in today's format, with the keys and types of ``shape``, or None if there is none."""
    try:
        with open(path, "rb") as file:
            record = json.load(file)
    except FileNotFoundError:
        return None
    except (OSError, ValueError) as error:
        raise DamagedRecord(f"the record {path} is damaged ({error})") from None
    version = record.get("format") if isinstance(record, dict) else None
    if isinstance(version, int) and version > FORMAT:
        raise DamagedRecord(f"the record {path} has format {version}, from a newer dflash.ops: upgrade the collection")
    with suppress(KeyError, TypeError, AttributeError):
        record = upgrade(record, path)
        if version in range(1, FORMAT + 1) and all(isinstance(record[key], kind) for key, kind in shape.items()):
            return dict(record)
    raise DamagedRecord(f"the record {path} is damaged (fields are missing)")


def write_record(path: str, record: Mapping[str, Any]) -> None:
    """Replace a record in one step. Only its owner can read it, since a run's record holds its environment."""
    draft = f"{path}.{os.getpid()}.tmp"
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
            file.write(json.dumps({**record, "format": format_of(record)}))
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)
    except OSError as error:
        with suppress(OSError):
            os.unlink(draft)
        raise OpsError(f"cannot write {path}: {error.strerror}") from None


def update_record(path: str, **changes: Any) -> None:
    """Change some fields and keep the others, which a newer version may have written. A damaged record is replaced."""
    before = None
    with suppress(DamagedRecord):
        before = read_record(path, {})
    write_record(path, {**(before or {}), **changes})


def point(link: str, target: str) -> None:
    """Make or move a symbolic link in one step."""
    draft = f"{link}.{os.getpid()}.tmp"
    with suppress(FileNotFoundError):
        os.unlink(draft)
    os.symlink(target, draft)
    os.replace(draft, link)


class Store:
    """``<state_dir>/<job>/<host>/``. Problems that need not stop the work gather in ``warnings``."""

    def __init__(self, job: str, host: str, state_dir: str, warnings: list[str] | None = None) -> None:
        self.job = check_job_name(job)
        self.host = host
        self.state_dir = absolute(state_dir)
        self.folder = os.path.join(self.state_dir, job, re.sub(r"^\.|[/%]", lambda m: f"%{ord(m[0]):02X}", host))
        self.warnings = [] if warnings is None else warnings

    @classmethod
    def of(cls, params: Mapping[str, Any]) -> Store:
        return cls(params["name"], params["host"], params["state_dir"])

    def sibling(self, job: str) -> Store:
        """The store of another job of this inventory host."""
        return Store(job, self.host, self.state_dir, self.warnings)

    def siblings(self) -> list[Store]:
        """The stores of all its other jobs."""
        found = []
        for job in sorted(os.listdir(self.state_dir)) if os.path.isdir(self.state_dir) else ():
            with suppress(OpsError):
                found.append(self.sibling(job))
        return [store for store in found if store.job != self.job and store.exists()]

    @property
    def of_the_job(self) -> Store:
        """Itself, unless it is a lane."""
        return self

    @property
    def has_a_queue(self) -> bool:
        return os.path.isdir(self.path(QUEUE))

    def lanes(self) -> list[Lane]:
        return [Lane(self, number) for number in sorted(int(name) for name in self.names_in(LANES) if name.isdigit())]

    def path(self, *names: str) -> str:
        return os.path.join(self.folder, *names)

    def exists(self) -> bool:
        return os.path.isdir(self.folder)

    def names_in(self, folder: str) -> list[str]:
        try:
            return os.listdir(self.path(folder))
        except FileNotFoundError:
            return []

    def create(self) -> None:
        """It is private, since the code may hold secrets, and the records do."""
        for name in ("", "releases", "runs", "logs"):
            os.makedirs(self.path(name), 0o700, exist_ok=True)
        with suppress(OSError):
            if os.stat(self.folder).st_mode & 0o077:
                os.chmod(self.folder, 0o700)
        if self.state_dir == ON_THE_VOLUME:  # The volume may be the very folder that is shipped.
            with suppress(OSError), open(os.path.join(self.state_dir, ".gitignore"), "x") as file:
                file.write("*\n")
        # An earlier release may have made it under a umask that let everyone write to it.
        with suppress(OSError):
            mode = os.stat(os.path.dirname(self.folder)).st_mode
            if mode & stat.S_IWOTH and not mode & stat.S_ISVTX:
                os.chmod(os.path.dirname(self.folder), mode & ~0o022)

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)

    def read(self, name: str, shape: Mapping[str, type]) -> dict[str, Any] | None:
        """A record that the work can do without: a damaged one is reported and counts as absent."""
        try:
            return read_record(self.path(name), shape)
        except DamagedRecord as error:
            self.warn(f"{error}; it is ignored")
            return None

    @contextmanager
    def best_effort(self) -> Iterator[None]:
        """For bookkeeping that must never stand in the way of a stop, as on a full disk."""
        try:
            yield
        except OpsError as error:
            if error.kind is Kind.SUPERSEDED:
                raise
            self.warn(f"{error}; going on without it")
        except OSError as error:
            self.warn(f"{describe(error)}; going on without it")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Held around every change, so that two controllers never interleave theirs."""
        descriptor = os.open(self.path("lock"), os.O_RDWR | os.O_CREAT, 0o600)
        try:
            if not take_lock(descriptor, _LOCK_SECONDS):
                raise OpsError(f"another operation has held {self.path('lock')} for {_LOCK_SECONDS} s")
            yield
        finally:
            os.close(descriptor)


class Lane(Store):
    """Where one entry of the queue runs at a time. Its runs and its working folder are in ``lanes/<number>/``.

    All else is the job's: the releases, the shared paths, the logs, the journal and the lock.
    """

    def __init__(self, store: Store, number: int) -> None:
        super().__init__(store.job, store.host, store.state_dir, store.warnings)
        self.number = number

    @property
    def of_the_job(self) -> Store:
        return self.sibling(self.job)

    def path(self, *names: str) -> str:
        is_own = re.match(_OF_A_LANE, "/".join(names))
        return super().path(LANES, str(self.number), *names) if is_own else super().path(*names)
