---
- name: Stop the job
  dflash.ops.process_kill: &options
    name: "{{ __job.job_name | string }}"
    state_dir: "{{ __job.job_state_dir | string }}"
    project: "{{ __job.job_project | string }}"
    jobs: "{{ __order.jobs | default(__job.stop_jobs) }}"
    programs: "{{ __order.programs | default(__job.stop_programs) }}"
    regexes: "{{ __order.regexes | default(__job.stop_regexes) }}"
    users: "{{ __job.stop_users }}"
    gpus: "{{ __job.job_gpus }}"
    nvidia_smi: "{{ __job.job_nvidia_smi | string }}"
    signal: "{{ __job.stop_signal }}"
    grace: "{{ __job.stop_grace }}"
    timeout: "{{ __job.stop_timeout }}"
    whole_tree: "{{ __job.stop_whole_tree }}"
    shm_path: "{{ __job.stop_shm_path }}"
    board: "{{ __job.board }}"
  register: stop_result
  when: not __job.in_container

- name: Stop the job from its Proxmox node
  dflash.ops.proxmox_pct_kill: *options
  register: stop_result
  when: __job.in_container

# Where hosts outnumber forks they wait in rounds, since those in the queue may be the ones that they wait for.
- name: Wait another round for its exit
  ansible.builtin.include_tasks: kill.yml
  when: lookup('dflash.ops.still_waiting', __job.board)
