---
- name: Prepare
  hosts: all
  gather_facts: false
  vars_files: [../job.yml]
  roles:
    - dflash.ops.deploy
    - dflash.ops.stop
