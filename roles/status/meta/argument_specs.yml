---
# Written by `make docs` from plugins/module_utils/_base/_settings.py. Edit that file instead.
argument_specs:
  main:
    short_description: Report a GPU job's state, GPUs, shared memory and latest log line
    version_added: 1.0.0
    author:
      - The dflash.ops maintainers
    description:
      - Prints one table for the play's hosts, and changes nothing. Programs started by hand are listed
        too.
      - It fails a host whose job is not healthy, or that cannot be read.
      - It registers C(status_result), with the job's C(state).
    options:
      job_name:
        description: 'Names the job on its hosts. The playbooks skip a host without one. Takes: name.'
        type: str
      job_project:
        description: 'Says whose job it is. A play refuses to stop or replace a live run that was started
          with another value. C(dfops init) writes a random one. A run or a play that has none is not
          checked. Takes: name.'
        type: str
      job_state_dir:
        description: 'Releases, logs and files are in C(<job_state_dir>/<job_name>/<inventory_hostname>/).
          Inventory hosts may therefore share a machine or a home folder. A job is identified by its name,
          inventory host, C(job_state_dir) and user. If you change one of the last three while it runs,
          a stop or pivot fails and names the settings that reach the running job. C(auto), which C(dfops
          init) writes, is the default folder, except on a rented pod with a volume at C(/workspace).
          There it is C(/workspace/dflash-ops), unless the job has state in the default folder already.
          Takes: host path. Without it: C(~/dflash-ops).'
        type: str
      job_gpus:
        description: 'The job''s GPUs, by index or UUID as C(nvidia-smi) shows them: C(0), C(5,6,7), C(5-7)
          or a list. C([]) is none. They set C(CUDA_VISIBLE_DEVICES). A GPU that does not exist is an
          error. Inventory hosts or users that share a machine each need their own C(job_gpus). The warning
          about a job that uses other GPUs needs C(nvidia-smi) to list its pids, which drivers before
          565 do not do inside a container. Takes: GPUs. Without it: all GPUs.'
        type: raw
      job_nvidia_smi:
        description: 'Where C(nvidia-smi) is. Takes: host path. Without it: found on the C(PATH).'
        type: path
      job_metrics:
        description: 'Metrics that are not found by themselves, each with a regex whose group is the number:
          C({err: ''E=(.+)''}). The value is the first group that matched, or else the last number in
          the match, without colours, quotes, brackets or commas; C(k), C(M), C(G) and C(T) multiply it.
          A duration is in seconds and C(s/it) becomes C(it/s), unless the unit follows the group in the
          regex. A regex that needs over 5 CPU seconds for a MiB of log is abandoned and named. Takes:
          mapping.'
        type: raw
      job_step:
        description: 'Finds the step in the log, as C(update=(\d+)) does. A value belongs to the last
          step that the log named. Takes: regex. Without it: C(step), C(iter) or C(iteration), or else
          the training''s progress bar.'
        type: str
      stop_programs:
        description: 'Programs started by hand, as globs on the executable, script or module that a process
          runs. C(monitor.py) matches C(python -u ./monitor.py), but not C(gpu_monitor.py) or C(vim monitor.py).
          C(.py) and C(.sh) may be left out, and a module goes by its dotted name. With a slash, it is
          a glob on the whole path. Further words name a subcommand, so C(vllm serve) does not match C(vllm
          bench serve). C(gunicorn) also matches a title that begins C(gunicorn:). Descendants go with
          a match, but a managed job never matches. Entries that would match unrelated work, such as C(*.py),
          C(python) or C(bash), are refused. If inventory hosts share a machine, give each a path that
          matches only its own job. A match that holds only GPUs outside C(job_gpus) is spared. Takes:
          list.'
        type: list
        elements: str
      stop_regexes:
        description: 'The same as regexes on the whole command line, as for C(pkill -f). Prefer C(stop_programs).
          Well-known editors, pagers and tools such as tail, grep, ssh and tmux are spared when the text
          is only in their arguments. Other programs that mention it do match. Regexes that would match
          unrelated work, such as C(.*) or C(python), are refused, and so is one that takes over 5 seconds.
          Takes: lines.'
        type: list
        elements: str
      stop_users:
        description: 'Names or uids whose hand-started programs count too, besides those of the connecting
          user. Everything under the supervisor of a selected job is signalled, whoever owns it. Takes:
          list.'
        type: list
        elements: str
      stop_shm_path:
        description: 'The folder that C(stop_shm_patterns) are in. It must be on a memory file system
          (tmpfs, ramfs or hugetlbfs), and not behind a link. SGLang and joblib name some files by pid,
          and containers can have equal pids, so give each SGLang container its own C(/dev/shm). Takes:
          host path. Without it: C(/dev/shm).'
        type: str
      status_all:
        description: 'Also list every live job on the hosts, whoever started it, and the other holders
          of their GPUs. Takes: boolean. Without it: C(false).'
        type: raw
        default: false
