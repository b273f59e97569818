---
# The default is for older cores, which evaluate this path again, without a host, to find what the file imports.
- name: Pick the hosts to {{ __phase.title }}
  ansible.builtin.include_tasks: >-
    {{ __phase.file if inventory_hostname | default('') in __phase.hosts else 'idle.yml' }}
