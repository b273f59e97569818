---
- name: See whether every host may launch
  dflash.ops.fleet_gate: {opens: Launch}
  run_once: true
  register: __next

- name: Start the first wave
  ansible.builtin.import_tasks: start_wave.yml
  vars: {__wave: 0}

- name: Wait for it, launch the other waves, and hook once all are ready
  ansible.builtin.include_tasks: after_first_start.yml
  when: >-
    __next.waves | length > 1 or "pivot_after_ready" in __next.hooks
    or (__job.board is defined and lookup('dflash.ops.still_waiting', __job.board))
