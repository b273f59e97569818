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
