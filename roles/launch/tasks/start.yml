---
# launch_env, launch_env_extra, launch_time_limit and the guard_* variables are no arguments: the module's action
# reads them, so that no output can show the secrets among them. So it does a sweep's variant.
- name: Start the job, and wait until it is ready
  dflash.ops.job_start:
    name: "{{ __order.name | default(__job.job_name) | string }}"
    state_dir: "{{ __job.job_state_dir | string }}"
    project: "{{ __job.job_project | string }}"
    run: "{{ __job.run }}"
    command: "{{ __job.launch_command }}"
    args: "{{ __job.launch_args }}"
    resume_args: "{{ __order.resume_args | default(__job.launch_resume_args) }}"
    files_of: "{{ __job.launch_from | string }}"
    keep_gib: "{{ __job.job_keep_gib }}"
    chdir: "{{ __job.launch_chdir | string }}"
    label: "{{ __job.launch_label | string }}"
    python: "{{ __job.job_python | string }}"
    login_env: "{{ __job.job_login_env }}"
    gpus: "{{ __job.job_gpus }}"
    ranks: "{{ __job.ranks }}"
    ready_log: "{{ __job.launch_ready_log | string }}"
    ready_log_on: "{{ __job.launch_ready_log_on }}"
    ready_port: "{{ __job.launch_ready_port }}"
    ready_url: "{{ __job.launch_ready_url }}"
    ready_timeout: "{{ __job.launch_ready_timeout }}"
    settle: "{{ __job.launch_settle }}"
    grace: "{{ __job.lasting_stop_grace }}"
    shm_patterns: "{{ __job.stop_shm_patterns }}"
    shm_path: "{{ __job.stop_shm_path }}"
    # It refuses to start beside these.
    jobs: "{{ __order.jobs | default(__job.stop_jobs) }}"
    programs: "{{ __order.programs | default(__job.stop_programs) }}"
    regexes: "{{ __order.regexes | default(__job.stop_regexes) }}"
    users: "{{ __job.stop_users }}"
    nvidia_smi: "{{ __job.job_nvidia_smi | string }}"
    from_run: "{{ __order.from_run | default('') | string }}"
    board: "{{ __job.board }}"
  register: launch_result
