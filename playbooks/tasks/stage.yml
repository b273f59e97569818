---
- name: Stage
  block:
    - name: Run the deploy role
      ansible.builtin.import_role:
        name: dflash.ops.deploy
        rolespec_validate: false # Its first task checks more, in the same time.
  rescue:
    - name: Record the failure
      ansible.builtin.import_tasks: rescue.yml
