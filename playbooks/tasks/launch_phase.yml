---
- name: See whether every host has stopped
  dflash.ops.fleet_gate: {opens: Launch}
  run_once: true
  register: __next

- name: Launch
  ansible.builtin.import_tasks: waves.yml

- name: Hook once all are ready
  ansible.builtin.include_tasks: hook.yml
  vars: {__hook: pivot_after_ready}
  when: __hook in __next.hooks
