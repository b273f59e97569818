# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later
"""The table of settings. The specs of modules and roles, ansible-doc and docs/variables.md all come from it."""

from __future__ import annotations

from functools import lru_cache

from . import _setting_row as form
from ._setting_row import Setting, one_of

_CHECKS = "job_release job_check"
_RUN = f"{_CHECKS} job_start job_submit"
_KILL = "process_kill proxmox_pct_kill job_stop"
_OF_A_QUEUE = "job_queue job_cancel job_go_on"
_GUARD = "guard"
"""No module, but the guard's own copy of the settings. See ``GuardSettings``."""
_OF_A_JOB = f"{_RUN} job_wait job_info job_stop job_set_aside job_diff job_guard job_measure job_verdict job_watch"
_OF_A_JOB += " job_exec job_files job_fetch job_push job_prune"
_EVERY_READER = "deploy stop launch status queue cancel logs wait history diff exec fetch push prune"

_JOB = [
    Setting(
        "job_name",
        form.JOB_NAME,
        "Names the job on its hosts. The playbooks skip a host without one.",
        also_read_by=_EVERY_READER,
        modules=f"{_OF_A_JOB} {_OF_A_QUEUE} log_follow",
    ),
    Setting(
        "job_project",
        form.NAME,
        "Says whose job it is. A play refuses to stop or replace a live run that was started with another value.",
        default="",
        more="`dfops init` writes a random one. A run or a play that has none is not checked.",
        also_read_by="deploy stop launch status cancel prune",
        modules=f"{_RUN} {_KILL} job_info job_cancel job_prune",
    ),
    Setting(
        "job_state_dir",
        form.HOST_PATH,
        "Releases, logs and files are in `<job_state_dir>/<job_name>/<inventory_hostname>/`.",
        default="~/dflash-ops",
        more="Inventory hosts may therefore share a machine or a home folder. A job is identified by its name, "
        "inventory host, `job_state_dir` and user. If you change one of the last three while it runs, a stop or "
        "pivot fails and names the settings that reach the running job. `auto`, which `dfops init` writes, is the "
        "default folder, except on a rented pod with a volume at `/workspace`. There it is `/workspace/dflash-ops`, "
        "unless the job has state in the default folder already.",
        also_read_by=_EVERY_READER,
        modules=f"{_OF_A_JOB} {_OF_A_QUEUE} log_follow shm_clean",
    ),
    Setting(
        "job_gpus",
        form.GPUS,
        "The job's GPUs, by index or UUID as `nvidia-smi` shows them: `0`, `5,6,7`, `5-7` or a list. `[]` is none.",
        unset="all GPUs",
        more="They set `CUDA_VISIBLE_DEVICES`. A GPU that does not exist is an error. Inventory hosts or users that "
        "share a machine each need their own `job_gpus`. The warning about a job that uses other GPUs needs "
        "`nvidia-smi` to list its pids, which drivers before 565 do not do inside a container.",
        also_read_by="deploy stop launch status",
        modules=f"{_RUN} {_KILL} gpu_free_check job_info",
        restarts=True,
    ),
    Setting(
        "job_python",
        form.HOST_PATH,
        "The job's interpreter. It compiles the code, and its folder leads the job's `PATH`.",
        unset="`python3` on the job's `PATH`",
        more="Without it, code is compiled with the Python that `launch_command` starts, or else `python3`. Set it if "
        "a wrapper or `source venv/bin/activate` chooses the interpreter.",
        also_read_by="deploy launch",
        modules=_RUN,
        restarts=True,
    ),
    Setting(
        "job_login_env",
        form.BOOLEAN,
        "Give the job the environment of a login at a terminal, with all that `.profile` and `.bashrc` set.",
        default=False,
        more="The user's shell is asked for it before each check and start. `launch_env`, `job_gpus` and `job_python` "
        "come on top.",
        also_read_by="deploy launch",
        modules=_RUN,
        restarts=True,
    ),
    Setting(
        "job_address",
        form.TEXT,
        "The address at which the job's other hosts reach this one.",
        unset="`ansible_host`, or a container's inventory name",
        more="Every run gets that of the first host as `DFLASH_FIRST_ADDR`.",
        also_read_by="deploy launch",
    ),
    Setting(
        "job_rank",
        form.COUNT,
        "The host's place in its wave, lowest first. Set it for all hosts or for none.",
        unset="the inventory's order",
        more="With it, ranks are the same from AWX, which sorts hosts by name.",
        also_read_by="deploy launch",
    ),
    Setting(
        "job_nvidia_smi",
        form.HOST_PROGRAM,
        "Where `nvidia-smi` is.",
        unset="found on the `PATH`",
        also_read_by="deploy stop launch status",
        modules=f"{_RUN} {_KILL} job_wait job_info gpu_free_check proxmox_gpu_info {_GUARD}",
    ),
    Setting(
        "job_keep_gib",
        form.GIB,
        "The most to copy in order to keep files that a start could overwrite. `0` copies nothing.",
        default=200,
        more="The newest save and the small files are copied, and the rest is linked. A link guards against deleting "
        "and renaming, but not against `torch.save` to the same name. Where the file system can clone, as XFS and "
        "Btrfs can, everything is cloned and nothing counts against this limit.",
        also_read_by="deploy launch",
        modules=_RUN,
    ),
    Setting("job_hosts", form.HOST_PATTERN, "The hosts that a playbook acts on.", default="all"),
    Setting(
        "job_metrics",
        form.REGEX_MAPPING,
        "Metrics that are not found by themselves, each with a regex whose group is the number: `{err: 'E=(.+)'}`.",
        default={},
        more="The value is the first group that matched, or else the last number in the match, without colours, "
        "quotes, brackets or commas; `k`, `M`, `G` and `T` multiply it. A duration is in seconds and `s/it` becomes "
        "`it/s`, unless the unit follows the group in the regex. A regex that needs over 5 CPU seconds for a MiB of "
        "log is abandoned and named.",
        also_read_by="trial history diff status",
        modules="job_info job_measure",
    ),
    Setting(
        "job_step",
        form.REGEX,
        r"Finds the step in the log, as `update=(\d+)` does.",
        unset="`step`, `iter` or `iteration`, or else the training's progress bar",
        more="A value belongs to the last step that the log named.",
        also_read_by="trial history diff wait status",
        modules=f"job_info job_measure job_watch {_GUARD}",
    ),
]

