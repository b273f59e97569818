# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The verbs. Each runs the playbook of its name, and each parameter is named after the variable that it sets."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import click

from ._options import FILE, option

HOST = "host"
"""The one parameter that is no variable: it chooses the inventory."""


class Verb(NamedTuple):
    help: str
    parameters: Sequence[click.Parameter] = ()
    takes_job_arguments: bool = False
    """Whether what follows ``--`` is ``launch_args``."""


def _argument(variable: str, metavar: str, **more: Any) -> click.Argument:
    return click.Argument([variable], metavar=metavar, required=False, callback=_not_blank, **more)


def _not_blank(_context: click.Context, _argument: click.Parameter, given: str | tuple[str, ...] | None) -> Any:
    """As from an unset shell variable, which must not stand for the default."""
    if any(not word.strip() for word in ([given] if isinstance(given, str) else given or ())):
        raise click.BadParameter("it is empty")
    return given


def _assignments(_context: click.Context, _option: click.Parameter, pairs: Sequence[str]) -> dict[str, str]:
    if not all("=" in pair for pair in pairs):
        raise click.BadParameter("write NAME=VALUE")
    return dict(pair.split("=", 1) for pair in pairs)


_LABEL = option("-l --label", "launch_label", "TEXT", "Name the new run.")
_ENV = option(
    "--env", "launch_env_extra", "NAME=VALUE", "Add to the job's environment.", multiple=True, callback=_assignments
)
_FROM = option("--from", "launch_from", "RUN", "Go on from the files of the run with this label or id, or current.")
_NEW_RUN = [_LABEL, _ENV, _FROM]
_FORCE = option("--force", "pivot_force", None, "Restart even if nothing has changed.")
_COMPARISON = [
    option("--metric", "trial_metric", "NAME", "As the log names it, or speed. Without it, they are listed."),
    option("--goal", "trial_goal", "higher|lower", "Which is better, unless it is a loss, a rate or a duration."),
    option("--by", "trial_by", "window|final|best", "Compare a window after the warm-up, or whole runs."),
    option("--hold", "trial_hold", "NAMES", "What must not get worse: by default the loss, and with [] nothing."),
    option("--repeats", "trial_repeats", "COUNT", "How many more runs a clear verdict may take."),
    option("--baseline", "trial_baseline", "RUN", "The label or id of the run to compare with."),
    option("--keep", "trial_keep", "WHEN", "unless_worse, if_better, always or never."),
]

_ENTRY = [
    option("--gpus", "submit_gpus", "COUNT", "How many GPUs each entry gets. The default is all of the job's."),
    option("--repeat", "submit_repeat", "COUNT", "Run each entry this many times, which tells of the noise."),
    option("--borrow", "submit_borrow", None, "Stop the job's own run, and resume it when the queue is empty."),
]
_DETACH = option("--detach", "sweep_detach", None, "Submit the variants to the queue, and return.")

