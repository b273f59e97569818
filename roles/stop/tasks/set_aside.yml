---
- name: Wait until the job has gone on every host
  ansible.builtin.include_tasks: "{{ 'wait.yml' if stop_result.pending else 'idle.yml' }}"

- name: Set worthless output aside
  dflash.ops.role_step:
    step: set_aside
