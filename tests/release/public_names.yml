---
# The names that the manual of version 2.0.0 shows. A release may add to them, but never take one away.
playbooks:
  [cancel, clear, deploy, diff, exec, fetch, guard, heal, history, launch, logs, pivot, prune, push, queue, resume,
   rollback, status, stop, submit, sweep, trial, wait]
plugins:
  role: [deploy, launch, status, stop]
  callback: [brief]
  connection: [pct]
  lookup: [job_hosts]

# Defaults are written as in docs/variables.md.
variables:
  required: [job_name, launch_command]
  optional:
    [job_gpus, job_rank, job_nvidia_smi, deploy_src, deploy_exclude, deploy_shared_paths, deploy_links,
     deploy_check_command, stop_programs, stop_regexes, stop_users, stop_shm_patterns, stop_set_aside,
     stop_set_aside_reason, launch_args, launch_resume_args, launch_env, launch_env_extra, launch_chdir, launch_label,
     launch_ready_log, launch_ready_port, launch_ready_url, launch_time_limit, launch_peers, guard_progress,
     guard_stall, guard_fail_log, guard_limits, guard_notify_url, guard_notify_command, guard_heartbeat_url,
     job_metrics, job_step, pivot_order, pivot_approved, pivot_before_stop, pivot_after_stop, pivot_after_ready,
     pivot_on_failure, rollback_to, trial_metric, trial_goal, trial_tolerance, trial_baseline, sweep_variants, logs_run,
     logs_fetch_dir, logs_follow_seconds, wait_run, wait_for_log, wait_for_step, wait_for_seconds, wait_timeout,
     history_json, history_html, diff_runs, summary_json, job_project, deploy_requirements, launch_from, trial_hold,
     push_paths, fetch_run, fetch_paths, fetch_dir, exec_command, prune_runs, prune_older_than, submit_gpus,
     cancel_entries, logs_grep, history_metrics]
  defaults:
    {job_state_dir: ~/dflash-ops, job_python: python3, job_address: ansible_host, deploy_gitignore: 'false',
     deploy_check_timeout: '300', deploy_keep: '10', deploy_max_mib: '1024', deploy_max_files: '100000',
     stop_jobs: '[job_name]', stop_signal: TERM, stop_grace: '40', stop_timeout: '120', stop_whole_tree: 'false',
     stop_shm_path: /dev/shm, stop_gpu_max_used_mib: '512', stop_gpu_timeout: '60', stop_gpu_processes_only: 'false',
     stop_cuda_probe: 'false', launch_ready_log_on: all, launch_ready_timeout: '600', launch_settle: '0',
     guard_restarts: '0', guard_window: '20', guard_action: alert, job_hosts: all, pivot_force: 'false',
     pivot_rollback: 'true', guard_test: 'false', heal_budget: '3', heal_period: '86400', trial_warmup: '10',
     trial_samples: '50', trial_timeout: '900', trial_keep: unless_worse, logs_lines: '20', logs_follow: 'false',
     wait_on: any, history_runs: '20', job_login_env: 'false', job_keep_gib: '200', deploy_system_packages: 'false',
     launch_warm: 'false', launch_warm_idle: '7200', trial_by: window, trial_repeats: '6', fetch_code: 'false',
     prune_logs: 'false', submit_repeat: '1', submit_borrow: 'false', sweep_detach: 'false', queue_rows: '20',
     cancel_all: 'false', wait_queue: 'false', status_all: 'false', history_width: '120'}

