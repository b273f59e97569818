---
- name: Start a wave
  when: inventory_hostname in __next.waves[__wave].starts | default([])
  vars:
    __order: "{{ __next.waves[__wave].starts[inventory_hostname] }}"
  block:
    - name: Start
      ansible.builtin.import_role:
        name: dflash.ops.launch
        tasks_from: start.yml
        rolespec_validate: false
  rescue:
    - name: Note the failure
      dflash.ops.fleet_report: {part: failure}