_DEPLOY = [
    Setting(
        "deploy_src",
        form.CONTROLLER_PATH,
        "The file or folder with the job's code.",
        unset="no code to ship",
        more="A relative path is looked for in the working folder, beside the inventory, then beside the playbook. "
        "File modes are kept, except setuid, setgid and sticky bits, and sockets and pipes are skipped. Symlinks "
        "inside the source are kept, an absolute one to elsewhere names a path on the host, and a relative one "
        "that leaves the source is refused.",
        modules="job_release",
    ),
    Setting(
        "deploy_exclude",
        form.NAMES,
        "Globs to leave out, besides `.git`, `__pycache__` and virtual environments.",
        default=[],
        modules="job_release",
    ),
    Setting(
        "deploy_gitignore",
        form.BOOLEAN,
        "Also leave out what git ignores.",
        default=False,
        more="Git on the controller decides, so nested `.gitignore` files, `!`, `.git/info/exclude` and global rules "
        "all apply, and tracked files are always deployed. The source need not be a repository. While it is off, "
        "a warning names what it would have left out.",
        modules="job_release",
    ),
    Setting(
        "deploy_shared_paths",
        form.SHARED_PATHS,
        "Paths that stay from run to run: `[data]`, or `{checkpoints: /data/ckpt}` to choose the storage.",
        default={},
        more="What the source has at such a path is not deployed. Missing storage is created as a folder, so to share "
        "a single file, name one that exists.",
        modules="job_release",
    ),
    Setting(
        "deploy_requirements",
        form.TEXT,
        "The source's `requirements.txt`, `pyproject.toml` or `uv.lock`. The job runs in an environment built from it.",
        unset="nothing is installed",
        more="It is built before the old job is stopped, with uv if the host has it, and else with venv and pip. The "
        "installer gets the job's environment, so `launch_env` can name an index. One is built for each interpreter "
        "and each content of that file, of the lists and wheels that it names, and of local packages' packaging files.",
        modules="job_release",
        restarts=True,
    ),
    Setting(
        "deploy_system_packages",
        form.BOOLEAN,
        "That environment also sees the packages of `job_python`, such as the PyTorch of a rented machine's image.",
        default=False,
        more="Only what they lack is installed, and by pip, since uv cannot see them. A `uv.lock` is still installed "
        "whole. They are never changed, and a rollback does not undo a change that you make to them.",
        modules="job_release",
        restarts=True,
    ),
    Setting(
        "deploy_links",
        form.PATH_MAPPING,
        "Fixed paths on the host that link to the running code, for existing wrappers: `{/root/train.py: train.py}`.",
        default={},
        more="A file in the way is renamed to `<path>.backup-<time>-<id>`, and returns when a run starts without that "
        "link. Writing to a link, as `scp` does, edits the working folder.",
        modules="job_release",
        restarts=True,
    ),
    Setting(
        "deploy_check_command",
        form.BASH,
        "A check of your own, which must succeed in the staged release, with the job's environment.",
        more="It runs while the old job still holds the GPUs, and what it builds is copied to the working folder with "
        "the code. It does not run under `--check`, and a sweep runs it once, without any variant.",
        modules="job_release",
    ),
    Setting(
        "deploy_check_timeout",
        form.SECONDS,
        "How long `deploy_check_command` may take.",
        default=300,
        modules="job_release",
    ),
    Setting(
        "deploy_keep",
        form.COUNT,
        "Releases to keep, besides those that run or that a rollback needs.",
        default=10,
        more="A release is also kept if a process or link uses it, or if it belongs to the newest run or one of the "
        "last three different good runs. Pruning a release never deletes a run's files.",
        modules="job_release",
    ),
    Setting("deploy_max_mib", form.COUNT, "The largest source to accept, in MiB.", default=1024, modules="job_release"),
    Setting(
        "deploy_max_files",
        form.COUNT,
        "The most files to accept in the source.",
        default=100_000,
        modules="job_release",
    ),
]

