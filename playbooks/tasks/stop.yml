---
- name: Stop
  block:
    - name: Run the stop role
      ansible.builtin.import_role:
        name: dflash.ops.stop
        rolespec_validate: false # Its first task checks more, in the same time.
  rescue:
    - name: Record the failure
      ansible.builtin.import_tasks: rescue.yml
