---
- name: Read the job's state
  dflash.ops.job_info:
    name: "{{ __job.job_name | string }}"
    state_dir: "{{ __job.job_state_dir | string }}"
    project: "{{ __job.job_project | string }}"
    status: true
    all: "{{ __job.status_all }}"
    runs: 0
    metrics: "{{ __job.job_metrics }}"
    step: "{{ __job.job_step | string }}"
    gpus: "{{ __job.job_gpus }}"
    nvidia_smi: "{{ __job.job_nvidia_smi | string }}"
    shm_path: "{{ __job.stop_shm_path }}"
    programs: "{{ __job.stop_programs }}"
    regexes: "{{ __job.stop_regexes }}"
    users: "{{ __job.stop_users }}"
    board: "{{ __job.board }}"
  when: __job.has_job
