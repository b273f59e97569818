---
- name: Stop the job, clean up and prove the GPUs free
  dflash.ops.role_step:
    step: stop
  register: stop_result

- name: Finish the stop
  ansible.builtin.include_tasks: "{{ stop_result.then }}"
