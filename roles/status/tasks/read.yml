---
- name: Read the job's state
  dflash.ops.watch_step:
    step: status
  register: status_result
