---
- name: Launch
  block:
    - name: Run the launch role
      ansible.builtin.import_role:
        name: dflash.ops.launch
        rolespec_validate: false # Its first task checks more, in the same time.
  rescue:
    - name: Record the failure
      ansible.builtin.import_tasks: rescue.yml
