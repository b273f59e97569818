---
- name: Check
  block:
    - name: Check that the job can start
      dflash.ops.role_step:
        step: check
  rescue:
    - name: Record the failure
      ansible.builtin.import_tasks: rescue.yml
