---
# With more hosts than forks, the hosts wait in rounds, so that none holds up those behind it.
- name: Wait for the job's exit and for free GPUs
  dflash.ops.role_step:
    step: await_stop
  register: stop_result

- name: Finish the stop
  ansible.builtin.include_tasks: "{{ stop_result.then }}"
