# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The command line."""

from __future__ import annotations

import json
import sys
import tempfile
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

import click

from . import _call, _environment, _hosts, _options, _project, _streams, _verdict
from ._options import option
from ._verbs import HOST, VERBS, Verb

_JOB_ARGUMENTS = "dfops.job_arguments"
_OURS = [
    option("--json", "as_json", None, "Print only the summary on standard output, as JSON."),
    option("--print", "only_print", None, "Print the ansible-playbook call, and do not run it."),
]
_MORE = "Ansible's options for connecting and becoming root work too, such as -u, -b and --forks."
_JSON_START = json.dumps(_verdict.MARK, indent=2).removesuffix("\n}")
_TRIALS = ("trial", "sweep")
_AFTER_A_TRIAL = "To bring back any run that it has stopped, use: dfops resume"
_SHELL = Verb("Open a shell in the job's folder and environment, on its first host or that of --limit.")
_ONLY_LISTING = ("list_hosts", "list_tasks", "syntax_check")


class _Command(click.Command):
    """An empty shell variable, as in ``-l $LABEL --check``, must not turn a dry run into a real one."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        options = {flag: each for each in self.get_params(ctx) if isinstance(each, click.Option) for flag in each.opts}
        for word, following in zip(args, args[1:]):
            takes_a_value = word in options and not (options[word].is_flag or options[word].count)
            if takes_a_value and following.partition("=")[0] in options:
                raise click.UsageError(f"{word} needs a value, but {following} follows it.", ctx)
        return super().parse_args(ctx, args)


class _JobCommand(_Command):
    """A command that keeps what follows ``--`` for the job."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if "--" in args:
            split = args.index("--")
            args, ctx.meta[_JOB_ARGUMENTS] = args[:split], args[split + 1 :]
        try:
            return super().parse_args(ctx, args)
        except click.NoSuchOption as error:
            raise click.UsageError(f"{error.format_message()} The job's own options go after --.", ctx) from None

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- JOB ARGUMENTS]"]


class _ExecCommand(_JobCommand):
    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return ["[OPTIONS] -- COMMAND..."]

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        words = args[args.index("--") + 1 :] if "--" in args else []
        if (
            not (words and words[0].strip())
            and not ctx.resilient_parsing
            and set(args).isdisjoint(ctx.help_option_names)
        ):
            raise click.UsageError("Give the command after --, as in: dfops exec -- python eval.py", ctx)
        return super().parse_args(ctx, args)