_STOP = [
    Setting(
        "stop_jobs",
        form.JOB_NAMES,
        "Managed jobs of this inventory host to stop. A pivot always stops `job_name` as well.",
        unset="`[job_name]`",
        more="A managed job is one that this collection launched.",
        also_read_by="launch",
        modules=f"{_RUN} {_KILL}",
    ),
    Setting(
        "stop_programs",
        form.NAMES,
        "Programs started by hand, as globs on the executable, script or module that a process runs.",
        default=[],
        more="`monitor.py` matches `python -u ./monitor.py`, but not `gpu_monitor.py` or `vim monitor.py`. `.py` and "
        "`.sh` may be left out, and a module goes by its dotted name. With a slash, it is a glob on the whole "
        "path. Further words name a subcommand, so `vllm serve` does not match `vllm bench serve`. `gunicorn` "
        "also matches a title that begins `gunicorn:`. Descendants go with a match, but a managed job never "
        "matches. Entries that would match unrelated work, such as `*.py`, `python` or `bash`, are refused. If "
        "inventory hosts share a machine, give each a path that matches only its own job. A match that holds only "
        "GPUs outside `job_gpus` is spared.",
        also_read_by="launch status",
        modules=f"{_RUN} {_KILL} job_info {_GUARD}",
    ),
    Setting(
        "stop_regexes",
        form.REGEXES,
        "The same as regexes on the whole command line, as for `pkill -f`. Prefer `stop_programs`.",
        default=[],
        more="Well-known editors, pagers and tools such as tail, grep, ssh and tmux are spared when the text is only "
        "in their arguments. Other programs that mention it do match. Regexes that would match unrelated work, such "
        "as `.*` or `python`, are refused, and so is one that takes over 5 seconds.",
        also_read_by="launch status",
        modules=f"{_RUN} {_KILL} job_info {_GUARD}",
    ),
    Setting(
        "stop_users",
        form.NAMES,
        "Names or uids whose hand-started programs count too, besides those of the connecting user.",
        default=[],
        more="Everything under the supervisor of a selected job is signalled, whoever owns it.",
        also_read_by="launch status",
        modules=f"{_RUN} {_KILL} job_info {_GUARD}",
    ),
    Setting(
        "stop_signal",
        form.SIGNAL,
        "The first signal. It goes to the job's main processes, such as its ranks.",
        default="TERM",
        more="Helpers and wrappers are spared, and the job's shells are suspended, until those have exited. A wrapper "
        "is known by its name, or by how it handles the signal, hands out ranks, or traces or runs its child. Then "
        "the rest get TERM. A worker or an unknown wrapper that has a handler for it gets what is left of "
        "`stop_grace`. Anything else gets KILL within a few seconds.",
        modules=f"{_KILL} {_GUARD}",
    ),
    Setting(
        "stop_grace",
        form.SECONDS,
        "The time from the first signal until KILL, in which a trainer can save. `0` sends KILL at once.",
        default=40,
        more="A new run's torchrun is told to allow as long. A value given with `-e` can only lengthen the grace that "
        "the new run's guard and `TORCH_ELASTIC_SHUTDOWN_TIMEOUT` use, so stopping the old run quickly does not "
        "cost the new one its save.",
        also_read_by="launch",
        modules=f"{_RUN} {_KILL} {_GUARD}",
    ),
    Setting(
        "stop_timeout",
        form.SECONDS,
        "How long to wait for the exit after KILL.",
        default=120,
        more="Releasing much pinned memory can take tens of seconds.",
        modules=f"{_KILL} {_GUARD}",
    ),
    Setting(
        "stop_whole_tree",
        form.BOOLEAN,
        "Send the first signal to every process at once, for a wrapper that shuts the job down itself.",
        default=False,
        more="This aborts a PyTorch trainer's save, because its DataLoader workers die first. torchrun then kills its "
        "ranks after 30 seconds, unless it reads `TORCH_ELASTIC_SHUTDOWN_TIMEOUT`, which PyTorch 2.13 does and "
        "2.11 does not.",
        modules=f"{_KILL} {_GUARD}",
    ),
    Setting(
        "stop_shm_patterns",
        form.NAMES,
        "Globs of the job's shared memory, such as `dflash_shard_*`. A stop removes the matches that are not in use.",
        default=[],
        more="In use is what a live process holds, or a running managed job claims by the patterns that it was "
        "launched with. A glob is relative to `stop_shm_path`, or absolute and inside it. A wildcard matches neither "
        "a slash nor a leading dot. A glob needs a letter or a digit, and may not contain `..`.",
        also_read_by="launch",
        modules=f"{_RUN} job_stop shm_clean:patterns",
    ),
    Setting(
        "stop_shm_path",
        form.HOST_PATH,
        "The folder that `stop_shm_patterns` are in.",
        default="/dev/shm",
        more="It must be on a memory file system (tmpfs, ramfs or hugetlbfs), and not behind a link. SGLang and "
        "joblib name some files by pid, and containers can have equal pids, so give each SGLang container its "
        "own `/dev/shm`.",
        also_read_by="launch status",
        modules=f"{_RUN} {_KILL} job_info shm_clean:path {_GUARD}",
    ),
    Setting(
        "stop_gpu_max_used_mib",
        form.COUNT,
        "The memory in MiB that may stay in use on a free GPU, for a display or another small process.",
        default=512,
        more="A process counts within it only if it was there before the check, and is no managed job.",
        modules=f"{_CHECKS} job_stop gpu_free_check:max_used_mib {_GUARD}",
    ),
    Setting(
        "stop_gpu_timeout",
        form.SECONDS,
        "How long to wait for the GPUs to be free.",
        default=60,
        more="With `0` they are read once. A call of `nvidia-smi` may take 30 seconds.",
        modules=f"job_stop gpu_free_check:timeout {_GUARD}",
    ),
    Setting(
        "stop_gpu_processes_only",
        form.BOOLEAN,
        "Judge GPUs by their process list alone, as MIG and GH200 need.",
        default=False,
        more="It is for GPUs whose memory use `nvidia-smi` cannot give, or goes on counting after a process has gone. "
        "The list lacks the processes of other containers, so a GPU that one of them uses then passes.",
        modules=f"{_CHECKS} job_stop gpu_free_check:processes_only {_GUARD}",
    ),
    Setting(
        "stop_cuda_probe",
        form.BOOLEAN,
        "Once the GPUs are free, also create a CUDA context on each and write to its memory.",
        default=False,
        more="It needs only the driver's `libcuda.so.1`, has 60 seconds, and is left out in check mode.",
        modules=f"{_CHECKS} job_stop gpu_free_check {_GUARD}",
    ),
    Setting(
        "stop_set_aside",
        form.LINES,
        "Host paths of worthless output. After the stop each is renamed, once. A rollback brings it back.",
        default=[],
        more="A relative path is looked for in the working folder and in the home folder. Nothing is deleted.",
        modules=f"{_CHECKS} job_set_aside:paths",
    ),
    Setting(
        "stop_set_aside_reason",
        form.TEXT,
        "Why that output is worthless. A new reason sets the same path aside again.",
        default="",
        modules="job_set_aside:reason",
    ),
]

