---
# Written by `make docs` from plugins/module_utils/_base/_settings.py. Edit that file instead.
argument_specs:
  main:
    short_description: Stop exactly one GPU job, clean its shared memory and prove the GPUs free
    version_added: 1.0.0
    author:
      - The dflash.ops maintainers
    description:
      - Signals the job and sees every process exit. Then it removes the job's shared memory and waits
        until its GPUs are free.
      - It registers C(stop_result), with C(changed) and the reports C(processes), C(shm) and C(gpus).
    options:
      job_name:
        description: 'Names the job on its hosts. The playbooks skip a host without one. Takes: name.'
        type: str
        required: true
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
      stop_jobs:
        description: 'Managed jobs of this inventory host to stop. A pivot always stops C(job_name) as
          well. A managed job is one that this collection launched. Takes: list. Without it: C([job_name]).'
        type: list
        elements: str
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
      stop_signal:
        description: 'The first signal. It goes to the job''s main processes, such as its ranks. Helpers
          and wrappers are spared, and the job''s shells are suspended, until those have exited. A wrapper
          is known by its name, or by how it handles the signal, hands out ranks, or traces or runs its
          child. Then the rest get TERM. A worker or an unknown wrapper that has a handler for it gets
          what is left of C(stop_grace). Anything else gets KILL within a few seconds. Takes: signal.
          Without it: C(TERM).'
        type: str
      stop_grace:
        description: 'The time from the first signal until KILL, in which a trainer can save. C(0) sends
          KILL at once. A new run''s torchrun is told to allow as long. A value given with C(-e) can only
          lengthen the grace that the new run''s guard and C(TORCH_ELASTIC_SHUTDOWN_TIMEOUT) use, so stopping
          the old run quickly does not cost the new one its save. Takes: seconds. Without it: C(40).'
        type: raw
        default: 40
      stop_timeout:
        description: 'How long to wait for the exit after KILL. Releasing much pinned memory can take
          tens of seconds. Takes: seconds. Without it: C(120).'
        type: raw
        default: 120
      stop_whole_tree:
        description: 'Send the first signal to every process at once, for a wrapper that shuts the job
          down itself. This aborts a PyTorch trainer''s save, because its DataLoader workers die first.
          torchrun then kills its ranks after 30 seconds, unless it reads C(TORCH_ELASTIC_SHUTDOWN_TIMEOUT),
          which PyTorch 2.13 does and 2.11 does not. Takes: boolean. Without it: C(false).'
        type: raw
        default: false
      stop_shm_patterns:
        description: 'Globs of the job''s shared memory, such as C(dflash_shard_*). A stop removes the
          matches that are not in use. In use is what a live process holds, or a running managed job claims
          by the patterns that it was launched with. A glob is relative to C(stop_shm_path), or absolute
          and inside it. A wildcard matches neither a slash nor a leading dot. A glob needs a letter or
          a digit, and may not contain C(..). Takes: list.'
        type: list
        elements: str
      stop_shm_path:
        description: 'The folder that C(stop_shm_patterns) are in. It must be on a memory file system
          (tmpfs, ramfs or hugetlbfs), and not behind a link. SGLang and joblib name some files by pid,
          and containers can have equal pids, so give each SGLang container its own C(/dev/shm). Takes:
          host path. Without it: C(/dev/shm).'
        type: str
      stop_gpu_max_used_mib:
        description: 'The memory in MiB that may stay in use on a free GPU, for a display or another small
          process. A process counts within it only if it was there before the check, and is no managed
          job. Takes: number. Without it: C(512).'
        type: raw
        default: 512
      stop_gpu_timeout:
        description: 'How long to wait for the GPUs to be free. With C(0) they are read once. A call of
          C(nvidia-smi) may take 30 seconds. Takes: seconds. Without it: C(60).'
        type: raw
        default: 60
      stop_gpu_processes_only:
        description: 'Judge GPUs by their process list alone, as MIG and GH200 need. It is for GPUs whose
          memory use C(nvidia-smi) cannot give, or goes on counting after a process has gone. The list
          lacks the processes of other containers, so a GPU that one of them uses then passes. Takes:
          boolean. Without it: C(false).'
        type: raw
        default: false
      stop_cuda_probe:
        description: 'Once the GPUs are free, also create a CUDA context on each and write to its memory.
          It needs only the driver''s C(libcuda.so.1), has 60 seconds, and is left out in check mode.
          Takes: boolean. Without it: C(false).'
        type: raw
        default: false
      stop_set_aside:
        description: 'Host paths of worthless output. After the stop each is renamed, once. A rollback
          brings it back. A relative path is looked for in the working folder and in the home folder.
          Nothing is deleted. Takes: lines.'
        type: list
        elements: str
      stop_set_aside_reason:
        description: 'Why that output is worthless. A new reason sets the same path aside again. Takes:
          text.'
        type: str
