# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""What a command line runs, as opposed to what it only mentions."""

from __future__ import annotations

import os
import re
from typing import Iterator, NamedTuple, Sequence

SHELL, LAUNCHER, FILTER, WORKER = "shell", "launcher", "filter", "worker"
"""The parts that a process can play in a job. Only a worker has anything to save."""
HELD_BACK = "conda run holds the job's output back until it ends. Write conda run --no-capture-output"


class Program(NamedTuple):
    text: str
    """A path, a name to look up on PATH, a title or a module."""
    is_module: bool = False
    arguments: Sequence[str] = ()

    @property
    def name(self) -> str:
        """Without its folder. A title such as ``sshd: root@pts/0`` has none."""
        is_title = " " in self.text.partition("/")[0]
        return self.text if is_title else self.text.rpartition("/")[2]


class _Tool(NamedTuple):
    """How a program that runs another one reads its command line. Lists of options are separated by spaces."""

    role: str
    valued: str = ""
    """Options that take a value."""
    flags: str | None = None
    """For a tool with too many options to list: those that take no value. The others are taken to have one."""
    inline: str = ""
    """Options after which no file is run, such as ``-c``."""
    module: str = ""
    """Options that make the operand a module."""
    verbs: str = ""
    """Subcommands, one of which must come before the program."""
    operands: int = 0
    """Operands before the program, such as a duration."""


def _each(names: str, tool: _Tool) -> dict[str, _Tool]:
    return dict.fromkeys(names.split(), tool)


def _names(names: str) -> frozenset[str]:
    return frozenset(names.split())


_UV_CHOOSES = "--extra --no-extra --group --no-group --only-group --package"
_UV_CHOOSES_ALL = "--all-extras --all-groups --all-packages --no-default-groups --no-dev --only-dev"
_TOOLS = {
    **_each("python pypy ipython", _Tool(WORKER, "-W -X --check-hash-based-pycs", inline="-c", module="-m")),
    **_each("cProfile profile pdb", _Tool(WORKER, "-o -s -c --outfile --sort", module="-m")),
    **_each("perl ruby node julia Rscript", _Tool(WORKER, "-I -r", inline="-e -E")),
    **_each("sh bash dash ash zsh ksh fish csh tcsh", _Tool(SHELL, "-o +o -O +O --rcfile --init-file", inline="-c -s")),
    **_each(
        "torchrun torch.distributed.run torch.distributed.launch",
        _Tool(LAUNCHER, flags="--standalone --no-python --run-path --use-env", module="-m --module"),
    ),
    **_each(
        "deepspeed deepspeed.launcher.launch deepspeed.launcher.runner",
        _Tool(LAUNCHER, flags="--no-python --no-local-rank --no-ssh --force-multi --save-pid", module="--module"),
    ),
    **_each(
        "accelerate-launch accelerate.commands.launch",
        _Tool(LAUNCHER, flags="--multi-gpu --cpu --no-python", module="-m --module"),
    ),
    "accelerate": _Tool(LAUNCHER, flags="--multi-gpu --cpu --no-python", module="-m --module", verbs="launch"),
    "uv": _Tool(
        LAUNCHER,
        flags=f"--frozen --locked --no-sync --active --isolated --no-project --offline -q -v {_UV_CHOOSES_ALL}",
        module="-m --module",
        verbs="run",
    ),
    **_each("conda mamba micromamba", _Tool(LAUNCHER, "-n --name -p --prefix -r --root-prefix --cwd", verbs="run")),
    **_each("poetry pipenv pdm pixi", _Tool(LAUNCHER, "-C -e --directory --environment", verbs="run")),
    **_each("mpirun mpiexec srun", _Tool(LAUNCHER, flags="--allow-run-as-root --oversubscribe --exclusive -l -u")),
    **_each("nohup setsid unbuffer tini dumb-init", _Tool(LAUNCHER)),
    **_each("su runuser", _Tool(LAUNCHER, "-u -g -s --user --group --shell", inline="-c --command")),
    **_each("sudo doas", _Tool(LAUNCHER, "-u -g -h -p -C -D -R -T -U --user --group --chdir", inline="-e --edit -l")),
    **_each("taskset chrt", _Tool(LAUNCHER, inline="-p --pid", operands=1)),
    "env": _Tool(LAUNCHER, "-u -C --unset --chdir"),
    "flock": _Tool(LAUNCHER, "-w -E --timeout --conflict-exit-code", inline="-c --command", operands=1),
    "ionice": _Tool(LAUNCHER, "-c -n --class --classdata", inline="-p"),
    "nice": _Tool(LAUNCHER, "-n --adjustment"),
    "numactl": _Tool(LAUNCHER, "-N -m -C -i -p --cpunodebind --membind --physcpubind --interleave --preferred"),
    "stdbuf": _Tool(LAUNCHER, "-i -o -e --input --output --error"),
    "time": _Tool(LAUNCHER, "-f -o --format --output"),
    "timeout": _Tool(LAUNCHER, "-s -k --signal --kill-after", operands=1),
}
_FILTERS = _names("tee cat grep egrep sed awk gawk mawk tr cut ts gzip pigz zstd xz logger systemd-cat rotatelogs")
_SESSION_HOSTS = _names("sshd sshd-session dropbear mosh-server tmux screen SCREEN zellij login systemd init")
_GATEWAYS = _names("unshare nsenter lxc-attach")
"""Launchers whose program runs in another container, where no pattern should reach."""
_ONLOOKERS = (
    _FILTERS
    | _GATEWAYS
    | _names(
        "vi vim view vimdiff nvim gvim nano pico emacs emacsclient micro hx kak joe mcedit ed code code-server "
        "less more most pager man bat batcat head tail multitail lnav watch inotifywait entr journalctl diff wc "
        "sudoedit fgrep rg ag ack find xargs ps pgrep pkill pidwait top htop lsof strace gdb py-spy "
        "ssh autossh mosh-client scp sftp rsync cp mv tar git docker podman kubectl pct "
        "ansible ansible-playbook ansible-runner py_compile compileall pylint flake8 ruff black mypy pyright"
    )
)
_VERSIONED = re.compile(r"(python|pypy|ipython|perl|ruby)[\d.]*[a-z]?")