_LAUNCH = [
    Setting(
        "launch_command",
        form.COMMAND,
        "The job's command: a line that bash runs with `pipefail`, or a list of words.",
        more="The deploy checks that its program and its script or `-m` module exist. It does not check anything "
        "after `cd` or `source`, a word with `$`, or a line with `||`.",
        modules=_RUN,
        restarts=True,
    ),
    Setting(
        "launch_args",
        form.ARGUMENTS,
        'Arguments. They go where `"$@"` stands in `launch_command`, or else at its end.',
        default=[],
        more="Text is split as a shell would split it, and nothing in it is expanded or run. Only a leading `~/` is "
        "expanded.",
        modules=_RUN,
        restarts=True,
    ),
    Setting(
        "launch_resume_args",
        form.ARGUMENTS,
        "Arguments such as `--resume`, which follow `launch_args` when a run is started again, and with `launch_from`.",
        default=[],
        more="They are recorded with the run, and changing them restarts nothing. An earlier run that has none of its "
        "own gets today's. If a run that has saved no checkpoint crashes for want of one, it is started without them.",
        modules=_RUN,
        recorded=True,
    ),
    Setting(
        "launch_from",
        form.NAME,
        "Start the new code on the files of the run with this label or id. `current` is the newest good run.",
        unset="a new run starts without other runs' files",
        more="That run's files are kept first, and the new run gets `launch_resume_args`. With `current`, a job that "
        "has never run starts without them. Trials and sweeps ignore it.",
        modules=" ".join(f"{module}:files_of" for module in _RUN.split()),
    ),
    Setting(
        "launch_env",
        form.ENVIRONMENT,
        "The job's environment. Its values are not expanded, and appear in no output.",
        default={},
        more="Values are also hidden when escaped, wrapped, in base64 or hex, or cut short after 12 characters. If "
        "the name contains TOKEN, SECRET, PASSW, CREDENTIAL or KEY, values of 4 or more characters and fragments "
        "of 8 or more (12 of plain words) are hidden too.",
        modules=f"{_RUN} {_KILL} job_wait job_info job_diff shm_clean gpu_free_check proxmox_gpu_info",
        secret=True,
        restarts=True,
    ),
    Setting(
        "launch_env_extra",
        form.ENVIRONMENT,
        "Values merged over `launch_env`, for `-e` and surveys. A null takes a name out.",
        default={},
        secret=True,
        restarts=True,
    ),
    Setting(
        "launch_chdir",
        form.FOLDER,
        "The folder to start the job in. A relative one starts in the working folder.",
        unset="the working folder, or without `deploy_src` the home folder",
        modules=_RUN,
        restarts=True,
    ),
    Setting(
        "launch_label",
        form.NAME,
        "Names this run and its log.",
        default="",
        more="Quote a label that looks like a number, because YAML reads `1.10` as 1.1, `010` as 8 and `12:30` as 750.",
        modules=_RUN,
        restarts=True,
    ),
    Setting(
        "launch_ready_log",
        form.REGEX,
        "The run is ready once its own log matches, outside a traceback. All checks that are set must hold.",
        unset="the first step or metric, if no other check is set",
        more="A run that exits with status 0 counts as ready if its checks held first, or if it has none. If no pivot "
        "saw the run ready, `status` searches the first 16 MiB and the last 1 MiB of each host's own log.",
        modules=_RUN,
        recorded=True,
    ),
    Setting(
        "launch_ready_log_on",
        one_of("all", "any"),
        "With `any`, one host's match of `launch_ready_log` counts for its wave, as when only rank 0 logs.",
        default="all",
        modules=_RUN,
        recorded=True,
    ),
    Setting(
        "launch_ready_port",
        form.PORT,
        "The run is ready once one of its processes listens on this TCP port.",
        modules=_RUN,
        recorded=True,
    ),
    Setting(
        "launch_ready_url",
        form.URL,
        "The run is ready once this answers the host with a 2xx status.",
        more="No proxy or redirect is followed, and a URL on the same host must be served by this run. Like the port, "
        "it must keep answering until the pivot ends, with gaps of at most 10 seconds.",
        modules=_RUN,
        recorded=True,
    ),
    Setting(
        "launch_ready_timeout",
        form.SECONDS,
        "How long the run may take to get ready. A crash fails at once.",
        default=600,
        modules=_RUN,
        recorded=True,
    ),
    Setting(
        "launch_settle",
        form.SECONDS,
        "How long the run must stay up once its ready checks hold. Set alone, it is the only check.",
        unset="`0`, or `1` with no ready check",
        modules=_RUN,
        recorded=True,
    ),
    Setting(
        "launch_time_limit",
        form.SECONDS,
        "How long the run may go on once it is ready. It is then stopped, and counts as finished.",
        modules=_GUARD,
    ),
    Setting(
        "launch_warm",
        form.BOOLEAN,
        "Keep a spare Python that has done the job's leading imports, so that the next start need not wait for them.",
        default=False,
        modules="job_start job_submit",
    ),
    Setting(
        "launch_warm_idle",
        form.SECONDS,
        "How long a spare waits for that start.",
        default=7200,
        modules="job_start job_submit",
    ),
    Setting(
        "launch_peers",
        form.NAMES,
        "The job's hosts in the order of their ranks, for the role in your own playbook.",
        unset="the play's hosts",
    ),
]


