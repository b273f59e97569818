"""What the simulated jobs save, and what a user expects of those files. It shares no code with the collection.

Each host saves in three ways, in its working folder and in a path that the hosts share: over one file, by renaming onto
one file, and into numbered folders of which it keeps two.
"""

import itertools
import os
import shutil
from pathlib import Path

PLACES = ("own", "shared")
"""The first is a folder of the run's own, and the second a shared path."""


def _numbered(folder, host):
    return sorted(folder.glob(f"{host}-checkpoint-*"), key=lambda path: int(path.name.rpartition("-")[2]))


def seen_in(folder, host):
    """What a job that resumes would load."""
    newest = [path / "model.pt" for path in _numbered(folder, host)[-1:]]
    return [path.read_text() for path in (folder / f"{host}.pt", folder / f"{host}-last.pt", *newest) if path.exists()]


def _files_in(folder):
    for entry in list(os.scandir(folder)):
        if entry.is_dir(follow_symlinks=False):
            yield from _files_in(entry)
        elif entry.name.endswith(".pt"):
            yield entry


class Saves:
    def __init__(self, roots, tally):
        self._roots = roots
        self._counter = itertools.count(1)
        self._last = {}
        """By host, run and attempt: what it saved last in each place."""
        self._newest_in_line = {}
        """By host and the first run of a line: the run that saved last, and its key in ``_last``."""
        self._blurred = set()
        """The runs that went on in the shared path while another began there."""
        self._from = {}
        self._read = {}
        self.tally = tally

    def begin(self, attempt, line, work, peers):
        """``line`` is the first run that it goes back to, or its own. ``peers`` are the other hosts' live runs."""
        host, run, _number = attempt
        before = self._newest_in_line.get((host, line))
        assert seen_in(work / "own", host) == (self._last[before]["own"] if before else []), attempt
        source = self._from[host, run] = before and before[1]
        is_alone = all(other == run and self._from[peer, run] == source for peer, other in peers.items())
        self._blurred.update(other for other in peers.values() if other != run)
        if before and is_alone and source not in self._blurred:
            assert seen_in(work / "shared", host) == self._last[before]["shared"], attempt
            self.tally["returns that saw their own save in the shared path"] += 1
        self.tally["returns that saw their own save"] += bool(before)
        self._newest_in_line[host, line] = attempt

    def save(self, attempt, work, at):
        host, saved = attempt[0], {}
        for place in PLACES:
            folder = work / place
            step = 1 + max((int(path.name.rpartition("-")[2]) for path in _numbered(folder, host)), default=0)
            (folder / f"{host}-checkpoint-{step}").mkdir(parents=True)
            names = f"{host}.pt", f"{host}.tmp", f"{host}-checkpoint-{step}/model.pt"
            saved[place] = [f"save {next(self._counter):09d}" for _ in names]
            for name, text in zip(names, saved[place], strict=True):
                (folder / name).write_text(text)
                os.utime(folder / name, (at[place], at[place]))
            (folder / f"{host}.tmp").replace(folder / f"{host}-last.pt")
            for old in _numbered(folder, host)[:-2]:
                shutil.rmtree(old)
        self._last[attempt] = saved

    def assert_none_is_lost(self):
        found = {self._content(entry) for root in self._roots() for entry in _files_in(root)}
        for attempt, saved in self._last.items():
            assert found.issuperset(itertools.chain(*saved.values())), f"the last save of {attempt} is lost"

    def _content(self, entry):
        """A file is read again only if the kernel says that it has changed."""
        key = entry.inode(), entry.stat().st_ctime_ns
        if key not in self._read:
            self._read[key] = Path(entry).read_text()
        return self._read[key]