modules:
  gpu_free_check:
    optional: [env, gpus, nvidia_smi, resume, wait]
    defaults: {cuda_probe: false, max_used_mib: 512, processes_only: false, timeout: 60}
    returns: [done, gpus, probed, resume, seconds]
  job_check:
    required: [name]
    optional:
      [args, chdir, command, env, from_run, gpus, jobs, label, nvidia_smi, programs, python, ranks, ready_log,
       ready_port, ready_url, regexes, resume_args, set_aside, settle, shm_patterns, users]
    defaults:
      {cuda_probe: false, grace: 40, host: localhost, ready_log_on: all, ready_timeout: 600, shm_path: /dev/shm,
       state_dir: ~/dflash-ops}
    returns: [current, differs, gpus, hand_started, hints, obstacles, release, runs, shm]
  job_info:
    required: [name]
    optional: [env, gpus, known, metrics, nvidia_smi, programs, regexes, run, step, users, warmup]
    defaults: {host: localhost, lines: 0, runs: 1, shm_path: /dev/shm, state_dir: ~/dflash-ops, status: false}
    returns: [clock, hints, runs, status]
  job_release:
    required: [name]
    optional:
      [args, chdir, check_command, command, env, exclude, gitignore, gpus, jobs, label, links, max_files, max_mib,
       nvidia_smi, programs, python, ranks, ready_log, ready_port, ready_url, regexes, resume_args, set_aside, settle,
       shared_paths, shm_patterns, src, users]
    defaults:
      {check_timeout: 300, cuda_probe: false, grace: 40, host: localhost, keep: 10, ready_log_on: all,
       ready_timeout: 600, shm_path: /dev/shm, state_dir: ~/dflash-ops}
    returns:
      [current, differs, faults, gpus, hand_started, hints, obstacles, path, pruned, release, runs, sent_bytes, shm]
  job_set_aside:
    required: [name]
    optional: [paths, reason, since]
    defaults: {host: localhost, state: aside, state_dir: ~/dflash-ops}
    returns: [hints, moved]
  job_start:
    required: [name]
    optional:
      [args, chdir, command, env, from_run, gpus, jobs, label, nvidia_smi, programs, python, ranks, ready_log,
       ready_port, ready_url, regexes, resume_args, run, settle, shm_patterns, users, wait]
    defaults:
      {confirm: true, grace: 40, host: localhost, peer_logged: false, ready_log_on: all, ready_timeout: 600,
       shm_path: /dev/shm, state_dir: ~/dflash-ops}
    returns: [done, hints, last_line, resume, run, tail, traceback, waiting_for]
  job_stop:
    required: [name]
    optional: [env, gpus, jobs, nvidia_smi, programs, regexes, resume, shm_patterns, users, wait]
    defaults:
      {cuda_probe: false, gpu_max_used_mib: 512, gpu_processes_only: false, gpu_timeout: 60, grace: 40,
       host: localhost, shm_path: /dev/shm, signal: TERM, state_dir: ~/dflash-ops, timeout: 120, whole_tree: false}
    returns: [done, gpus, hints, last_line, processes, resume, shm]
  job_wait:
    required: [name]
    optional: [env, nvidia_smi, resume, run, wait]
    defaults: {confirm: true, host: localhost, peer_logged: false, state_dir: ~/dflash-ops}
    returns: [done, hints, last_line, resume, run, tail, traceback, waiting_for]
  process_kill:
    optional: [env, host, jobs, left_by, name, programs, regexes, resume, state_dir, users, wait]
    defaults: {grace: 40, shm_path: /dev/shm, signal: TERM, timeout: 120, whole_tree: false}
    returns:
      [done, exited_at, last_line, left_by, namesakes, resume, seconds, signal, spared, stopped, stopped_count,
       waiting_for]
  proxmox_gpu_info:
    optional: [env, nvidia_smi, uuids]
    returns: [gpus]
  proxmox_pct_kill:
    required: [vmid]
    optional: [env, host, jobs, name, programs, regexes, resume, state_dir, users, wait]
    defaults: {grace: 40, shm_path: /dev/shm, signal: TERM, timeout: 120, whole_tree: false}
    returns: [container, done, exited_at, left_by, resume, seconds, signal, spared, stopped, stopped_count, waiting_for]
  shm_clean:
    required: [patterns]
    optional: [env, left_by, name]
    defaults: {host: localhost, path: /dev/shm, state_dir: ~/dflash-ops}
    returns: [available_bytes, freed_bytes, kept, kept_count, removed, removed_count, total_bytes]

results:
  deploy_result: [changed, release, path, differs, current]
  stop_result: [changed, processes, shm, gpus]
  launch_result: [changed, run]
  status_result: [job, state, error, hints, gpus, hand_started, last_line, run, shm]

# The keys of a host in each playbook's summary.
summary_hosts:
  pivot:
    [state, error, run, label, release, staged, command, pid, log, stopped_count, signal, stop_seconds, idle_seconds,
     shm_freed_bytes, shm_available_bytes, gpus]
  status:
    [job, state, run, label, release, seconds, exit, cause, guard, log, log_age_seconds, last_line, gpus, shm,
     hand_started_count, venv, step, total, speed, seconds_left, metrics, files, queue]
  logs: [run, state, label, log, log_bytes, fetched, matches, lines]

history_json:
  file: [generator, format, metrics, errors, runs]
  run:
    [job, id, label, commit, dirty, user, awx_job, by, ready_seconds, verdict, started_at, seconds, outcome,
     rolled_back, restored_from, good, cause, hosts, changes, metrics, step, files, repeat, queued, names_cut,
     comparison]
  host: [state, exit, cause, guard, failure, release, command, started_at, seconds, log, venv, step, files]
  metric:
    [last, median, change, change_percent, compared_with, window, within_noise, caveat, series, series_host, hosts,
     typical, kind, unit]
  metric_host: [last, median, count, skipped]