def _of_the_guard(row: Setting) -> Setting:
    return row._replace(also_read_by="deploy launch", modules=f"{row.modules} {_GUARD}")


_GUARDING = [
    Setting(
        "guard_restarts",
        form.COUNT,
        "How many times in a row a crashed run is restarted.",
        default=0,
        more="The pause grows from 5 s to 5 min, and the count starts anew after 10 healthy minutes. The guard gives "
        "up at once if something else has taken the GPUs, or if a copy was started by hand. Each host counts "
        "`DFLASH_ATTEMPT` separately, so do not name a rendezvous after it.",
    ),
    Setting(
        "guard_progress",
        form.REGEX,
        "A log line that shows progress. If it has a group, that text must change.",
        more="A host that has never logged a match is not judged by it, since often only rank 0 logs.",
    ),
    Setting(
        "guard_stall",
        form.SECONDS,
        "After this long with no progress, or no answer on the ready port or URL, the run is `stalled`.",
        more="A job that is writing a checkpoint, at a MiB or more every few seconds, gets up to four times as long.",
    ),
    Setting("guard_fail_log", form.REGEXES, "Regexes. A match in the log makes the run `unhealthy`.", default=[]),
    Setting(
        "guard_limits",
        form.LIMITS,
        "Bounds on metrics, such as `{loss: {max: 20}}`. Outside them the run is `unhealthy`.",
        default={},
        more="The median of the last values counts, and a duration is in seconds. The run is also unhealthy if most of "
        "the last values of one of these metrics, of the training loss or of the gradient's norm are nan or inf.",
    ),
    Setting(
        "guard_window",
        form.AT_LEAST_ONE,
        "How many of a metric's last values `guard_limits` judges, and a trial looks at for nan.",
        default=20,
        modules="job_measure:nan_window",
    ),
    Setting(
        "guard_action",
        one_of("alert", "stop", "restart"),
        "What to do about a stalled or unhealthy run.",
        default="alert",
        more="An alarm survives a change of settings, so a new action is taken at once.",
    ),
    Setting(
        "guard_notify_url",
        form.URL,
        "Gets each event by POST from the host: as JSON, or in the form that its chat service takes.",
        more="Each delivery has 10 seconds and is tried four times, without delaying a restart. `status` warns if the "
        "last one failed.",
        secret=True,
    ),
    Setting(
        "guard_notify_command",
        form.BASH,
        "Runs on the host for each event, with its JSON on standard input.",
        secret=True,
    ),
    Setting(
        "guard_heartbeat_url",
        form.URL,
        "Fetched every minute while the run is healthy. Each host needs its own.",
        secret=True,
    ),
]

