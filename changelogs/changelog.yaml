---
ancestor: null
releases:
  1.0.0:
    changes:
      release_summary: The first release. The playbooks pivot, rollback, stop, deploy,
        launch, status, logs and history restart a GPU job across a fleet, on plain
        SSH hosts and in Proxmox containers, from the command line or from AWX.
    fragments:
      - 1.0.0.yml
    modules:
      - description: Wait until NVIDIA GPUs are free, or name what holds them
        name: gpu_free_check
        namespace: ''
      - description: Check that a job could start, before the old one is stopped
        name: job_check
        namespace: ''
      - description: Report on a job's runs
        name: job_info
        namespace: ''
      - description: Stage a job's code as a release, and prove it fit to run
        name: job_release
        namespace: ''
      - description: Rename worthless output aside, once, or bring it back
        name: job_set_aside
        namespace: ''
      - description: Start a job under a supervisor
        name: job_start
        namespace: ''
      - description: Stop a job, clean its shared memory and prove its GPUs free
        name: job_stop
        namespace: ''
      - description: Wait until a job's run is ready
        name: job_wait
        namespace: ''
      - description: Stop a job's processes and see them exit
        name: process_kill
        namespace: ''
      - description: Tell which containers of a Proxmox node hold its GPUs
        name: proxmox_gpu_info
        namespace: ''
      - description: Stop a job's processes in one Proxmox container, from its node
        name: proxmox_pct_kill
        namespace: ''
      - description: Remove shared memory that nothing live holds
        name: shm_clean
        namespace: ''
    objects:
      role:
        - description: Stage a job's code as a release, and prove it fit to run
          name: deploy
          namespace: null
        - description: Start a GPU job under a supervisor and wait until it is ready
          name: launch
          namespace: null
        - description: Report a GPU job's state, GPUs, shared memory and latest log
            line
          name: status
          namespace: null
        - description: Stop exactly one GPU job, clean its shared memory and prove
            the GPUs free
          name: stop
          namespace: null
    plugins:
      connection:
        - description: Run tasks in a Proxmox container, through SSH to its node
          name: pct
          namespace: null
      lookup:
        - description: The host pattern of the collection's playbooks
          name: job_hosts
          namespace: null
    release_date: '2026-12-25'
  1.1.0:
    changes:
      bugfixes:
        - A ready regex or a metric with nested repeats no longer runs for ever. It
          is given up, and the error names it.
        - A rollback leaves what the last change brought in on every host, also after
          a canary or a switch of job, whatever the controllers' clocks say. What
          it restores is also staged.
        - A rollback refuses extra variables that it would ignore.
        - A stop or pivot fails if the job runs under another ``job_state_dir``, inventory
          name or user.
        - AWX - ``awx/apply.yml`` works without a Source Control credential and on
          ansible-core 2.19, waits for a slow project sync, and fails if the inventory's
          sync does.
        - AWX - ``inventory/demo`` finds its files in a job.
        - AWX - the end of a report is no longer cut off in the output view.
        - AWX - the workflow's pivot refuses if the code or the settings have changed
          since the deploy that was approved. It has a template of its own, ``dflash.ops
          pivot as approved``. Apply the configuration again to get it.
        - Deploying one job no longer breaks a later stop of another in the same play.
        - History no longer shows a change in the loss for a run that was only shorter.
        - Metrics read a number before a bracket or in quotes, as in ``loss=0.25]``,
          and read ``1.20k`` as 1200.
        - Stage fails if another managed job holds the GPUs.
        - State folders are private under any umask.
        - The history no longer gives an ignored or untracked ``deploy_src`` the commit
          of the repository around it.
        - The playbooks refuse ``--tags``, ``--skip-tags``, ``--start-at-task`` and
          ``--step``.
        - With more hosts than forks, ``stop_set_aside`` waits until every host's
          job has exited.
        - '``[]`` clears any variable, and a malformed module option gets a message.'
        - '``job_hosts`` is honoured when it is set in the inventory.'
        - deploy - a file system that tells no size, such as ramfs, is no longer taken
          for full.
        - deploy - accented file names arrive unchanged on a host whose locale is
          not UTF-8, and the command can name them. Accents in a command are always
          passed as UTF-8.
        - deploy - the warning about logind reads ``KillOnlyUsers``, ``KillExcludeUsers``,
          and the files under ``/run`` and ``/usr/lib``.
        - launch - a log that is truncated before the run is ready no longer hides
          the ready line.
        - pct connection - a container made from an OCI image keeps the image's ``PATH``.
        - pct connection - no argument of ``pct exec`` holds a line break, since Proxmox
          7 drops such an argument.
        - proxmox_pct_kill - the advice for a frozen container is ``lxc-unfreeze``,
          since ``pct resume`` does not thaw.
        - stop - a trainer finishes its save under wrappers that are not known by
          name, such as ``llamafactory-cli``, Open MPI 5 and ``strace``.
        - stop - an entry of ``stop_regexes`` that takes too long fails the task by
          name, instead of holding it.
      major_changes:
        - The Python distribution ``dflash-ops`` holds the collection and the command
          ``dfops``, in which each playbook is a verb.
        - The playbook ``trial`` restarts the job, compares one metric with the run
          before, and keeps the change or brings the old run back. The playbook ``sweep``
          does so for each of ``sweep_variants``, and ends on the best.
      minor_changes:
        - A module call loads its code from a cache in ``~/.cache/dflash-ops`` on
          the host, which makes a pivot quicker.
        - A run can have a guard, which restarts a crash, notices a stalled or unhealthy
          run, and sends notifications. See the ``guard_*`` variables and ``launch_time_limit``.
        - AWX - ``awx/apply.yml`` calls the modules of ``awx.awx`` itself. It uses
          ``infra.controller_configuration`` only for other kinds of object than projects,
          inventories, templates, workflows and schedules, or with ``dflash_awx_dispatch``.
        - AWX - ``dflash_awx_extra_credentials`` names further credentials for the
          templates, such as Vault.
        - AWX - ``resume.yml`` has a template, and the surveys of pivot and rollback
          ask for ``launch_resume_args``.
        - AWX - the history has the commit of a job's project, where it can be known.
        - AWX has templates for ``clear`` and ``wait``.
        - Every playbook writes its whole summary as JSON to the file that ``summary_json``
          names, also after a failure.
        - Every summary has an ``outcome``, which is ``well``, ``refused``, ``brought_back``
          or ``needs_attention``.
        - History compares equal windows after ``trial_warmup``, marks a change that
          is inside the noise, and shows each run's time to ready. With ``job_step``
          it compares and plots by step.
        - History keeps the numbers that it has read on the controller, and reads
          only logs that have changed since.
        - History says when a metric matches lines but yields no number, or mixes
          units.
        - New playbook ``guard``, which changes and tests the guard of a running job.
        - New playbook ``heal``, which starts a crashed, lost or stalled run again,
          and is safe to run on a schedule.
        - New playbook ``resume``, which starts the newest run again.
        - New variable ``launch_ready_log_on``, for jobs in which only one host logs.
        - New variable ``launch_resume_args``. A run that is started again gets these
          arguments, and ``DFLASH_RESUMED=1``.
        - The example inventories keep their settings in a named group, since AWX
          never removes a variable of ``all``, and set ``job_rank``. An apply clears
          the variables of AWX's inventory before it syncs them.
        - The files of ``history_html`` and ``history_json`` have what each run changed
          from the one before.
        - The headline of a failed pivot, status and history give the cause of a crash
          in one line, and keep a rank's signal. It is found behind any prefix, among
          mixed ranks, after harmless tracebacks, and in native aborts.
        - The manual has recipes for Hugging Face's Trainer, Lightning, torchrun,
          accelerate, DeepSpeed, vLLM and SGLang, with small example jobs. The torchrun
          example saves every few steps, and resumes with ``--resume``.
        - The playbook ``clear`` frees a machine with no inventory file and no job,
          or shows who holds its GPUs.
        - The playbook ``diff`` shows what changed between two runs, or between a
          run and the source, beside their metrics. It gives the patch, the arguments
          and the names of changed environment variables, also once the releases are
          pruned.
        - The playbook ``wait`` waits for a run's end, a line, a step or a time, and
          tells those endings and a crash apart.
        - The roles' tasks are the named modules, and ``pivot.yml`` shows its phases
          on one screen.
        - The stdout callback ``dflash.ops.brief`` shows only the phase, progress,
          warnings, failures and the summary.
        - When Lightning ends a job because one of its ranks failed, the cause names
          that rank and how it ended.
        - With ``logs_follow``, the playbook ``logs`` shows new lines from all hosts
          as they come, also across a pivot.
        - deploy - ``deploy_gitignore`` leaves out what git ignores. While it is off,
          a warning names those files.
        - deploy - a file that does not compile gets a warning if the job does not
          use it. One that it uses is still refused.
        - deploy - an import that the job's interpreter lacks is refused in Stage,
          before anything is stopped.
        - launch, status - warn when a run uses a GPU outside ``job_gpus``. For this,
          ``job_start`` and ``job_wait`` take ``nvidia_smi``.
        - process_kill - without ``name``, an empty ``left_by`` asks for the shared
          memory that the stopped processes used.
        - stop - an entry of ``stop_programs`` can name a subcommand, as in ``vllm
          serve``, and ``gunicorn`` matches that program's title.
        - stop - what SGLang, vLLM and joblib leave in shared memory is removed with
          no pattern when it was the stopped job's, and so are the job's System V
          segments.
        - stop - where GPU memory stays counted after its process has gone, the failure
          names ``stop_gpu_processes_only``.
      release_summary: A run can be guarded overnight, a change can be tried and kept
        only if it helped, and a rollback resumes from a checkpoint. ``pip install``
        gives the short command ``dfops``. Playbooks and inventories written for 1.0.0
        keep working, and jobs that it started can be seen, stopped and gone back
        to.
      security_fixes:
        - A value of ``launch_env`` is also hidden when it is printed escaped, encoded,
          wrapped or in part, and on the command line of a hand-started process.
        - A value of ``launch_env`` that stands in ``launch_ready_url`` is hidden
          in Stage and while a launch waits.
    fragments:
      - awx.yml
      - dfops.yml
      - diffs.yml
      - guard.yml
      - logs.yml
      - recipes.yml
      - release.yml
      - shape.yml
      - source-trees.yml
      - stopping.yml
      - summary.yml
      - trials.yml
      - watch.yml
    plugins:
      callback:
        - description: Show only the phase, the progress and the summary
          name: brief
          namespace: null
    release_date: '2026-12-29'
  2.0.0:
    changes:
      breaking_changes:
        - A file that does not compile now refuses a pivot, unless the last good run
          had that same file. With no good run, it refuses if the command names it
          or a job would be stopped. Fix such a file, or list it in ``deploy_exclude``.
        - A job with no ready check is no longer ready after 5 seconds whatever it
          does. To have that back, set ``launch_settle`` to 5.
        - A job's state folder is private to its user. If another user must read the
          job's output, give that folder storage elsewhere in ``deploy_shared_paths``.
        - A match of ``stop_programs`` or ``stop_regexes`` that holds only GPUs outside
          ``job_gpus`` is spared, also by ``clear``. To stop it, add its GPUs.
        - A name in ``guard_limits`` need not be in ``job_metrics``, so a typo there
          is no longer refused. Check ``status``, which warns of one that the log
          lacks.
        - A new run no longer finds the last run's files, even if the code is the
          same. If your job counted on that, set ``launch_from`` to ``current``, or
          list the folder in ``deploy_shared_paths``.
        - A relative path in ``stop_set_aside`` is looked for in the working folder
          too. To mean only the home folder, begin it with ``~/``.
        - A run that exits with 0 short of the total in its log was interrupted, and
          counts as crashed. If your job stops early on purpose, log ``early stop``
          as it ends.
        - A run with a ready port or URL that exits with 0 unasked has crashed. For
          a job that is meant to end, use ``launch_ready_log`` or ``launch_time_limit``.
        - 'A trial may now take six more runs, and has no tolerance unless you set
          one. For the single run and the fixed tolerance of 1.1.0, set ``trial_repeats:
          0``, ``trial_tolerance: 5`` and ``trial_hold: []``.'
        - Heal leaves a stalled job running under ``guard_action=alert``, unless one
          of its hosts has crashed or is lost. Set ``guard_action=restart`` to have
          stalls restarted.
        - 'History reads the logs also without ``job_metrics``. To skip them, use
          ``-e history_metrics=[]``. Its table has one column for each metric and
          fits 120 columns, and ``history_width: 0`` shows all. The JSON has no ``units``.'
        - In ``job_metrics``, a value such as ``120ms`` is now read in seconds, and
          ``s/it`` as ``it/s``. Convert your ``guard_limits`` and ``trial_goal``,
          or put the unit after the regex's group, as in ``time=([0-9.]+)ms``.
        - One ``guard_heartbeat_url`` on several hosts is refused, since it hides
          a dead host. Put ``{{ inventory_hostname }}`` in it.
        - Stage refuses if the GPUs would stay busy after the stop. If their holder
          leaves in time, set ``pivot_force``.
        - Stage refuses if there is no room to keep the newest save. Free some space,
          or set ``job_keep_gib`` to 0.
        - State on hosts has format 2, which 1.1.0 cannot read. Upgrade all controllers
          together. Running jobs go on, and a rollback finds the files that they wrote
          in their releases.
        - Status fails while a trial or sweep has the job, and after an interrupted
          one until ``resume``. A script that asks for the status beside a trial must
          allow for that.
        - The ``tower_*`` variables are no longer read. Use an AWX that sets ``awx_*``.
        - The job's folder and ``DFLASH_RELEASE_DIR`` are ``work/`` in the state folder,
          and no longer the release. A script that looks for a job's output in ``releases/``
          should take the path from ``files`` in status or history.
        - The module ``job_stop`` no longer takes ``pivot``, ``pivot_age``, ``owed``,
          ``reject`` or ``prepare_only``, which only the playbooks could use. Remove
          them from your task.
        - The playbook ``wait`` fails if the run was stopped. To accept that, read
          ``ending`` in its summary.
        - The settings ``trial_warmup`` and ``trial_samples`` count steps wherever
          the log has them, also without ``job_step``. If you log every tenth step,
          multiply your values by ten.
        - The shipped code leads ``PYTHONPATH``. To use another copy of it, set ``PYTHONPATH``
          inside ``launch_command``.
        - The wheel needs ansible-core 2.15 to 2.22. Beside a newer one, install it
          with pipx or ``uv tool``.
        - Tracebacks do not match ``launch_ready_log``. Stage refuses that setting
          with ``conda run``, until you add ``--no-capture-output``.
        - With no good run to compare with, a sweep, or a trial on idle hosts, now
          goes ahead with the verdict ``measured``, and keeps its run. Set ``trial_keep=never``
          to keep nothing.
        - '``logs_fetch_dir`` needs a connection that runs a program on the controller,
          as ``ssh``, ``local`` and ``dflash.ops.pct`` do. With ``paramiko_ssh``,
          change to ``ssh``.'
      bugfixes:
        - A job that always hangs uses up ``guard_restarts``, and one that hangs before
          its first step is ``stalled``.
        - A job that saves and exits with 0 at a shutdown's TERM is resumed by heal.
        - A job under ansible-runner 2.4.0 or 2.4.1 no longer hangs when a call to
          a host takes over 7 seconds.
        - A metric that hovers at its limit raises one alarm.
        - A program that was started by hand on other GPUs no longer makes the guard
          give up.
        - A refusal says when runs older than the newest 200 were not searched.
        - A restart loop that was typed at a shell's prompt fails the stop.
        - A run that crashes just after its ready line fails the pivot.
        - A stop during the build of a PyTorch extension removes its ``lock``, on
          which every later start hung.
        - A stop or pivot no longer sends a second TERM to a job that is saving after
          the guard's.
        - A stop that may not signal the job no longer marks the run as stopped.
        - A trial outlasts a drop of the network, and a controller that has slept.
        - Applying ``awx/controller.yml`` no longer warns of duplicate keys.
        - Heal judges and restarts each job by itself, never stops a program that
          was started by hand, and reports a damaged record as such.
        - History shows the change that a trial's verdict rests on.
        - In ``deploy_exclude``, ``[^0-9]``, ``[[:digit:]]`` and backslashes mean
          what they do to git.
        - In place of the newest Python on ``PATH``, modules run on the system's. A
          shim of pyenv could fail them, or give the job another Python than the user's.
          To choose, set ``ansible_python_interpreter``.
        - Jetson's UUIDs, WSL2's ``nvidia-smi``, and ``dfops`` in the C locale work.
        - Mentions and links in a log line reach a chat as plain text.
        - One ``nan`` no longer makes a trial inconclusive, and ``guard_limits`` notices
          a gradient norm that stays ``nan``.
        - Ray's daemons do not get the first signal, so the driver can save.
        - The playbook ``guard`` says when nothing is guarded, and its check mode
          agrees with the real play.
        - Trials and history judge rates and durations by total work over total time.
          A median hid regular stalls.
      major_changes:
        - A job runs in one working folder, so caches that go by a path hit after
          an edit. What a run writes there is moved to that run's own folder at the
          next start, and comes back with a rollback, ``resume`` or ``heal``.
        - A play refuses to stop or replace a live run with another ``job_project``.
          ``dfops init`` writes a random one, names the job after its folder and script,
          sets no ``stop_programs``, and also takes a whole command after ``--``.
        - A trial repeats either side until its verdict is clear, measures a baseline
          that lacks values, and rejects a change that makes the loss worse. See ``trial_repeats``,
          ``trial_hold`` and ``trial_by``.
        - Each host has a queue of experiments, which runs them side by side on free
          GPUs with no controller, and ranks them. See ``submit``, ``sweep --detach``,
          ``queue``, ``cancel`` and ``wait --queue``.
        - Files that a start will see are kept first, also in shared paths and in
          folders that the job's arguments name. Going back puts a shared path as
          the run left it. ``job_keep_gib`` limits the copying.
        - Metrics and the step are found in the log, under its own names, and every
          job with a step has the metric ``speed``. ``job_metrics`` and ``job_step``
          remain for all else.
        - With ``launch_from``, or ``dfops pivot --from``, new code goes on from an
          earlier run's files.
        - With ``launch_warm``, a spare Python does the job's leading imports before
          the next start, which so reaches its first step sooner. A spare ends after
          ``launch_warm_idle``.
        - With no ready check, a run is ready at its first step or metric, after 5
          idle seconds, or after two minutes of silent work. One that is still busy
          starting is not.
        - '``deploy_requirements`` names a ``requirements.txt``, ``pyproject.toml``
          or ``uv.lock``. Stage builds an environment from it with uv or pip, while
          the old job runs. Each run keeps its own, so a rollback undoes an upgrade,
          and ``diff`` shows the versions that changed. ``dfops init`` writes it where
          the project has such a file.'
        - '``dfops exec`` runs a command in the job''s folder and environment, and
          ``dfops shell`` opens a shell there.'
        - '``dfops prune`` lists what runs'' files and environments take, and deletes
          those of runs that you name or that are old.'
        - '``dfops push`` sends data to the working folder, where it stays, and ``dfops
          fetch`` lists a run''s files or code, or copies them home. Both go on after
          an interruption, and need only Python on the host.'
      minor_changes:
        - A path in ``stop_set_aside`` that does not exist gets a warning.
        - A pivot, stop, rollback or trial pauses the queue, ``resume`` goes on with
          it, and ``heal`` does so after a reboot. ``status`` tells how it stands.
        - A rollback builds a pruned release again from the archive. Releases that
          hold a job's output are pruned too, and that output is moved to ``kept/``.
        - A run that has no checkpoint yet and crashes on ``launch_resume_args`` is
          started without them.
        - A small process that was on a GPU before counts within ``stop_gpu_max_used_mib``.
        - A stop also removes ``vllm_offload_*.mmap.N``, ``vllm_ec_*.mmap`` and ``sglang_host_pool_*.mmap``.
        - A sweep's ``--check`` is as quick with many variants as with one. A winner
          that has finished is not trained again.
        - A wait follows a run that a trial or a failed pivot brings back.
        - AWX has the templates ``dflash.ops files`` and ``dflash.ops prune``.
        - After an interrupted trial or sweep, ``dfops`` shows what runs on each host.
        - An entry of the queue shows in ``history``, and its label or id works in
          ``logs``, ``diff``, ``rollback`` and ``--from``.
        - Discord, Google Chat, Teams and ntfy get events in the form that they take.
          A refusal quotes the answer, and ``Retry-After`` and the job's proxy are
          honoured.
        - Errors name the remedy for a new host key, a proxy that needs a terminal,
          and a broken Python.
        - History shows each run's files, and the time of day and the step of a crash.
        - If a job has resume arguments and no handler for the stop's signal, a stop
          lets a save that is under way end.
        - Mappings may be block YAML, and a ``NAME=value`` on a line of its own may
          have spaces.
        - Status shows the evidence for an alarm.
        - Status shows the step, the rate, the time left, the latest metrics and the
          run's files.
        - Summaries, history files and fetched logs are never shipped, also where
          they lie in ``deploy_src``. Each JSON file has the key ``generator`` for
          that.
        - The arguments of ``dfops init`` go into ``launch_command``, so that those
          of a pivot add to them. The summary shows a command that has changed.
        - The first deploy names what git's rules leave out, and so does a crash that
          names such a file.
        - The guard's notifications also get the events ``queue_paused`` and ``queue_finished``.
        - The new ``logs --grep`` searches whole logs on the hosts, and ``logs --json``
          has the lines with their times.
        - The playbook ``awx/apply.yml`` can set up a training repository as the project.
        - The summary and the guard's event say when a run was started again with
          no resume arguments.
        - Under ``dfops``, messages name its verbs, and each failure and warning is
          shown once.
        - With ``job_login_env``, the job gets the environment of a login at a terminal.
        - With ``job_state_dir`` set to ``auto``, as ``dfops init`` does, a rented
          pod keeps its state on its volume.
        - With ``status_all``, or ``dfops status --all``, status lists every live
          job and the other holders of GPUs.
        - '``deploy_system_packages`` lets that environment see the packages of ``job_python``,
          such as the PyTorch of a rented machine''s image.'
        - '``logs --fetch`` goes on after an interruption, and skips a log that it
          has already.'
      release_summary: 'A run now keeps its files, packages and numbers, and they
        come back with it. Experiments can be queued on the hosts, data and results
        travel without ssh, and a warm start skips the wait for imports. Jobs that
        1.0.0 and 1.1.0 started can be seen, stopped and gone back to. Read the breaking
        changes before you upgrade: each has its upgrade step.'
      security_fixes:
        - Git's global rules apply in a folder that is no repository, so a ``.env``
          that they ignore is not shipped.
        - The user name and password in an ``http`` or ``https`` URL are hidden in
          logs, diffs and errors.
        - The values of ``--env`` stay off Ansible's command line.
        - Values after names such as ``--api-key`` and ``WANDB_API_KEY=`` are hidden
          in commands, diffs, logs and evidence.
    fragments:
      - data.yml
      - dependencies.yml
      - files.yml
      - new-projects.yml
      - queue.yml
      - release.yml
      - simpler.yml
      - unattended.yml
      - verdicts.yml
      - warm.yml
    release_date: '2026-12-30'
