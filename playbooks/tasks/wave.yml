---
- name: Start
  ansible.builtin.import_tasks: start_wave.yml

- name: Wait
  ansible.builtin.import_tasks: await_wave.yml
