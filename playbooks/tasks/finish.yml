---
- name: See whether any host has failed
  dflash.ops.fleet_gate: {opens: Rollback}
  run_once: true
  register: __next

- name: Report and end, if none has
  ansible.builtin.import_tasks: end_if_over.yml

- name: Otherwise go back, and report
  ansible.builtin.include_tasks: failed.yml
