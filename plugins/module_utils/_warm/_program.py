# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The script or module that this Python is about to run."""

from __future__ import annotations

import os
import sys
from contextlib import contextmanager
from typing import Iterator, NamedTuple

from . import _conditions
from ._leading_lines import LeadingLines


class Program(NamedTuple):
    name: str
    is_module: bool

    @classmethod
    def of_this_process(cls) -> Program:
        if sys.argv[0] != "-m":
            return cls(sys.argv[0], False)
        last = os.fsdecode(_conditions.command()[-1].encode("latin-1"))
        return cls(last.partition("m")[2] if last.startswith("-") else last, True)

    @property
    def import_path(self) -> list[str]:
        """What Python will put before ``sys.path``, which it does after our turn."""
        if getattr(sys.flags, "safe_path", False):
            return []
        return [os.getcwd() if self.is_module else os.path.dirname(os.path.realpath(self.name))]

    @contextmanager
    def on_the_path(self) -> Iterator[None]:
        first = self.import_path
        sys.path[:0] = first
        try:
            yield
        finally:
            if sys.path[: len(first)] != first:
                raise ImportError("an import has put a folder first in sys.path")
            del sys.path[: len(first)]

    def leading_lines(self) -> LeadingLines:
        with self.on_the_path():
            return LeadingLines(self.name, self.is_module)