VERBS = {
    "pivot": Verb("Ship the code, and restart the job with it. Go back if that fails.", [*_NEW_RUN, _FORCE], True),
    "trial": Verb("Pivot, measure the new run, and go back if it is worse.", [_LABEL, _ENV, *_COMPARISON], True),
    "sweep": Verb(
        "Try each of sweep_variants, and keep the best.", [_ENV, _FORCE, *_COMPARISON, _DETACH, *_ENTRY], True
    ),
    "submit": Verb(
        "Freeze and check the code, queue it on the host with the least work, and return.",
        [_LABEL, _ENV, *_ENTRY, *_COMPARISON[:3]],
        True,
    ),
    "queue": Verb(
        "Show what waits and runs in the queue, and rank what has ended.",
        [
            option("--metric", "trial_metric", "NAME", "Rank by this, not by each entry's own metric or its loss."),
            _COMPARISON[1],
            option("-n --rows", "queue_rows", "COUNT", "How many rows each list has."),
        ],
    ),
    "cancel": Verb(
        "Cancel the entries of the queue with these labels or ids, whether they wait or run.",
        [_argument("cancel_entries", "[ENTRY]...", nargs=-1), option("--all", "cancel_all", None, "Cancel them all.")],
    ),
    "rollback": Verb(
        "Undo the last change, or go back to the run with this label or id.", [_argument("rollback_to", "[RUN]")]
    ),
    "resume": Verb("Start the newest run again unless it is well, and go on with a paused queue.", [_FORCE]),
    "heal": Verb("Resume each job that has crashed or is lost. Safe to run from cron."),
    "guard": Verb(
        "Give the running job the guard_* settings, with no restart.",
        [option("--test", "guard_test", None, "Send a test event from each host.")],
    ),
    "deploy": Verb(
        "Ship and check the code, but leave the job as it is.\n\n"
        "A label, --env and the job's arguments are only checked. Give them to launch or pivot again.",
        [_LABEL, _ENV],
        True,
    ),
    "launch": Verb("Start the code that was shipped last.", _NEW_RUN, True),
    "stop": Verb("Stop the job, clean up, and prove its GPUs free."),
    "status": Verb(
        "Show how the job stands on each host.",
        [option("--all", "status_all", None, "Also list everyone's jobs, and what else holds the GPUs.")],
    ),
    "logs": Verb(
        "Show the end of each host's log, of the newest run or the one with this label or id.",
        [
            _argument("logs_run", "[RUN]"),
            option("-f --follow", "logs_follow", None, "Keep showing new lines. Ctrl-C ends only the watching."),
            option("-n --lines", "logs_lines", "COUNT", "How many lines to show."),
            option("--grep", "logs_grep", "REGEX", "Only lines that match, from the whole log."),
            option("--fetch", "logs_fetch_dir", "FOLDER", "Copy the whole logs here.", type=FILE),
        ],
    ),
    "history": Verb(
        "List the runs, with their metrics.",
        [
            option("-n --runs", "history_runs", "COUNT", "How many runs to list."),
            option("--metric", "history_metrics", "NAME", "Show this metric. It may be repeated.", multiple=True),
            option("--width", "history_width", "COLUMNS", "Leave out columns to fit this. 0 shows all."),
            option("--html", "history_html", "FILE", "Write a page with a plot of each metric.", type=FILE),
        ],
    ),
    "diff": Verb(
        "Show what changed between two runs, or from one to your code. The default is the last two.",
        [_argument("diff_runs", "[RUN [RUN]]", nargs=-1)],
    ),
    "wait": Verb(
        "Wait until the run ends, or until a line, a step or a time.",
        [
            _argument("wait_run", "[RUN]"),
            option("--line", "wait_for_log", "REGEX", "Until the log has a line that matches."),
            option("--step", "wait_for_step", "NUMBER", "Until the run has logged this step."),
            option("--seconds", "wait_for_seconds", "NUMBER", "Until the run has been going for this long."),
            option("--queue", "wait_queue", None, "Until the queue is empty. It then shows the ranking."),
            option("--give-up", "wait_timeout", "SECONDS", "Fail after waiting for this long."),
        ],
    ),
    "push": Verb(
        "Send data, also what git ignores, to the same place in the working folder, where it stays.",
        [click.Argument(["push_paths"], metavar="PATH...", nargs=-1, required=True, type=FILE, callback=_not_blank)],
    ),
    "fetch": Verb(
        "List a run's files, or copy them here. Paths may be globs, in quotes.",
        [
            _argument("fetch_paths", "[RUN] [PATH]...", nargs=-1),
            option("--to", "fetch_dir", "FOLDER", "Copy them to FOLDER/LABEL-ID/HOST.", type=FILE, callback=_not_blank),
            option("--code", "fetch_code", None, "The run's code, in place of its files."),
        ],
    ),
    "exec": Verb(
        "Run a command in the job's folder and environment, and exit with its status.\n\nOne word is read by bash."
    ),
    "prune": Verb(
        "List what runs' files take, or delete those of the runs with these labels or ids.",
        [
            _argument("prune_runs", "[RUN]...", nargs=-1),
            option("--older-than", "prune_older_than", "AGE", "Runs that ended this long ago, such as 7d or 12h."),
            option("--logs", "prune_logs", None, "Delete their logs too."),
        ],
    ),
    "clear": Verb(
        "Free a machine of these programs. With nothing named, only show who holds its GPUs.",
        [
            click.Argument([HOST], metavar="[USER@]HOST[:PORT]"),
            _argument("stop_programs", "[PROGRAM]...", nargs=-1),
            option("--shm", "stop_shm_patterns", "GLOB", "Remove this from /dev/shm too.", multiple=True),
            option("--gpus", "job_gpus", "LIST", "Free only these, such as 0-3."),
        ],
    ),
}
