---
- name: Decide whether the sweep goes on
  dflash.ops.fleet_gate: {decides: next_variant, opens: Stop}
  run_once: true
  register: __next

- name: Stop
  ansible.builtin.import_tasks: stop_phase.yml

- name: Launch
  ansible.builtin.import_tasks: launch_phase.yml

- name: Measure and judge
  ansible.builtin.import_tasks: judge.yml
