---
- name: Bring back
  block:
    - name: Bring back what was set aside
      dflash.ops.role_step:
        step: bring_back
  rescue:
    - name: Record the failure
      ansible.builtin.import_tasks: rescue.yml
