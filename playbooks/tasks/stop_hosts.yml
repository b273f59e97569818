---
- name: Stop
  when: inventory_hostname in __next.stop
  vars:
    __order: "{{ __next.stop[inventory_hostname] }}"
  block:
    - name: Stop
      ansible.builtin.import_role:
        name: dflash.ops.stop
        tasks_from: stop.yml
        rolespec_validate: false
  rescue:
    - name: Note the failure
      dflash.ops.fleet_report: {part: failure}
