---
# A failed host stays in the play, so that it can be rolled back and shown in the summary. verdict.yml fails it.
- name: Record the failure
  dflash.ops.role_step:
    step: rescue
