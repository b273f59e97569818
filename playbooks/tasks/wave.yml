---
- name: Launch a wave
  when: inventory_hostname in __next.waves[__wave].waits | default([])
  vars:
    # The hosts of earlier waves start nothing, but are watched until this one is ready.
    __start: "{{ inventory_hostname in __next.waves[__wave].starts }}"
    __order: "{{ __next.waves[__wave].starts[inventory_hostname] }}"
  block:
    - name: Launch
      ansible.builtin.import_role:
        name: dflash.ops.launch
        tasks_from: launch.yml
        rolespec_validate: false
  rescue:
    - name: Note the failure
      dflash.ops.fleet_report: {part: failure}
