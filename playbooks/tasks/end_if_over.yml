---
- name: Report
  dflash.ops.fleet_report:
  run_once: true
  register: pivot_summary
  when: __next.is_over

- name: End the play
  ansible.builtin.meta: end_play
  when: __next.is_over
