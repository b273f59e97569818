---
- name: Stage and check the new code
  dflash.ops.role_step:
    step: stage
  register: deploy_result
