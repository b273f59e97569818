---
namespace: dflash
name: ops
version: 2.0.0 # The wheel takes its version from this line too.
readme: README.md
authors:
  - The dflash.ops maintainers
description: >-
  Restart GPU jobs safely. Stage the new code, stop exactly the old job, prove the GPUs free, launch, and go back on
  failure.
license:
  - GPL-3.0-or-later
tags: [linux, infrastructure, tools, gpu, proxmox]
# Galaxy requires a repository. Replace this reserved name when the project has a public home.
repository: https://git.example/dflash/ops
build_ignore:
  - .*
  - "*.tar.gz"
  - Makefile
  - ansible.cfg
  - build
  - changelogs/.plugin-cache.yaml
  - changelogs/fragments
  - collections
  - context
  - dist
  - execution-environment.yml
  - pivot.yml
  - pyproject.toml
  - requirements*.txt
  - src
  - tests
  - tools
