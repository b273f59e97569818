---
galaxy_info:
  author: The dflash.ops maintainers
  description: Show how a GPU job stands on every host, in one table
  license: GPL-3.0-or-later
  min_ansible_version: "2.15"
  platforms:
    - name: GenericLinux
dependencies: []