class _InOrder(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(cls=_InOrder, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(package_name="dflash-ops", message="dfops %(version)s")
def dfops() -> None:
    """Restart GPU jobs safely. The hosts and the job are in dfops.yml, in this folder or above.

    \b
      dfops init gpu-1 train.py
      dfops pivot -l lr3 -- --lr 3e-4
      dfops logs -f

    \b
    Exit codes:
      0  well                        3  failed, and what ran before is back
      1  failed, needs attention     4  a trial that was not kept
      2  refused, nothing changed

    For scripts and coding agents, docs/scripts.md has the loop of submit, wait and read, and the keys of --json.
    """


@dfops.command(cls=_JobCommand, short_help="Write a dfops.yml for the code in this folder.")
@click.argument("hosts", metavar="[USER@]HOST[:PORT]...", nargs=-1)
@click.argument("script", type=click.Path())
@click.pass_context
def init(context: click.Context, hosts: tuple[str, ...], script: str) -> None:
    """Write a dfops.yml that ships this folder to the hosts and runs SCRIPT there. It never overwrites one.

    In place of a script, give a whole command after --, as in: dfops init gpu-1 -- uv run python -m lm.train
    """
    _project.create(hosts, script, context.meta.get(_JOB_ARGUMENTS, ()))
    click.echo(f"Wrote {_project.NAME}. Read it, then: dfops pivot")


def _play(name: str, verb: Verb, /, as_json: bool, only_print: bool, **values: Any) -> int:
    is_shell = verb is _SHELL
    if is_shell and (only_print or not _call.has_terminal()):
        raise click.UsageError("A shell needs a terminal, and cannot be printed. For a command, use: dfops exec")
    call = _build(name, verb, values, may_prompt=only_print or _call.has_terminal())
    only_lists = any(values[each] for each in _ONLY_LISTING)
    if as_json and (only_print or only_lists):
        raise click.UsageError("--json needs a play to sum up, and these options run none.")
    if only_print:
        click.echo(str(call))
        return 0
    with tempfile.TemporaryDirectory(prefix="dfops-") as folder:
        file, check = Path(folder, "summary.json"), bool(values["check"])
        _verdict.prepare(file, name, check)
        if as_json:  # At once, since the output may go to a file in the source, which must not be taken for code.
            click.echo(_JSON_START, nl=False)
        with ExitStack() as stack:
            lent = stack.enter_context(_streams.lent(is_shell, as_json)) if name == "exec" else {}
            ending = call._replace(environment={**call.environment, **lent}).run(file, as_json or bool(lent))
        summary = _verdict.read(file, name, check)
        if (
            ending.interrupted_by
            and name in _TRIALS
            and not (check or values.get("sweep_detach"))
            and not summary["finished"]
        ):
            _say_what_runs(name, call, Path(folder, "status.json"), keep_off_stdout=as_json)
    if as_json:
        click.echo(_as_json(summary).removeprefix(_JSON_START))
    if ending.interrupted_by:
        return 128 + ending.interrupted_by
    if only_lists and ending.status == 0:
        return 0
    return _streams.exit_code(summary) if name == "exec" else _verdict.exit_code(summary)


def _say_what_runs(name: str, call: _call.Call, file: Path, keep_off_stdout: bool) -> None:
    """An interrupted Ansible runs no further task, so this takes a play of its own."""
    with suppress(OSError):  # After a hangup, there may be nobody to tell.
        click.echo("\nAsking the hosts what runs now.", err=keep_off_stdout)
        call._replace(words=[call.words[0], "dflash.ops.status", *call.words[2:]]).run(file, keep_off_stdout)
        click.echo(f"The {name} was interrupted, and rolled nothing back. {_AFTER_A_TRIAL}", err=keep_off_stdout)


def _build(name: str, verb: Verb, values: dict[str, Any], may_prompt: bool) -> _call.Call:
    passed = _options.for_ansible(values)
    if not may_prompt and (prompts := _options.that_prompt(passed)):
        raise click.UsageError(f"{prompts[0]} needs a terminal. Use a file, as with --vault-password-file.")
    given = {str(each.name): values[str(each.name)] for each in verb.parameters}
    variables = {variable: value for variable, value in given.items() if value and variable != HOST}
    if (arguments := click.get_current_context().meta.get(_JOB_ARGUMENTS)) is not None:
        if name == "exec":
            variables["exec_command"] = arguments if arguments[1:] else arguments[0]
        else:
            variables["launch_args"] = arguments
    if verb is _SHELL:
        variables["exec_command"] = []  # Whatever the inventory says.
    where = _hosts.one(given[HOST], values) if HOST in given else _hosts.of_the_job(values)
    variables.update(where.variables)
    env_words, job_env = _environment.carrying(variables.pop("launch_env_extra", {}))
    passed += env_words
    words = [_call.ansible_playbook(), f"dflash.ops.{name}", *where.words, *passed, *_call.variables(variables)]
    added = _environment.additions(where.folder, not values["verbose"], may_prompt, bool(values["inventory"]))
    return _call.Call(where.folder, {**added, **job_env}, words)


def _add_verbs() -> None:
    shared = [*_OURS, *_options.of_ansible()]
    for name, verb in {**VERBS, "shell": _SHELL}.items():
        kind = _ExecCommand if name == "exec" else _JobCommand if verb.takes_job_arguments else _Command
        play = partial(_play, "exec" if verb is _SHELL else name, verb)
        about: dict[str, Any] = {"help": verb.help, "short_help": verb.help.partition("\n")[0], "epilog": _MORE}
        dfops.add_command(kind(name, callback=play, params=[*verb.parameters, *shared], **about))


def _as_json(summary: _verdict.Summary) -> str:
    return json.dumps({**_verdict.MARK, **summary}, indent=2)


def _check_encoding(words: list[str]) -> None:
    for word in words:
        if any("\ud800" <= character <= "\udfff" for character in word):
            raise click.UsageError(f"{word!a} is not UTF-8, and Ansible passes on nothing else.")


def main() -> NoReturn:
    words = sys.argv[1:]
    try:
        _check_encoding(words)
        code = dfops.main(words, "dfops", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        if "--json" in words[: words.index("--") if "--" in words else None]:
            click.echo(_as_json(_verdict.without_a_play("refused", error.format_message())))
        code = _verdict.CODES["refused"]
    except click.Abort:
        code = 130
    sys.exit(code)


_add_verbs()
