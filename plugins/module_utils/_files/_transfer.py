# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Copying files over a wire. ``push`` and ``fetch`` use the same two ends, the other way round.

The sender offers a batch of entries. The receiver asks for those that it lacks, each with the length and digest of the
draft that an interrupted copy has left. It trusts no name, and writes through no link.
"""

from __future__ import annotations

import itertools
import json
import os
import re
import stat
from contextlib import suppress
from typing import IO, Any, Callable, Iterable, NamedTuple

from .._base import _disk
from .._base._errors import OpsError, describe
from .._base._file_names import from_disk, locate, on_disk
from .._base._text import printable, size
from .._base._wire import BLOCK, DATA, Wire
from .._state import _tree
from . import _saves

_BATCH = 1000
_TRIES = 3
_MOST_NAMED = 20
_MOST_SPARE_BYTES = 1 << 30
BEING_WRITTEN = "it is being written. Try again"

Advance = Callable[[int], None]
"""Is told how many more bytes are done."""


class Entry(NamedTuple):
    path: str
    mode: int = 0
    size: int = 0
    mtime_ns: int = 0
    link: str = ""
    trouble: str = ""
    """Why it cannot be sent."""
    source: str = ""
    """Where the sender has it."""


def entry_of(path: str, source: str, is_sent: Callable[[str], bool]) -> Entry | None:
    """A link to something else that is sent stays one. Any other is sent as the file that it leads to, or not."""
    try:
        found = os.lstat(source)
        if stat.S_ISLNK(found.st_mode):
            link = from_disk(os.readlink(source))
            if _stays_inside(path, link) and is_sent(os.path.normpath(os.path.join(os.path.dirname(path), link))):
                return Entry(path, found.st_mode, link=link)
            if not os.path.isfile(source):
                return None
            found = os.stat(source)
    except FileNotFoundError:  # A live job has just removed it.
        return None
    if stat.S_ISDIR(found.st_mode):
        return Entry(path, found.st_mode)
    is_file = stat.S_ISREG(found.st_mode)
    return Entry(path, found.st_mode, found.st_size, found.st_mtime_ns, source=source) if is_file else None


def _stays_inside(path: str, link: str) -> bool:
    """Only leading dots count, since those after another link would go up from wherever that leads."""
    rest = re.sub(r"^(\.\.(/|$))*", "", link)
    ups = link[: len(link) - len(rest)].count("..")
    return ups <= path.count("/") and not rest.startswith("/") and ".." not in rest.split("/")


def send(wire: Wire, entries: Iterable[Entry], advance: Advance = lambda _count: None) -> None:
    pending = iter(entries)
    while batch := list(itertools.islice(pending, _BATCH)):
        wire.say([entry[:-1] for entry in batch])
        wanted = wire.hear()
        advance(sum(entry.size for entry in batch) - sum(batch[index].size for index, _length, _digest in wanted))
        for index, length, digest in wanted:
            wire.say({"trouble": _send_file(wire, batch[index], length, digest, advance)})
    wire.say([])


def _send_file(wire: Wire, entry: Entry, length: int, digest: str, advance: Advance) -> str:
    """Returns why it did not arrive whole. A log that grows meanwhile is sent as far as it went."""
    for _try in range(_TRIES):
        try:
            with open(entry.source, "rb") as file:
                before = os.fstat(file.fileno())
                done = length if 0 < length <= before.st_size and _digest(file, length) == digest else 0
                wire.say({"from": file.seek(done), "mtime_ns": before.st_mtime_ns})
                advance(done)
                while block := file.read(min(BLOCK, before.st_size - done)):
                    wire.send(DATA, block)
                    done += len(block)
                    advance(len(block))
                after = os.fstat(file.fileno())
        except OSError as error:
            return error.strerror or str(error)
        has_grown = _saves.is_log(entry.path) and after.st_size > done
        if done == before.st_size and (has_grown or (after.st_size, after.st_mtime_ns) == (done, before.st_mtime_ns)):
            return ""
        length = 0
        advance(-done)
    return BEING_WRITTEN


def _digest(file: IO[bytes], length: int) -> str:
    hasher = _tree.new_hasher()
    while block := file.read(min(BLOCK, length - file.tell())):
        hasher.update(block)
    return hasher.hexdigest()


class Destination:
    """A folder that receives. A file grows in ``drafts``, on the same file system, until it is whole."""

    def __init__(self, root: str, drafts: str) -> None:
        self.root, self.drafts = root, drafts
        self._folders = {""}

    def has(self, entry: Entry, check: bool) -> bool:
        """Makes the folders that it needs. Raises if something else is in the way."""
        is_folder = stat.S_ISDIR(entry.mode)
        self._require_folder(entry.path if is_folder else os.path.dirname(entry.path), check)
        target = locate(self.root, entry.path)
        if is_folder or not os.path.lexists(target):
            return is_folder
        found = os.lstat(target)
        if stat.S_ISDIR(found.st_mode):
            raise OpsError("a folder of that name is in the way")
        if stat.S_ISLNK(found.st_mode):
            return from_disk(os.readlink(target)) == entry.link
        return not entry.link and (found.st_size, found.st_mtime_ns // 1000) == (entry.size, entry.mtime_ns // 1000)

    def draft(self, entry: Entry) -> str:
        return f"{self.drafts}/{_tree.digest(entry.path, 32)}"

    def install(self, entry: Entry) -> None:
        os.replace(self.draft(entry), locate(self.root, entry.path))

    def require_room(self, needed: int) -> None:
        """A full disk would end the job."""
        space = _disk.space(self.drafts)
        if needed and space.total and needed + min(space.total // 100, _MOST_SPARE_BYTES) > space.free:
            raise OpsError(f"{size(needed)} more would fill the disk of {self.root}, which has {size(space.free)} free")

    def _require_folder(self, path: str, check: bool) -> None:
        if path not in self._folders:
            self._require_folder(os.path.dirname(path), check)
            target = locate(self.root, path)
            if os.path.islink(target) or (os.path.exists(target) and not os.path.isdir(target)):
                raise OpsError(f"a file or link is in the place of the folder {printable(path)}")
            if not check:
                os.makedirs(target, exist_ok=True)
            self._folders.add(path)


Route = Callable[[Entry], "tuple[Destination, Entry] | None"]
"""Where an entry goes, and under which path there. None passes over it."""


class Receiver:
    def __init__(self, wire: Wire, route: Route, check: bool, advance: Advance = lambda _count: None) -> None:
        self._wire, self._route, self._check, self._advance = wire, route, check, advance
        self._tally: dict[str, Any] = {"files": 0, "bytes": 0, "present": 0, "missed": 0, "troubles": []}

    def receive(self) -> dict[str, Any]:
        """Returns what was copied, or in check mode would be, what was ``present``, and what was ``missed``."""
        while batch := [Entry(*fields) for fields in self._wire.hear()]:
            wanted = {index: found for index, entry in enumerate(batch) if (found := self._consider(entry))}
            drafts = {index: _begun(place.draft(entry)) for index, (place, entry) in wanted.items()}
            for place in {place for place, _entry in wanted.values()}:
                own = (entry.size - drafts[index][0] for index, (each, entry) in wanted.items() if each is place)
                place.require_room(sum(own))
            self._wire.say([(index, *draft) for index, draft in drafts.items()])
            self._advance(sum(entry.size for index, entry in enumerate(batch) if index not in wanted))
            for index, (place, entry) in wanted.items():
                if trouble := self._take(place, entry):
                    self._miss(batch[index], trouble)
        return self._tally

    def _consider(self, offered: Entry) -> tuple[Destination, Entry] | None:
        """Returns its place if its content is needed."""
        try:
            if offered.trouble or "\0" in offered.path + offered.link or {"", ".", ".."} & set(offered.path.split("/")):
                raise OpsError(offered.trouble or "its name leads out of the folder")
            if not (routed := self._route(offered)):
                return None
            place, entry = routed
            if entry.link and not _stays_inside(entry.path, entry.link):
                raise OpsError("it is a link that leads out of the folder")
            if place.has(entry, self._check):
                self._tally["present"] += not stat.S_ISDIR(entry.mode)
                return None
            if self._check:
                self._tally["bytes"] += entry.size
            else:
                os.makedirs(place.drafts, 0o700, exist_ok=True)
                draft = place.draft(entry)
                if os.path.islink(draft) or (entry.link and os.path.exists(draft)):
                    os.unlink(draft)
                if not entry.link:
                    return routed
                os.symlink(on_disk(entry.link), draft)
                place.install(entry)
            self._tally["files"] += 1
        except (OpsError, OSError) as error:
            self._miss(offered, describe(error) if isinstance(error, OSError) else str(error))
        return None

    def _take(self, place: Destination, entry: Entry) -> str:
        """Returns why it did not arrive."""
        draft, mtime_ns = place.draft(entry), entry.mtime_ns
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW, 0o600), "wb") as file:
            while True:
                kind, data = self._wire.receive()
                if kind == DATA:
                    self._tally["bytes"] += file.write(data)
                    self._advance(len(data))
                elif "from" in (message := json.loads(data)):
                    self._advance(message["from"] - file.tell())
                    file.truncate(file.seek(message["from"]))
                    mtime_ns = message["mtime_ns"]
                else:
                    break
            file.flush()
            if file.tell() > _saves.SMALL_BYTES:
                os.fsync(file.fileno())
        if message["trouble"]:
            os.unlink(draft)
            return str(message["trouble"])
        with suppress(PermissionError):  # Some file systems have no modes.
            os.chmod(draft, entry.mode & 0o755 | 0o600)
        os.utime(draft, ns=(mtime_ns, mtime_ns))
        try:
            place.install(entry)
        except OpsError as error:
            return str(error)
        self._tally["files"] += 1
        return ""

    def _miss(self, entry: Entry, why: str) -> None:
        self._tally["missed"] += 1
        if len(self._tally["troubles"]) < _MOST_NAMED:
            self._tally["troubles"].append(f"{printable(entry.path)}: {printable(why)}")


def _begun(draft: str) -> tuple[int, str]:
    with suppress(FileNotFoundError), open(draft, "rb") as file:
        length = os.fstat(file.fileno()).st_size
        return length, _digest(file, length)
    return 0, ""
