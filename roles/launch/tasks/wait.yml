---
# Where hosts outnumber forks they wait in rounds, since those in the queue may be the ones that they wait for.
- name: Wait until it is ready
  dflash.ops.job_wait:
    name: "{{ __job.job_name | string }}"
    state_dir: "{{ __job.job_state_dir | string }}"
    nvidia_smi: "{{ __job.job_nvidia_smi | string }}"
    board: "{{ __job.board }}"
  register: launch_result

- name: Wait another round for the job
  ansible.builtin.include_tasks: wait.yml
  when: lookup('dflash.ops.still_waiting', __job.board)
