---
galaxy_info:
  author: The dflash.ops maintainers
  description: Stop exactly one GPU job, clean its shared memory and prove the GPUs free
  license: GPL-3.0-or-later
  min_ansible_version: "2.15"
  platforms:
    - name: GenericLinux
dependencies: []
