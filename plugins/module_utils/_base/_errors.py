# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The one error that the logic raises, and its form in a module's result."""

from __future__ import annotations

from enum import Enum
from typing import Any, Mapping


class Kind(Enum):
    """What a caller does differently about a failure."""

    FAILED = "failed"
    SUPERSEDED = "superseded"
    """Another play has taken the job over."""
    FOLLOWS = "follows"
    """It only echoes another host's failure."""
    NO_ANSWER = "no answer"
    UNREACHABLE = "unreachable"
    CONTAINER_STOPPED = "container stopped"

    @property
    def is_silence(self) -> bool:
        """Whether the host did not say what happened, so that its state is unknown."""
        return self in (Kind.NO_ANSWER, Kind.UNREACHABLE, Kind.CONTAINER_STOPPED)


class OpsError(Exception):
    """A failure for the user to read: what was found and what to do next.

    ``details`` join the failed task's result, so what was done before the failure is still reported.
    """

    def __init__(self, message: str, kind: Kind = Kind.FAILED, **details: Any) -> None:
        super().__init__(message)
        self.kind = kind
        self.details = details

    def amended(self, message: str | None = None, **details: Any) -> OpsError:
        """The same failure, with what an outer caller knows of it."""
        return OpsError(message or str(self), self.kind, **{**self.details, **details})

    def as_result(self) -> dict[str, Any]:
        return {**self.details, "failed": True, "msg": str(self), "kind": self.kind.value}

    @classmethod
    def of_result(cls, result: Mapping[str, Any]) -> OpsError:
        """Ansible's own report of a module that died has no kind, but that module's streams."""
        kind = Kind.NO_ANSWER if "module_stderr" in result else Kind(result.get("kind", Kind.FAILED))
        details = {key: value for key, value in result.items() if key not in ("failed", "msg", "kind")}
        return cls(result.get("msg", "the module crashed"), kind, **details)


def describe(error: OSError) -> str:
    """An operating system error as a sentence, such as ``No space left on device: /data/x``."""
    reason = error.strerror or str(error)
    return f"{reason}: {error.filename}" if error.filename else reason
