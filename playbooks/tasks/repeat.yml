---
- name: See whether the verdict needs another run
  dflash.ops.fleet_gate: {decides: repeat}
  run_once: true
  register: __more

- name: Run one side again
  ansible.builtin.include_tasks: try_run.yml
  when: __more.runs > 0

- name: See whether that has made it clear
  ansible.builtin.include_tasks: repeat.yml
  when: __more.runs > 0
