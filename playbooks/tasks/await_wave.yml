---
# The hosts of earlier waves are watched until this one is ready.
- name: Wait for a wave
  when: inventory_hostname in __next.waves[__wave].waits | default([])
  block:
    - name: Wait
      ansible.builtin.import_role:
        name: dflash.ops.launch
        tasks_from: wait.yml
        rolespec_validate: false
  rescue:
    - name: Note the failure
      dflash.ops.fleet_report: {part: failure}
