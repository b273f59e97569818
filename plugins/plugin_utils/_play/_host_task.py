# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""One host's part in one task of a role: its record, its calls, and its turns at waiting."""

from __future__ import annotations

import os
import time
from contextlib import contextmanager
from typing import Any, Callable, Iterator, Mapping, Sequence

from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.utils.display import Display

from ...module_utils._base._errors import Kind, OpsError
from ...module_utils._base._options import spec
from ...module_utils._base._results import Namesake
from ...module_utils._base._text import printable
from .._base._screen import Style
from .._calls._action import Action
from .._calls._call_deadline import CallDeadline, tell
from .._calls._caller import Caller
from .._fleet._records import Attempt, Failure, Plan, Wait
from .._fleet._refusals import refuse_namesakes
from ._notes import Notes, Ticket

# All in seconds.
_SLICE = 4
FIRST_LOOK = 0.25
LONGEST_SILENCE = 300
"""For which a wait or a trial tries a host again."""
_PROGRESS_EVERY = 3
# Otherwise a host that drops off the network would hold its worker for hours.
_KEEP_ALIVE = "-o ServerAliveInterval=10 -o ServerAliveCountMax=3"


def copy_seconds(options: Mapping[str, Any]) -> float:
    """How long a call may need to keep files, at 100 MiB a second."""
    return min(10 * float(options.get("keep_gib", 0)), 86400)


