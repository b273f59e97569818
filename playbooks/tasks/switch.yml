---
# Every host finishes a phase before any begins the next, and after a failure on any host the later phases do nothing.
- name: Decide what has to restart
  dflash.ops.fleet_step:
    step: decide
  run_once: true
  register: __forward

- name: Go through the phases
  ansible.builtin.include_tasks: "{{ __phase.entry }}"
  loop: "{{ __forward.phases }}"
  loop_control:
    loop_var: __phase
    label: "{{ __phase.title }}"

- name: Close
  ansible.builtin.import_tasks: close.yml
