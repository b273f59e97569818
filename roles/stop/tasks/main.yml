---
- name: Read the settings
  dflash.ops.job_settings:
    role: stop
  register: __job

- name: Stop
  ansible.builtin.import_tasks: stop.yml

- name: Set aside
  ansible.builtin.import_tasks: set_aside.yml
