---
- name: See whether every host may launch
  dflash.ops.fleet_gate: {opens: Launch}
  run_once: true
  register: __next

- name: Launch the first wave
  ansible.builtin.import_tasks: wave.yml
  vars: {__wave: 0}

- name: Launch the other waves, and hook once all are ready
  ansible.builtin.include_tasks: after_first_wave.yml
  when: __next.waves | length > 1 or "pivot_after_ready" in __next.hooks