_RESTARTING = [
    Setting(
        "pivot_order",
        form.NAMES,
        "Groups to launch in turn, each once the one before is ready: `[target, drafter]`.",
        default=[],
        unset="all hosts in one wave",
    ),
    Setting(
        "pivot_force",
        form.BOOLEAN,
        "Restart although nothing has changed.",
        default=False,
        more="Editing a deployed file on the host does not count as a change. Use this to restart on a fresh copy.",
    ),
    Setting(
        "pivot_rollback",
        form.BOOLEAN,
        "If any host fails, bring back on every host what was stopped.",
        default=True,
        more="It applies only to failures. A run that a trial rejects is always stopped.",
    ),
    Setting(
        "pivot_approved",
        form.TEXT,
        "The `fingerprint` from a deploy's summary. The pivot refuses if code, settings or hosts have changed.",
        more="The fingerprint covers the code, hosts, ranks, hook files, `sweep_variants`, and the job, deploy, stop, "
        "launch, pivot and guard settings except `job_metrics` and `job_step`. A pivot that refuses has already "
        "deployed the code and run `deploy_check_command`.",
    ),
    Setting("pivot_before_stop", form.CONTROLLER_PATH, "A task file to run before the stop."),
    Setting("pivot_after_stop", form.CONTROLLER_PATH, "A task file to run between the stop and the launch."),
    Setting(
        "pivot_after_ready",
        form.CONTROLLER_PATH,
        "A task file to run once every host is ready.",
        more="In a trial it runs before the measurement, so it can start a load. A sweep runs it for each start.",
    ),
    Setting(
        "pivot_on_failure",
        form.CONTROLLER_PATH,
        "A task file to run after a failure and its rollback.",
        more="It also runs when a trial or sweep fails, which includes a `worse` verdict.",
    ),
    Setting(
        "rollback_to",
        form.NAME,
        "The run to go back to: its id, or the label or release of a good run.",
        unset="what ran before the last change",
        more="By default a rollback searches the last 200 runs, and changes nothing if none fits. The restored "
        "release is also staged, so a later `launch` starts it.",
    ),
    Setting(
        "guard_test",
        form.BOOLEAN,
        "Have `guard.yml` send a test event and a heartbeat from each host.",
        default=False,
        modules="job_guard",
    ),
    Setting(
        "heal_budget",
        form.COUNT,
        "How many times `heal.yml` restarts the job within `heal_period`.",
        default=3,
        more="Heal yields to any other play, and stays away for 15 minutes after one that got no further than Stage.",
    ),
    Setting(
        "heal_period",
        form.SECONDS,
        "The period in which `heal_budget` counts. A user's start resets the count.",
        default=86400,
    ),
]

