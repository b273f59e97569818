---
- name: Give the verdict
  dflash.ops.fleet_gate: {decides: verdict}
  run_once: true
  register: __next

- name: Note it
  ansible.builtin.import_tasks: note_verdict.yml

- name: See whether every host has noted it
  dflash.ops.fleet_gate:
  run_once: true
  register: __next

- name: Confirm what is kept
  ansible.builtin.import_tasks: confirm.yml
