---
- name: Read the hosts
  ansible.builtin.import_tasks: read.yml

- name: Print the table, and fail the hosts that are not well
  dflash.ops.watch_step:
    step: verdict