_TRIALS = [
    Setting(
        "trial_metric",
        form.NAME,
        "The metric to compare, as the log names it, or `speed`.",
        more="Without it, a trial lists the baseline's metrics and stops nothing. Every host that logged it in the "
        "baseline must log it again.",
        also_read_by="queue",
        modules="job_measure",
    ),
    Setting(
        "trial_goal",
        one_of("higher", "lower"),
        "Which is better.",
        unset="lower for a loss or a duration, higher for a rate or an accuracy",
        also_read_by="queue",
        modules="job_measure",
    ),
    Setting(
        "trial_by",
        one_of("window", "final", "best"),
        "Compare a window after the warm-up, or run to the end and compare the last or the best value.",
        default="window",
        modules="job_measure",
    ),
    Setting(
        "trial_hold",
        form.NAMES_OR_NONE,
        "Metrics that must not get clearly worse, or the verdict is `worse`.",
        unset="the loss, unless `trial_metric` is a loss",
        more="Clearly worse is beyond the noise, and by over 2%. Where the name does not say which way is better, "
        "write `NAME=higher` or `NAME=lower`.",
        modules="job_measure",
    ),
    Setting(
        "trial_repeats",
        form.COUNT,
        "How many more runs, of either side, a trial or sweep may take until the verdict is clear.",
        default=6,
    ),
    Setting(
        "trial_warmup",
        form.COUNT,
        "How many steps, or without them values, to skip at the start of each run. History does too.",
        default=10,
        also_read_by="history diff",
        modules="job_measure",
    ),
    Setting(
        "trial_samples",
        form.AT_LEAST_ONE,
        "How many steps, or values, to compare after the warm-up.",
        default=50,
        more="If you log seldom, the window grows until it holds three values.",
        modules="job_measure",
    ),
    Setting(
        "trial_timeout",
        form.SECONDS,
        "How long to wait for a run's values once it is ready.",
        default=900,
        more="A run gets three times as long as the baseline took for its values, if that is more. One that has to "
        "reach its end also gets time for as long as its step rises towards a total that the log gives.",
    ),
    Setting(
        "trial_tolerance",
        form.PERCENT,
        "A difference inside this is `same`, however clear it is.",
        unset="only the noise counts",
        also_read_by="history diff queue",
    ),
    Setting(
        "trial_baseline",
        form.NAME,
        "The label or id of the run to compare with.",
        unset="the newest good run",
        more="Repeats that were resumed, too short, or restarted by the guard are left out. If that leaves none, the "
        "trial first runs the baseline again from its start.",
        modules="job_measure",
    ),
    Setting(
        "trial_keep",
        one_of("unless_worse", "if_better", "always", "never"),
        "When the new run is kept.",
        default="unless_worse",
    ),
    Setting(
        "sweep_variants",
        form.VARIANTS,
        "Labels, each with `args` and `env` to add to the job's own: `{big: {args: --batch 64}}`.",
        default={},
        secret=True,
    ),
]

_QUEUE = [
    Setting("submit_gpus", form.AT_LEAST_ONE, "How many of `job_gpus` each entry gets.", unset="all of them"),
    Setting("submit_repeat", form.AT_LEAST_ONE, "How many times each entry runs, which tells of the noise.", default=1),
    Setting(
        "submit_borrow",
        form.BOOLEAN,
        "Let the queue stop the job's own run, and resume it when the queue is empty.",
        default=False,
    ),
    Setting("sweep_detach", form.BOOLEAN, "Have a sweep submit its variants to the queue, and return.", default=False),
    Setting("queue_rows", form.AT_LEAST_ONE, "How many rows each list of the queue's report has.", default=20),
    Setting(
        "cancel_entries",
        form.LINES,
        "The labels or ids of the entries to cancel, whether they wait or run.",
        default=[],
        modules="job_cancel",
    ),
    Setting("cancel_all", form.BOOLEAN, "Cancel every entry that waits or runs.", default=False, modules="job_cancel"),
    Setting("wait_queue", form.BOOLEAN, "Wait until the queue is empty, and show its report.", default=False),
]

