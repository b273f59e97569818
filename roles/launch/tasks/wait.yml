---
# With more hosts than forks, the hosts wait in rounds, so that none holds up those behind it.
- name: Wait until the job is ready
  dflash.ops.role_step:
    step: await_ready
  register: launch_result

- name: Finish the launch
  ansible.builtin.include_tasks: "{{ launch_result.then }}"
