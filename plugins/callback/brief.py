# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

DOCUMENTATION = r"""
name: brief
type: stdout
short_description: Show only the phase, the progress and the summary
version_added: 1.1.0
author: [The dflash.ops maintainers]
description:
  - Shows the current phase, progress on long waits, and the summary, in which hosts that agree share a row.
  - On a terminal, the phase and the progress are one line that changes in place.
  - Every warning and every failure is shown once, and so are the output of M(ansible.builtin.debug) and of C(--diff).
  - The command C(dfops) uses it.
requirements:
  - Set C(stdout_callback = dflash.ops.brief) in C(ansible.cfg), or C(ANSIBLE_STDOUT_CALLBACK=dflash.ops.brief).
extends_documentation_fragment: [ansible.builtin.result_format_callback]
"""

import os
import sys
from typing import Any, Mapping

from ansible import constants
from ansible.utils.display import Display

from ..module_utils._base._text import printable, some
from ..plugin_utils._base._ansible_core import CoreCallback, reported
from ..plugin_utils._base._screen import Style
from ..plugin_utils._reports._progress_line import ProgressLine

_OURS = "dflash.ops."
_REPORT = "dflash.ops.fleet_report"


class CallbackModule(CoreCallback):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "stdout"
    CALLBACK_NAME = "dflash.ops.brief"

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._line = ProgressLine(Display().display, sys.stdout.isatty() and os.environ.get("TERM") != "dumb")
        self._failures: dict[str, list[str]] = {}
        """The hosts that have failed the current task, by the message."""
        self._held: list[tuple[str, str]] = []
        """Failures that the summary may yet take over, each after its host."""
        self._awaits_summary = self._is_summed_up = False

    def v2_playbook_on_start(self, playbook: Any) -> None:
        Style.brief = True
        Display().display = self._line.display

    def v2_playbook_on_play_start(self, play: Any) -> None:
        self._show_held()
        self._line.end()
        self._is_summed_up = False

    def v2_playbook_on_task_start(self, task: Any, is_conditional: bool) -> None:
        self._name_the_other_hosts()
        if not self._is_summed_up:
            self._line.note(printable(task.get_name()))

    def v2_playbook_on_handler_task_start(self, task: Any) -> None:
        self.v2_playbook_on_task_start(task, False)

    def v2_runner_on_ok(self, result: Any) -> None:
        done = reported(result)
        self.show_warnings(result)
        if done.task.action.startswith(_OURS):
            if "summary" in done.values:
                self._is_summed_up = True
                self._show_held()
                self._line.end()
            elif phase := done.values.get("opens"):
                self._awaits_summary = True
                self._line.begin(phase)
            elif done.task.action == _REPORT and done.task.args.get("part") == "failure":
                self._held = [(host, message) for host, message in self._held if host != done.host]
        elif "results" not in done.values and self.wants_to_be_seen(result):
            Display().display(f"{done.host}: {printable(done.task.get_name())}: {self.dump(result)}")

    def v2_runner_item_on_ok(self, result: Any) -> None:
        self.v2_runner_on_ok(result)

    def v2_runner_on_skipped(self, result: Any) -> None:
        self.show_warnings(result)

    def v2_runner_item_on_skipped(self, result: Any) -> None:
        self.show_warnings(result)

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        self._fail(result, "FAILED (ignored)" if ignore_errors else "FAILED")

    def v2_runner_on_unreachable(self, result: Any) -> None:
        self._fail(result, "UNREACHABLE")

    def v2_runner_item_on_failed(self, result: Any) -> None:
        self._fail(result, "FAILED")

    def v2_on_file_diff(self, result: Any) -> None:
        values = reported(result).values
        for each in values.get("results") or [values]:
            if isinstance(each, Mapping) and each.get("changed") and each.get("diff"):
                Display().display(self.diff(each["diff"]))

    def v2_playbook_on_no_hosts_matched(self) -> None:
        Display().warning("No host matches the play, so it was skipped.")

    def v2_playbook_on_stats(self, stats: Any) -> None:
        self._show_held()
        self._line.end()
        if not self._is_summed_up:
            hosts = sorted(stats.processed)
            failed = [host for host in hosts if stats.failures.get(host) or stats.dark.get(host)]
            Display().display(f"Failed on {some(failed, 20)}." if failed else f"Done on {some(hosts) or 'no host'}.")

    def _fail(self, result: Any, word: str) -> None:
        done = reported(result)
        self.show_warnings(result)
        is_ours = done.task.action.startswith(_OURS)
        if done.task.action == _REPORT and self._is_summed_up:
            return  # It only sets the exit status, for a failure that the summary has just shown.
        # Our modules say all in their message. The items of a loop have been shown one by one.
        is_all = "msg" in done.values and (is_ours or "results" in done.values)
        cause = printable(str(done.values["msg"]), 2000) if is_all else self.dump(result)
        message = f"{word}: {printable(done.task.get_name().rpartition(' : ')[2])}: {cause}"
        if self._awaits_summary and word == "FAILED":
            self._held.append((done.host, message))
        else:
            self._show(done.host, message)

    def _show(self, host: str, message: str) -> None:
        hosts = self._failures.setdefault(message, [])
        if not hosts:
            Display().display(f"{host}: {message}", color=constants.COLOR_ERROR)
        hosts.append(host)

    def _show_held(self) -> None:
        for host, message in self._held:
            self._show(host, message)
        self._held, self._awaits_summary = [], False
        self._name_the_other_hosts()

    def _name_the_other_hosts(self) -> None:
        for first, *others in dict.fromkeys(tuple(dict.fromkeys(hosts)) for hosts in self._failures.values()):
            if others:
                Display().display(f"{some(others, 20)}: FAILED as {first} did", color=constants.COLOR_ERROR)
        self._failures = {}
