---
galaxy_info:
  author: The dflash.ops maintainers
  description: Start a GPU job under a supervisor and wait until it is ready
  license: GPL-3.0-or-later
  min_ansible_version: "2.15"
  platforms:
    - name: GenericLinux
dependencies: []
