---
# An image with the collection in it, for AWX projects of your own that use its roles or import its playbooks.
# This repository itself runs in AWX's default image. Build with: ansible-builder build --tag dflash-ops
version: 3

images:
  base_image:
    name: quay.io/centos/centos:stream9

dependencies:
  python_interpreter:
    package_system: python3.11
    python_path: /usr/bin/python3.11
  ansible_core:
    package_pip: ansible-core~=2.18.0
  ansible_runner:
    package_pip: ansible-runner
  system:
    - openssh-clients
    - git-core # For the commit that history shows.
  galaxy:
    collections:
      - {name: dflash-ops, type: dir}

additional_build_files:
  - {src: COPYING, dest: dflash-ops}
  - {src: README.md, dest: dflash-ops}
  - {src: galaxy.yml, dest: dflash-ops}
  - {src: meta, dest: dflash-ops/meta}
  - {src: playbooks, dest: dflash-ops/playbooks}
  - {src: plugins, dest: dflash-ops/plugins}
  - {src: roles, dest: dflash-ops/roles}
