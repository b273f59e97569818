---
- name: Confirm
  block:
    - name: Check every run again, and mark it good
      dflash.ops.role_step:
        step: confirm
  rescue:
    - name: Record the failure
      ansible.builtin.import_tasks: rescue.yml
