# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""Every module's options: those from the table of settings, and the others, which are here.

The controller checks a task against the same spec that the module uses, and ansible-doc shows the same too.
"""

from __future__ import annotations

from functools import lru_cache
from typing import Any, Dict

from ._setting_row import Setting
from ._settings import options_of

Options = Dict[str, Dict[str, Any]]

PRIVATE_CALLS = (
    *("job_build", "job_diff", "job_guard", "job_measure", "job_verdict", "job_watch", "log_fetch", "log_follow"),
    *("job_exec", "job_fetch", "job_files", "job_prune", "job_push"),
    *("job_cancel", "job_go_on", "job_queue", "job_submit"),
)
"""These have no module of their own, but go through job_call."""

_EMPTY = {"list": [], "dict": {}, "bool": False}
_PRIVATE = "Private to the collection."


def _option(kind: str, about: str = _PRIVATE, **more: Any) -> dict[str, Any]:
    elements = {"elements": "str"} if kind == "list" else {}
    return {"type": kind, "description": about, "default": _EMPTY.get(kind), **elements, **more}


def _token(about: str = _PRIVATE) -> dict[str, Any]:
    """What an earlier call has returned."""
    return _option("dict", about, default=None)


_BOARD = {"board": _token()}
_HOST = {
    "host": _option(
        "str",
        "The inventory host whose job it is, where hosts share a machine. A task's own is filled in.",
        default="localhost",
    )
}
_PIVOT = {"pivot": _option("str")}
_GUARD = {"guard": _option("raw", no_log=True)}
_OFFER = {"offer": _option("str", no_log=True)}
_CHANGE = {**_BOARD, **_HOST, **_PIVOT}
_RUN = {
    **_CHANGE,
    **_GUARD,
    "ranks": _option("dict", "More environment variables, which are not secret and give the host's place in the job."),
}
_CHECKS = {**_RUN, "pivot_age": _option("float", default=0), "detach": _option("bool")}
_FROM_RUN = {
    "from_run": _option(
        "str",
        "The id of an earlier run, whose release, links, command, environment and checks replace the options. "
        "It starts with its `resume_args`, and with `DFLASH_RESUMED=1`.",
    )
}
_READY = {
    "wait": _option(
        "float",
        "Return after about this many seconds, with `done=false` if the run is not ready yet. By default the call "
        "lasts until the run is ready or has failed. With more hosts than forks, start all of them with `0` first.",
    ),
    "confirm": _option("bool", "Mark the run as good once it is ready, so that a rollback can go to it.", default=True),
    "peer_logged": _option("bool", "Another host's log has matched, which is enough with `ready_log_on=any`."),
    "peer_saved": _option("bool"),
    "pivot_job": _option("str"),
}
_KILL = {
    "wait": _option(
        "float",
        "Return after about this many seconds, with `done=false` and `resume` if the job has not gone yet. With `0`, a "
        "play can signal all its hosts before it waits for any. The stop only advances during a call, so always follow "
        "an unfinished one with `resume`. By default the call lasts until the stop has succeeded or failed.",
    ),
    "resume": _option(
        "raw",
        "What an unfinished call with the same options returned under this name. The stop keeps its deadlines, and the "
        "first signal is not sent again. A value that is malformed, or from before a reboot, is ignored.",
    ),
}
KILL_WITH_NOTES = {
    **_KILL,
    **_BOARD,
    **_PIVOT,
    "name": _option("str", "The job in whose state folder to keep notes, so that a later call can finish the stop."),
    "host": _option("str", "The inventory host whose runs `jobs` selects. The default is the task's own."),
    "state_dir": _option("str", "Select only the runs that keep their state in this folder. By default any will do."),
    "pivot_age": _option("float"),
    "runs_to_restore": _option("list", elements="dict"),
    "reject": _option("str"),
    "keeps_spares": _option("bool"),
}

_OWN: dict[str, Options] = {
    "gpu_free_check": {
        **_BOARD,
        "wait": _option(
            "float", "Return after about this many seconds, with `done=false` and `resume` if time is left."
        ),
        "resume": _option("float", "What an unfinished call returned under this name, to keep its deadline."),
    },
    "job_check": {**_CHECKS, **_FROM_RUN, "take_over": _option("bool")},
    "job_info": {
        **_BOARD,
        **_HOST,
        "runs": _option("int", "How many runs to describe, at most.", default=1),
        "run": _option(
            "str",
            "Describe only the run with this id, or else those with this label. `current` is the newest. The task "
            "fails if the record of the run with that id, or of the current run, cannot be read.",
        ),
        "lines": _option("int", "How many lines to return from the last 4 MiB of each run's log.", default=0),
        "find": _option("bool", "Return every metric that is found in the log, besides those of `metrics`."),
        "warmup": _option("int", "Also return each metric's `windows`, which begin after this position."),
        "known": _option("list", "The `stamp` of each run whose metrics you have already. Its log is not read again."),
        "status": _option(
            "bool", "Also return `status`. Only that uses `gpus`, `shm_path`, `programs`, `regexes` and `users`."
        ),
        "entries": _option("bool", "Count the runs of the queue among `runs`. `run` finds them in any case."),
        "lineage": _option("str"),
        "ids": _option("list"),
    },
    "job_release": {**_CHECKS, **_OFFER, "origin": _option("dict")},
    "job_set_aside": {
        **_CHANGE,
        "state": _option(
            "str",
            "`returned` brings back all that was set aside from `since` on, and sets aside what has appeared in its "
            "place. `aside_again` undoes that within the same play.",
            choices=["aside", "returned", "aside_again"],
            default="aside",
        ),
        "since": _option("str", "The id of a run."),
    },
    "job_start": {
        **_RUN,
        **_READY,
        **_FROM_RUN,
        "run": _option("str", "An id for the new run, to give it the same on every host. By default one is made."),
        "restage": _option("bool", "With `from_run`, also make that run's release the staged one, as a rollback does."),
        "afresh": _option("bool", "With `from_run`, repeat that run from its start: without its files or resuming."),
        "staged": _token(),
        "origin": _option("dict", "Who starts the run and how, for its history: `user`, `by` and `awx_job`."),
    },
    "job_stop": {**_HOST, **_KILL},
    "job_wait": {
        **_CHANGE,
        **_READY,
        "run": _option("str", "The run's id. The default is the newest run."),
        "resume": _token("What an unfinished call returned under this name, which saves searching the log again."),
    },
    "process_kill": {
        **KILL_WITH_NOTES,
        "left_by": _token(
            "What an unfinished call returned under this name. Without `name`, give an empty mapping to get one."
        ),
        "prepare_only": _option("bool"),
    },
    "proxmox_gpu_info": {
        "uuids": _option(
            "list",
            "The GPUs to report, or all if unset. Indices are refused, since those in a container may differ.",
            default=None,
        )
    },
    "proxmox_pct_kill": {**KILL_WITH_NOTES, "vmid": _option("int", "The container's id.", required=True)},
    "shm_clean": {
        **_CHANGE,
        "name": _option("str", "The job whose stop this finishes, so that the notes of its kill are removed."),
        "left_by": _token(
            "What `process_kill` returned under this name. What libraries such as PyTorch, NCCL, SGLang and vLLM "
            "left of that job in `/dev/shm` is then removed too, with no pattern. So are the System V segments that it "
            "made, unless another process has them attached."
        ),
    },
    "job_build": {
        "path": _option("str", required=True),
        "wait": _option("float", default=3),
        "env": _option("raw", no_log=True),
    },
    "job_diff": {
        **_BOARD,
        **_HOST,
        **_OFFER,
        "runs": _option("list"),
        "since": _option("str"),
        "describe": _option("bool"),
        "elsewhere": _token(),
    },
    "job_exec": {
        **_HOST,
        **{name: _option("str") for name in ("python", "chdir")},
        **{name: _option("bool") for name in ("login_env", "has_code")},
        "env": _option("str", no_log=True),
        "gpus": _option("raw"),
        "terminal": _token(),
    },
    "job_files": _HOST,
    "job_fetch": _HOST,
    "job_push": {**_HOST, "shared_paths": _option("dict")},
    "job_prune": {**_HOST, "ids": _option("list", default=None)},
    "job_guard": {**_BOARD, **_HOST, **_GUARD},
    "job_measure": {**_CHANGE, "run": _option("str"), "wait": _option("float", default=0), "resume": _token()},
    "job_submit": {**_RUN, "staged": _token(), "origin": _option("dict"), "order": _option("raw", no_log=True)},
    "job_queue": {**_BOARD, **_HOST, "ended": _option("bool"), "once_at_rest": _option("bool"), "resume": _token()},
    "job_cancel": {**_BOARD, **_HOST},
    "job_go_on": {**_CHANGE, "pauses": _option("list")},
    "job_verdict": {
        **_CHANGE,
        "run": _option("str"),
        "verdicts": _option("dict"),
        "remember": _option("dict"),
        "forget": _option("bool"),
    },
    "job_watch": {
        **_BOARD,
        **_HOST,
        "run": _option("str", default=""),
        "any_run": _option("bool"),
        "counts": _option("bool"),
        "resume": _token(),
    },
    "log_fetch": {**_BOARD, "path": _option("str"), "called": _option("str")},
    "log_follow": {**_BOARD, **_HOST, "run": _option("str"), "resume": _token()},
}
MODULES = tuple(_OWN)
_EXCEPTIONS: dict[str, Options] = {
    "shm_clean": {"patterns": {"required": True, "default": None}, "path": {"type": "path"}},
    "job_measure": {"metric": {"default": ""}, "hold": {"default": None}},
}


def _of_a_setting(row: Setting) -> dict[str, Any]:
    option = _option(row.form.type, f"{row.about} {row.more}".strip())
    if row.default is not None and row.form.type != "raw":
        option["default"] = row.default
    flags = {"choices": list(row.form.choices), "no_log": row.secret, "required": row.name == "job_name"}
    return {**option, **{key: value for key, value in flags.items() if value}}


def documented(module: str) -> Options:
    options = {**{name: _of_a_setting(row) for name, row in options_of(module).items()}, **_OWN[module]}
    merged = {name: {**option, **_EXCEPTIONS.get(module, {}).get(name, {})} for name, option in options.items()}
    return {name: {key: value for key, value in each.items() if value is not None} for name, each in merged.items()}


@lru_cache(maxsize=None)
def spec(module: str) -> Options:
    """For AnsibleModule."""
    options = documented(module)
    return {name: {key: value for key, value in each.items() if key != "description"} for name, each in options.items()}