def runs(argv: Sequence[str], cwd: str) -> list[str]:
    """The executable, any nested launchers, and the script or module. Paths are resolved against ``cwd``."""
    return [program.text for program in programs(argv, cwd)]


def programs(argv: Sequence[str], cwd: str) -> Iterator[Program]:
    words, is_module, is_script = list(argv), False, False
    if len(words) == 1 and is_tool(words[0].partition(" ")[0].rpartition("/")[2]):
        words = words[0].split()  # A process that sets its title to a command line leaves it as one string.
    while words:
        program = Program(words[0], is_module, words[1:])
        is_path = is_script or program.name != program.text
        path = os.path.normpath(os.path.join(cwd, program.text)) if is_path and not is_module else None
        yield program._replace(text=path) if path else program
        tool = _tool(program.name)
        if tool is None:
            return
        words, is_module = _operands(tool, words[1:])
        is_script = tool.role != LAUNCHER or (bool(words) and words[0].endswith(".py"))


def behind_title(argv: Sequence[str]) -> list[Program]:
    """The program that a title such as ``gunicorn: master [app:app]`` starts with, if there is one."""
    title = re.fullmatch(r"([\w.+-]+):? (.*)", argv[0], re.DOTALL) if argv else None
    if not title or hosts_sessions(argv):
        return []
    return [Program(title[1], arguments=[*title[2].split(), *argv[1:]])]


def role(argv: Sequence[str]) -> str:
    """The part that a process with this command line plays, looking past interpreters."""
    for program in programs(argv, ""):
        tool = _tool(program.name)
        if program.name in _GATEWAYS:
            return LAUNCHER
        if tool is None:
            return FILTER if program.name in _FILTERS else WORKER
        if tool.role != WORKER:
            return tool.role
    return WORKER


