---
- name: Set aside
  when: inventory_hostname in __next.set_aside
  block:
    - name: Set aside
      ansible.builtin.import_role:
        name: dflash.ops.stop
        tasks_from: set_aside.yml
        rolespec_validate: false
  rescue:
    - name: Note the failure
      dflash.ops.fleet_report: {part: failure}

- name: Hook after the stop
  ansible.builtin.include_tasks: hook.yml
  vars: {__hook: pivot_after_stop}
  when: __hook in __next.hooks

- name: See whether every host is ready for its output
  dflash.ops.fleet_gate:
  run_once: true
  register: __next

- name: Bring back what was set aside
  ansible.builtin.import_tasks: bring_back.yml
