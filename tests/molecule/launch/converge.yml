---
- name: Converge
  hosts: all
  gather_facts: false
  vars_files: [../job.yml]
  roles:
    - dflash.ops.launch
    - dflash.ops.status
