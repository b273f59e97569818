---
- name: Check a variant
  when: inventory_hostname in __plan.hosts
  block:
    - name: Check a variant
      ansible.builtin.import_role:
        name: dflash.ops.deploy
        tasks_from: check.yml
        rolespec_validate: false
  rescue:
    - name: Note the failure
      dflash.ops.fleet_report: {part: failure}