def is_tool(name: str) -> bool:
    """Whether this is the name of an interpreter, a shell or a launcher."""
    return _tool(name) is not None


def hosts_sessions(argv: Sequence[str]) -> bool:
    """Whether it is sshd, tmux or the like, whose descendants have nothing to do with each other."""
    return any(program.name.partition(":")[0] in _SESSION_HOSTS for program in programs(argv, ""))


def onlooker(argv: Sequence[str]) -> str | None:
    """The name of the editor, pager or the like that it runs, whose arguments are things to look at."""
    names = (program.name.partition(":")[0] for program in programs(argv, ""))
    return next((name for name in names if name in _ONLOOKERS or name.startswith(("vim.", "emacs-"))), None)


def holds_output_back(argv: Sequence[str]) -> bool:
    is_conda_run = any(each.name == "conda" and "run" in each.arguments[:1] for each in programs(argv, ""))
    return is_conda_run and not {"--no-capture-output", "--live-stream", "-s"} & set(argv)


def chosen_with_uv_run(command: str) -> list[str]:
    """Its options that say which of a project's packages are installed, such as ``--extra=train``."""
    chosen = []
    for found in re.finditer(r"\buv\s+(?=(run\s.*))", command.replace("\\\n", " ")):
        words = [word.strip("'\"") for word in found[1].split()]
        options = words[: len(words) - len(_operands(_TOOLS["uv"], list(words))[0])]
        for option, following in zip(options, [*options[1:], ""]):
            name, _mark, value = option.partition("=")
            chosen += [name] if name in _UV_CHOOSES_ALL.split() else []
            chosen += [f"{name}={value or following}"] if name in _UV_CHOOSES.split() else []
    return sorted(set(chosen))


def is_interactive_shell(argv: Sequence[str]) -> bool:
    tool = _tool(Program(argv[0]).name) if argv else None
    if tool is None or tool.role != SHELL:
        return False
    return not _operands(tool._replace(inline=""), list(argv[1:]))[0]


def _tool(name: str) -> _Tool | None:
    versioned = _VERSIONED.fullmatch(name)
    return _TOOLS.get(versioned.group(1) if versioned else name.lstrip("-"))


def _operands(tool: _Tool, words: list[str]) -> tuple[list[str], bool]:
    """The command line that a tool runs, and whether it starts with a module."""
    is_module, verbs, skip = False, tool.verbs.split(), tool.operands
    while words:
        word = words.pop(0)
        if word == "-" and tool.role == WORKER:
            break
        if word.startswith("-") or (word.startswith("+") and tool.role == SHELL):
            option, attached = _option(tool, word)
            if option in tool.inline.split():
                break
            if option in tool.module.split():
                is_module = True
                words[:0] = [attached] if attached else []
            elif words and attached is None and _takes_value(tool, option, words[0]):
                words.pop(0)
        elif verbs:
            if word not in verbs:
                break
            verbs = []
        elif skip:
            skip -= 1
        elif not (tool.role == LAUNCHER and re.match(r"\w+=", word)):
            return [word, *words], is_module
    return [], False


def _option(tool: _Tool, word: str) -> tuple[str, str | None]:
    """The option that matters in a word such as ``-um`` or ``--nnodes=2``, and any value attached to it."""
    if word.startswith("--") or tool.flags is not None:
        option, equals, value = word.partition("=")
        return option.replace("_", "-"), value if equals else None
    notable = f"{tool.valued} {tool.inline} {tool.module}".split()
    for end, letter in enumerate(word[1:], 2):
        if word[0] + letter in notable:
            return word[0] + letter, word[end:] or None
    return word, None


def _takes_value(tool: _Tool, option: str, following: str) -> bool:
    if tool.flags is None:
        return option in tool.valued.split()
    is_value = not (following.startswith("-") or following.endswith((".py", ".sh")) or is_tool(following))
    return is_value and option != "--" and option not in tool.flags.split()
