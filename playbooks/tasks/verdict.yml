---
- name: Fail the hosts that failed
  dflash.ops.role_step:
    step: verdict
