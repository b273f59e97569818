---
galaxy_info:
  author: The dflash.ops maintainers
  description: Stage a job's code as a release, and prove it fit to run
  license: GPL-3.0-or-later
  min_ansible_version: "2.15"
  platforms:
    - name: GenericLinux
dependencies: []
