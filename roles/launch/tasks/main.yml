---
- name: Start the job and see it get ready
  dflash.ops.role_step:
    step: start
  register: launch_result

- name: Finish the launch
  ansible.builtin.include_tasks: "{{ launch_result.then }}"
