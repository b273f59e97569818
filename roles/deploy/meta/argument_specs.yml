---
# Written by `make docs` from plugins/module_utils/_base/_settings.py. Edit that file instead.
argument_specs:
  main:
    short_description: Stage a job's code as a release, and check that it can run
    version_added: 1.0.0
    author:
      - The dflash.ops maintainers
    description:
      - Copies the code into a new release and compiles it with the job's interpreter. The job is not
        touched.
      - It also checks the C(launch_*) and C(stop_*) variables, the disk space and that the GPUs can be
        read, so that a mistake shows before anything is stopped.
      - It registers C(deploy_result), with the return values of the module C(dflash.ops.job_release).
      - 'C(launch_env) is not listed as an option, so that no validation error can quote it. Set it as
        a variable, not as a role parameter. The job''s environment. Its values are not expanded, and
        appear in no output. Values are also hidden when escaped, wrapped, in base64 or hex, or cut short
        after 12 characters. If the name contains TOKEN, SECRET, PASSW, CREDENTIAL or KEY, values of 4
        or more characters and fragments of 8 or more (12 of plain words) are hidden too. Takes: mapping.'
      - 'C(launch_env_extra) is not listed as an option, so that no validation error can quote it. Set
        it as a variable, not as a role parameter. Values merged over C(launch_env), for C(-e) and surveys.
        A null takes a name out. Takes: mapping.'
      - 'C(guard_notify_url) is not listed as an option, so that no validation error can quote it. Set
        it as a variable, not as a role parameter. Gets each event by POST from the host: as JSON, or
        in the form that its chat service takes. Each delivery has 10 seconds and is tried four times,
        without delaying a restart. C(status) warns if the last one failed. Takes: URL.'
      - 'C(guard_notify_command) is not listed as an option, so that no validation error can quote it.
        Set it as a variable, not as a role parameter. Runs on the host for each event, with its JSON
        on standard input. Takes: bash.'
      - 'C(guard_heartbeat_url) is not listed as an option, so that no validation error can quote it.
        Set it as a variable, not as a role parameter. Fetched every minute while the run is healthy.
        Each host needs its own. Takes: URL.'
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
      job_python:
        description: 'The job''s interpreter. It compiles the code, and its folder leads the job''s C(PATH).
          Without it, code is compiled with the Python that C(launch_command) starts, or else C(python3).
          Set it if a wrapper or C(source venv/bin/activate) chooses the interpreter. Takes: host path.
          Without it: C(python3) on the job''s C(PATH).'
        type: str
      job_login_env:
        description: 'Give the job the environment of a login at a terminal, with all that C(.profile)
          and C(.bashrc) set. The user''s shell is asked for it before each check and start. C(launch_env),
          C(job_gpus) and C(job_python) come on top. Takes: boolean. Without it: C(false).'
        type: raw
        default: false
      job_address:
        description: 'The address at which the job''s other hosts reach this one. Every run gets that
          of the first host as C(DFLASH_FIRST_ADDR). Takes: text. Without it: C(ansible_host), or a container''s
          inventory name.'
        type: str
      job_rank:
        description: 'The host''s place in its wave, lowest first. Set it for all hosts or for none. With
          it, ranks are the same from AWX, which sorts hosts by name. Takes: number. Without it: the inventory''s
          order.'
        type: raw
      job_nvidia_smi:
        description: 'Where C(nvidia-smi) is. Takes: host path. Without it: found on the C(PATH).'
        type: path
      job_keep_gib:
        description: 'The most to copy in order to keep files that a start could overwrite. C(0) copies
          nothing. The newest save and the small files are copied, and the rest is linked. A link guards
          against deleting and renaming, but not against C(torch.save) to the same name. Where the file
          system can clone, as XFS and Btrfs can, everything is cloned and nothing counts against this
          limit. Takes: GiB. Without it: C(200).'
        type: raw
        default: 200
      deploy_src:
        description: 'The file or folder with the job''s code. A relative path is looked for in the working
          folder, beside the inventory, then beside the playbook. File modes are kept, except setuid,
          setgid and sticky bits, and sockets and pipes are skipped. Symlinks inside the source are kept,
          an absolute one to elsewhere names a path on the host, and a relative one that leaves the source
          is refused. Takes: controller path. Without it: no code to ship.'
        type: str
      deploy_exclude:
        description: 'Globs to leave out, besides C(.git), C(__pycache__) and virtual environments. Takes:
          list.'
        type: list
        elements: str
      deploy_gitignore:
        description: 'Also leave out what git ignores. Git on the controller decides, so nested C(.gitignore)
          files, C(!), C(.git/info/exclude) and global rules all apply, and tracked files are always deployed.
          The source need not be a repository. While it is off, a warning names what it would have left
          out. Takes: boolean. Without it: C(false).'
        type: raw
        default: false
      deploy_shared_paths:
        description: 'Paths that stay from run to run: C([data]), or C({checkpoints: /data/ckpt}) to choose
          the storage. What the source has at such a path is not deployed. Missing storage is created
          as a folder, so to share a single file, name one that exists. Takes: list or mapping.'
        type: raw
      deploy_requirements:
        description: 'The source''s C(requirements.txt), C(pyproject.toml) or C(uv.lock). The job runs
          in an environment built from it. It is built before the old job is stopped, with uv if the host
          has it, and else with venv and pip. The installer gets the job''s environment, so C(launch_env)
          can name an index. One is built for each interpreter and each content of that file, of the lists
          and wheels that it names, and of local packages'' packaging files. Takes: text. Without it:
          nothing is installed.'
        type: str
      deploy_system_packages:
        description: 'That environment also sees the packages of C(job_python), such as the PyTorch of
          a rented machine''s image. Only what they lack is installed, and by pip, since uv cannot see
          them. A C(uv.lock) is still installed whole. They are never changed, and a rollback does not
          undo a change that you make to them. Takes: boolean. Without it: C(false).'
        type: raw
        default: false
      deploy_links:
        description: 'Fixed paths on the host that link to the running code, for existing wrappers: C({/root/train.py:
          train.py}). A file in the way is renamed to C(<path>.backup-<time>-<id>), and returns when a
          run starts without that link. Writing to a link, as C(scp) does, edits the working folder. Takes:
          mapping.'
        type: raw
      deploy_check_command:
        description: 'A check of your own, which must succeed in the staged release, with the job''s environment.
          It runs while the old job still holds the GPUs, and what it builds is copied to the working
          folder with the code. It does not run under C(--check), and a sweep runs it once, without any
          variant. Takes: bash.'
        type: str
      deploy_check_timeout:
        description: 'How long C(deploy_check_command) may take. Takes: seconds. Without it: C(300).'
        type: raw
        default: 300
      deploy_keep:
        description: 'Releases to keep, besides those that run or that a rollback needs. A release is
          also kept if a process or link uses it, or if it belongs to the newest run or one of the last
          three different good runs. Pruning a release never deletes a run''s files. Takes: number. Without
          it: C(10).'
        type: raw
        default: 10
      deploy_max_mib:
        description: 'The largest source to accept, in MiB. Takes: number. Without it: C(1024).'
        type: raw
        default: 1024
      deploy_max_files:
        description: 'The most files to accept in the source. Takes: number. Without it: C(100000).'
        type: raw
        default: 100000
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
      launch_command:
        description: 'The job''s command: a line that bash runs with C(pipefail), or a list of words.
          The deploy checks that its program and its script or C(-m) module exist. It does not check anything
          after C(cd) or C(source), a word with C($), or a line with C(||). Takes: bash or list.'
        type: raw
      launch_args:
        description: 'Arguments. They go where C("$@") stands in C(launch_command), or else at its end.
          Text is split as a shell would split it, and nothing in it is expanded or run. Only a leading
          C(~/) is expanded. Takes: text or list.'
        type: list
        elements: str
      launch_resume_args:
        description: 'Arguments such as C(--resume), which follow C(launch_args) when a run is started
          again, and with C(launch_from). They are recorded with the run, and changing them restarts nothing.
          An earlier run that has none of its own gets today''s. If a run that has saved no checkpoint
          crashes for want of one, it is started without them. Takes: text or list.'
        type: list
        elements: str
      launch_from:
        description: 'Start the new code on the files of the run with this label or id. C(current) is
          the newest good run. That run''s files are kept first, and the new run gets C(launch_resume_args).
          With C(current), a job that has never run starts without them. Trials and sweeps ignore it.
          Takes: name. Without it: a new run starts without other runs'' files.'
        type: str
      launch_chdir:
        description: 'The folder to start the job in. A relative one starts in the working folder. Takes:
          path. Without it: the working folder, or without C(deploy_src) the home folder.'
        type: str
      launch_label:
        description: 'Names this run and its log. Quote a label that looks like a number, because YAML
          reads C(1.10) as 1.1, C(010) as 8 and C(12:30) as 750. Takes: name.'
        type: str
      launch_ready_log:
        description: 'The run is ready once its own log matches, outside a traceback. All checks that
          are set must hold. A run that exits with status 0 counts as ready if its checks held first,
          or if it has none. If no pivot saw the run ready, C(status) searches the first 16 MiB and the
          last 1 MiB of each host''s own log. Takes: regex. Without it: the first step or metric, if no
          other check is set.'
        type: str
      launch_ready_log_on:
        description: 'With C(any), one host''s match of C(launch_ready_log) counts for its wave, as when
          only rank 0 logs. Takes: C(all) or C(any). Without it: C(all).'
        type: str
      launch_ready_port:
        description: 'The run is ready once one of its processes listens on this TCP port. Takes: number.'
        type: raw
      launch_ready_url:
        description: 'The run is ready once this answers the host with a 2xx status. No proxy or redirect
          is followed, and a URL on the same host must be served by this run. Like the port, it must keep
          answering until the pivot ends, with gaps of at most 10 seconds. Takes: URL.'
        type: str
      launch_ready_timeout:
        description: 'How long the run may take to get ready. A crash fails at once. Takes: seconds. Without
          it: C(600).'
        type: raw
        default: 600
      launch_settle:
        description: 'How long the run must stay up once its ready checks hold. Set alone, it is the only
          check. Takes: seconds. Without it: C(0), or C(1) with no ready check.'
        type: raw
      launch_time_limit:
        description: 'How long the run may go on once it is ready. It is then stopped, and counts as finished.
          Takes: seconds.'
        type: raw
      launch_warm:
        description: 'Keep a spare Python that has done the job''s leading imports, so that the next start
          need not wait for them. Takes: boolean. Without it: C(false).'
        type: raw
        default: false
      launch_warm_idle:
        description: 'How long a spare waits for that start. Takes: seconds. Without it: C(7200).'
        type: raw
        default: 7200
      launch_peers:
        description: 'The job''s hosts in the order of their ranks, for the role in your own playbook.
          Takes: list. Without it: the play''s hosts.'
        type: list
        elements: str
      guard_restarts:
        description: 'How many times in a row a crashed run is restarted. The pause grows from 5 s to
          5 min, and the count starts anew after 10 healthy minutes. The guard gives up at once if something
          else has taken the GPUs, or if a copy was started by hand. Each host counts C(DFLASH_ATTEMPT)
          separately, so do not name a rendezvous after it. Takes: number. Without it: C(0).'
        type: raw
        default: 0
      guard_progress:
        description: 'A log line that shows progress. If it has a group, that text must change. A host
          that has never logged a match is not judged by it, since often only rank 0 logs. Takes: regex.'
        type: str
      guard_stall:
        description: 'After this long with no progress, or no answer on the ready port or URL, the run
          is C(stalled). A job that is writing a checkpoint, at a MiB or more every few seconds, gets
          up to four times as long. Takes: seconds.'
        type: raw
      guard_fail_log:
        description: 'Regexes. A match in the log makes the run C(unhealthy). Takes: lines.'
        type: list
        elements: str
      guard_limits:
        description: 'Bounds on metrics, such as C({loss: {max: 20}}). Outside them the run is C(unhealthy).
          The median of the last values counts, and a duration is in seconds. The run is also unhealthy
          if most of the last values of one of these metrics, of the training loss or of the gradient''s
          norm are nan or inf. Takes: mapping.'
        type: raw
      guard_window:
        description: 'How many of a metric''s last values C(guard_limits) judges, and a trial looks at
          for nan. Takes: number. Without it: C(20).'
        type: raw
        default: 20
      guard_action:
        description: 'What to do about a stalled or unhealthy run. An alarm survives a change of settings,
          so a new action is taken at once. Takes: C(alert) or C(stop) or C(restart). Without it: C(alert).'
        type: str