class HostTask(Caller):
    """Under one of our playbooks there is a ``plan``. In anyone else's there is none."""

    def __init__(self, action: Action, ticket: Ticket) -> None:
        super().__init__(action)
        self.host = action.host
        self.ticket = ticket
        self.notes = Notes(action.board, ticket["planned"])
        self.plan = self.notes.plan
        self.record = self.notes.record(self.host, ticket["job"])
        self._controller = os.getppid()
        self._call_deadline = CallDeadline(self.host, deadline=not action.task.timeout)
        self.add_ssh_arguments(_KEEP_ALIVE)

    @property
    def planned(self) -> Plan:
        """For a task that only our playbooks have."""
        if self.plan is None:
            raise OpsError("this task is private to the collection's playbooks")
        return self.plan

    @property
    def current(self) -> Attempt:
        return self.record.back if self.notes.recovering else self.record.forward

    @contextmanager
    def recorded(self) -> Iterator[None]:
        """Put the task's outcome on the board."""
        try:
            yield
        except OpsError as error:
            self.fail(error)
            if self.plan:  # The summary shows the evidence, in a form that can be read.
                raise OpsError(str(error), error.kind, changed=error.details.get("changed", False)) from None
            raise
        finally:
            if self._leaves_warnings_to_the_summary:
                self.hint(*self.action.warnings)
                self.action.warnings.clear()
            self.save()

    @property
    def _leaves_warnings_to_the_summary(self) -> bool:
        return Style.brief and self.plan is not None

    def save(self) -> None:
        self.notes.save(self.host, self.record)

    def fail(self, error: OpsError) -> None:
        """Record the host's first failure, and its first on the way back. Hosts that are waiting hear of it."""
        record, phase = self.record, self.plan.phase if self.plan else ""
        self.current.failure = self.current.failure or Failure.of(error, phase)
        record.wait = None
        if error.kind.is_silence or error.kind is Kind.SUPERSEDED:
            record.unknown, record.unreachable = True, error.kind is Kind.UNREACHABLE
            record.given_up = self.notes.recovering
        self.save()
        self.notes.announce_failure()

    def hint(self, *hints: str) -> None:
        self.record.hints = list(dict.fromkeys([*self.record.hints, *hints]))

    def warn(self, *warnings: str) -> None:
        self.hint(*warnings)
        for warning in () if self._leaves_warnings_to_the_summary else warnings:
            Display().warning(warning)

    def refuse_namesakes(self, namesakes: Sequence[Namesake]) -> None:
        if namesakes:
            inventory = set(map(str, self.action.variables["groups"]["all"]))
            job = self.record.target["job"] if self.record.target else self.record.job
            refuse_namesakes(job, self.host, self.action.settings["job_gpus"], namesakes, inventory)

    def claim(self) -> dict[str, Any]:
        """The options by which a call takes the job over for this play."""
        plan = self.plan
        return {"pivot": plan.pivot, "pivot_age": time.time() - plan.began} if plan and plan.pivot else {}

    def call(self, module: str, options: Mapping[str, Any]) -> dict[str, Any]:
        if os.getppid() != self._controller:
            raise OpsError("the controller has been killed")
        if "env" in spec(module) and "env" not in options:
            options = {**options, "env": self._env_to_hide()}
        try:
            with self.reaching_host(extra_seconds=copy_seconds(options)):
                result = super().call(module, options)
        except OpsError as error:
            if not error.kind.is_silence:
                self._answered(error.details)
            raise
        self._answered(result)
        return result

    def _env_to_hide(self) -> str | None:
        try:
            return self.action.settings.sealed_env()
        except OpsError:  # It may need a secret that only a launch is given.
            return None

    def _answered(self, result: Mapping[str, Any]) -> None:
        self.hint(*result.get("hints", ()))
        self.record.unknown = self.record.unreachable = False

    @contextmanager
    def reaching_host(self, awaited: str = "an answer", extra_seconds: float = 0) -> Iterator[None]:
        """Turn a lost connection into an ordinary failure, which unlike Ansible's own can be rescued."""
        try:
            with self._call_deadline.during(awaited, extra_seconds):
                yield
        except TimeoutError as error:
            raise OpsError(str(error), Kind.NO_ANSWER) from None
        except AnsibleConnectionFailure as error:
            raise OpsError(f"unreachable: {printable(str(error).strip())}", Kind.UNREACHABLE) from None
        except AnsibleError as error:
            kind = Kind.CONTAINER_STOPPED if type(error).__name__ == "ContainerStopped" else Kind.NO_ANSWER
            raise OpsError(printable(str(error).strip(), 1000), kind) from None

    @property
    def phase(self) -> str:
        """Tells one wait for a thing from a later one."""
        if self.plan and self.plan.trial:
            return f"{self.plan.phase} {self.plan.trial.restarts}"
        if self.plan and self.plan.whole:
            return f"{self.plan.phase} of {self.record.job}"
        return self.plan.phase if self.plan else self.ticket["use"]

    @property
    def hosts(self) -> list[str]:
        """All that take part."""
        return list(self.plan.jobs if self.plan else self.action.variables["ansible_play_batch"])

    def outnumber_forks(self, hosts: int) -> bool:
        return hosts > self._forks

    @property
    def _forks(self) -> int:
        forks = int(self.action.variables.get("ansible_forks") or 1)
        return min(forks, int(self.action.task.throttle or forks))

    def wait_for(self, what: str, peers: int) -> Wait:
        """The wait that an earlier round began, or a new one."""
        topic = f"{what} in {self.phase}"
        if self.record.wait is None or self.record.wait.topic != topic:
            self.record.wait = Wait(topic, peers)
        return self.record.wait

    def take_turn(self, wait: Wait, attempt: Callable[[float], str | None], crowded: bool) -> None:
        """Call ``attempt`` with a few seconds at a time, until it has nothing left to wait for.

        Where hosts outnumber forks, a host gives its worker up after a turn, since those in the queue may be the
        ones that it waits for. Turns lengthen with the wait, which keeps the number of rounds small.
        """
        batches = max(1, (wait.peers - self.notes.through(wait.topic)) / self._forks)
        turn = FIRST_LOOK if wait.resume is None else max(1, (time.time() - wait.since) / 10 / batches)
        turn_ends = time.time() + turn
        while awaited := attempt(min(_SLICE, turn) if crowded else _SLICE):
            if time.time() - wait.told_at >= _PROGRESS_EVERY:
                wait.told_at = time.time()
                tell(self.host, wait.since, "what no_log hides" if self.action.task.no_log else awaited)
            if (crowded and time.time() >= turn_ends) or (wait.is_launch and self.notes.called_off()):
                return
        wait.over = True
        self.notes.note_through(wait.topic, self.host)