_REPORTS = [
    Setting(
        "status_all",
        form.BOOLEAN,
        "Also list every live job on the hosts, whoever started it, and the other holders of their GPUs.",
        default=False,
        modules="job_info",
    ),
    Setting("logs_run", form.NAME, "The label or id of the run to show.", unset="the newest run"),
    Setting(
        "logs_lines", form.COUNT, "How many lines to show from the end of each log.", default=20, modules="log_follow"
    ),
    Setting(
        "logs_grep",
        form.REGEX,
        "Show only lines that match, from the whole log. The host searches it.",
        modules="job_info log_follow",
    ),
    Setting(
        "logs_fetch_dir",
        form.OUTPUT_PATH,
        "A folder on the controller to copy the whole logs to.",
        modules="log_fetch:dest",
    ),
    Setting(
        "logs_follow",
        form.BOOLEAN,
        "Keep showing new lines, also those of later runs.",
        default=False,
        more="Progress bars show once in 10 seconds. If following falls 16 MiB behind, it skips ahead and says so.",
    ),
    Setting("logs_follow_seconds", form.SECONDS, "How long to follow.", unset="until Ctrl-C, or the end of `logs_run`"),
    Setting("wait_run", form.NAME, "The label or id of the run to wait for.", unset="the newest run"),
    Setting(
        "wait_for_log", form.REGEX, "Wait for a log line that matches, not for the run's end.", modules="job_watch:log"
    ),
    Setting("wait_for_step", form.COUNT, "Wait for this step."),
    Setting("wait_for_seconds", form.SECONDS, "Wait until the run is this old."),
    Setting("wait_on", one_of("all", "any"), "Which hosts must reach the line, the step or the time.", default="any"),
    Setting(
        "wait_timeout",
        form.SECONDS,
        "Fail after waiting for this long. With `0` it looks once.",
        unset="no limit",
        more="It does not interrupt the first reading of the log. A host that has answered before may be silent for 5 "
        "minutes before the wait fails.",
    ),
    Setting(
        "history_runs",
        form.COUNT,
        "How many runs to list.",
        default=20,
        more="The whole logs of this many runs and one more are read, with a limit of 40 minutes for each host. "
        "Beyond 10,000 values, or 100,000 for `job_metrics`, a median comes from a repeatable random sample.",
    ),
    Setting(
        "history_metrics",
        form.NAMES_OR_NONE,
        "The metrics to show. With none, the logs are not read.",
        unset="those of trials and `job_metrics`, the loss and the rates",
        also_read_by="diff",
    ),
    Setting(
        "history_width",
        form.COUNT,
        "The table leaves out columns to fit this width. `0` shows them all.",
        default=120,
        also_read_by="diff",
    ),
    Setting("history_json", form.OUTPUT_PATH, "A file on the controller to write the runs to."),
    Setting(
        "history_html",
        form.OUTPUT_PATH,
        "The same for a page with a plot of each metric.",
        more="A curve has at most 256 points, so it can miss a spike. It comes from the host with the middle median.",
    ),
    Setting(
        "diff_runs",
        form.ONE_OR_TWO,
        "The labels or ids of two runs to compare. One is compared with the source.",
        default=[],
        unset="the last two",
        more="A label means the newest run with it, and the same label twice means the last two. A diff lists up to "
        "200 files and 128 KiB of patches, and only names files over 512 KiB.",
        modules="job_diff:find",
    ),
    Setting(
        "summary_json",
        form.OUTPUT_PATH,
        "A file on the controller that every playbook writes its summary to.",
        more="Only its owner can read the file, and it is replaced atomically. If it cannot be written at the start, "
        "the playbook fails before it changes anything.",
    ),
]

_DATA = [
    Setting(
        "push_paths",
        form.LINES,
        "Files and folders in `deploy_src` to send to the same place in the working folder.",
        default=[],
        more="A relative path starts at `deploy_src`.",
        modules="job_push",
    ),
    Setting(
        "fetch_run",
        form.NAME,
        "The label or id of the run whose files to list or copy.",
        unset="the first of `fetch_paths` if a run has that name, or else the newest",
        modules="job_files job_fetch",
    ),
    Setting(
        "fetch_paths",
        form.LINES,
        "Paths or globs in the working folder. `*` also matches `/`.",
        default=[],
        unset="all that the run wrote",
        modules="job_files job_fetch",
    ),
    Setting("fetch_dir", form.OUTPUT_PATH, "A folder on the controller to copy them to.", unset="they are only listed"),
    Setting(
        "fetch_code",
        form.BOOLEAN,
        "The run's code, in place of its files.",
        default=False,
        modules="job_files job_fetch",
    ),
    Setting("exec_command", form.COMMAND, "What to run in the job's folder and environment.", modules="job_exec"),
    Setting(
        "prune_runs",
        form.NAMES,
        "The labels or ids of the runs whose files to delete. A label means every run with it.",
        default=[],
        modules="job_prune",
    ),
    Setting(
        "prune_older_than",
        form.DAYS,
        "Delete the files of runs that ended this long ago. With `prune_runs`, only of those.",
        modules="job_prune",
    ),
    Setting("prune_logs", form.BOOLEAN, "Delete those runs' logs too.", default=False, modules="job_prune"),
]

SECTIONS = {
    "The job": _JOB,
    "Deploy": _DEPLOY,
    "Stop": _STOP,
    "Launch": _LAUNCH,
    "The guard": list(map(_of_the_guard, _GUARDING)),
    "Pivot, rollback and heal": _RESTARTING,
    "Trials and sweeps": _TRIALS,
    "Data and results": _DATA,
    "The queue": _QUEUE,
    "Reports": _REPORTS,
}
SETTINGS = {row.name: row for rows in SECTIONS.values() for row in rows}
DEFAULTS = {name: row.default for name, row in SETTINGS.items()}


@lru_cache(maxsize=None)
def options_of(module: str) -> dict[str, Setting]:
    """The settings that a module takes, by the option's name."""
    return {row.options[module]: row for row in SETTINGS.values() if module in row.modules and module in row.options}
