---
- name: Decide whether to go back
  dflash.ops.fleet_step:
    step: recover
  run_once: true
  register: __closing

- name: Close the play
  ansible.builtin.include_tasks: "{{ __phase.entry }}"
  loop: "{{ __closing.phases }}"
  loop_control:
    loop_var: __phase
    label: "{{ __phase.title }}"
